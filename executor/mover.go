package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// mover follows the pods of one drain wave off their nodes.
type mover struct {
	*rollout
	wave  plan.Wave
	began time.Time

	// pods has every pod that has had to leave, and order lists those that are still there.
	pods  map[types.UID]*leaver
	order []*leaver
	// seen has every pod that a check has covered, whether it leaves or stays.
	seen map[types.UID]bool
	// peak is the most Ready replicas that each workload has been seen with.
	peak    map[cluster.Ref]int
	budgets map[string]budgetUse
	// volumes has, by node, those of the pods that have had to leave.
	volumes map[string]map[string]bool
	left    map[string]int

	replies  chan reply
	inFlight int
	sending  sync.WaitGroup
}

// leaver is a pod that must leave.
type leaver struct {
	pod      *cluster.Pod
	workload *cluster.Workload
	fate     checks.Fate
	attempt
}

func newMover(r *rollout, w plan.Wave) *mover {
	return &mover{
		rollout: r, wave: w, began: now(), replies: make(chan reply, concurrency),
		pods: map[types.UID]*leaver{}, peak: map[cluster.Ref]int{}, budgets: map[string]budgetUse{},
		volumes: map[string]map[string]bool{}, left: map[string]int{},
	}
}

// close lets the requests in flight finish, so that they are counted.
func (m *mover) close() {
	m.sending.Wait()
	_ = m.takeReplies() // The drain has its result already.
}

// round looks at the nodes, sends the evictions that are due, and returns what is still awaited.
func (m *mover) round(ctx context.Context, w *waiter) ([]Wait, error) {
	if err := m.takeReplies(); err != nil {
		return nil, err
	}
	if m.paused() {
		return nil, errPaused
	}
	for _, l := range m.order {
		if l.sent() && !l.fate.Surge {
			m.gates.restartClock(l.workload.Ref)
		}
	}
	v, err := m.judge(w)
	if w.failsAt = v.due; err != nil || v.blind {
		return v.waits(), err
	}
	if err := m.survey(ctx); err != nil {
		return nil, err
	}
	var due []*leaver
	var waits []Wait
	m.view(func(snapshot *cluster.Snapshot) {
		due, waits = m.choose(snapshot, w, v.Excused)
		waits = append(waits, m.awaitVolumes(snapshot)...)
	})
	for _, l := range due {
		m.send(ctx, l)
	}
	// The gates were judged a moment before the pods were counted, so they have the last word.
	if len(waits) == 0 && len(v.Holds) == 0 {
		if v, err = m.judge(w); err != nil {
			return nil, err
		}
	}
	return mostTellingFirst(append(waits, v.waits()...)), nil
}

// survey brings the list of leavers up to date. No pod is evicted before a check has covered it.
func (m *mover) survey(ctx context.Context) error {
	first := m.seen == nil
	if first {
		m.seen = map[types.UID]bool{}
	}
	var present []*leaver
	unchecked := false
	m.view(func(snapshot *cluster.Snapshot) {
		for _, node := range m.wave.Nodes {
			for _, pod := range snapshot.PodsOn(node) {
				fate := checks.FateOf(m.plan, m.wave.Action, snapshot, pod)
				workload := snapshot.WorkloadOf(pod)
				l, arrived := m.pods[pod.UID], !m.seen[pod.UID]
				m.seen[pod.UID] = true
				if l == nil && fate.Leaves && !m.landedBack(pod, workload) {
					l = m.enlist(snapshot, pod, workload)
				}
				// NoExecute deletes DaemonSet pods, but only those that a check has named.
				unchecked = unchecked || arrived && (l != nil || m.wave.Action.Effect == noExecute && workload.Kind == "DaemonSet")
				if l != nil && !pod.Finished() && (fate.Leaves || l.sent()) {
					l.pod, l.workload = pod, workload
					if !l.sent() {
						l.fate = fate
					}
					present = append(present, l)
				}
			}
		}
	})
	m.tell(present)
	if !unchecked {
		return nil
	}
	// What is left out here is what the drain can wait for.
	findings := m.precheck([]plan.Wave{m.wave}, true, nil).Findings
	if err := blockedBy(blockers(findings, checks.BudgetBlocks, checks.BudgetOverlap, checks.LastReplica)...); err != nil {
		return err
	}
	if len(present) > 0 {
		m.record.noteChange()
	}
	return m.checkpoint(ctx)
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
	if ref := workloadRef(w.Ref); checks.Replicated(w) && !slices.Contains(m.record.Touched, ref) {
		m.record.Baseline.Cover(snapshot, w)
		m.record.Touched = append(m.record.Touched, ref)
	}
	if m.volumes[pod.Node] == nil {
		m.volumes[pod.Node] = map[string]bool{}
	}
	for _, volume := range volumesOf(snapshot, pod) {
		m.volumes[pod.Node][volume] = true
	}
	return l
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

func (l *leaver) event(state PodState) PodChanged {
	return PodChanged{Pod: l.pod.ID(), Node: l.pod.Node, Workload: l.workload.Top.ID(), State: state}
}

// mostTellingFirst puts what may need the operator before what merely takes time, and drops repeats.
func mostTellingFirst(waits []Wait) []Wait {
	order := []Reason{ReasonAPI, ReasonPending, ReasonBudget, ReasonPace, ReasonReplacement, ReasonPodTime, ReasonTerminating, ReasonVolume, ReasonGate, ReasonDrain}
	slices.SortFunc(waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Reason), slices.Index(order, b.Reason)), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(waits)
}
