// Package audit judges a cluster with no plan in hand: who may ignore which taint,
// what looks wrong, and why a pod is where it is.
package audit

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
)

// Input is what an audit judges.
type Input struct {
	Snapshot *cluster.Snapshot
	Now      time.Time
	// Namespace keeps to its workloads, and Declared to those of the manifests laid over the snapshot.
	// Either leaves out the findings about nodes alone.
	Namespace string
	Declared  bool
	// Nodes, unless nil, keeps to the nodes that it matches and the workloads that may use them.
	Nodes labels.Selector
	// TaintKey keeps to the pools that have the key and the tolerations that cover it.
	TaintKey string
	// Runs has, by name, the latest run of each plan whose record could be read.
	Runs map[string]LatestRun
}

// LatestRun is where the latest run of a plan stands. One that is neither finished nor live was stopped, or died.
type LatestRun struct {
	ID             string
	Finished, Live bool
}

// Run says who may ignore which taint, and what looks wrong.
func Run(in Input) *Report {
	a := &auditor{Input: in, fleet: newFleet(in.Snapshot), findings: []checks.Finding{}}
	report := &Report{Namespace: in.Namespace, Pools: []Pool{}}
	a.selectPools(report)
	for _, w := range in.Snapshot.Workloads() {
		if in.Namespace != "" && w.Namespace != in.Namespace || in.Declared && !w.Declared {
			continue
		}
		subject := a.subjectOf(w)
		if subject == nil {
			continue
		}
		stays := a.staysOf(subject)
		if in.Nodes != nil && len(stays) == 0 && !slices.ContainsFunc(subject.pods, a.onSelectedNode) && !a.asksForSelected(subject) {
			continue
		}
		report.Workloads++
		a.judgeStays(subject, stays)
		a.judgeTolerations(subject, a.judgeAccess(subject))
	}
	if in.Namespace == "" && !in.Declared {
		a.judgeNodes()
	}
	a.judgeGaps()

	for _, p := range a.pools {
		if view := a.views[p]; view != nil {
			view.sortTenants()
			report.Pools = append(report.Pools, view.Pool)
		}
	}
	slices.SortStableFunc(a.findings, func(x, y checks.Finding) int {
		return cmp.Or(cmp.Compare(x.Severity, y.Severity), cmp.Compare(x.Code, y.Code), cmp.Compare(x.Workload, y.Workload))
	})
	report.Findings = a.findings
	return report
}

type auditor struct {
	Input
	*fleet
	// views has the pools that pass the filters.
	views    map[*nodePool]*poolView
	findings []checks.Finding
}

// auditSubject is a workload with what every judgement needs to know of it.
type auditSubject struct {
	*cluster.Workload
	// pods are those that hold, or wait for, a place on a node.
	pods []*cluster.Pod
	// next is the pod that it would create now; for a bare pod, the pod itself.
	next *cluster.Pod
	// system is one of the cluster's own components. An agent runs on every node by design.
	system, agent bool
}

// application reports whether the workload's tolerations are its owner's to justify.
func (w *auditSubject) application() bool { return !w.system && !w.agent }

// subjectOf returns nil for a workload that has no pod and will have none.
func (a *auditor) subjectOf(w *cluster.Workload) *auditSubject {
	subject := &auditSubject{Workload: w, next: w.Template, agent: w.Kind == cluster.KindDaemonSet}
	all := a.Snapshot.PodsOf(w.Ref)
	for _, pod := range all {
		if !pod.Finished() && !pod.Terminating {
			subject.pods = append(subject.pods, pod)
		}
	}
	switch {
	case subject.agent && w.Template != nil:
		// Its pods each select one node, so only the template says where it is meant to run.
	case len(subject.pods) > 0:
		newest := slices.MaxFunc(subject.pods, func(x, y *cluster.Pod) int { return x.Created.Compare(y.Created) })
		subject.next = cmp.Or(a.Snapshot.Upcoming(newest), newest)
	case w.Template == nil || w.Deleted || (w.Kind == cluster.KindJob || w.Kind == cluster.KindPod) && !w.Declared:
		return nil
	default:
		subject.next = a.admit(w.Template)
	}
	subject.system = systemPod(subject.next)
	return subject
}

func systemPod(pod *cluster.Pod) bool {
	return pod.Mirror || pod.Spec.Critical() || systemNamespace(pod.Namespace)
}

func (a *auditor) selected(node *corev1.Node) bool {
	return a.Nodes == nil || a.Nodes.Matches(labels.Set(node.Labels))
}

func (a *auditor) onSelectedNode(pod *cluster.Pod) bool {
	node := a.Snapshot.Node(pod.Node)
	return node != nil && a.selected(node)
}

// asksForSelected reports whether the workload asks for a pool that passes the filters, welcome there or not.
func (a *auditor) asksForSelected(w *auditSubject) bool {
	for p := range a.reachOf(w.next.Spec).in {
		if a.views[p] != nil && (w.agent || a.pinning(w.next, p) == PinnedYes) {
			return true
		}
	}
	return false
}

// covers reports whether a taint or toleration with this key passes the filter.
func (a *auditor) covers(key string) bool { return a.TaintKey == "" || key == "" || key == a.TaintKey }

// raise records a warning, unless the finding has another severity. The workload may be nil.
func (a *auditor) raise(w *auditSubject, f checks.Finding) {
	if w != nil {
		f.Workload, f.Kind = w.Top.ID(), w.Top.Kind
	}
	f.Severity = cmp.Or(f.Severity, checks.Warning)
	if f.Nodes == nil {
		f.Nodes = []string{}
	}
	a.findings = append(a.findings, f)
}
