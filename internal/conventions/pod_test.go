package conventions

import (
	"testing"
	"time"
)

func TestOptOut(t *testing.T) {
	now := time.Date(2026, 1, 31, 22, 0, 0, 0, time.UTC)
	hourAgo := now.Add(-time.Hour)
	for _, c := range []struct {
		key, value string
		started    time.Time
		refuses    bool
	}{
		{SafeToEvict, "false", hourAgo, true},
		{SafeToEvict, "true", hourAgo, false},
		{DoNotEvict, "true", hourAgo, true},
		{DoNotDisrupt, "true", hourAgo, true},
		{DoNotDisrupt, "false", hourAgo, false},
		{DoNotDisrupt, "2h", hourAgo, true},
		{DoNotDisrupt, "1h", hourAgo, false},
		{DoNotDisrupt, "1h", time.Time{}, true},
		{DoNotDisrupt, "-1h", time.Time{}, false},
	} {
		want := ""
		if c.refuses {
			want = c.key + "=" + c.value
		}
		if got := OptOut(map[string]string{c.key: c.value}, c.started, now); got != want {
			t.Errorf("%s=%s, started at %v: got %q, want %q", c.key, c.value, c.started, got, want)
		}
		if !GovernsEviction(c.key) {
			t.Errorf("a snapshot would drop %s", c.key)
		}
	}
}
