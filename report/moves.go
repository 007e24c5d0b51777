package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/words"
)

// Moves counts the pods that move and the workloads that do so with no gap. It names those that will be down and the Jobs that are
// waited for, about limit of each, or all for 0.
func Moves(r *checks.Report, limit int) []Line {
	if len(r.Moves) == 0 {
		return labelled("Moves", "no pod is evicted")
	}
	all, surging := countWorkloads(r.Moves)
	texts := []string{words.Count(len(r.Moves), "pod") + " of " + words.Count(all, "workload")}
	switch {
	case surging == 1:
		texts = append(texts, "1 workload moves with no gap: its replacement starts first")
	case surging > 1:
		texts = append(texts, words.Count(surging, "workload")+" move with no gap: each replacement starts first")
	}
	return labelled("Moves", slices.Concat(texts, willBeDown(r.Findings, limit), awaitedJobs(r.Moves, limit))...)
}

// countWorkloads counts those that move, and those of them whose every move is a surge.
func countWorkloads(moves []checks.Move) (all, surging int) {
	type workload struct{ kind, id string }
	hasGap := map[workload]bool{}
	for _, m := range moves {
		w := workload{m.Kind, m.Workload}
		hasGap[w] = hasGap[w] || m.Method != string(move.Surge)
	}
	for _, gap := range hasGap {
		if !gap {
			surging++
		}
	}
	return len(hasGap), surging
}

// willBeDown names the workloads that would have no replica for a while, waived or not, each with its reason.
func willBeDown(findings []checks.Finding, limit int) []string {
	var rows [][]string
	for _, f := range findings {
		if f.Code == checks.Downtime || f.Code == checks.LastReplica {
			rows = append(rows, []string{"  " + Clean(f.Kind+" "+f.Workload), Clean(whyDown(f))})
		}
	}
	return listUnder(words.Count(len(rows), "workload")+" will be down:", rows, limit)
}

// awaitedJobs names the pods of Jobs that the drain does not evict, the oldest first.
func awaitedJobs(moves []checks.Move, limit int) []string {
	awaited := slices.DeleteFunc(slices.Clone(moves), func(m checks.Move) bool { return m.Age == nil })
	slices.SortStableFunc(awaited, func(a, b checks.Move) int { return cmp.Compare(b.Age.Duration, a.Age.Duration) })
	var rows [][]string
	for _, m := range awaited {
		rows = append(rows, []string{"  " + Clean(m.Pod), "has run for " + duration.HumanDuration(m.Age.Duration)})
	}
	return listUnder(words.Count(len(rows), "pod")+" of a Job must finish within the drain's timeout:", rows, limit)
}

// listUnder gives about limit of the rows, or all for 0. With no rows it leaves out the title too.
func listUnder(title string, rows [][]string, limit int) []string {
	if len(rows) == 0 {
		return nil
	}
	heading := []string{title}
	if limit == 0 || len(rows) <= limit+1 {
		return slices.Concat(heading, columns(rows))
	}
	return slices.Concat(heading, columns(rows[:limit]), []string{fmt.Sprintf("  and %d more (-o json lists them)", len(rows)-limit)})
}

func whyDown(f checks.Finding) string {
	if f.Code == checks.LastReplica {
		return "it loses its last Ready replica"
	}
	if _, details, ok := strings.Cut(f.Message, "\n"); ok {
		return strings.ReplaceAll(details, "\n", "; ")
	}
	return "its only replica stops before another starts"
}
