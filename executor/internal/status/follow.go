package status

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// Follower turns the changes of a run's record, Lease and nodes back into events.
type Follower struct {
	Store  state.Store
	Leases lease.Client
	Waiter *wait.Waiter
	Emit   func(event.Data)

	name                   string
	record                 *state.Record
	records, leases, nodes cache.Store
	stopInformers          context.CancelFunc
	renewal                renewal
}

// renewal is the holder's latest, and when this process saw it. Only the second is compared with a clock.
type renewal struct {
	stamp *metav1.MicroTime
	seen  time.Time
}

// Run follows the latest run of the Lease's plan, until that run or ctx ends.
func (f *Follower) Run(ctx context.Context, where event.Cluster) (event.Result, error) {
	f.name = f.Leases.Plan
	found, err := f.Store.Get(ctx, f.name)
	err = cmp.Or(err, found.Err())
	if err != nil {
		return event.Result{}, err
	}
	f.record = found.Record
	if f.record == nil {
		return event.Result{}, failure.NoSuchRun(f.name, f.Store.Namespace)
	}
	p, err := f.record.Plan()
	if err != nil {
		return event.Result{}, failure.Because(event.ReasonRecord, "the run record has no plan that can be read, so there is nothing to follow")
	}
	f.Store.Retry.Timeout = p.Gates.Timeout
	if err := f.startInformers(ctx); err != nil {
		return event.Result{}, err
	}
	f.read()
	if found.Unfinished() {
		if held, err := f.Leases.GetLive(ctx); err == nil && held == nil {
			f.renewal.seen = time.Time{}
		}
	}
	where.Nodes = len(f.nodes.ListKeys())
	waves := f.record.Waves(p)
	_, targets := f.read()
	f.Emit(event.Preview{Plan: p, Cluster: where, Total: len(waves), Done: f.record.DoneNodes(), Groups: Groups(p, targets), AllWaves: waves, Report: &checks.Report{
		Verdict: checks.Pass, Nodes: f.record.Targets, Waves: waves, Moves: []checks.Move{}, Findings: []checks.Finding{}, Room: []checks.Room{}, Landings: []checks.Landing{},
	}})
	f.Emit(event.Started{Run: f.record.Run, At: f.record.Started.Add(-f.Leases.Clock.Skew())})
	return f.follow(ctx, &replay{plan: p, waves: waves, emit: f.Emit, wave: -1, states: map[string]event.NodeChanged{}})
}

// startInformers starts the three watches, in the place of any earlier ones.
func (f *Follower) startInformers(ctx context.Context) (err error) {
	if f.stopInformers != nil {
		f.stopInformers()
	}
	ctx, f.stopInformers = context.WithCancel(ctx)
	core, named := f.Store.API.CoreV1().RESTClient(), fields.OneTermEqualSelector("metadata.name", mark.StateName(f.name))
	f.records, err = f.inform(ctx, core, "configmaps", f.Store.Namespace, named, &corev1.ConfigMap{})
	if err != nil {
		return err
	}
	f.leases, err = f.inform(ctx, f.Store.API.CoordinationV1().RESTClient(), "leases", f.Store.Namespace, named, &coordinationv1.Lease{})
	if err != nil {
		return err
	}
	f.nodes, err = f.inform(ctx, core, "nodes", "", fields.Everything(), &corev1.Node{})
	return err
}

func (f *Follower) inform(ctx context.Context, client cache.Getter, resource, namespace string, which fields.Selector, example runtime.Object) (cache.Store, error) {
	source := cache.NewListWatchFromClient(client, resource, namespace, which)
	// An informer retries a refusal for ever, so ask once first.
	_, err := retry.Get(ctx, f.Store.Retry, func(ctx context.Context) (runtime.Object, error) {
		return source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	})
	if err != nil {
		return nil, fmt.Errorf("following %s: %w", resource, err)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: example, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	loading, cancel := context.WithDeadlineCause(ctx, f.Store.Retry.Deadline(), fmt.Errorf("following %s: the API server does not answer", resource))
	defer cancel()
	if !cache.WaitForCacheSync(loading.Done(), informer.HasSynced) {
		return nil, context.Cause(loading)
	}
	return store, nil
}

func (f *Follower) follow(ctx context.Context, told *replay) (event.Result, error) {
	const redrawEvery = 250 * time.Millisecond
	// The three watches are not in step, so the end is believed only once it has been seen twice.
	for alive, ended := false, false; ; wallclock.Sleep(ctx, redrawEvery) {
		held, targets := f.read()
		status := Describe(f.name, f.record, held, targets)
		if alive && status.State == event.StateInterrupted {
			var err error
			alive, err = f.lookAgain(ctx)
			if ctx.Err() != nil {
				status.State = event.StateRunning
				return told.result(f.record, status), nil //nolint:nilerr // Ceasing to watch is no failure.
			} else if err != nil {
				return event.Result{}, fmt.Errorf("lost sight of the run, which may be going on: %w", err)
			}
			told.beat.Waiting = nil // The wait for the Lease has taken its place.
			continue
		}
		alive = status.State != event.StateInterrupted
		told.update(f.record, status, lease.HeartbeatOf(held).Shift(-f.Leases.Clock.Skew()), targets)
		over := status.State != event.StateRunning && status.State != event.StatePaused && status.State != event.StateRollingBack
		if over && ended || ctx.Err() != nil {
			return told.result(f.record, status), nil //nolint:nilerr // Ceasing to watch is no failure.
		}
		ended = over
	}
}

// lookAgain comes before a run is called dead. This process may be the one that lost touch,
// or both may have: so it asks the server itself, and gives the holder time to renew.
func (f *Follower) lookAgain(ctx context.Context) (held bool, err error) {
	_, err = f.Leases.AwaitFree(ctx, f.Waiter)
	held = failure.Findings(err) != nil
	if err != nil && !held {
		return false, err
	}
	return held, f.startInformers(ctx)
}

// read takes the latest of what the watches have. The Lease is nil unless it is being renewed.
func (f *Follower) read() (held *coordinationv1.Lease, targets []*corev1.Node) {
	for _, object := range f.records.List() {
		if cm, ok := object.(*corev1.ConfigMap); ok && cm.ResourceVersion != f.record.Version() {
			if latest := state.Open(cm).Record; latest != nil && latest.Run == f.record.Run {
				f.record = latest
			}
		}
	}
	for _, object := range f.leases.List() {
		if latest, ok := object.(*coordinationv1.Lease); ok && latest.Spec.RenewTime != nil {
			if !latest.Spec.RenewTime.Equal(f.renewal.stamp) {
				f.renewal = renewal{latest.Spec.RenewTime, wallclock.Now()}
			}
			if wallclock.Now().Sub(f.renewal.seen) < lease.Lifetime(latest) {
				held = latest
			}
		}
	}
	return held, nodes.Existing(f.record.Targets, func(name string) *corev1.Node {
		object, _, _ := f.nodes.GetByKey(name)
		node, _ := object.(*corev1.Node)
		return node
	})
}
