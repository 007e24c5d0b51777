package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Step describes a step, with a hook's command exactly as it will run.
func Step(s plan.Step) string { return Clean(s.String()) }

// Wave reads like "drain (NoExecute): n1, n2".
func Wave(w plan.Wave) string {
	if len(w.Nodes) == 0 {
		return Step(w.Action)
	}
	return Step(w.Action) + ": " + Names(w.Nodes, fewNames)
}

// Waves lists the work that remains, with the waves of each step folded into one line.
func Waves(p event.Preview) []Line {
	var rows [][]string
	for rest := p.Waves; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(w plan.Wave) bool { return w.Step != rest[0].Step })
		if end < 0 {
			end = len(rest)
		}
		rows = append(rows, stepRows(p.Plan, rest[:end])...)
		rest = rest[end:]
	}
	if len(rows) == 0 {
		return labelled("Steps", "none to run")
	}
	return labelled("Steps", columns(rows)...)
}

func stepRows(p *plan.Plan, waves []plan.Wave) [][]string {
	step, number := p.Steps[waves[0].Step], strconv.Itoa(waves[0].Step+1)
	if step.Kind != plan.StepEach {
		return append([][]string{stepRow(number, Step(step), spread(waves, "wave"), ownSoak(p, step))}, drainRows("  ", step)...)
	}
	batches := slices.CompactFunc(slices.Clone(waves), func(a, b plan.Wave) bool { return a.Batch == b.Batch })
	rows := [][]string{stepRow(number, "each", spread(batches, "batch"), "")}
	for _, inner := range step.Steps {
		rows = append(rows, []string{"", "  " + Step(inner) + ownSoak(p, inner)})
		rows = append(rows, drainRows("    ", inner)...)
	}
	return rows
}

func stepRow(number, what, where, soak string) []string {
	if where == "" {
		return []string{number, what + soak}
	}
	return []string{number, what, where + soak}
}

// drainRows gives the options that make a drain do more, or less, than its name says.
func drainRows(indent string, s plan.Step) [][]string {
	options := s.Details()
	if len(options) == 0 {
		return nil
	}
	return [][]string{{"", indent + strings.Join(options, ", ")}}
}

func ownSoak(p *plan.Plan, s plan.Step) string {
	if s.Soak == p.Gates.Soak || s.Kind == plan.StepPrecheck || s.Kind == plan.StepPause {
		return ""
	}
	return ", soak " + words.Duration(s.Soak)
}

// spread says how the waves share out their nodes.
func spread(waves []plan.Wave, unit string) string {
	total, largest := 0, 0
	for _, w := range waves {
		total += len(w.Nodes)
		largest = max(largest, len(w.Nodes))
	}
	switch {
	case total <= 1 && len(waves) == 1:
		return Names(waves[0].Nodes, 1)
	case len(waves) == 1:
		return words.Count(total, "node") + " at once"
	case total == largest*len(waves):
		return fmt.Sprintf("%s in %s of %d", words.Count(total, "node"), words.Count(len(waves), unit), largest)
	default:
		return fmt.Sprintf("%s in %s of up to %d", words.Count(total, "node"), words.Count(len(waves), unit), largest)
	}
}
