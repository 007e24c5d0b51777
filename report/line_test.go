package report

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second:                 "0s",
		0:                            "0s",
		time.Microsecond:             "1ms",
		250 * time.Millisecond:       "250ms",
		59600 * time.Millisecond:     "1m",
		270 * time.Second:            "4m30s",
		2*time.Hour + 20*time.Second: "2h",
		90 * time.Minute:             "1h30m",
		76 * time.Hour:               "3d4h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	names := []string{"n1", "n2", "n3", "n4"}
	for count, want := range []string{"", "n1", "n1, n2", "n1, n2, n3", "n1, n2 and 2 more"} {
		if got := Names(names[:count], 2); got != want {
			t.Errorf("%d names read %q, want %q", count, got, want)
		}
	}
}
