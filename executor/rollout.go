package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/history"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/notify"
	"github.com/taintctl/taintctl/executor/internal/preflight"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/executor/internal/rollback"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// RolloutOptions tunes Rollout.
type RolloutOptions struct {
	// Confirmed starts without waiting for Confirm.
	Confirmed bool
	// Wait waits for the plan's window to open.
	Wait bool
	// RetryHooks runs again the hooks that have no recorded success.
	RetryHooks bool
	// Amend resumes an unfinished run that has the same name, nodes and taints and no hook, whatever else has changed.
	// It then goes through the plan from its first wave. Without Amend, only timeouts, soaks, gates, limits,
	// the window, waivers and notifications may differ.
	Amend bool
}

// Rollout previews the plan and runs it, or resumes its unfinished run. Cancelling
// ctx interrupts it, as a signal does: it then obeys the plan's onFailure.
func Rollout(ctx context.Context, c Config, p *plan.Plan, o RolloutOptions) *Run {
	run, ctx := newRun(ctx)
	p, err := validate(p)
	if err != nil {
		return run.start(ctx, "", func() (Result, error) { return Result{}, err })
	}
	notifier := notify.New(p, run.events.put)
	run.onEnd = func(result Result) {
		notifier.Observe(result, wallclock.Now())
		notifier.Close()
	}
	conn := newConnection(c, p.Name, func(data EventData) {
		run.events.put(data)
		notifier.Observe(data, wallclock.Now())
	})
	conn.retry.Timeout = p.Gates.Timeout
	r := &rollout{plan: p, options: o, run: run, conn: conn, pause: &pauseRequest{emit: conn.emit}}
	abort := run.steer
	run.steer = func(command Command, by string) {
		if slices.Contains([]Command{Pause, Continue, Abort}, command) {
			conn.log.Note(string(command), by)
		}
		abort(command, by)
		r.pause.steer(command)
		conn.waiter.Wake()
	}
	return run.start(ctx, p.Name, func() (Result, error) { return r.main(ctx) })
}

// rollout is one process's part in a run, from the preview to the result. One goroutine runs it from top to bottom.
type rollout struct {
	plan    *plan.Plan
	options RolloutOptions
	run     *Run
	conn    *connection
	pause   *pauseRequest

	// These are set once the cluster has been loaded.
	cluster *live.Watcher
	nodes   *nodes.Cache
	checker *preflight.Checker
	outlook preflight.Outlook
}

func (r *rollout) main(ctx context.Context) (Result, error) {
	conn, name := r.conn, r.plan.Name
	queries, err := prometheus.Gates(r.plan)
	if err != nil {
		return Result{}, failure.Input(ReasonGate, err.Error())
	}
	where, err := conn.connect(ctx, r.plan.Context)
	if err != nil {
		return Result{}, err
	}
	// A live holder and a missing right come out in the preview, with all the other findings.
	free, err := conn.leases.AwaitFree(ctx, conn.waiter)
	known := failure.Findings(err)
	if err != nil && known == nil && !apierrors.IsForbidden(err) {
		return Result{}, err
	}
	watcher, stopWatching, err := conn.watch(ctx, r.plan.Has(plan.StepDrain))
	if err != nil {
		return Result{}, err
	}
	defer stopWatching()
	r.cluster, r.nodes = watcher, nodes.NewCache(watcher, name)
	r.checker = &preflight.Checker{
		Plan: r.plan, View: watcher.View, Clock: conn.clock, Queries: queries, Emit: conn.emit, Pod: conn.config.Pod, WaitsForWindow: r.options.Wait, Amend: r.options.Amend,
		Server: &preflight.Server{Store: conn.store, Leases: conn.leases, Claims: state.NewClaims(conn.store, conn.leases, r.plan), Unwatched: watcher.Unwatched()},
	}

	var preview *Preview
	if preview, r.outlook, err = r.checker.Preview(ctx, where, known); err != nil {
		return Result{}, err
	}
	if conn.emit(*preview); preview.Verdict == checks.Blocked {
		return Result{Outcome: Blocked, Name: name}, nil
	}
	if failed := r.outlook.Record.HooksToRetry(); len(failed) > 0 && !r.options.RetryHooks {
		return r.result(Stopped, failure.Because(ReasonHook,
			fmt.Sprintf("the hook on %s began and has no recorded success, so it is not run again unasked", words.Some(failed)))), nil
	}
	if err := r.awaitStart(ctx); err != nil {
		return Result{}, err
	}

	w, err := conn.acquire(ctx, free, lease.Holder{OnCommand: r.run.steer, OnLost: r.run.cancel}, r.outlook.Record, r.nodes)
	if err != nil {
		return Result{}, err
	}
	defer w.release(ctx)
	began := wallclock.Now()
	if err := r.begin(ctx, w.journal); err != nil {
		w.journal.AbandonClaim(ctx, failure.Unstarted(ctx, name, err).Cause)
		return Result{}, err
	}
	p := r.wire(w)
	result := r.conclude(ctx, p, runPlan(ctx, p))
	result.Elapsed = wallclock.Now().Sub(began)
	return result, nil
}

// awaitStart waits for the operator and the window, and checks again if it had to wait.
func (r *rollout) awaitStart(ctx context.Context) (err error) {
	window, waiter, clock := r.plan.Window, r.conn.waiter, r.conn.clock
	if err := r.run.awaitConfirm(ctx, r.options.Confirmed); err != nil || r.options.Confirmed && window.Open(clock.Now()) {
		return err
	}
	if err := waiter.Until(ctx, wallclock.Now(), func(round *wait.Round) ([]Wait, error) {
		now := clock.Now()
		if !r.options.Wait || window.Open(now) {
			return nil, nil
		}
		round.Deadline = window.Next(now).Add(-clock.Skew())
		return []Wait{wait.For(ReasonWindow, "the window to open: %s", window)}, nil
	}); err != nil {
		return err
	}
	scope := live.Scope{Nodes: true, Pending: true, PodsOn: r.outlook.Record.Targets}
	if err := waiter.Read(ctx, func() error { return cmp.Or(r.cluster.Sync(ctx, scope), r.cluster.Err()) }); err != nil {
		return fmt.Errorf("reading the cluster again: %w", err)
	}
	r.outlook, err = r.checker.Refresh(ctx, r.outlook)
	return err
}

// begin stores the record, and makes sure that no run which started at the same moment has our targets.
func (r *rollout) begin(ctx context.Context, journal *state.Journal) error {
	record := journal.Record
	r.cluster.View(func(snapshot *cluster.Snapshot) { record.Begin(journal.Lock.Identity(), snapshot, r.conn.clock.Now()) })
	r.nodes.Identify(record.Baseline.UIDs)
	action := history.Start
	if r.outlook.Resumes {
		action = history.Resume
	}
	journal.Log.Begin(record.Log, action, record.By)
	journal.Log.NoteChanged(r.outlook.Differs)
	if err := journal.Checkpoint(ctx); err != nil {
		if cause := failure.CauseOf(ctx, err); cause.Reason == ReasonLock {
			return failure.BlockedBy(checks.NodeClaimed, nil, fmt.Sprintf("Plan %s was run since this preview was made\n%s", r.plan.Name, cause.Message),
				"run the plan again to see what is left to do.")
		}
		return err
	}
	if record.Claiming {
		claimed, err := r.checker.Server.Claims.OnTargets(ctx, r.nodes.List(record.Targets), record)
		if err := cmp.Or(err, failure.Blocked(claimed)); err != nil {
			return err
		}
		record.WinClaim()
	}
	if r.outlook.Resumes {
		r.nodes.Remember(record.Run, r.nodes.List(record.Targets)...)
	}
	r.conn.emit(Started{Run: record.Run, At: record.Started.Add(-r.conn.clock.Skew())})
	return nil
}

// wire puts together what the steps work with.
func (r *rollout) wire(w writers) *parts {
	conn, record := r.conn, w.journal.Record
	gates := &monitor.Monitor{
		Plan: r.plan, Record: record, Cluster: r.cluster, Nodes: r.nodes, Lock: w.journal.Lock, Waiter: conn.waiter, Clock: conn.clock,
		Processes: &r.run.processes, Queries: r.checker.Queries, Emit: conn.emit,
		OnScaledDown: record.Baseline.ScaleDown,
		OnGone: func(node string) {
			record.NoteGone(node)
			conn.emit(NodeChanged{Node: node, State: NodeGone})
		},
	}
	conn.waiter.Awaited = gates.Awaited
	edits := nodeedit.Edits{Plan: r.plan, StateNamespace: conn.store.Namespace}
	return &parts{
		plan: r.plan, record: record, idle: r.outlook.Idle, resumes: r.outlook.Resumes, clock: conn.clock, emit: conn.emit,
		cluster: r.cluster, nodes: r.nodes, waiter: conn.waiter, journal: w.journal, checker: r.checker, monitor: gates,
		launcher: hook.Launcher{Plan: r.plan, Processes: &r.run.processes, Pods: w.hookPods(r.cluster), Emit: conn.emit},
		edits:    edits,
		writer:   nodeWriter{journal: w.journal, patcher: w.patcher, claims: r.checker.Server.Claims, emit: conn.emit},
		loans: drain.Loans{
			Steering: &nodes.Loans{Loan: edits.Steering(), Journal: w.journal, Patcher: w.patcher}, Protection: &nodes.Loans{Loan: edits.Protection(), Journal: w.journal, Patcher: w.patcher},
			Placeholders: w.placeholders(r.cluster),
		},
		pauser: pauser{request: r.pause, journal: w.journal, monitor: gates},
	}
}

// conclude ends the run as the last wave's error and onFailure say.
func (r *rollout) conclude(ctx context.Context, p *parts, err error) Result {
	record, uncancelled := p.record, context.WithoutCancel(ctx)
	if err == nil {
		if err = finish(uncancelled, p); err == nil && record.State == StatePartial {
			return r.result(Partial, nil)
		} else if err == nil {
			return r.result(Succeeded, nil)
		}
		// The work is sound and only its bookkeeping is not: that is no reason to undo it.
		err = &failure.StopError{Cause: failure.CauseOf(uncancelled, err)}
	}
	cause := failure.CauseOf(ctx, err)
	var result Result
	if failure.Stops(err) || cause.Reason == ReasonLock || r.plan.OnFailure == plan.Halt && cause.Reason != ReasonAborted {
		if record.End(StateStopped, cause); p.journal.Lock.Valid() {
			p.journal.TryCheckpoint(uncancelled)
		}
		result = r.result(Stopped, cause)
	} else {
		hook.FailWhereNotReady(record, r.nodes, r.plan.Name)
		keepIllNodesShut(p)
		changes := rollback.Changes{Plan: r.plan.Name, Run: record.Run, Record: record, Cluster: r.cluster, Nodes: r.nodes}
		undo, pending := &rollback.Rollback{Changes: changes, Journal: p.journal, Patcher: p.writer.patcher, Placeholders: p.loans.Placeholders, Emit: r.conn.emit}, p.monitor.Report().Blamed
		undo.Run(uncancelled, cause)
		undo.AwaitPods(uncancelled, r.conn.waiter, pending, r.plan.Gates.Timeout)
		result = undo.Complete(r.result(RolledBack, cause))
	}
	if result.Findings = failure.Findings(err); result.Findings != nil && result.Outcome == RolledBack && record.LastChange != record.Run {
		result.Outcome = Blocked
	}
	return result
}

func (r *rollout) result(outcome Outcome, cause *Cause) Result {
	record := r.outlook.Record
	result := Result{
		Outcome: outcome, Name: r.plan.Name, Run: record.Run, Cause: cause, Resumable: outcome == Stopped,
		Changed: status.ChangesOf(r.nodes.List(record.Targets), r.plan.Name, record.Run),
		Done:    record.DoneNodes(), Gone: record.Gone, UnfinishedHooks: record.HooksToRetry(), Moved: record.Moved,
		Skipped: record.LeftOut.Skipped, PassedOver: record.LeftOut.PassedOver(),
	}
	result.Unchanged = outcome == Stopped && record.LastChange != record.Run && record.Moved == 0 && len(record.Hooks) == 0
	var changed []string
	for _, node := range result.Changed {
		changed = append(changed, node.Node)
	}
	result.Holders = status.OtherHolders(r.nodes.List(changed), r.plan.Name)
	// The nodes that have come in the place of others are not left for another run.
	if slices.ContainsFunc(r.plan.Actions(), func(s plan.Step) bool { return s.Recreate }) {
		return result
	}
	r.cluster.View(func(snapshot *cluster.Snapshot) {
		matching, _ := precheck.Targets(r.plan, snapshot)
		result.Joined = names.Without(matching, record.Targets)
	})
	return result
}
