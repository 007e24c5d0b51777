package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// packer looks at all the drains up to the next untaint together, with the planner that a run follows.
type packer struct {
	snapshot *cluster.Snapshot
	model    *placement.Model
	found    *findingSet
	// rest is the waves after the one in hand.
	rest []plan.Wave

	// nodes has a place, or none, for each pod that the last rehearsal covered.
	nodes    map[*cluster.Pod]string
	cutShort bool
}

// forget is for when nodes are given back, which changes the room.
func (p *packer) forget() { p.nodes = nil }

// assign tells each displaced pod where to go. It needs the model to have them on their nodes still.
func (p *packer) assign(rules move.Rules, displaced []*displacedPod) {
	replaced, _ := withReplacements(displaced)
	// A group is no part of the planner's order: it goes first, and whole.
	replaced = slices.DeleteFunc(replaced, func(d *displacedPod) bool { return d.workload.Grouped })
	for _, d := range replaced {
		// A pod that an earlier wave has moved may be new here, but then there was no packing.
		if _, covered := p.nodes[d.pod]; !covered && (d.pod == d.origin || p.nodes == nil) {
			p.rehearse(rules, replaced)
			break
		}
	}
	for _, d := range replaced {
		d.hint.Node = p.nodes[d.origin]
		d.cutShort = p.cutShort
	}
}

func (p *packer) rehearse(rules move.Rules, replaced []*displacedPod) {
	later := rules.Later(p.rest)
	var moves []placement.Move
	var origins []*cluster.Pod
	for _, d := range replaced {
		m := d.move
		m.Replacement = d.next
		moves = append(moves, rules.ForeseenTerms(p.snapshot, m))
		origins = append(origins, d.origin)
	}
	for _, terms := range later.Moves(p.snapshot, moves) {
		moves = append(moves, terms)
		origins = append(origins, terms.Old)
	}

	forecast := placement.Planner{Model: p.model, Plan: rules.Plan.Name, Closing: later.Nodes}.Rehearse(moves)
	p.nodes = make(map[*cluster.Pod]string, len(moves))
	p.cutShort = forecast.CutShort
	for i, pod := range origins {
		p.nodes[pod] = ""
		if forecast.Nodes != nil {
			p.nodes[pod] = forecast.Nodes[i]
		}
	}
	for _, risk := range forecast.Risks {
		pod := origins[risk.Move]
		p.found.add(checks.NoCapacity, warning, p.snapshot.WorkloadOf(pod), pod, func() message { return describeRisk(p.snapshot, risk, origins) })
	}
}

func describeRisk(s *cluster.Snapshot, risk placement.Risk, pods []*cluster.Pod) message {
	taker := "a pod that leaves earlier"
	if risk.Taker >= 0 {
		taker = "a pod of " + s.WorkloadOf(pods[risk.Taker]).String()
	}
	msg := message{
		says:   "may find no node with room",
		detail: []string{"all the pods fit, but the scheduler may give its place to " + taker, "it would then stay where it is, and the drain would not finish"},
		fix:    remedy.Text("add a node, or take fewer nodes out."),
	}
	if risk.Steering {
		msg.fix = remedy.Format("%s, which keeps that place for it.", remedy.Set(remedy.On(remedy.Steer)))
	}
	return msg
}
