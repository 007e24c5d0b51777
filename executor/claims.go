package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
)

// claims finds the unfinished runs of other plans that hold our targets.
type claims struct {
	store *store
	name  string

	mu sync.Mutex
	// free has the runs that are known to hold nothing. A finished run stays finished.
	free map[string]bool
}

// onTargets reports the runs whose record names one of the targets.
//
// Two runs that start together both store a claiming record and then call this
// with their own, so at least one sees the other. If both do, the record that was stored first wins.
func (c *claims) onTargets(ctx context.Context, targets []string, own *record) ([]checks.Finding, error) {
	records, err := c.store.list(ctx, c.store.namespace)
	if err != nil {
		return nil, err
	}
	var findings []checks.Finding
	for _, name := range slices.Sorted(maps.Keys(records)) {
		other := records[name]
		if name == c.name || !other.unfinished() {
			continue
		}
		if own != nil && other.record.Claiming {
			if order, err := resourceversion.CompareResourceVersion(own.version, other.version); err == nil && order < 0 {
				continue
			}
		}
		if shared := only(targets, other.record.Targets); len(shared) > 0 {
			findings = append(findings, claimedBy(name, other, shared))
		}
	}
	return findings, nil
}

// onNode reports a run that has its mark on the node and is unfinished. This
// also finds those that keep their record in another namespace.
func (c *claims) onNode(ctx context.Context, node *corev1.Node) ([]checks.Finding, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range mark.Plans(node) {
		m, err := mark.Read(node, name)
		if name == c.name || err != nil || len(m.Runs) == 0 {
			continue
		}
		run := m.Runs[len(m.Runs)-1].ID
		if c.free[name+"/"+run] {
			continue
		}
		records, err := c.store.list(ctx, cmp.Or(m.StateNamespace, c.store.namespace))
		if apierrors.IsForbidden(err) {
			c.setFree(name, run)
			return []checks.Finding{{
				Code: checks.Unchecked, Severity: checks.Warning, Nodes: []string{node.Name},
				Message: fmt.Sprintf("Plan %s has changed node %s, and whether its run is finished cannot be read", name, node.Name),
				Fix:     fmt.Sprintf("ask its owner, or get the right to list ConfigMaps in %s.", cmp.Or(m.StateNamespace, c.store.namespace)),
			}}, nil
		}
		if err != nil {
			return nil, err
		}
		if other := records[name]; other.unreadable != nil || other.unfinished() && other.record.Run == run {
			return []checks.Finding{claimedBy(name, other, []string{node.Name})}, nil
		}
		c.setFree(name, run)
	}
	return nil, nil
}

// guard refuses a node that another unfinished run holds.
func (c *claims) guard(ctx context.Context, node *corev1.Node) error {
	findings, err := c.onNode(ctx, node)
	return cmp.Or(err, blockedBy(blockers(findings)...))
}

func (c *claims) setFree(name, run string) {
	if c.free == nil {
		c.free = map[string]bool{}
	}
	c.free[name+"/"+run] = true
}

func claimedBy(name string, other stored, nodes []string) checks.Finding {
	f := checks.Finding{
		Code: checks.NodeClaimed, Severity: checks.Blocker, Nodes: nodes,
		Fix: fmt.Sprintf("let that run finish, resume it, or roll it back.\ntaintctl status %s\ntaintctl rollback %[1]s", name),
	}
	if other.unreadable != nil {
		f.Message = fmt.Sprintf("Plan %s may still hold %s\n%v", name, words.Some(nodes), other.unreadable)
	} else {
		f.Message = fmt.Sprintf("The unfinished run of plan %s holds %s\nrun %s, by %s", name, words.Some(nodes), other.record.Run, other.record.By)
	}
	return f
}

// blockers keeps the findings that stop a run.
func blockers(findings []checks.Finding, except ...checks.Code) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool {
		return f.Severity != checks.Blocker || slices.Contains(except, f.Code)
	})
}
