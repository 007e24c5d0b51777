package monitor

import (
	"testing"
	"time"
)

// soakWith plays a soak of 30 minutes with 5 allowed, a look each second. It returns the minute at which it ended, and whether it passed.
func soakWith(clean func(at time.Duration) (clean, awake bool)) (int, bool) {
	clock := newSoakClock(30*time.Minute, 5*time.Minute)
	start := time.Unix(1e9, 0)
	for at := time.Duration(0); ; at += time.Second {
		if clean, awake := clean(at); awake && !start.Add(at).Before(clock.look(start.Add(at), clean)) {
			return int(at / time.Minute), clean
		}
	}
}

func TestSoakClock(t *testing.T) {
	const minute = time.Minute
	for name, c := range map[string]struct {
		gates  func(at time.Duration) (clean, awake bool)
		minute int
		passes bool
	}{
		"clean throughout":               {func(time.Duration) (bool, bool) { return true, true }, 30, true},
		"never clean":                    {func(time.Duration) (bool, bool) { return false, true }, 5, false},
		"two blips":                      {func(at time.Duration) (bool, bool) { return at != 20*minute && at != 36*minute, true }, 66, true},
		"a blip every 10 minutes":        {func(at time.Duration) (bool, bool) { return at%(10*minute) != 0, true }, 100, false},
		"two long spells":                {func(at time.Duration) (bool, bool) { return at%(10*minute) >= 3*minute, true }, 12, false},
		"one spell within the allowance": {func(at time.Duration) (bool, bool) { return at >= 4*minute, true }, 34, true},
		"an hour asleep":                 {func(at time.Duration) (bool, bool) { return true, at < minute || at >= 61*minute }, 91, true},
	} {
		if minute, passed := soakWith(c.gates); minute != c.minute || passed != c.passes {
			t.Errorf("%s: ended at minute %d, and passed is %t", name, minute, passed)
		}
	}
}
