package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

// Moves lists the workloads whose pods will move, most pods first. A limit of 0 is none.
func Moves(r *checks.Report, limit int) []Line {
	moving := movingWorkloads(r.Moves)
	if len(moving) == 0 {
		return labelled("Moves", "no pod is evicted")
	}
	texts := []string{words.Count(len(r.Moves), "pod") + " of " + words.Count(len(moving), "workload")}
	shown := moving
	if limit > 0 && len(moving) > limit+1 {
		shown = moving[:limit]
	}
	var rows [][]string
	for _, w := range shown {
		rows = append(rows, []string{Clean(w.kind + " " + w.name), words.Count(w.pods, "pod"), "from " + Names(w.from, 2)})
	}
	texts = append(texts, columns(rows)...)
	if rest := len(moving) - len(shown); rest > 0 {
		texts = append(texts, fmt.Sprintf("and %d more workloads (check -o json lists every pod)", rest))
	}
	return labelled("Moves", texts...)
}

type movingWorkload struct {
	kind, name string
	pods       int
	from       []string
}

func movingWorkloads(moves []checks.Move) []movingWorkload {
	var moving []movingWorkload
	index := map[[2]string]int{}
	left := map[[3]string]bool{}
	for _, move := range moves {
		i, ok := index[[2]string{move.Kind, move.Workload}]
		if !ok {
			i = len(moving)
			index[[2]string{move.Kind, move.Workload}] = i
			moving = append(moving, movingWorkload{kind: move.Kind, name: move.Workload})
		}
		moving[i].pods++
		if from := [3]string{move.Kind, move.Workload, move.From}; !left[from] {
			left[from] = true
			moving[i].from = append(moving[i].from, move.From)
		}
	}
	slices.SortFunc(moving, func(a, b movingWorkload) int {
		return cmp.Or(b.pods-a.pods, cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind))
	})
	return moving
}
