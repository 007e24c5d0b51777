package report

import (
	"fmt"
	"strings"
	"time"
)

// Names cleans and lists names, and reads like "n1, n2, n3 and 9 more" past the limit.
func Names(names []string, limit int) string {
	// One more name says more than "and 1 more" does.
	if len(names) <= limit+1 {
		return Clean(strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s and %d more", Clean(strings.Join(names[:limit], ", ")), len(names)-limit)
}

// Duration rounds a measured time to its two largest units, as in "45s", "4m30s", "2h" or "3d4h". A negative duration is "0s".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d < time.Second-time.Millisecond {
		return max(d.Round(time.Millisecond), time.Millisecond).String()
	}
	d = max(d.Round(time.Second), 0)
	switch {
	case d >= day:
		return twoUnits(int64(d/day), "d", int64(d%day/time.Hour), "h")
	case d >= time.Hour:
		return twoUnits(int64(d/time.Hour), "h", int64(d%time.Hour/time.Minute), "m")
	case d >= time.Minute:
		return twoUnits(int64(d/time.Minute), "m", int64(d%time.Minute/time.Second), "s")
	default:
		return fmt.Sprintf("%ds", int64(d/time.Second))
	}
}

func twoUnits(major int64, majorUnit string, minor int64, minorUnit string) string {
	if minor == 0 {
		return fmt.Sprintf("%d%s", major, majorUnit)
	}
	return fmt.Sprintf("%d%s%d%s", major, majorUnit, minor, minorUnit)
}
