// Package preflight works out what a plan has left to do and what stands in its way, for
// a check and a rollout alike. It adds to the pre-check what a snapshot cannot show.
package preflight

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/executor/internal/protection"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/plan"
)

// Checker predicts one run of a plan.
type Checker struct {
	Plan *plan.Plan
	View func(read func(*cluster.Snapshot))
	// Server is nil for a saved cluster.
	Server *Server
	Clock  *wallclock.Server
	// Queries is empty for a check, which may run where the gates cannot be reached, on a plan that nobody has reviewed.
	Queries []*prometheus.Gate
	Emit    func(event.Data)
	// Pod is the one that this process runs in, as namespace/name, or empty.
	Pod string
	// HandsOver says that another pod would go on with the run, if this one had to leave its node.
	HandsOver bool
	// Image is for the programs on a node that name none.
	Image string
	// Ask runs the program of a when. It is nil where no program may be run.
	Ask func(ctx context.Context, record *state.Record, program plan.Program, nodes []string) (state.Answers, error)
	// ReadOnly says that no run will follow, and WaitsForWindow that one will wait for the plan's window.
	ReadOnly, WaitsForWindow bool
	// Amend lets the plan take up an unfinished run whose steps differ.
	Amend bool
	// Refusals are what Preview has found that the API server will not let a drain do.
	Refusals move.Refusals
	// NoGap has the workloads that the preview says will not be down.
	NoGap sets.Set[cluster.Ref]

	// running names the other plans that have released pods, and that a process is running.
	running []string
	// dryRuns has the latest answer for each template that a check has tried.
	dryRuns map[cluster.TemplateID]comeback.DryRun
}

// Preview chooses the run and checks it. The known findings are added to its report.
func (c *Checker) Preview(ctx context.Context, where event.Cluster, known []checks.Finding) (*event.Preview, PreparedRun, error) {
	if err := c.requireDeviceRules(); err != nil {
		return nil, PreparedRun{}, err
	}
	run, findings, err := c.chooseRun(ctx)
	if err != nil {
		return nil, run, err
	}
	p, record := c.Plan, run.Record
	if run.Resumes {
		c.retake(record)
	}
	preview := &event.Preview{Plan: p, Cluster: where, Done: names.Only(record.Targets, slices.Concat(record.DoneNodes(), record.LeftOut.Finished))}
	c.View(func(snapshot *cluster.Snapshot) {
		in := precheck.Input{Plan: p, Snapshot: snapshot, Targets: record.Targets, Now: c.Clock.Now(), Self: c.Pod, HandsOver: c.HandsOver}
		record.KeepBatches(chooseBatches(in, run, preview.Done))
	})
	preview.AllWaves = record.Waves(p)
	preview.Total = len(preview.AllWaves)
	if record.Wave > preview.Total {
		return nil, run, failure.Because(event.ReasonRecord, "the run record does not match its plan: roll the run back, and start again")
	}
	var targets []*corev1.Node
	c.View(func(snapshot *cluster.Snapshot) {
		preview.Cluster.Nodes = len(snapshot.Nodes())
		targets = nodes.Existing(names.Without(record.Targets, record.Gone), snapshot.Node)
		if !run.Resumes {
			findings = append(findings, unmatchedPodSelectors(p, snapshot, record.Targets)...)
		}
	})
	c.describeTargets(preview, record.Targets, targets)
	if c.Server != nil {
		preview.UnfinishedHooks = c.Server.OtherRuns.UnfinishedHooks(ctx, preview.Restores)
	}
	if run.Resumes {
		preview.Resumes, preview.Differs = new(status.Describe(p.Name, record, nil, targets)), run.Differs
		c.rewindIfReopened(record, targets)
		// The marks on the nodes that are done must come to say so too.
		if p.Purpose == plan.Lasting && run.before.Purpose != plan.Lasting {
			record.Rewind(p.Name, targets)
		}
	}

	known = slices.Concat(known, findings)
	finishing := c.finishesBatch(record)
	if !finishing && failure.Blocked(known) == nil {
		if err := c.askFirst(ctx, record); err != nil {
			return nil, run, err
		}
	}
	run.Needless, preview.PassedOver = needless(p, run), names.Only(record.Targets, record.LeftOut.PassedOver())
	preview.States = status.NodeStates(p, record, targets)
	maps.DeleteFunc(preview.States, func(_ string, s event.NodeState) bool { return s == event.NodeUntouched })

	preview.Report, run.Idle, err = c.check(ctx, run, targets, known, finishing)
	if err != nil {
		return nil, run, err
	}
	c.View(func(snapshot *cluster.Snapshot) {
		preview.Unprotected = protection.Forgone(p, snapshot, record.RemainingWaves(p))
	})
	record.Skip(preview.Skipped)
	preview.Skipped = record.LeftOut.Skipped
	return preview, run, context.Cause(ctx)
}

// describeTargets adds what the plan means for the targets, of which these exist.
func (c *Checker) describeTargets(preview *event.Preview, targets []string, existing []*corev1.Node) {
	if restored := c.Plan.Restores(); len(restored) > 0 {
		preview.Restores = status.HoldersAmong(existing, restored)
	}
	preview.Uncordons = otherCordonsLifted(c.Plan, existing)
	preview.Devices, preview.DevicesOut = c.deviceNames(targets), devicesLeftOut(c.Plan, existing)
	preview.Groups = status.Groups(c.Plan, existing)
}

// Edits are the plan's, for the devices that it chooses now. It must not be called inside View.
func (c *Checker) Edits() nodeedit.Edits {
	edits := nodeedit.Edits{Plan: c.Plan}
	if c.Server != nil {
		edits.StateNamespace = c.Server.Store.Namespace
	}
	c.View(func(snapshot *cluster.Snapshot) { edits.Devices = device.ByNode(snapshot, c.Plan) })
	return edits
}
