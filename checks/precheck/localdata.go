package precheck

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkLocalData reports the disk-backed emptyDirs that go with the pod, but for those that it calls disposable.
func checkLocalData(p *plan.Plan, d *displacedPod, found *findingSet) {
	spec := d.origin.Spec
	if len(spec.EmptyDirs)+len(spec.Scratch) == 0 || d.pod.Marks[cluster.SafeToEvict] == "true" {
		return
	}
	disposable := strings.FieldsFunc(d.pod.Marks[cluster.SafeLocalVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	isDisposable := func(name string) bool { return slices.Contains(disposable, name) }
	isWaived := func(name string) bool { return waiver.CoversVolumes(p, d.workload, name) }

	if volumes := slices.DeleteFunc(slices.Clone(spec.EmptyDirs), isDisposable); len(volumes) > 0 {
		level := waived
		if left := slices.DeleteFunc(slices.Clone(volumes), isWaived); len(left) > 0 {
			level, volumes = blocker, left
		}
		found.add(checks.LocalData, level, d.workload, d.origin, func() message {
			return message{
				says:     "would lose what it keeps in the emptyDir " + words.Some(volumes),
				fix:      "save what matters first. If a volume is scratch space, list it in the pod annotation " + cluster.SafeLocalVolumes + ". To lose the data:",
				waivable: true,
			}
		})
	}
	scratch := slices.DeleteFunc(slices.Clone(spec.Scratch), func(name string) bool { return isDisposable(name) || isWaived(name) })
	if len(scratch) > 0 && waiver.For(p, checks.LocalData, d.workload) == nil {
		found.add(checks.ScratchData, warning, d.workload, d.origin, func() message {
			return message{
				says: "loses the emptyDir " + words.Some(scratch) + ", which is mounted as scratch space",
				fix:  "nothing, unless it keeps something there that it cannot make again.",
			}
		})
	}
}
