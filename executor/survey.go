package executor

import (
	"context"
	"maps"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

// survey brings the list of leavers up to date. No pod is evicted before a check has covered it.
func (m *mover) survey(ctx context.Context) error {
	var present []*leaver
	unchecked := false
	m.view(func(snapshot *cluster.Snapshot) {
		for _, node := range m.wave.Nodes {
			for _, pod := range snapshot.PodsOn(node) {
				l, news := m.consider(snapshot, pod)
				if unchecked = unchecked || news; l != nil {
					present = append(present, l)
				}
			}
		}
	})
	m.tell(present)
	if !unchecked {
		return nil
	}
	// What is left out here is what the drain can wait for, and the window, which lets a wave finish.
	findings := m.predict(precheck.Input{Waves: []plan.Wave{m.wave}, Evicting: true}).Findings
	if err := blockedBy(blockers(findings, checks.BudgetBlocks, checks.BudgetOverlap, checks.LastReplica, checks.OutsideWindow)...); err != nil {
		return err
	}
	if len(present) > 0 {
		m.record.noteChange()
	}
	return m.checkpoint(ctx)
}

// consider returns the pod as a leaver if it has yet to leave, and whether there is news of it that no check has covered.
func (m *mover) consider(snapshot *cluster.Snapshot, pod *cluster.Pod) (_ *leaver, news bool) {
	fate, workload := podfilter.FateOf(m.plan, m.wave.Action, snapshot, snapshot.WorkloadOf(pod), pod), snapshot.WorkloadOf(pod)
	l, arrived := m.pods[pod.UID], !m.seen[pod.UID]
	m.seen[pod.UID] = true
	switch {
	case l == nil && (!fate.Leaves || m.landedBack(pod, workload)):
		// NoExecute deletes DaemonSet pods, but only those that a check has named.
		return nil, arrived && m.wave.Action.Effect == noExecute && workload.Kind == cluster.KindDaemonSet
	case l == nil:
		l, news = m.enlist(snapshot, pod, workload), true
	case pod.Finished() || !fate.Leaves && !l.sent():
		return nil, false
	case !l.sent():
		// While it waits its turn it may opt out of eviction, or the watch may catch up with its owner.
		if news = !maps.Equal(l.pod.Marks, pod.Marks) || l.workload.Deleted != workload.Deleted; news {
			m.touch(snapshot, workload)
		}
	}
	l.pod, l.workload = pod, workload
	if !l.sent() {
		l.fate = fate
	}
	return l, news
}

// landedBack recognises the replacement of an evicted pod on a node that could not keep it off. Evicting it too would never end.
func (m *mover) landedBack(pod *cluster.Pod, w *cluster.Workload) bool {
	bypasses := w.Template != nil && w.Template.Spec.NodeName != ""
	if !bypasses && slices.ContainsFunc(m.plan.Taints, func(t plan.Taint) bool { return pod.Spec.Toleration(t.With(hard)) == nil }) {
		return false
	}
	for _, l := range m.pods {
		if l.sent() && l.workload.Ref == w.Ref {
			return true
		}
	}
	return false
}

func (m *mover) enlist(snapshot *cluster.Snapshot, pod *cluster.Pod, w *cluster.Workload) *leaver {
	l := &leaver{pod: pod, workload: w}
	m.pods[pod.UID] = l
	m.touch(snapshot, w)
	if m.volumes[pod.Node] == nil {
		m.volumes[pod.Node] = map[string]bool{}
	}
	for _, volume := range volumesOf(snapshot, pod) {
		m.volumes[pod.Node][volume] = true
	}
	return l
}

// touch puts the workload under the gates, as the one that was moved last.
func (m *mover) touch(snapshot *cluster.Snapshot, w *cluster.Workload) {
	if ref := workloadRef(w.Ref); w.Replicated() {
		m.record.Baseline.Cover(snapshot, w)
		m.record.Touched = append(slices.DeleteFunc(m.record.Touched, func(old workloadRef) bool { return old == ref }), ref)
	}
}

// tell emits what has changed since the last list of leavers.
func (m *mover) tell(present []*leaver) {
	left, here := map[string]int{}, map[*leaver]bool{}
	for _, l := range present {
		left[l.pod.Node]++
		here[l] = true
		if l.pod.Terminating && l.sent() {
			m.accept(l)
		}
	}
	for _, l := range m.order {
		if here[l] {
			continue
		}
		if l.sent() {
			m.accept(l)
		}
		m.emit(l.event(PodGone))
	}
	for _, node := range m.wave.Nodes {
		if left[node] != m.left[node] {
			m.emit(NodeChanged{Node: node, State: NodeDraining, PodsLeft: left[node]})
		}
	}
	m.order, m.left = present, left
}
