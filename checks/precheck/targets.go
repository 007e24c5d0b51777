package precheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Targets returns the plan's nodes in rollout order, and any no-nodes findings.
func Targets(p *plan.Plan, s *cluster.Snapshot) ([]string, []checks.Finding) {
	if refused(s, cluster.Nodes) {
		// Run reports the missing right; which nodes exist is unknown.
		return []string{}, nil
	}
	selector, err := labels.Parse(p.Nodes.Selector)
	if err != nil {
		return []string{}, []checks.Finding{noNodes(nil, fmt.Sprintf("The selector %q does not parse: %v", p.Nodes.Selector, err), "correct nodes.selector.")}
	}

	candidates, missing := namedNodes(p.Nodes.Names, s)
	var nodes []*corev1.Node
	for _, node := range candidates {
		if selector.Matches(labels.Set(node.Labels)) {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(a.Labels[corev1.LabelTopologyZone], b.Labels[corev1.LabelTopologyZone]), cmp.Compare(a.Name, b.Name))
	})
	targets := make([]string, len(nodes))
	for i, node := range nodes {
		targets[i] = node.Name
	}
	canary := slices.Index(targets, p.Nodes.Canary)
	if canary > 0 {
		targets = slices.Insert(slices.Delete(targets, canary, canary+1), 0, p.Nodes.Canary)
	}

	switch {
	case len(s.Nodes()) == 0:
		return targets, []checks.Finding{noNodes(nil, "The cluster has no nodes",
			"check the kubeconfig context, or that the snapshot was saved with its nodes.")}
	case len(missing) > 0:
		return targets, []checks.Finding{noNodes(missing, "No node is named "+words.Some(missing),
			"correct nodes.names, and check the kubeconfig context. To see the names:\nkubectl get nodes")}
	case len(targets) == 0:
		return targets, []checks.Finding{unmatchedSelector(p.Nodes, selector, candidates)}
	case canary < 0 && p.Nodes.Canary != "":
		return targets, []checks.Finding{noNodes([]string{p.Nodes.Canary}, "The canary "+p.Nodes.Canary+" is not one of the targets",
			"set nodes.canary to a target, such as "+targets[0]+", or leave it out.")}
	}
	return targets, nil
}

// namedNodes looks the names up. No names means every node.
func namedNodes(names []string, s *cluster.Snapshot) (nodes []*corev1.Node, missing []string) {
	if len(names) == 0 {
		return s.Nodes(), nil
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if node := s.Node(name); node != nil {
			nodes = append(nodes, node)
		} else {
			missing = append(missing, name)
		}
	}
	return nodes, missing
}

// unmatchedSelector shows what the nodes do have under the selector's keys, which gives most typos away.
func unmatchedSelector(chosen plan.Nodes, selector labels.Selector, nodes []*corev1.Node) checks.Finding {
	lines := []string{"No node matches the selector " + chosen.Selector}
	if len(chosen.Names) > 0 {
		lines[0] = "None of the nodes in nodes.names matches the selector " + chosen.Selector
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		values := map[string]bool{}
		for _, node := range nodes {
			if value, ok := node.Labels[r.Key()]; ok {
				values[value] = true
			}
		}
		if len(values) == 0 {
			lines = append(lines, "none has the label "+r.Key())
		} else {
			lines = append(lines, "their values for "+r.Key()+": "+words.Some(slices.Sorted(maps.Keys(values))))
		}
	}
	return noNodes(nil, strings.Join(slices.Compact(lines), "\n"),
		"correct nodes.selector, and check the kubeconfig context. To see the labels:\nkubectl get nodes --show-labels")
}

func noNodes(nodes []string, message, fix string) checks.Finding {
	return checks.Finding{Code: checks.NoNodes, Severity: checks.Blocker, Nodes: append([]string{}, nodes...), Message: message, Fix: fix}
}
