package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// Follow reports, in the same events, on a run that another process drives; Pause, Continue
// and Abort steer it from afar. It ends with the run, or when ctx does (with outcome Stopped and no effect on the run).
func Follow(ctx context.Context, c Config, name string) *Run {
	ctx, cancel := context.WithCancel(ctx)
	run := newRun()
	f := &follower{session: newSession(c, name, run.events.put), wave: -1, states: map[string]NodeChanged{}}
	run.steer = func(command Command) {
		go func() {
			if err := Steer(ctx, c, name, command); err != nil {
				f.emit(Notice{Reason: ReasonOperator, Message: err.Error()})
			}
		}()
	}
	return run.start(func() Result {
		defer cancel()
		if err := f.begin(ctx); err != nil {
			return unstarted(ctx, name, err)
		}
		return f.follow(ctx)
	})
}

// follower turns the changes of a run's record, Lease and nodes back into events.
type follower struct {
	*session
	plan                   *plan.Plan
	waves                  []plan.Wave
	records, leases, nodes cache.Store
	stopInforming          context.CancelFunc

	// What has been told so far.
	wave   int
	beat   beat
	states map[string]NodeChanged
	// changed has every node seen with changes of the run, and reverting those that its rollback covers.
	changed, reverting []string
}

func (f *follower) begin(ctx context.Context) error {
	where, err := f.reach(ctx)
	if err != nil {
		return err
	}
	found, err := f.store.get(ctx, f.name)
	switch {
	case err != nil:
		return err
	case found.unreadable != nil:
		return because(ReasonRecord, found.unreadable.Error())
	case found.record == nil:
		return &InputError{noSuchRun(f.name, f.store.namespace)}
	}
	f.record = found.record
	if f.plan, err = f.record.plan(); err != nil {
		return because(ReasonRecord, "the run record has no plan that can be read, so there is nothing to follow")
	}
	f.waves = f.plan.Waves(f.record.Targets)

	f.api.patience = max(minPatience, f.plan.Gates.Timeout)
	if err := f.informAfresh(ctx); err != nil {
		return err
	}
	where.Nodes = len(f.nodes.ListKeys())
	f.emit(Preview{Plan: f.plan, Cluster: where, Total: len(f.waves), Done: f.record.done(), Report: &checks.Report{
		Verdict: checks.Pass, Nodes: f.record.Targets, Waves: f.waves, Moves: []checks.Move{}, Findings: []checks.Finding{}, Room: []checks.Room{},
	}})
	f.emit(Started{Run: f.record.Run, At: f.record.Started})
	return nil
}

// informAfresh starts the three watches, in the place of any earlier ones.
func (f *follower) informAfresh(ctx context.Context) (err error) {
	if f.stopInforming != nil {
		f.stopInforming()
	}
	ctx, f.stopInforming = context.WithCancel(ctx)
	core, named := f.Client.CoreV1().RESTClient(), fields.OneTermEqualSelector("metadata.name", mark.StateName(f.name))
	if f.records, err = f.inform(ctx, core, "configmaps", f.store.namespace, named, &corev1.ConfigMap{}); err != nil {
		return err
	}
	if f.leases, err = f.inform(ctx, f.Client.CoordinationV1().RESTClient(), "leases", f.store.namespace, named, &coordinationv1.Lease{}); err != nil {
		return err
	}
	f.nodes, err = f.inform(ctx, core, "nodes", "", fields.Everything(), &corev1.Node{})
	return err
}

func (f *follower) inform(ctx context.Context, client cache.Getter, resource, namespace string, which fields.Selector, example runtime.Object) (cache.Store, error) {
	source := cache.NewListWatchFromClient(client, resource, namespace, which)
	// An informer retries a refusal for ever, so ask once first.
	_, err := fetch(ctx, f.api, func(ctx context.Context) (runtime.Object, error) {
		return source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	})
	if err != nil {
		return nil, fmt.Errorf("following %s: %w", resource, err)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: example, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	loading, cancel := context.WithDeadlineCause(ctx, f.deadline(), fmt.Errorf("following %s: the API server does not answer", resource))
	defer cancel()
	if !cache.WaitForCacheSync(loading.Done(), informer.HasSynced) {
		return nil, context.Cause(loading)
	}
	return store, nil
}

func (f *follower) follow(ctx context.Context) Result {
	const redrawEvery = 250 * time.Millisecond
	// The three watches are not in step, so the end is believed only once it has been seen twice.
	for alive, ended := false, false; ; sleep(ctx, redrawEvery) {
		lease, nodes := f.read()
		status := describe(f.name, f.record, lease, slices.Collect(maps.Values(nodes)))
		if alive && status.State == StateInterrupted {
			var err error
			if alive, err = f.lookAgain(ctx); ctx.Err() != nil {
				status.State = StateRunning
				return f.result(status)
			} else if err != nil {
				return unstarted(ctx, f.name, fmt.Errorf("lost sight of the run, which may be going on: %w", err))
			}
			continue
		}
		alive = status.State != StateInterrupted
		f.tell(status, beatOf(lease), nodes)
		over := status.State != StateRunning && status.State != StatePaused && status.State != StateRollingBack
		if over && ended || ctx.Err() != nil {
			return f.result(status)
		}
		ended = over
	}
}

// lookAgain comes before a run is called dead. This process may be the one that lost touch,
// or both may have: so it asks the server itself, and gives the holder time to renew.
func (f *follower) lookAgain(ctx context.Context) (held bool, err error) {
	_, err = f.awaitLease(ctx)
	if _, held = errors.AsType[*blockedError](err); err != nil && !held {
		return false, err
	}
	f.beat.Waiting = nil // The wait for the Lease has taken its place.
	return held, f.informAfresh(ctx)
}

// read takes the latest of what the watches have.
func (f *follower) read() (lease *coordinationv1.Lease, nodes map[string]*corev1.Node) {
	for _, object := range f.records.List() {
		if cm, ok := object.(*corev1.ConfigMap); ok && cm.ResourceVersion != f.record.version {
			if latest := open(cm).record; latest != nil && latest.Run == f.record.Run {
				f.record = latest
			}
		}
	}
	for _, object := range f.leases.List() {
		lease, _ = object.(*coordinationv1.Lease)
	}
	nodes = map[string]*corev1.Node{}
	for _, name := range f.record.Targets {
		object, _, _ := f.nodes.GetByKey(name)
		if node, ok := object.(*corev1.Node); ok {
			nodes[name] = node
		}
	}
	return lease, nodes
}

func (f *follower) tell(status Status, b beat, nodes map[string]*corev1.Node) {
	changed := make([]string, len(status.Changed))
	for i, c := range status.Changed {
		changed[i] = c.Node
	}
	switch undoing := status.State == StateRollingBack || status.State == StateRolledBack; {
	case undoing && f.reverting == nil && status.Cause != nil:
		// A quick rollback is over between two looks.
		f.reverting = append([]string{}, only(without(f.record.Targets, status.Done), slices.Concat(f.changed, changed))...)
		if len(f.reverting) > 0 || status.State == StateRollingBack {
			f.emit(RollbackStarted{Cause: *status.Cause, Nodes: f.reverting})
		}
	case f.reverting == nil:
		f.changed = append(f.changed, without(changed, f.changed)...)
		f.tellWaves(status)
	}

	states := nodeStates(f.plan, f.record, nodes)
	for _, name := range without(f.reverting, changed) {
		states[name] = NodeRestored
	}
	for _, name := range f.record.Targets {
		state, busy := b.Busy[name]
		if !busy {
			state = NodeChanged{Node: name, State: states[name]}
		}
		if old, told := f.states[name]; told && !reflect.DeepEqual(old, state) || !told && state.State != NodeUntouched {
			f.states[name] = state
			f.emit(state)
		}
	}
	if b.Pause != f.beat.Pause && b.Pause != "" {
		f.emit(PauseChanged{b.Pause})
	}
	if b.Gates != nil && !reflect.DeepEqual(b.Gates, f.beat.Gates) {
		f.emit(*b.Gates)
	}
	if b.Waiting == nil && f.beat.Waiting != nil {
		f.emit(Waiting{Waits: []Wait{}})
	} else if !reflect.DeepEqual(b.Waiting, f.beat.Waiting) {
		f.emit(*b.Waiting)
	}
	f.beat = b
}

func (f *follower) tellWaves(status Status) {
	reached := status.Wave - 1
	if status.State == StateSucceeded {
		reached = len(f.waves)
	}
	for f.wave < reached {
		if f.wave >= 0 {
			f.emit(WaveFinished{Index: f.wave})
		}
		if f.wave++; f.wave == reached && reached < len(f.waves) {
			f.emit(WaveStarted{f.waves[reached]})
		}
	}
}

func (f *follower) result(status Status) Result {
	result := Result{
		Outcome: Stopped, Name: f.name, Run: status.Run, Cause: status.Cause, Changed: status.Changed, Done: status.Done,
		Gone: f.record.Gone, UnfinishedHooks: status.UnfinishedHooks, Moved: status.Moved, Elapsed: status.Updated.Sub(status.Started),
	}
	switch status.State {
	case StateSucceeded:
		result.Outcome = Succeeded
	case StateRolledBack:
		result.Outcome, result.Restored = RolledBack, f.reverting
	case StateInterrupted:
		result.Resumable, result.Cause = true, because(ReasonInterrupted, "the process that ran it has gone: "+status.By)
	case StateStopped:
		result.Resumable = true
	default:
		result.Cause = because(ReasonOperator, "no longer watching; the run goes on")
	}
	return result
}
