package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Step describes a step, with a hook's command exactly as it will run.
func Step(s plan.Step) string { return Clean(s.String()) }

// Wave reads like "drain (NoExecute): n1, n2".
func Wave(w plan.Wave) string {
	if len(w.Nodes) == 0 {
		return Clean(w.Action.Brief())
	}
	return Clean(w.Action.Brief()) + ": " + Names(w.Nodes, fewNames)
}

// Waves lists the work that remains, with the waves of each step folded into one line.
func Waves(p event.Preview) []Line { return steps(p, true) }

func steps(p event.Preview, withBatches bool) []Line {
	var rows [][]string
	for rest := p.Waves; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(w plan.Wave) bool { return w.Step != rest[0].Step })
		if end < 0 {
			end = len(rest)
		}
		rows = append(rows, stepRows(p.Plan, rest[:end], withBatches)...)
		rest = rest[end:]
	}
	if len(rows) == 0 {
		return labelled("Steps", "none to run")
	}
	return labelled("Steps", columns(rows)...)
}

func stepRows(p *plan.Plan, waves []plan.Wave, withBatches bool) [][]string {
	step, number := p.Steps[waves[0].Step], strconv.Itoa(waves[0].Step+1)
	if !withBatches {
		step.BatchBy, step.AutoBatch = "", false
	}
	if step.Kind != plan.StepEach {
		return slices.Concat([][]string{stepRow(number, Step(step), spread(waves, "wave"), ownSoak(p, step))}, drainRows("  ", step), batchRows(step, waves, "wave"))
	}
	batches := slices.CompactFunc(slices.Clone(waves), func(a, b plan.Wave) bool { return a.Batch == b.Batch })
	rows := [][]string{stepRow(number, Clean(strings.TrimPrefix(step.Name+": each", ": ")), spread(batches, "batch"), "")}
	if step.When.Asks() {
		rows = append(rows, []string{"", "  when " + Clean(step.When.String())})
	}
	for _, inner := range step.Steps {
		rows = append(rows, []string{"", "  " + Step(inner) + ownSoak(p, inner)})
		rows = append(rows, drainRows("    ", inner)...)
	}
	return append(rows, batchRows(step, batches, "batch")...)
}

// batchRows lists the batches that depend on the cluster, since the plan does not show them.
func batchRows(s plan.Step, batches []plan.Wave, unit string) (rows [][]string) {
	const mostShown = 8
	if s.BatchBy == "" && !s.AutoBatch {
		return nil
	}
	if s.BatchBy != "" {
		rows = append(rows, []string{"", "  one value of " + Clean(s.BatchBy) + " at a time"})
	}
	for i, w := range batches[:min(len(batches), mostShown)] {
		rows = append(rows, []string{"", fmt.Sprintf("  %s %d: %s", unit, cmp.Or(w.Batch, i+1), Names(w.Nodes, someNames))})
	}
	if more := len(batches) - mostShown; more > 0 {
		rows = append(rows, []string{"", fmt.Sprintf("  and %d more (check -o json lists every wave)", more)})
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

// Landings says by pool and by zone where the moving pods have room. It is empty where no label names either.
func Landings(r *checks.Report) []Line {
	by := func(name func(checks.Landing) string) string {
		counts := map[string]int{}
		for _, landing := range r.Landings {
			counts[name(landing)] += landing.Pods
		}
		delete(counts, "")
		names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		for i, name := range names {
			names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
		}
		return Names(names, fewNames)
	}
	var parts []string
	if pools := by(func(l checks.Landing) string { return l.Pool }); pools != "" {
		parts = append(parts, "in pool "+pools)
	}
	if zones := by(func(l checks.Landing) string { return l.Zone }); zones != "" {
		parts = append(parts, "in zone "+zones)
	}
	if parts == nil {
		return nil
	}
	pods := 0
	for _, landing := range r.Landings {
		pods += landing.Pods
	}
	return labelled("Lands", words.Count(pods, "pod")+", likely "+strings.Join(parts, "; "))
}

const barWidth = 20

// Room draws how full the nodes that stay open are now (█), and once the displaced pods have landed (▒).
func Room(r *checks.Report) []Line {
	var rows [][]string
	for _, room := range r.Room {
		if room.Allocatable <= 0 {
			continue
		}
		before, after := float64(room.Before)/float64(room.Allocatable), float64(room.After)/float64(room.Allocatable)
		rows = append(rows, []string{
			Clean(room.Resource), bar(before, after),
			fmt.Sprintf("%3.0f%% → %.0f%% of %s", 100*before, 100*after, quantity(room.Resource, room.Allocatable)),
		})
	}
	if len(rows) == 0 {
		return nil
	}
	title := "requests on the " + words.Count(r.Room[0].Nodes, "node") + " left open, now → after"
	return labelled("Room", append([]string{title}, columns(rows)...)...)
}

func bar(before, after float64) string {
	cells := func(share float64) int { return min(max(int(math.Round(share*barWidth)), 0), barWidth) }
	used := cells(min(before, after))
	return strings.Repeat("█", used) + strings.Repeat("▒", cells(after)-used) + strings.Repeat("·", barWidth-cells(after))
}

func quantity(resource string, amount int64) string {
	short := func(value float64) string { return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) }
	switch {
	case resource == "cpu":
		return short(float64(amount)/1000) + " CPU"
	case resource == "memory", resource == "ephemeral-storage", strings.HasPrefix(resource, "hugepages-"):
		value, units := float64(amount)/(1<<20), []string{"MiB", "GiB", "TiB", "PiB"}
		for value >= 1024 && len(units) > 1 {
			value, units = value/1024, units[1:]
		}
		return short(value) + " " + units[0]
	default:
		return strconv.FormatInt(amount, 10)
	}
}
