package precheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkLocalData reports the volumes whose content does not follow the pod, but for those that it calls disposable.
func checkLocalData(p *plan.Plan, d *displacedPod, found *findingSet) {
	spec := d.origin.Spec
	if len(spec.Local)+len(spec.Scratch) == 0 || d.pod.Annotations[conventions.SafeToEvict] == "true" {
		return
	}
	disposable := strings.FieldsFunc(d.pod.Annotations[conventions.SafeLocalVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	isWaived := func(name string) bool { return waiver.CoversVolumes(p, d.workload, name) }
	comesBack := d.role == cluster.PerNode || spec.NodeSelector[corev1.LabelHostname] != ""

	var lost, doubtful, accepted []conventions.LocalVolume
	for _, v := range spec.Local {
		switch {
		case slices.Contains(disposable, v.Name), v.Kind == conventions.HostPath && comesBack:
		case isWaived(v.Name):
			accepted = append(accepted, v)
		// A hostPath keeps its data, and may be a mount that all nodes share.
		case v.Kind == conventions.DiskEmptyDir, v.Use == conventions.HoldsState && v.Kind != conventions.HostPath:
			lost = append(lost, v)
		default:
			doubtful = append(doubtful, v)
		}
	}
	switch {
	case len(lost) > 0:
		found.add(checks.LocalData, blocker, d.workload, d.origin, func() message { return describeLoss(lost, doubtful) })
	case len(doubtful) > 0:
		found.add(checks.LocalData, warning, d.workload, d.origin, func() message {
			return message{
				says: "leaves behind what it keeps in " + volumeList(doubtful),
				fix:  remedy.Text("nothing, if it can start without that. Otherwise copy it first, or keep it on a claim."),
			}
		})
	case len(accepted) > 0:
		found.add(checks.LocalData, waived, d.workload, d.origin, func() message { return describeLoss(accepted, nil) })
	}

	scratch := slices.DeleteFunc(slices.Clone(spec.Scratch), func(name string) bool { return slices.Contains(disposable, name) || isWaived(name) })
	if len(scratch) > 0 && waiver.For(p, checks.LocalData, d.workload) == nil {
		found.add(checks.ScratchData, warning, d.workload, d.origin, func() message {
			return message{
				says: "loses the emptyDir " + words.Some(scratch) + ", which is mounted as scratch space",
				fix:  remedy.Text("nothing, unless it keeps something there that it cannot make again."),
			}
		})
	}
}

// describeLoss offers a waiver of just these volumes, so that one which the workload gains later blocks again.
func describeLoss(lost, doubtful []conventions.LocalVolume) message {
	msg := message{
		says:  "would lose what it keeps in " + volumeList(lost),
		fix:   remedy.Text("save what matters first. If a volume is scratch space, list it in the pod annotation " + conventions.SafeLocalVolumes + "."),
		waive: "To lose the data",
	}
	for _, v := range lost {
		msg.volumes = append(msg.volumes, v.Name)
	}
	if len(doubtful) > 0 {
		msg.detail = []string{"it also leaves behind " + volumeList(doubtful)}
	}
	return msg
}

// volumeList names them all, since the waiver does.
func volumeList(volumes []conventions.LocalVolume) string {
	phrases := make([]string, len(volumes))
	for i, v := range volumes {
		phrases[i] = "the " + string(v.Kind) + " " + v.Name
		if v.Path != "" {
			phrases[i] += " at " + v.Path
		}
	}
	return strings.Join(phrases, " and ")
}
