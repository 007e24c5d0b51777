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
	"k8s.io/apimachinery/pkg/util/sets"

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

// OtherRuns finds the unfinished runs of other plans that claim our targets.
// One that a process drives claims all its targets, and any other only the nodes that it holds.
type OtherRuns struct {
	store  Store
	leases lease.Client
	name   string
	// restores has the plans whose nodes this one is to give back.
	restores []string

	mu sync.Mutex
	// listings has what was last read in each namespace.
	listings map[string]listResult
	// free has, by plan, the runs that are known to claim nothing, and abandoned the versions of records that no process drives.
	free, abandoned sets.Set[planRun]
}

type listResult struct {
	listing Listing
	err     error
}

// planRun is a plan, with one of its runs or one version of its record.
type planRun struct{ plan, id string }

// NewOtherRuns returns the OtherRuns of the plan.
func NewOtherRuns(store Store, leases lease.Client, p *plan.Plan) *OtherRuns {
	return &OtherRuns{
		store: store, leases: leases, name: p.Name, restores: p.Restores(),
		listings: map[string]listResult{}, free: sets.New[planRun](), abandoned: sets.New[planRun](),
	}
}

// ReadAhead lists the records in the background, for the preview.
func (c *OtherRuns) ReadAhead(ctx context.Context) {
	c.mu.Lock()
	go func() {
		defer c.mu.Unlock()
		_, _ = c.list(ctx, c.store.Namespace) // Whoever asks next gets the error.
	}()
}

// list reads a namespace only if listings does not have it.
func (c *OtherRuns) list(ctx context.Context, namespace string) (Listing, error) {
	if last, known := c.listings[namespace]; known {
		return last.listing, last.err
	}
	store := c.store
	store.Namespace = namespace
	listing, err := store.ListUnfinished(ctx)
	if err == nil || apierrors.IsForbidden(err) {
		c.listings[namespace] = listResult{listing, err}
	}
	return listing, err
}

// OnTargets reports the runs whose records claim some of the targets. own is nil for a preview.
//
// Two runs that start together both store a record and then call this with their own,
// so at least one sees the other. If both are new, the record that was stored first wins.
func (c *OtherRuns) OnTargets(ctx context.Context, targets []*corev1.Node, own *Record) ([]checks.Finding, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if own != nil {
		clear(c.listings)
	}
	listing, err := c.list(ctx, c.store.Namespace)
	if err != nil {
		return nil, err
	}
	var findings []checks.Finding
	records := listing.Unfinished()
	for _, name := range slices.Sorted(maps.Keys(records)) {
		other := records[name]
		// A preview reads the locks of the plans that it restores.
		if name == c.name || own == nil && slices.Contains(c.restores, name) {
			continue
		}
		if own != nil && other.Record.Claiming {
			if order, err := resourceversion.CompareResourceVersion(own.version, other.Version); err == nil && order < 0 {
				continue
			}
		}
		theirs := sets.New(other.Record.Targets...)
		shared := slices.DeleteFunc(slices.Clone(targets), func(node *corev1.Node) bool { return !theirs.Has(node.Name) })
		if claimed := c.claimed(ctx, c.store.Namespace, name, other, shared); len(claimed) > 0 {
			findings = append(findings, claimedBy(name, other, claimed))
		}
	}
	return findings, nil
}

// claimed names those of its nodes that an unfinished run keeps from this one.
func (c *OtherRuns) claimed(ctx context.Context, namespace, name string, other Stored, nodes []*corev1.Node) []string {
	var all, held []string
	for _, node := range nodes {
		all = append(all, node.Name)
		if _, closed := mark.HoldOf(node, name); closed && !slices.Contains(c.restores, name) {
			held = append(held, node.Name)
		}
	}
	if len(held) == len(all) || c.isAbandoned(ctx, namespace, name, other) {
		return held
	}
	return all
}

// isAbandoned reports whether no process is known to drive the run. One that takes it up stores the record before it writes to a node.
func (c *OtherRuns) isAbandoned(ctx context.Context, namespace, name string, other Stored) bool {
	version := planRun{name, other.Version}
	if other.Record.State == event.StateStopped || c.abandoned.Has(version) {
		return true
	}
	leases := c.leases
	leases.Namespace, leases.Plan = namespace, name
	if held, err := leases.GetLive(ctx); err != nil || held != nil {
		return false
	}
	c.abandoned.Insert(version)
	return true
}

// OnNode reports a run that has its mark on the node, and claims it. This also finds those that keep their record in another namespace.
func (c *OtherRuns) OnNode(ctx context.Context, node *corev1.Node) ([]checks.Finding, error) {
	return c.onNode(ctx, node, false)
}

// onNode reads the records again, if afresh is set, for a run that it does not know.
func (c *OtherRuns) onNode(ctx context.Context, node *corev1.Node, afresh bool) ([]checks.Finding, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var warnings []checks.Finding
	for _, name := range mark.Plans(node) {
		m, err := mark.Read(node, name)
		if name == c.name || slices.Contains(c.restores, name) || err != nil || len(m.Runs) == 0 || nodeedit.OnlyTemporary(m, name) {
			continue
		}
		run, namespace := planRun{name, m.Runs[len(m.Runs)-1].ID}, cmp.Or(m.StateNamespace, c.store.Namespace)
		if c.free.Has(run) {
			continue
		}
		if afresh && !c.knownToSpare(namespace, run, node) {
			delete(c.listings, namespace)
		}
		listing, err := c.list(ctx, namespace)
		if apierrors.IsForbidden(err) {
			c.free.Insert(run)
			warnings = append(warnings, unknownClaim(name, node, err.Error(), fmt.Sprintf("ask its owner, or get the right to list ConfigMaps in %s.", namespace)))
			continue
		}
		if err != nil {
			return nil, err
		}
		if listing[name].finished {
			c.free.Insert(run)
			continue
		}
		other := listing.Get(name)
		unfinished := other.Unfinished() && other.Record.Run == run.id
		if errors.Is(other.Unreadable, mark.ErrNewer) || unfinished && len(c.claimed(ctx, namespace, name, other, []*corev1.Node{node})) > 0 {
			return append(warnings, claimedBy(name, other, []string{node.Name})), nil
		}
		if !unfinished {
			c.free.Insert(run)
		}
		if other.Unreadable != nil {
			warnings = append(warnings, unknownClaim(name, node, other.Unreadable.Error(), "ask its owner whether it has finished with the node."))
		}
	}
	return warnings, nil
}

// knownToSpare reports whether the last listing has the run, and that does not hold the node.
func (c *OtherRuns) knownToSpare(namespace string, run planRun, node *corev1.Node) bool {
	last := c.listings[namespace].listing.Get(run.plan)
	_, closed := mark.HoldOf(node, run.plan)
	return last.Unfinished() && last.Record.Run == run.id && !closed
}

func unknownClaim(name string, node *corev1.Node, why, fix string) checks.Finding {
	return checks.Finding{
		Code: checks.Unchecked, Severity: checks.Warning, Nodes: []string{node.Name}, Fix: fix,
		Message: fmt.Sprintf("Plan %s has changed node %s, and whether its run is finished cannot be read\n%s", name, node.Name, words.OneLine(why)),
	}
}

// UnfinishedHooks lists the nodes that this plan is to give back though their holder's hook did not succeed.
// It leaves out those whose record cannot be read.
func (c *OtherRuns) UnfinishedHooks(ctx context.Context, holders []event.Holder) []string {
	if len(holders) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	listing, _ := c.list(ctx, c.store.Namespace) // OnTargets reports the error.
	nodes := sets.New[string]()
	for _, holder := range holders {
		if other := listing.Get(holder.Plan); other.Record != nil {
			nodes.Insert(names.Only(holder.Nodes, other.Record.UnfinishedHooks())...)
		}
	}
	return sets.List(nodes)
}

// Rebooting lists the nodes that the runs of other plans are rebooting.
func (c *OtherRuns) Rebooting(ctx context.Context) (nodes []string, _ error) {
	listing, err := c.store.ListUnfinished(ctx)
	for name, other := range listing.Unfinished() {
		if name != c.name && other.Record.State == event.StateRunning {
			nodes = append(nodes, other.Record.RebootingNodes()...)
		}
	}
	return nodes, err
}

// Guard refuses a node that another unfinished run holds.
func (c *OtherRuns) Guard(ctx context.Context, node *corev1.Node) error {
	findings, err := c.onNode(ctx, node, true)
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
