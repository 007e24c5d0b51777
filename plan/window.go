package plan

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // A scratch container or Windows has no zone files.
)

const day = 24 * time.Hour

// Window is a weekly maintenance window. Only loading a plan makes one.
type Window struct {
	// days are those it opens on, from Monday; none means every day.
	days []time.Weekday
	// from and to are what the clock reads. Unless to is the later, it is on the next day.
	from, to time.Duration
	zone     *time.Location
}

// Open reports whether t is inside the window. A nil window is always open.
func (w *Window) Open(t time.Time) bool { return w.Next(t).Equal(t) }

// Next returns the first moment at or after t when the window is open.
func (w *Window) Next(t time.Time) time.Time {
	if w == nil {
		return t
	}
	length := w.to - w.from
	if length <= 0 {
		length += day
	}
	// Yesterday's window may still be open. The loop ends because clocks do not skip the same hour every week.
	for date := w.reading(t).Truncate(day).Add(-day); ; date = date.Add(day) {
		if len(w.days) > 0 && !slices.Contains(w.days, date.Weekday()) {
			continue
		}
		opens, closes := w.reaches(date.Add(w.from)), w.reaches(date.Add(w.from+length))
		if opens.Before(t) {
			opens = t
		}
		if opens.Before(closes) {
			return opens
		}
	}
}

// reading gives what the zone's clocks show at t, as a time in UTC, where every day has 24 hours.
func (w *Window) reading(t time.Time) time.Time {
	_, offset := t.In(w.location()).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// reaches returns the first moment when the zone's clocks show the reading or a later one.
// time.Date would do, but for the hour that a clock change skips or repeats: there it may pick either side.
func (w *Window) reaches(reading time.Time) time.Time {
	byOffsetAt := func(t time.Time) time.Time { return reading.Add(t.Sub(w.reading(t))) }
	before, after := byOffsetAt(reading.Add(-day)), byOffsetAt(reading.Add(day))
	if w.reading(before).Equal(reading) {
		return before.In(w.location())
	}
	at := func(second int) time.Time { return after.Add(time.Duration(second) * time.Second) }
	skipped := max(0, int(before.Sub(after)/time.Second))
	jump := sort.Search(skipped, func(second int) bool { return !w.reading(at(second)).Before(reading) })
	return at(jump).In(w.location())
}

func (w *Window) location() *time.Location {
	if w.zone == nil {
		return time.UTC
	}
	return w.zone
}

// String reads like "Sat, Sun 22:00-04:00 Europe/Berlin".
func (w *Window) String() string {
	if w == nil {
		return "always"
	}
	days := "daily"
	if len(w.days) > 0 {
		names := make([]string, len(w.days))
		for i, d := range w.days {
			names[i] = formatWeekday(d)
		}
		days = strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s %s-%s %s", days, formatClock(w.from), formatClock(w.to), w.location())
}

func formatWeekday(d time.Weekday) string { return d.String()[:3] }

func formatClock(d time.Duration) string {
	return fmt.Sprintf("%02d:%02d", d/time.Hour, d%time.Hour/time.Minute)
}
