package autoscaler

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/words"
)

// Present reports whether the cluster shows any sign of an autoscaler.
func Present(s *cluster.Snapshot) bool {
	_, hasStatus := s.NodeGroups()
	return hasStatus || len(s.NodePools()) > 0 || slices.ContainsFunc(s.Nodes(), func(node *corev1.Node) bool { return node.Labels[conventions.NodePoolLabel] != "" })
}

// Suits reports whether an autoscaler might make a node of the kind that is needed, if it is not at a limit.
func Suits(s *cluster.Snapshot, need Need) bool {
	_, hasStatus := s.NodeGroups()
	pools := s.NodePools()
	return hasStatus || len(pools) == 0 || slices.ContainsFunc(pools, func(pool *conventions.NodePool) bool { return mismatch(s, pool, need) == "" })
}

// Supply counts the needs of one plan against the autoscalers' limits. Their objects name no kinds of machine and no stock, so it can prove only that no node comes.
type Supply struct {
	snapshot *cluster.Snapshot
	// taken has, by NodePool, what the needs so far request.
	taken map[string]corev1.ResourceList
	// released has the NodePools that are to lose a node, and under "" the node groups. They may be below their limits by then.
	released map[string]bool
}

// NewSupply returns one from which nothing has been taken.
func NewSupply(s *cluster.Snapshot) *Supply {
	return &Supply{snapshot: s, taken: map[string]corev1.ResourceList{}, released: map[string]bool{}}
}

// Release notes a node that is emptied for good.
func (s *Supply) Release(node *corev1.Node) {
	s.released[node.Labels[conventions.NodePoolLabel]] = true
}

// Take counts the need. If no node can come for it, it says why, a line for each NodePool and one for the node groups.
func (s *Supply) Take(need Need) (refusals []string) {
	pools := s.snapshot.NodePools()
	// Which of several pools takes which pod is Karpenter's choice, so the needs then do not add up against any one limit.
	if len(slices.DeleteFunc(slices.Clone(pools), func(pool *conventions.NodePool) bool { return mismatch(s.snapshot, pool, need) != "" })) > 1 {
		defer func(before map[string]corev1.ResourceList) { s.taken = before }(maps.Clone(s.taken))
	}
	for _, pool := range pools {
		why := mismatch(s.snapshot, pool, need)
		if why == "" {
			why = s.take(pool, need.Pod.Spec.Requests)
		}
		if why == "" {
			return nil
		}
		refusals = append(refusals, "NodePool "+pool.Name+" "+why)
	}
	groups, hasStatus := s.snapshot.NodeGroups()
	if !hasStatus {
		return refusals
	}
	var full []string
	for _, group := range groups {
		if group.Health.Target >= group.Health.MaxSize {
			full = append(full, fmt.Sprintf("%s (%d)", group.Name, group.Health.MaxSize))
		}
	}
	if len(full) == 0 || len(full) < len(groups) || s.released[""] {
		return nil
	}
	return append(refusals, "every node group of Cluster Autoscaler is at its maximum: "+words.Some(full))
}

// take adds the requests to what the pool is asked for, unless that would pass one of its limits.
func (s *Supply) take(pool *conventions.NodePool, requests corev1.ResourceList) (why string) {
	const nodes corev1.ResourceName = "nodes"
	after := corev1.ResourceList{nodes: *resource.NewQuantity(1, resource.DecimalSI)}
	maps.Copy(after, s.taken[pool.Name])
	for name, amount := range requests {
		sum := amount.DeepCopy()
		sum.Add(after[name])
		after[name] = sum
	}
	for _, name := range slices.Sorted(maps.Keys(pool.Spec.Limits)) {
		limit, used, wanted := pool.Spec.Limits[name], pool.Status.Resources[name], after[name]
		total := used.DeepCopy()
		total.Add(wanted)
		if !wanted.IsZero() && total.Cmp(limit) > 0 && !s.released[pool.Name] {
			return fmt.Sprintf("would pass its limit of %s %s: it has %s, and at least %s more is needed", limit.String(), name, used.String(), wanted.String())
		}
	}
	s.taken[pool.Name] = after
	return ""
}
