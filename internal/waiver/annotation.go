package waiver

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// withAnnotated adds to the plan's waivers those that the workload, which may be nil, or its namespace has by annotation.
// A word that is no such waiver counts for nothing, so its finding stays.
func withAnnotated(p *plan.Plan, w *cluster.Workload) []plan.Waiver {
	all := p.Allow
	if w == nil {
		return all
	}
	for _, word := range slices.Concat(w.Allowed.Own, w.Allowed.Namespace) {
		if waiver, ok := parse(word); ok {
			all = append(slices.Clip(all), waiver)
		}
	}
	return all
}

func parse(word string) (_ plan.Waiver, ok bool) {
	code, volumes, limited := strings.Cut(word, ":")
	if limited {
		return plan.Waiver{Finding: code, Volumes: strings.Split(volumes, ",")}, code == string(checks.LocalData)
	}
	kind := catalog.Of(code)
	return plan.Waiver{Finding: code}, kind.Code != "" && kind.Instead == "" && kind.Annotation != catalog.Ignored
}

// Void lists the words of those annotations that waive nothing.
func Void(w *cluster.Workload) []string {
	return slices.DeleteFunc(slices.Concat(w.Allowed.Own, w.Allowed.Namespace), func(word string) bool {
		_, ok := parse(word)
		return ok
	})
}

// Unannotated is the workload as only a plan can waive for it.
func Unannotated(w *cluster.Workload) *cluster.Workload {
	bare := *w
	bare.Allowed = cluster.Allowed{}
	return &bare
}
