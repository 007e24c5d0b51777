package plan

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestWindow(t *testing.T) {
	// Berlin skips 02:00 to 03:00 on Sunday 2026-03-29, and repeats it on Sunday 2026-10-25.
	const (
		weekend = `days: [Sat, Sun], from: "22:00", to: "04:00", timeZone: Europe/Berlin`
		opening = `from: "02:30", to: "05:00", timeZone: Europe/Berlin`
		closing = `from: "01:00", to: "02:30", timeZone: Europe/Berlin`
		open    = ""
	)
	for _, c := range []struct{ name, window, now, next string }{
		{"before it opens", weekend, "2026-01-10T21:59:59+01:00", "2026-01-10T22:00:00+01:00"},
		{"as it opens", weekend, "2026-01-10T22:00:00+01:00", open},
		{"past midnight, on a day that is not listed", weekend, "2026-01-12T03:59:59+01:00", open},
		{"as it closes", weekend, "2026-01-12T04:00:00+01:00", "2026-01-17T22:00:00+01:00"},
		{"the small hours of its first day", weekend, "2026-01-10T03:00:00+01:00", "2026-01-10T22:00:00+01:00"},
		{"asked from another zone", weekend, "2026-01-11T06:30:00+09:00", open},
		{"a short night ends by the clock", weekend, "2026-03-29T04:00:00+02:00", "2026-03-29T22:00:00+02:00"},
		{"a long night ends by the clock", weekend, "2026-10-25T03:59:00+01:00", open},
		{"a skipped opening", opening, "2026-03-29T01:45:00+01:00", "2026-03-29T03:00:00+02:00"},
		{"a repeated opening counts the first time", opening, "2026-10-25T02:00:00+02:00", "2026-10-25T02:30:00+02:00"},
		{"and stays open as the clock goes back", opening, "2026-10-25T02:10:00+01:00", open},
		{"a skipped closing", closing, "2026-03-29T03:00:00+02:00", "2026-03-30T01:00:00+02:00"},
		{"a repeated closing does not reopen", closing, "2026-10-25T02:10:00+01:00", "2026-10-26T01:00:00+01:00"},
		{"skipped whole", `days: Sun, from: "02:10", to: "02:50", timeZone: Europe/Berlin`, "2026-03-28T12:00:00Z", "2026-04-05T02:10:00+02:00"},
		{"a skipped midnight", "days: Sun, timeZone: America/Santiago", "2026-09-05T23:30:00-04:00", "2026-09-06T01:00:00-03:00"},
		{"whole days, in UTC", "days: [Sat]", "2026-01-10T23:59:59Z", open},
		{"after a whole day", "days: [Sat]", "2026-01-11T00:00:00Z", "2026-01-17T00:00:00Z"},
		{"equal times are 24 hours", `days: Sat, from: "06:00", to: "06:00"`, "2026-01-11T05:59:00Z", open},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := mustParse(t, minimal+"window: {"+c.window+"}").Window
			now, want := instant(t, c.now), instant(t, c.now)
			if c.next != open {
				want = instant(t, c.next)
			}
			if got := w.Next(now); !got.Equal(want) || w.Open(now) != (c.next == open) {
				t.Errorf("Next is %s and Open is %t, want %s", got, w.Open(now), want)
			}
		})
	}
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestWindowString(t *testing.T) {
	for window, want := range map[string]string{
		"": "always",
		"window: {days: [Sun, Sat], from: 22:00, to: 4:00, timeZone: Europe/Berlin}": "Sat, Sun 22:00-04:00 Europe/Berlin",
		"window: {from: 22:00, to: 00:00}":                                           "daily 22:00-24:00 UTC",
	} {
		if got := mustParse(t, minimal+window).Window.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if !(*Window)(nil).Open(time.Now()) {
		t.Error("no window is closed")
	}
}

func TestNextIsTheFirstOpenMoment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWindow(t)
		// The nights on which clocks change in Europe, the Americas and Lord Howe Island, and a leap year's last.
		date := rapid.SampledFrom([]string{"2026-03-08", "2026-03-29", "2026-04-05", "2026-09-06", "2026-10-04", "2026-10-25", "2026-11-01", "2040-12-31"}).Draw(t, "date")
		now, _ := time.Parse(time.DateOnly, date)
		now = now.Add(time.Duration(rapid.IntRange(-1440, 1440).Draw(t, "minutes")) * time.Minute)

		next := w.Next(now)
		if next.Before(now) || next.Sub(now) > 15*day || !w.Open(next) {
			t.Fatalf("%s: after %s it opens at %s", w, now, next)
		}
		for at := next.Add(-time.Second); !at.Before(now); at = at.Add(-29 * time.Minute) {
			if w.Open(at) {
				t.Fatalf("%s: it is open at %s, before %s", w, at, next)
			}
		}
	})
}

func anyWindow(t *rapid.T) *Window {
	clock := func() string {
		return formatClock(time.Duration(rapid.IntRange(0, 47).Draw(t, "clock")) * 30 * time.Minute)
	}
	p, err := Parse("", fmt.Appendf(nil, "%swindow: {days: [%s], from: %q, to: %q, timeZone: %s}", minimal,
		rapid.SampledFrom([]string{"Sun", "Sat", "Sat, Sun", "Wed, Mon", "Mon, Tue, Wed, Thu, Fri, Sat, Sun"}).Draw(t, "days"), clock(), clock(),
		rapid.SampledFrom([]string{"UTC", "Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"}).Draw(t, "zone")))
	if err != nil {
		t.Fatal(err)
	}
	return p.Window
}
