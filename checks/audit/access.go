package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// judgeAccess reports a workload that taints keep from the nodes it asks for.
// It returns the tolerations that it named as near misses, which need no finding of their own.
func (a *auditor) judgeAccess(w *auditSubject) []corev1.Toleration {
	spec := w.next.Spec
	// A pod that names its node, or has one and no successor, never meets the scheduler.
	if spec.NodeName != "" || w.next.Node != "" {
		return nil
	}
	reach := a.reachOf(spec)
	var shut []*nodePool
	for p := range reach.in {
		switch {
		case len(untoleratedOf(spec, p.hard)) == 0:
			if !w.agent {
				return nil
			}
		case a.views[p] == nil:
		// A provider's own agents are not the operator's to change, and it keeps some of them off the device pools that it taints.
		case !w.agent, (p.has(roleDedication) || p.has(roleDevice) && !w.system) && !p.has(roleSystem) && !a.views[p].changing:
			shut = append(shut, p)
		}
	}
	if len(shut) == 0 {
		return nil
	}
	// The pool that it most nearly tolerates is the one that it was meant for.
	slices.SortFunc(shut, func(x, y *nodePool) int {
		return cmp.Or(cmp.Compare(distanceTo(spec, x), distanceTo(spec, y)), cmp.Compare(x.name, y.name))
	})
	f := checks.Finding{}
	var details []string
	var needed []corev1.Taint
	for i, p := range shut {
		for _, node := range reach.in[p] {
			f.Nodes = append(f.Nodes, node.Name)
		}
		left := untoleratedOf(spec, p.hard)
		details = append(details, fmt.Sprintf("%s  tainted %s", words.Count(len(reach.in[p]), "node"), taintNames(left)))
		// An ordinary workload needs one pool, and an agent all of them.
		if i == 0 || w.agent {
			needed = append(needed, slices.DeleteFunc(left, func(t corev1.Taint) bool { return slices.Contains(needed, t) })...)
		}
	}
	slices.Sort(f.Nodes)
	remedy := a.tolerate(spec, needed)
	details = append(details, remedy.misses...)
	if w.agent {
		f.Code, f.Message = checks.DaemonSetExcluded, fmt.Sprintf("%s is shut out of %s that it selects", w.Top, words.Count(len(f.Nodes), "node"))
		if left := countOn(w.pods, f.Nodes); left > 0 {
			details = append(details, words.Count(left, "pod")+"  still there, and would not come back once deleted")
		}
		f.Fix = remedy.fix("or, if it has no work there, leave those nodes out with a node affinity")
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
		f.Fix = remedy.fix("or let it select other nodes")
	}
	f.Message += "\n" + strings.Join(details, "\n")
	a.raise(w, f)
	return remedy.replaces
}

// distanceTo counts the pool's hard taints that stop the spec. One that it nearly tolerates counts for less.
func distanceTo(spec *cluster.Spec, p *nodePool) int {
	distance := 0
	for _, taint := range untoleratedOf(spec, p.hard) {
		switch miss, _ := closestToleration(spec, taint); {
		case miss != nil:
			distance++
		case roleOf(taint.Key).dedicates():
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
