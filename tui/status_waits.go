package tui

import (
	"fmt"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/report"
)

const pressToContinue = "for you: press c to continue"

// waits says in so many rows what the run waits for, and for how much longer.
func (c canvas) waits(rows int) []string {
	label, waits := c.label("Waiting"), c.waiting.Waits
	if len(waits) == 0 {
		return []string{label + c.dim.of(c.idle())}
	}
	glyph := c.warn.of(report.GlyphWait + " ")
	first := "for " + waits[0].Message
	if waits[0].Reason == event.ReasonOperator {
		first = pressToContinue
	}
	lines := atMost(hang(label+glyph, first, c.plain.bold(), c.width), rows, c.width)
	for waits = waits[1:]; len(waits) > 0 && len(lines) < rows; waits = waits[1:] {
		lines = append(lines, spaces(labelWidth)+glyph+c.plain.of("for "+waits[0].Message))
	}
	note := c.countdown()
	if len(waits) > 0 {
		return c.annotate(lines, c.dim.of(fmt.Sprintf("+%d more  ", len(waits)))+note, len(lines)-1, rows)
	}
	return c.annotate(lines, note, 0, rows)
}

// annotate puts a note at the end of the first line, from the one given, that has room for it.
// If none has, the last of the rows makes room.
func (c canvas) annotate(lines []string, note string, from, rows int) []string {
	lines = block(lines, c.width, rows)
	i := from
	for i < rows-1 && cells(lines[i])+2+cells(note) > c.width {
		i++
	}
	lines[i] = apart(lines[i], note, c.noteEdge(cells(lines[i])+2+cells(note)))
	return lines
}

// noteEdge is where a note ends on a line that needs so many cells. The far edge of a wide screen is too far for the eye.
func (c canvas) noteEdge(need int) int {
	if c.roomy() {
		return min(c.width, max(c.width/2, need))
	}
	return c.width
}

func (c canvas) idle() string {
	switch c.pause {
	case event.PauseRequested:
		return "for a safe point to pause at"
	case event.PauseHolding:
		return pressToContinue
	default:
		return "–"
	}
}

// countdown tells a wait that ends well at its deadline from one that ends badly.
func (c canvas) countdown() string {
	w := c.waiting
	if w.Deadline.IsZero() {
		return ""
	}
	left := max(0, w.Deadline.Sub(c.now)+time.Second-1)
	if report.EndsWell(w.Waits[0]) {
		return c.bar(c.good, share(c.now.Sub(w.Since), w.Deadline.Sub(w.Since)), 10) + " " + c.plain.bold().of(seconds(left)+" left")
	}
	in := c.dim
	if left < time.Minute {
		in = c.warn
	}
	return in.of("times out in " + seconds(left))
}
