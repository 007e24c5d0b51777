package precheck

import (
	"maps"
	"slices"
	"time"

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
func Drainable(p *plan.Plan, s *cluster.Snapshot, nodes []*corev1.Node, label string, now time.Time) *Survey {
	in := Input{Plan: p, Snapshot: s, Now: now}
	whole := newFacts(in)
	sim, general := newSimulation(whole, nil), newFindingSet(p, s)
	checkGaps(s, general)
	causes := causeSet{findings: map[causeKey]*checks.Finding{}}
	blind := causes.add(general.sorted(nil), nil)

	survey := &Survey{Nodes: []SurveyedNode{}}
	for _, group := range groupsOf(nodes, label) {
		in.Targets, in.Waves = group, []plan.Wave{{Action: p.Steps[0], Nodes: group}}
		blocked := causes.add(sim.try(newFacts(in)), group)
		for _, name := range group {
			survey.Nodes = append(survey.Nodes, SurveyedNode{Name: name, Drainable: !blocked && !blind, Group: s.Node(name).Labels[label]})
		}
	}
	survey.Findings = causes.sorted()
	return survey
}

// groupsOf has a group for each value of the label, in order, and then one for each node without it.
func groupsOf(nodes []*corev1.Node, label string) [][]string {
	byValue := map[string][]string{}
	var alone, groups [][]string
	for _, node := range nodes {
		if value, has := node.Labels[label]; has {
			byValue[value] = append(byValue[value], node.Name)
		} else {
			alone = append(alone, []string{node.Name})
		}
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		groups = append(groups, byValue[value])
	}
	return append(groups, alone...)
}

// try plays the waves of one batch up to its untaint, and then takes them back, which costs far less than a new model would.
func (sim *simulation) try(f *facts) []checks.Finding {
	nodes := f.waves[0].Nodes
	// The pods of a node that is down count as coming back only in a drain of that node, so it shares no counts.
	if slices.ContainsFunc(nodes, func(name string) bool { return !cluster.Ready(f.snapshot.Node(name)) }) {
		replicas, budgets := sim.replicas, sim.budgets
		defer func() { sim.replicas, sim.budgets = replicas, budgets }()
		sim.replicas, sim.budgets = newReplicaAccount(f), newBudgetAccount(f)
	}
	sim.begin(f, newFindingSet(f.plan, f.snapshot))
	var displaced []*displacedPod
	for _, wave := range f.waves {
		if kind := wave.Action.Kind; kind == plan.StepUntaint {
			break
		} else if kind == plan.StepDrain {
			displaced = append(displaced, sim.drain(wave)...)
		} else {
			stepKinds()[kind](sim, wave)
		}
	}
	sim.quorum.report(sim.found)
	checkNotReady(f, sim.pods.moves, sim.found)
	for _, d := range displaced {
		if d.next != nil {
			sim.nodes.model.Remove(d.next)
		}
		sim.nodes.model.Bind(d.pod, d.from)
	}
	for _, name := range nodes {
		sim.nodes.set(f.snapshot.Node(name))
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
			blocked, f.Nodes = true, append([]string{}, nodes...)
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
