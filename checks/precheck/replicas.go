package precheck

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// replicaCount is what the snapshot has of a workload.
type replicaCount struct {
	ready int
	// coming counts the pods that are not Ready and can be expected to become so.
	coming int
	live   int
}

// judgeReplicas raises what the wave would cost each workload in Ready replicas.
func (sim *simulation) judgeReplicas(wave plan.Wave, movers []*mover) {
	// A stranded pod blocks the plan, so it counts against this wave alone and not against later ones.
	unplaced := map[cluster.Ref]int{}
	for _, m := range movers {
		if m.staysDown() || m.pod.Ready && m.outcome == noNode {
			unplaced[m.workload.Ref]++
		}
	}
	for _, m := range movers {
		if !m.pod.Ready || !m.evicted() || m.next == nil || podfilter.OfJob(m.pod) || m.origin.Declared {
			continue
		}
		w, count := m.workload, sim.replicasOf(m.workload)
		several := w.DesiredReplicas > 1 || w.DesiredReplicas < 0 && count.ready > 1
		left := count.ready + count.coming - sim.down[w.Ref]
		switch {
		case several && left > 1 && unplaced[w.Ref] >= left:
			sim.found.raise(checks.LastReplica, blocks, w, m.origin, func() wording { return sim.wordLastReplica(wave, m, left) })
		// In mid-drain the others may be gone only because the drain has just evicted them.
		case several && left == 1 && !sim.Evicting:
			sim.found.raise(checks.LastReplica, blocks, w, m.origin, func() wording { return wordSurvivor(m, count) })
		case w.DesiredReplicas == 1 || w.DesiredReplicas < 0 && count.live == 1:
			sim.found.raise(checks.Downtime, warns, w, m.origin, func() wording { return sim.wordDowntime(wave.Action, m) })
		}
	}
	for _, m := range movers {
		if m.staysDown() {
			sim.down[m.workload.Ref]++
		}
	}
}

func (sim *simulation) replicasOf(w *cluster.Workload) replicaCount {
	count, known := sim.replicas[w.Ref]
	if known {
		return count
	}
	for _, pod := range sim.Snapshot.PodsOf(w.Ref) {
		if pod.Finished() {
			continue
		}
		count.live++
		switch {
		case pod.Serving():
			count.ready++
		case sim.recovers(pod):
			count.coming++
		}
	}
	sim.replicas[w.Ref] = count
	return count
}

func wordSurvivor(m *mover, count replicaCount) wording {
	said := wording{
		says:  "would lose its last Ready replica, which a drain never evicts",
		fix:   "get another replica Ready first. To accept the outage:",
		paste: waiver.YAML(checks.LastReplica, m.workload),
	}
	if count.ready == 1 {
		said.detail = []string{fmt.Sprintf("it wants %d, and only %s is Ready", m.workload.DesiredReplicas, m.origin.Name)}
	} else {
		said.detail = []string{"earlier waves leave the others Pending"}
		said.fix = "give it another node to run on. To accept the outage:"
	}
	return said
}

func (sim *simulation) wordDowntime(drain plan.Step, m *mover) wording {
	said := wording{says: "has one replica, and is down while it moves", fix: "add a replica first, if that matters."}
	switch {
	case m.outcome == waitsForNode:
		said.says = "has one replica, and is down for as long as its node is out"
	case !drain.Surge && podfilter.CanSurge(sim.Snapshot, m.workload, m.pod):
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
		paste: waiver.YAML(checks.LastReplica, m.workload),
	}
	if m.outcome != waitsForNode {
		return said
	}
	said.detail = []string{"one batch holds them all: " + words.Some(wave.Nodes)}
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
