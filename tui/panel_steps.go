package tui

import (
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// stepsPanel lists the plan's steps, and scrolls to keep the current one in sight.
func (c canvas) stepsPanel(width int) box {
	var lines []string
	focus := 0
	for i, st := range c.steps.list {
		current := i == c.steps.current() && c.steps.done <= st.last
		if current {
			focus = len(lines)
		}
		lines = append(lines, c.stepLine(st, current, c.inner(width)))
		for j, inner := range st.Steps {
			here := current && c.steps.wave.Inner == j
			if here {
				focus = len(lines)
			}
			done := c.steps.done > st.last || current && j < c.steps.wave.Inner
			lines = append(lines, "  "+c.stepName(inner, done, here))
		}
		if c.steps.done > st.last {
			focus = len(lines) - 1
		}
	}
	return c.panel("Steps", "", width, len(lines), func(rows int) []string {
		from, to := around(focus, rows, len(lines))
		return lines[from:to]
	})
}

func (c canvas) stepLine(st step, current bool, width int) string {
	done := c.steps.done > st.last
	name := c.stepName(st.Step, done, current)
	if st.nodes == 0 {
		return name
	}
	note := c.dim.of(words.Count(st.nodes, "node"))
	if current && len(st.rounds) > 1 {
		in, _ := c.standing()
		note = c.bar(in, share(c.steps.roundsDone(st), len(st.rounds)), width/5) + " " + note
	}
	return apart(name, note, width)
}

func (c canvas) stepName(st plan.Step, done, current bool) string {
	name := report.Clean(st.Brief())
	if st.Kind == plan.StepEach {
		// Its steps have lines of their own.
		name = string(st.Kind)
	}
	switch {
	case done:
		return c.good.of(report.GlyphGood) + " " + c.plain.of(name)
	case !current:
		return c.dim.of("· " + name)
	case c.rollback != nil || c.phase == ended && c.result.Outcome != event.Succeeded && c.result.Outcome != event.Partial:
		return c.bad.bold().of(report.GlyphBad + " " + name)
	default:
		return c.accent.bold().of(report.GlyphStart + " " + name)
	}
}
