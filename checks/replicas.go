package checks

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// judgeReplicas raises what the wave would cost each workload in Ready replicas.
func (sim *simulation) judgeReplicas(wave plan.Wave, movers []*mover) {
	// A stranded pod blocks the plan, so it counts against this wave alone and not against later ones.
	stranded := map[cluster.Ref]int{}
	for _, m := range movers {
		switch {
		case m.staysDown():
			sim.down[m.workload.Ref]++
		case m.pod.Ready && m.outcome == noNode:
			stranded[m.workload.Ref]++
		}
	}
	for _, m := range movers {
		if !m.pod.Ready || !m.evicted() || m.next == nil || jobPod(m.pod) {
			continue
		}
		w := m.workload
		switch ready := sim.readyReplicas(w); {
		case ready > 1 && sim.down[w.Ref]+stranded[w.Ref] >= ready:
			sim.found.raise(LastReplica, blocks, w, m.origin, func() wording { return sim.wordLastReplica(wave, m, ready) })
		case w.Wants == 1 || w.Wants < 0 && ready == 1 && len(sim.Snapshot.PodsOf(w.Ref)) == 1:
			sim.found.raise(Downtime, warns, w, m.origin, func() wording { return wordDowntime(wave.Action, m) })
		}
	}
}

func (sim *simulation) readyReplicas(w *cluster.Workload) int {
	ready, known := sim.ready[w.Ref]
	if !known {
		for _, pod := range sim.Snapshot.PodsOf(w.Ref) {
			if pod.Serving() {
				ready++
			}
		}
		sim.ready[w.Ref] = ready
	}
	return ready
}

func wordDowntime(drain plan.Step, m *mover) wording {
	said := wording{says: "has one replica, and is down while it moves", fix: "add a replica first, if that matters."}
	switch {
	case m.outcome == waitsForNode:
		said.says = "has one replica, and is down for as long as its node is out"
	case m.workload.Surges && !drain.Surge:
		said.fix = "if that matters, add a replica first, or set surge: true on the drain."
	case m.workload.Surges:
		said.detail = []string{"it cannot surge, since its volume attaches to one node at a time"}
	case drain.Surge && m.workload.Kind == cluster.KindDeployment:
		said.detail = []string{"it cannot surge, since it is paused or its strategy stops the old pod first"}
	}
	return said
}

func (sim *simulation) wordLastReplica(wave plan.Wave, m *mover, ready int) wording {
	said := wording{
		says:  fmt.Sprintf("would lose all %d of its Ready replicas, and none can run elsewhere", ready),
		fix:   "give it another node to run on. To accept the outage:",
		paste: []string{waiverYAML(LastReplica, m.workload)},
	}
	if m.outcome != waitsForNode {
		return said
	}
	said.detail = []string{"one batch holds them all: " + someOf(wave.Nodes)}
	if size := sim.splittingBatch(m.workload, len(wave.Nodes)); size > 0 {
		said.fix, said.paste = fmt.Sprintf("set batch: %d on the each, so that one stays Ready.", size), nil
	} else {
		said.detail = []string{"they are all on " + m.from + ", so no batch size would do"}
	}
	return said
}

// splittingBatch returns the largest batch size below the present one that takes the workload's Ready replicas out at different times, or 0.
func (sim *simulation) splittingBatch(w *cluster.Workload, present int) int {
	first, last := len(sim.Targets), -1
	for _, pod := range sim.Snapshot.PodsOf(w.Ref) {
		if place := slices.Index(sim.Targets, pod.Node); place >= 0 && pod.Serving() {
			first, last = min(first, place), max(last, place)
		}
	}
	for size := present - 1; size > 0; size-- {
		if first/size < last/size {
			return size
		}
	}
	return 0
}
