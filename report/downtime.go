package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

// downtime says how long each workload was down. Those that still are come first, and then the longest.
func downtime(all []event.Downtime) []Line {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b event.Downtime) int {
		return cmp.Or(b.StillDownAt.Compare(a.StillDownAt), b.Seconds-a.Seconds)
	})
	var rows [][]string
	for _, d := range all[:min(len(all), someNames)] {
		rows = append(rows, []string{Clean(d.Kind + " " + d.Workload), downFor(d)})
	}
	texts := columns(rows)
	if more := len(all) - someNames; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more (the run's report lists them)", more))
	}
	return labelled("Down", texts...)
}

func downFor(d event.Downtime) string {
	length := Duration(time.Duration(d.Seconds) * time.Second)
	switch {
	case d.StillDownAt.IsZero():
		return length
	case d.Seconds == 0:
		return "still down"
	}
	return length + ", and still down"
}
