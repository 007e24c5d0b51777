package precheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Survey says which nodes could be drained today. No list is nil.
type Survey struct {
	Nodes []SurveyedNode `json:"nodes"`
	// Findings has each cause once, with all the nodes that it holds.
	Findings []checks.Finding `json:"findings"`
}

// SurveyedNode is one node's answer, which it shares with the others of its group.
type SurveyedNode struct {
	Name      string `json:"name"`
	Drainable bool   `json:"drainable"`
	// Group is its value of the label that the survey goes by.
	Group string `json:"group,omitempty"`
}

// Drainable plays the plan's one step, a drain, for each node in turn, from the cluster as it is.
// The nodes that have the same value for the label, if one is given, are drained together.
// It takes the plan, the snapshot, the time and the evidence from the input.
func Drainable(in Input, nodes []*corev1.Node, label string) *Survey {
	p, s := in.Plan, in.Snapshot
	check := newPlanCheck(in, intentOf(p, nil))
	general := newFindingSet(p, s)
	checkGaps(s, general)
	checkEvidence(s, in.Evidence, general)
	causes := causeSet{findings: map[causeKey]*checks.Finding{}}
	blind := causes.add(general.sorted(nil), nil)

	survey := &Survey{Nodes: []SurveyedNode{}}
	for _, group := range labelGroups(s, label, byLabelValue(nodes, label)) {
		in.Targets, in.Waves = group, []plan.Wave{{Action: p.Steps[0], Nodes: group}}
		blocked := causes.add(check.try(in), group)
		for _, name := range group {
			survey.Nodes = append(survey.Nodes, SurveyedNode{Name: name, Drainable: !blocked && !blind, Group: s.Node(name).Labels[label]})
		}
	}
	survey.Findings = causes.sorted()
	return survey
}

// byLabelValue names the nodes in the order of their values for the label, and then those without it.
func byLabelValue(nodes []*corev1.Node, label string) []string {
	var labelled, others []string
	byValue := func(a, b *corev1.Node) int { return cmp.Compare(a.Labels[label], b.Labels[label]) }
	for _, node := range slices.SortedStableFunc(slices.Values(nodes), byValue) {
		if _, has := node.Labels[label]; has {
			labelled = append(labelled, node.Name)
		} else {
			others = append(others, node.Name)
		}
	}
	return append(labelled, others...)
}

// try plays the waves of one batch up to its untaint, and then takes them back, which costs far less than a new model would.
func (c *planCheck) try(in Input) []checks.Finding {
	sim, nodes := c.sim, in.Waves[0].Nodes
	intent := intentOf(in.Plan, in.Targets)
	// The pods of a node that is down count as coming back only in a drain of that node, so it shares no counts.
	if slices.ContainsFunc(nodes, func(name string) bool { return !cluster.Ready(in.Snapshot.Node(name)) }) {
		replicas, budgets := c.replicas, c.budgets
		defer func() { c.replicas, c.budgets = replicas, budgets }()
		c.countAfresh(intent)
	}
	c.begin(in, intent, newFindingSet(in.Plan, in.Snapshot))
	var displaced []*displacedPod
	for _, wave := range in.Waves {
		if wave.Action.Kind == plan.StepUntaint {
			break
		}
		if wave.Action.Kind == plan.StepDrain {
			displaced = append(displaced, c.drain(wave)...)
		} else {
			stepKinds()[wave.Action.Kind](c, wave)
		}
	}
	c.quorum.report(sim.found)
	checkNotReady(in.Snapshot, in.Waves, sim.pods.moves, sim.found)
	for _, d := range displaced {
		if d.next != nil {
			sim.nodes.model.Remove(d.next)
		}
		sim.nodes.model.Bind(d.pod, d.from)
	}
	for _, name := range nodes {
		sim.nodes.set(in.Snapshot.Node(name))
		delete(sim.nodes.returning, name)
	}
	return sim.found.sorted(nil)
}

// causeSet folds the findings of many drains into one for each code and workload.
type causeSet struct{ findings map[causeKey]*checks.Finding }

type causeKey struct {
	code           checks.Code
	kind, workload string
	// message tells apart the findings that are about no workload.
	message string
}

// add takes in the findings of a drain of these nodes, and reports whether any blocks it. A blocker holds them all.
func (c causeSet) add(findings []checks.Finding, nodes []string) (blocked bool) {
	for _, f := range findings {
		key := causeKey{code: f.Code, kind: f.Kind, workload: f.Workload}
		if f.Workload == "" {
			key.message = f.Message
		}
		if f.Severity == checks.Blocker {
			blocked = true
			f.Nodes = append([]string{}, nodes...)
		}
		switch known := c.findings[key]; {
		case known == nil, f.Severity == checks.Blocker && known.Severity != checks.Blocker:
			c.findings[key] = &f
		case known.Severity == f.Severity:
			known.Nodes = append(known.Nodes, f.Nodes...)
		}
	}
	return blocked
}

func (c causeSet) sorted() []checks.Finding {
	all := []checks.Finding{}
	for _, f := range c.findings {
		slices.Sort(f.Nodes)
		all = append(all, *f)
	}
	slices.SortFunc(all, findingOrder())
	return all
}
