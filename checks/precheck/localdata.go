package precheck

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkLocalData reports the volumes whose content does not follow the pod, but for those that it calls disposable. The pod's outcome must be known.
func checkLocalData(intent *planIntent, s *cluster.Snapshot, d *displacedPod, found *findingSet) {
	if !d.move.Method.Stops {
		return
	}
	p := intent.plan
	// The name of a claim comes back, so an answer that lasts would be for the next one too.
	isDeleted := func(v conventions.LocalVolume) bool { return v.Kind == conventions.DeletedClaim }
	named := waiver.Volumes(p, d.workload)
	isWaived := func(v conventions.LocalVolume) bool {
		if isDeleted(v) {
			bare := waiver.Unannotated(d.workload)
			return slices.Contains(waiver.Volumes(p, bare), v.Name) || waiver.For(p, checks.LocalData, bare) != nil
		}
		return isNamed(v, named)
	}
	var lost, doubtful, accepted []conventions.LocalVolume
	for _, v := range slices.Concat(d.origin.Spec.Local, deletedClaims(intent, s, d.origin)) {
		switch {
		case !isDeleted(v) && isDisposable(d.pod, v.Name), v.Kind == conventions.HostPath && !d.changesNode():
		case isWaived(v):
			accepted = append(accepted, v)
		case blocksLoss(v):
			lost = append(lost, v)
		default:
			doubtful = append(doubtful, v)
		}
	}
	switch {
	case slices.ContainsFunc(lost, isDeleted):
		found.add(checks.LocalData, planOnly, d.workload, d.origin, func() message { return describeLoss(lost, doubtful) })
	case len(lost) > 0:
		found.add(checks.LocalData, blocker, d.workload, d.origin, func() message { return describeLoss(lost, doubtful) })
	case len(doubtful) > 0:
		found.add(checks.LocalData, warning, d.workload, d.origin, func() message {
			return message{
				says: "leaves behind what it keeps in " + volumeList(doubtful),
				fix:  remedy.Text("nothing, if it can start without that. Otherwise copy it first, or move it to a PersistentVolumeClaim."),
			}
		})
	case len(accepted) > 0:
		found.add(checks.LocalData, waived, d.workload, d.origin, func() message { return describeLoss(accepted, nil) })
	}

	scratch := slices.DeleteFunc(slices.Clone(d.origin.Spec.Scratch), func(name string) bool {
		return isDisposable(d.pod, name) || isWaived(conventions.LocalVolume{Name: name, Kind: conventions.DiskEmptyDir})
	})
	if len(scratch) > 0 && waiver.For(p, checks.LocalData, d.workload) == nil {
		found.add(checks.ScratchData, warning, d.workload, d.origin, func() message {
			return message{
				says: "loses the emptyDir " + words.Some(scratch) + ", which is mounted as scratch space",
				fix:  remedy.Text("nothing, unless it keeps something there that it cannot make again."),
			}
		})
	}
}

// blocksLoss reports whether losing the volume is a blocker, and not only a warning.
func blocksLoss(v conventions.LocalVolume) bool {
	return v.Kind == conventions.DiskEmptyDir || v.Use == conventions.HoldsState
}

// isDisposable reports whether the pod's annotations for the autoscaler call the volume so.
func isDisposable(pod *cluster.Pod, volume string) bool {
	listed := strings.FieldsFunc(pod.Annotations[conventions.SafeLocalVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	return pod.Annotations[conventions.SafeToEvict] == "true" || slices.Contains(listed, volume)
}

// isNamed reports whether the volumes that waivers name include this one.
func isNamed(v conventions.LocalVolume, named []string) bool {
	return slices.Contains(named, v.Name) || v.Kind.EndsWithPod() && slices.Contains(named, plan.EveryEmptyDir)
}

// deletedClaims lists the pod's claims that have been deleted, and that only pods on the targets keep from going.
func deletedClaims(intent *planIntent, s *cluster.Snapshot, pod *cluster.Pod) []conventions.LocalVolume {
	var claims []conventions.LocalVolume
	for _, name := range pod.LastingClaims() {
		if claim := s.Claim(pod.Namespace, name); claim != nil && claim.DeletionTimestamp != nil && !keptElsewhere(intent, s, pod.Namespace, name) {
			claims = append(claims, conventions.LocalVolume{Name: name, Kind: conventions.DeletedClaim, Use: conventions.HoldsState})
		}
	}
	return claims
}

func keptElsewhere(intent *planIntent, s *cluster.Snapshot, namespace, claim string) bool {
	for pod := range s.Pods() {
		if pod.Namespace == namespace && pod.Placed() && !intent.targeted[pod.Node] && slices.Contains(pod.PVCs, claim) {
			return true
		}
	}
	return false
}

// describeLoss offers a waiver of just these volumes, so that one which the workload gains later blocks again.
func describeLoss(lost, doubtful []conventions.LocalVolume) message {
	msg := message{
		says:  "would lose what it keeps in " + volumeList(lost),
		fix:   remedy.Text("save what matters first, or move it to a PersistentVolumeClaim."),
		waive: "To lose the data",
	}
	for _, v := range lost {
		msg.volumes = append(msg.volumes, v.Name)
	}
	has := func(kind conventions.LocalKind) bool {
		return slices.ContainsFunc(lost, func(v conventions.LocalVolume) bool { return v.Kind == kind })
	}
	switch {
	case !slices.ContainsFunc(lost, func(v conventions.LocalVolume) bool { return v.Use == conventions.HoldsState }):
		msg.says = "may lose data: taintctl cannot tell what it keeps in " + volumeList(lost)
		msg.fix, msg.waive = remedy.Text("find out whether it can start without that."), "If it can"
	case has(conventions.DeletedClaim):
		msg.detail = []string{"that claim stays only for as long as a pod uses it"}
		msg.fix = remedy.Text("save what matters first. To keep the volume, set its persistentVolumeReclaimPolicy to Retain, and bind a new claim to it.")
	case has(conventions.HostPath):
		msg.detail = []string{"a hostPath stays on its node, and nothing ties the pod to that node"}
		msg.fix = remedy.Text("copy the data first, or move it to a PersistentVolumeClaim.")
	}
	if len(doubtful) > 0 {
		msg.detail = append(msg.detail, "it also leaves behind "+volumeList(doubtful))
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
