// Package words puts numbers, lists, durations and commands into messages.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Count reads like "1 node" or "3 nodes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return fmt.Sprintf("%d %ses", n, noun)
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}

// Some names up to three examples, as in "n1 and n2" or "n1, n2, n3 and 5 more".
func Some(names []string) string {
	const most = 3
	text := strings.Join(names[:min(len(names), 1)], "")
	if n := len(names); n > most {
		text = fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), n-most)
	} else if n > 1 {
		text = strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return OneLine(text)
}

// Duration writes a duration exactly, and as a plan would: 15m where Go writes 15m0s.
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Moment reads like "Sat 6 Mar 22:00 CET", for a time within the week.
func Moment(t time.Time) string { return t.Format("Mon 2 Jan 15:04 MST") }
