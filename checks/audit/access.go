package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
)

// checkAccess reports a workload that taints keep from the nodes it asks for.
// It returns the tolerations that it named as near misses, which need no finding of their own.
func (a *auditor) checkAccess(w *auditedWorkload) []corev1.Toleration {
	spec := w.next.Spec
	if !w.scheduledAgain() {
		return nil
	}
	selection := a.index.selectedBy(w.next)
	excluded := a.excludedFrom(w, selection)
	if len(excluded) == 0 {
		return nil
	}
	f := checks.Finding{}
	var details []string
	var needed []corev1.Taint
	for i, p := range excluded {
		for _, node := range selection.in[p] {
			f.Nodes = append(f.Nodes, node.Name)
		}
		left := untoleratedOf(spec, p.hard)
		details = append(details, fmt.Sprintf("%s  tainted %s", words.Count(len(selection.in[p]), "node"), taintNames(left)))
		// An ordinary workload needs one pool, and a DaemonSet all of them.
		if i == 0 || w.daemonSet {
			needed = append(needed, slices.DeleteFunc(left, func(t corev1.Taint) bool { return slices.Contains(needed, t) })...)
		}
	}
	slices.Sort(f.Nodes)
	change := a.index.tolerate(spec, needed)
	details = slices.Concat(details, change.misses, a.exceptionsNeeded(w, excluded, needed))
	if w.daemonSet {
		f.Code, f.Message = checks.DaemonSetExcluded, fmt.Sprintf("%s is shut out of %s that it selects", w.Top, words.Count(len(f.Nodes), "node"))
		if left := countOn(w.pods, f.Nodes); left > 0 {
			details = append(details, words.Count(left, "pod")+"  still there, and would not come back once deleted")
		}
		f.Remedy = change.fix("or, if it has no work there, leave those nodes out with a node affinity")
	} else {
		f.Code, f.Severity = checks.MissingToleration, checks.Blocker
		f.Message = fmt.Sprintf("%s asks only for nodes whose taints it does not tolerate", w.Top)
		if running := countOn(w.pods, f.Nodes); running > 0 {
			details = append(details, words.Count(running, "pod")+"  still there, with no node to restart on")
		}
		if len(w.pods) == 0 && !slices.ContainsFunc(needed, func(t corev1.Taint) bool { return !slices.Contains(spec.Devices(), corev1.ResourceName(t.Key)) }) {
			f.Severity = checks.Warning
			details = append(details, "the ExtendedResourceToleration admission plugin would add it, but no pod shows that it is on")
		}
		f.Remedy = change.fix("or let it select other nodes")
	}
	f.Message += "\n" + words.Lines(details...)
	a.add(w, f)
	return change.replaces
}

// excludedFrom lists the selected pools whose taints keep the workload out. It is empty for one that is no DaemonSet and may enter one of them.
func (a *auditor) excludedFrom(w *auditedWorkload, selection *selectedNodes) []*nodePool {
	spec := w.next.Spec
	var excluded []*nodePool
	for p := range selection.in {
		switch {
		case len(untoleratedOf(spec, p.hard)) == 0:
			if !w.daemonSet {
				return nil
			}
		case a.views[p] == nil:
		// A provider's own DaemonSets are not the operator's to change, and it keeps some of them off the device pools that it taints.
		case !w.daemonSet, (p.has(conventions.RoleDedication) || p.has(conventions.RoleDevice) && !w.system) && !p.has(conventions.RoleSystem) && !a.views[p].changing:
			excluded = append(excluded, p)
		}
	}
	// The pool that it most nearly tolerates is the one that it was meant for.
	slices.SortFunc(excluded, func(x, y *nodePool) int {
		return cmp.Or(cmp.Compare(distanceTo(spec, x), distanceTo(spec, y)), cmp.Compare(x.name, y.name))
	})
	return excluded
}

// distanceTo counts the pool's hard taints that stop the spec. One that it nearly tolerates counts for less.
func distanceTo(spec *cluster.Spec, p *nodePool) int {
	distance := 0
	for _, taint := range untoleratedOf(spec, p.hard) {
		switch miss, _ := closestToleration(spec, taint); {
		case miss != nil:
			distance++
		case conventions.RoleOfTaint(taint.Key).Dedicates():
			distance += 4
		default:
			distance += 16
		}
	}
	return distance
}

func countOn(pods []*cluster.Pod, sortedNodes []string) int {
	count := 0
	for _, pod := range pods {
		if _, found := slices.BinarySearch(sortedNodes, pod.Node); found {
			count++
		}
	}
	return count
}

// tolerationFix is the change to a list of tolerations that gets a pod past some taints.
type tolerationFix struct {
	taints []corev1.Taint
	// misses describes the near misses, and replaces has those of them that do nothing else.
	misses   []string
	replaces []corev1.Toleration
}

func (f *poolIndex) tolerate(spec *cluster.Spec, taints []corev1.Taint) tolerationFix {
	change := tolerationFix{taints: taints}
	for _, taint := range taints {
		miss, how := closestToleration(spec, taint)
		if miss == nil {
			continue
		}
		if !slices.Contains(change.misses, how) {
			change.misses = append(change.misses, how)
		}
		if !toleration.Keyless(*miss) && !f.matchesTaint(*miss) && !slices.Contains(change.replaces, *miss) {
			change.replaces = append(change.replaces, *miss)
		}
	}
	return change
}

// fix gives the sentence and the YAML. The alternative may be empty.
func (r tolerationFix) fix(alternative string) *remedy.Fix {
	what := "this toleration"
	if len(r.taints) > 1 {
		what = "these tolerations"
	}
	sentence := "add " + what
	if len(r.replaces) > 0 {
		old := make([]string, len(r.replaces))
		for i, t := range r.replaces {
			old[i] = toleration.Text(t)
		}
		sentence = "replace " + strings.Join(old, " and ") + " with " + what
	}
	sentence += " and roll it out"
	if alternative != "" {
		sentence += ", " + alternative
	}
	lines := make([]remedy.Phrase, len(r.taints))
	for i, taint := range r.taints {
		lines[i] = remedy.Text(toleration.For(taint))
	}
	return remedy.New(sentence+".", lines...)
}

// matchesTaint reports whether a toleration with a key matches a taint on some node.
func (f *poolIndex) matchesTaint(t corev1.Toleration) bool {
	alone := cluster.Spec{Tolerations: []corev1.Toleration{t}}
	return slices.ContainsFunc(f.taints[t.Key], func(taint corev1.Taint) bool { return alone.Toleration(taint) != nil })
}

// closestToleration returns the toleration that is the taint's nearest miss, and how it misses; or nil.
func closestToleration(spec *cluster.Spec, taint corev1.Taint) (*corev1.Toleration, string) {
	nearest, ok := toleration.NearestMiss(spec.Tolerations, taint)
	if !ok {
		return nil, ""
	}
	i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		miss, _ := toleration.NearestMiss([]corev1.Toleration{t}, taint)
		return miss == nearest
	})
	return &spec.Tolerations[i], nearest.String()
}

// durationText says how long a toleration keeps a pod on a NoExecute node: "for 5m" or "for ever".
func durationText(t *corev1.Toleration) string {
	if t.TolerationSeconds == nil {
		return "for ever"
	}
	return "for " + secondsText(*t.TolerationSeconds)
}

// secondsText also takes a count that would overflow a Duration, which it gives in whole hours.
func secondsText(seconds int64) string {
	if seconds > int64(math.MaxInt64/time.Second) {
		return fmt.Sprintf("%dh", seconds/3600)
	}
	return words.Duration(time.Duration(max(seconds, 0)) * time.Second)
}
