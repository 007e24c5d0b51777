package precheck

import (
	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// packer looks at all the drains up to the next untaint together, with the planner that a run follows.
type packer struct {
	facts *facts
	model *placement.Model
	found *findingSet
	// rest is the waves after the one in hand.
	rest []plan.Wave

	// nodes has a place, or none, for each pod that the last rehearsal covered.
	nodes    map[*cluster.Pod]string
	cutShort bool
}

// forget is for when nodes are given back, which changes the room.
func (p *packer) forget() { p.nodes = nil }

// assign tells each displaced pod where to go. It needs the model to have them on their nodes still.
func (p *packer) assign(wave plan.Wave, displaced []*displacedPod) {
	replaced, _ := withReplacements(displaced)
	for _, d := range replaced {
		// A pod that an earlier wave has moved may be new here, but then there was no packing.
		if _, covered := p.nodes[d.pod]; !covered && !p.facts.evicting && !p.facts.rough && (d.pod == d.origin || p.nodes == nil) {
			p.rehearse(wave, replaced)
			break
		}
	}
	for _, d := range replaced {
		d.wish, d.cutShort = placement.Wish{Node: p.nodes[d.origin], To: wave.Action.To}, p.cutShort
	}
}

func (p *packer) rehearse(wave plan.Wave, replaced []*displacedPod) {
	f := p.facts
	rules := move.RulesOf(f.plan, wave)
	later := rules.Later(p.rest)
	var moves []placement.Move
	var origins []*cluster.Pod
	for _, d := range replaced {
		moves, origins = append(moves, rules.Terms(f.snapshot, d.move).Foreseen()), append(origins, d.origin)
	}
	for _, terms := range later.Moves(f.snapshot, moves) {
		moves, origins = append(moves, terms), append(origins, terms.Old)
	}

	forecast := placement.Planner{Model: p.model, Plan: f.plan.Name, Closing: later.Nodes}.Rehearse(moves)
	p.nodes, p.cutShort = make(map[*cluster.Pod]string, len(moves)), forecast.CutShort
	for i, pod := range origins {
		p.nodes[pod] = ""
		if forecast.Nodes != nil {
			p.nodes[pod] = forecast.Nodes[i]
		}
	}
	for _, risk := range forecast.Risks {
		pod := origins[risk.Move]
		p.found.add(checks.NoCapacity, warning, f.snapshot.WorkloadOf(pod), pod, func() message { return describeRisk(f.snapshot, risk, origins) })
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
		fix:    "add a node, or take fewer nodes out.",
	}
	if risk.Steering {
		msg.fix = "set steer: true on the drain, which keeps that place for it."
	}
	return msg
}
