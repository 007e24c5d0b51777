package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// checkPlaceholders reports those of the plans that no process is known to be running. They keep nodes from being scaled down.
func (a *auditor) checkPlaceholders() {
	byPlan := map[string][]string{}
	for _, pod := range a.in.Snapshot.Placeholders() {
		if name := pod.Labels[cluster.PlaceholderOf]; !a.in.Runs[name].Live {
			byPlan[name] = append(byPlan[name], pod.ID())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPlan)) {
		a.add(nil, checks.Finding{
			Code:    LeftPlaceholder,
			Message: fmt.Sprintf("A run of %s has left %s\n%s", name, words.Count(len(byPlan[name]), "placeholder pod"), words.Some(byPlan[name])),
			Remedy:  remedy.New("unless it is still running, run the plan again to resume it, or undo it.", remedy.Taintctl("rollback", name)),
		})
	}
}
