package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// OtherRuns finds the unfinished runs of other plans that hold our targets.
type OtherRuns struct {
	store  Store
	leases lease.Client
	// own has this plan, and those whose nodes it is to give back.
	own []string

	mu sync.Mutex
	// free has the runs that are known to hold nothing. A finished run stays finished.
	free map[string]bool
}

// NewOtherRuns returns the OtherRuns of the plan.
func NewOtherRuns(store Store, leases lease.Client, p *plan.Plan) *OtherRuns {
	return &OtherRuns{store: store, leases: leases, own: append(p.Restores(), p.Name), free: map[string]bool{}}
}

// OnTargets reports the runs whose record names one of the targets, unless they have let go of it.
//
// Two runs that start together both store a claiming record and then call this
// with their own, so at least one sees the other. If both do, the record that was stored first wins.
func (c *OtherRuns) OnTargets(ctx context.Context, targets []*corev1.Node, own *Record) ([]checks.Finding, error) {
	records, err := c.store.List(ctx)
	if err != nil {
		return nil, err
	}
	wanted := make([]string, len(targets))
	for i, node := range targets {
		wanted[i] = node.Name
	}
	var findings []checks.Finding
	for _, name := range slices.Sorted(maps.Keys(records)) {
		other := records[name]
		if slices.Contains(c.own, name) || !other.Unfinished() {
			continue
		}
		if own != nil && other.Record.Claiming {
			if order, err := resourceversion.CompareResourceVersion(own.version, other.Version); err == nil && order < 0 {
				continue
			}
		}
		shared := names.Only(wanted, other.Record.Targets)
		if released := other.Record.Released(name, targets); len(names.Only(shared, released)) > 0 && c.abandoned(ctx, name, other.Record) {
			shared = names.Without(shared, released)
		}
		if len(shared) > 0 {
			findings = append(findings, claimedBy(name, other, shared))
		}
	}
	return findings, nil
}

// abandoned reports whether no process is known to drive the run. A live one may be about to write its mark.
func (c *OtherRuns) abandoned(ctx context.Context, name string, r *Record) bool {
	if r.State != event.StateRunning {
		return r.State == event.StateStopped
	}
	leases := c.leases
	leases.Plan = name
	held, err := leases.GetLive(ctx)
	return err == nil && held == nil
}

// OnNode reports a run that has its mark on the node and is unfinished. This
// also finds those that keep their record in another namespace.
func (c *OtherRuns) OnNode(ctx context.Context, node *corev1.Node) ([]checks.Finding, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var warnings []checks.Finding
	for _, name := range mark.Plans(node) {
		m, err := mark.Read(node, name)
		if slices.Contains(c.own, name) || err != nil || len(m.Runs) == 0 || nodeedit.OnlyTemporary(m, name) {
			continue
		}
		run := m.Runs[len(m.Runs)-1].ID
		if c.free[name+"/"+run] {
			continue
		}
		store := c.store
		store.Namespace = cmp.Or(m.StateNamespace, store.Namespace)
		records, err := store.List(ctx)
		if apierrors.IsForbidden(err) {
			c.free[name+"/"+run] = true
			warnings = append(warnings, unknownClaim(name, node, err.Error(), fmt.Sprintf("ask its owner, or get the right to list ConfigMaps in %s.", store.Namespace)))
			continue
		}
		if err != nil {
			return nil, err
		}
		other := records[name]
		if errors.Is(other.Unreadable, mark.ErrNewer) || other.Unfinished() && other.Record.Run == run {
			return append(warnings, claimedBy(name, other, []string{node.Name})), nil
		}
		c.free[name+"/"+run] = true
		if other.Unreadable != nil {
			warnings = append(warnings, unknownClaim(name, node, other.Unreadable.Error(), "ask its owner whether it has finished with the node."))
		}
	}
	return warnings, nil
}

func unknownClaim(name string, node *corev1.Node, why, fix string) checks.Finding {
	return checks.Finding{
		Code: checks.Unchecked, Severity: checks.Warning, Nodes: []string{node.Name}, Fix: fix,
		Message: fmt.Sprintf("Plan %s has changed node %s, and whether its run is finished cannot be read\n%s", name, node.Name, words.OneLine(why)),
	}
}

// Rebooting lists the nodes that the runs of other plans are rebooting.
func (c *OtherRuns) Rebooting(ctx context.Context) (nodes []string, _ error) {
	records, err := c.store.List(ctx)
	for name, other := range records {
		if !slices.Contains(c.own, name) && other.Record != nil && other.Record.State == event.StateRunning {
			nodes = append(nodes, other.Record.RebootingNodes()...)
		}
	}
	return nodes, err
}

// Guard refuses a node that another unfinished run holds.
func (c *OtherRuns) Guard(ctx context.Context, node *corev1.Node) error {
	findings, err := c.OnNode(ctx, node)
	return cmp.Or(err, failure.Blocked(findings))
}

func claimedBy(name string, other Stored, nodes []string) checks.Finding {
	message := fmt.Sprintf("Plan %s may still hold %s\n%v", name, words.Some(nodes), other.Unreadable)
	if r := other.Record; r != nil {
		message = fmt.Sprintf("The unfinished run of plan %s holds %s\nrun %s, by %s", name, words.Some(nodes), r.Run, words.OneLine(r.By))
	}
	return failure.BlockerWith(checks.NodeClaimed, nodes, message,
		remedy.Text("let that run finish, resume it, or roll it back."), remedy.Taintctl("status", name), remedy.Taintctl("rollback", name))
}
