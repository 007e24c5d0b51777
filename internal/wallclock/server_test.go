package wallclock

import (
	"testing"
	"time"
)

func TestSkewIsWhatTheDateProves(t *testing.T) {
	date := time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct{ sent, received, want time.Duration }{
		"within the second":     {900 * time.Millisecond, 950 * time.Millisecond, 0},
		"a slow reply":          {-3 * time.Second, 3 * time.Second, 0},
		"half a minute behind":  {-31 * time.Second, -30 * time.Second, 30 * time.Second},
		"fifteen minutes ahead": {15*time.Minute - time.Second, 15 * time.Minute, -15 * time.Minute},
	} {
		var clock Server
		clock.Set(date, date.Add(c.sent), date.Add(c.received))
		if clock.Skew() != c.want {
			t.Errorf("%s: the skew is %s, want %s", name, clock.Skew(), c.want)
		}
	}
}
