package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
)

// mover follows the pods of one drain wave off their nodes.
type mover struct {
	*rollout
	// shutAt is when the pods' own time to leave began.
	shutAt time.Time

	// pods has every pod that has had to leave, and order lists those that are still there.
	pods  map[types.UID]*leaver
	order []*leaver
	// going lists those that were sent an eviction and that the watch still shows serving.
	going []*leaver
	// seen has every pod that a check has covered, whether it leaves or stays.
	seen map[types.UID]bool
	// peak is the most Ready replicas that each workload has been seen with.
	peak    map[cluster.Ref]int
	budgets map[cluster.Ref]budgetUse
	// volumes has, by node, those of the pods that have had to leave.
	volumes map[string]map[string]bool
	left    map[string]int
	counted counted

	replies  chan reply
	inFlight int
	sending  sync.WaitGroup
}

// leaver is a pod that must leave.
type leaver struct {
	pod      *cluster.Pod
	workload *cluster.Workload
	fate     podfilter.Fate
	attempt
}

func newMover(r *rollout) *mover {
	return &mover{
		rollout: r, shutAt: now(), replies: make(chan reply, concurrency),
		pods: map[types.UID]*leaver{}, seen: map[types.UID]bool{}, peak: map[cluster.Ref]int{}, budgets: map[cluster.Ref]budgetUse{},
		volumes: map[string]map[string]bool{}, left: map[string]int{},
		counted: counted{pods: map[string]time.Time{}, owners: map[string]time.Time{}},
	}
}

// close lets the requests in flight finish, so that they are counted.
func (m *mover) close() {
	m.sending.Wait()
	_ = m.takeReplies() // The drain has its result already.
}

// round looks at the nodes, sends the evictions that are due, and returns what is still awaited.
func (m *mover) round(ctx context.Context, w *waiter) ([]Wait, error) {
	if err := m.tendEvictions(); err != nil {
		return nil, err
	}
	if m.paused() {
		return nil, errPaused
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
	if scope := m.doubtful(w.now, due); len(scope.PodsIn)+len(scope.OwnersIn) > 0 {
		if err := m.recount(ctx, due, scope); err != nil {
			waits = append(waits, awaitAPI(err))
		}
		due = nil
	}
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

// tendEvictions takes the replies that have come, and holds the clock of each workload
// whose evicted pod has yet to go. It comes before every look at the gates, paused or not.
func (m *mover) tendEvictions() error {
	if err := m.takeReplies(); err != nil {
		return err
	}
	m.view(func(snapshot *cluster.Snapshot) {
		for _, l := range m.order {
			if !l.sent() || l.fate.Surge {
				continue
			}
			if pod := snapshot.Pod(l.pod.Namespace, l.pod.Name); pod != nil && pod.UID == l.pod.UID {
				m.gates.restartClock(l.workload.Ref)
			}
		}
	})
	return nil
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
