package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
)

const (
	// defaultFailover is what Kubernetes gives every pod. A spot node that stops answering is gone for good, so there any more is slow.
	defaultFailover   = 5 * time.Minute
	slowFailoverAfter = 2 * defaultFailover
)

// checkTolerations reads the list of tolerations itself. Those in explained already have a finding.
func (a *auditor) checkTolerations(w *auditedWorkload, explained []corev1.Toleration) {
	if w.system || w.excused {
		return
	}
	a.checkShadows(w)
	a.checkDeprecated(w)
	// A DaemonSet's chart tolerates whatever any cluster might have, and its controller adds the rest.
	if w.daemonSet {
		return
	}
	a.checkKeyless(w)
	a.checkFailover(w)
	if len(a.index.nodes) > 0 {
		a.checkUnused(w, explained)
	}
}

func (a *auditor) checkKeyless(w *auditedWorkload) {
	spec := w.next.Spec
	if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return toleration.Keyless(t) && t.Effect != corev1.TaintEffectPreferNoSchedule
	}) {
		return
	}
	message := fmt.Sprintf("%s has a toleration with no key, which matches taints that were never meant for it", w.Top)
	if spec.Toleration(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) != nil {
		message += "\nit can land on any dedicated node, and on one that is cordoned"
	}
	if t := spec.Toleration(corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}); t != nil && toleration.Keyless(*t) {
		message += "\nit stays " + durationText(t) + " on a node that has died"
	}
	a.add(w, checks.Finding{Code: KeylessToleration, Message: message, Fix: a.keylessFix(w)})
}

func (a *auditor) checkFailover(w *auditedWorkload) {
	var details, pastes []string
	limit, where := slowFailoverAfter, "a dead node"
	if slices.ContainsFunc(w.pods, func(pod *cluster.Pod) bool {
		node := a.in.Snapshot.Node(pod.Node)
		return node != nil && conventions.Spot(node)
	}) {
		limit, where = defaultFailover, "a spot node that has been taken back"
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		t := w.next.Spec.Toleration(corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
		if t == nil || toleration.Keyless(*t) || !a.covers(key) || t.TolerationSeconds != nil && *t.TolerationSeconds <= int64(limit/time.Second) {
			continue
		}
		// On a cluster whose default is long, the toleration is admission's and not the workload's.
		if w.Template != nil && !slices.ContainsFunc(w.Template.Spec.Tolerations, func(own corev1.Toleration) bool { return own.Key == key }) {
			continue
		}
		details, pastes = append(details, key+"  "+durationText(t)), append(pastes, "- "+toleration.Text(*t))
	}
	if len(details) > 0 {
		a.add(w, checks.Finding{
			Code:    SlowFailover,
			Message: fmt.Sprintf("%s stays on %s instead of being replaced\n%s", w.Top, where, words.Lines(details...)),
			Fix:     "remove what follows, and Kubernetes gives it 5 minutes; or set a shorter tolerationSeconds.\n" + strings.Join(pastes, "\n"),
		})
	}
}

// checkShadows finds a NoExecute toleration whose seconds never count, because the first match in the list decides.
func (a *auditor) checkShadows(w *auditedWorkload) {
	list := w.next.Spec.Tolerations
	for i, later := range list {
		if later.Effect != corev1.TaintEffectNoExecute || !a.covers(later.Key) || w.daemonSet && conventions.RoleOfTaint(later.Key) == conventions.RoleCondition {
			continue
		}
		first := slices.IndexFunc(list[:i], func(earlier corev1.Toleration) bool { return shadows(earlier, later) })
		if first < 0 || durationText(&list[first]) == durationText(&later) {
			continue
		}
		a.add(w, checks.Finding{
			Code: ShadowedToleration,
			Message: fmt.Sprintf("%s would stay %s on a NoExecute node, not %s: the first toleration that matches decides\nfirst  %s\nlater  %s",
				w.Top, durationText(&list[first]), durationText(&later), toleration.Text(list[first]), toleration.Text(later)),
			Fix: fmt.Sprintf("move this toleration above %s, or remove the one that is not meant.\n- %s", toleration.Text(list[first]), toleration.Text(later)),
		})
	}
}

// shadows reports whether earlier matches every NoExecute taint that later does.
func shadows(earlier, later corev1.Toleration) bool {
	if later.Operator != corev1.TolerationOpEqual && later.Operator != "" && earlier.Operator != corev1.TolerationOpExists {
		return false
	}
	alone := cluster.Spec{Tolerations: []corev1.Toleration{earlier}}
	return alone.Toleration(corev1.Taint{Key: later.Key, Value: later.Value, Effect: corev1.TaintEffectNoExecute}) != nil
}

func (a *auditor) checkDeprecated(w *auditedWorkload) {
	list := w.next.Spec.Tolerations
	for _, t := range list {
		successor := conventions.SuccessorOf(t.Key)
		// Charts keep the old key beside the new one for old clusters.
		if successor == "" || !a.covers(t.Key) ||
			slices.ContainsFunc(list, func(o corev1.Toleration) bool {
				return o.Key == successor && conventions.RoleOfTaint(successor) != conventions.RoleCondition || toleration.Keyless(o)
			}) {
			continue
		}
		renamed := t
		renamed.Key = successor
		a.add(w, checks.Finding{
			Code:    DeprecatedKey,
			Message: fmt.Sprintf("%s tolerates %s, which Kubernetes has replaced with %s", w.Top, t.Key, successor),
			Fix:     "add this toleration, and remove the old one once no node has the old taint.\n- " + toleration.Text(renamed),
		})
	}
}

func (a *auditor) checkUnused(w *auditedWorkload, explained []corev1.Toleration) {
	spec := w.next.Spec
	for _, t := range spec.Tolerations {
		if toleration.Keyless(t) || !a.covers(t.Key) || conventions.RoleOfTaint(t.Key) != conventions.RoleDedication || conventions.SuccessorOf(t.Key) != "" ||
			slices.Contains(spec.Devices(), corev1.ResourceName(t.Key)) || slices.Contains(explained, t) {
			continue
		}
		// A toleration for another effect of a taint that is in use may be needed later.
		if slices.ContainsFunc(spec.Tolerations, func(o corev1.Toleration) bool { return o.Key == t.Key && o.Value == t.Value && a.index.matchesTaint(o) }) {
			continue
		}
		f := checks.Finding{
			Code:    UnusedToleration,
			Message: fmt.Sprintf("%s has a toleration that matches no taint on any node", w.Top),
			Fix:     "remove it, unless its pool is scaled to zero or about to be tainted.\n- " + toleration.Text(t),
		}
		if taint, how := a.index.nearestTaint(spec, t); how != "" {
			f.Message += "\n" + how
			f.Fix = fmt.Sprintf("remove %s, or if it was meant for that taint, replace it with this.\n%s", toleration.Text(t), toleration.ForAll([]corev1.Taint{taint}))
		}
		a.add(w, f)
	}
}

// nearestTaint finds a taint that the toleration nearly matches and the spec does not tolerate.
func (f *poolIndex) nearestTaint(spec *cluster.Spec, t corev1.Toleration) (corev1.Taint, string) {
	alone := &cluster.Spec{Tolerations: []corev1.Toleration{t}}
	keys := []string{t.Key}
	if len(f.taints[t.Key]) == 0 {
		keys = slices.Sorted(maps.Keys(f.byKey))
	}
	for _, key := range keys {
		for _, taint := range untoleratedOf(toleration.Keyed(spec), f.taints[key]) {
			if miss, how := closestToleration(alone, taint); miss != nil {
				return taint, how
			}
		}
	}
	return corev1.Taint{}, ""
}
