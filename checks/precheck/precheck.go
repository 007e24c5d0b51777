// Package precheck predicts what a plan will do. It plays the waves on a model of the
// cluster and reports all that would go wrong, as a pure function of a snapshot.
package precheck

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Input is what the pre-check examines.
type Input struct {
	Plan     *plan.Plan
	Snapshot *cluster.Snapshot
	// Targets are in rollout order. Some may be gone from the snapshot, in a run that has begun.
	Targets []string
	// Waves is the work that remains; a wave may have lost nodes that are done.
	Waves []plan.Wave
	Now   time.Time
	// Evicting marks the check that a drain repeats between tainting its nodes and evicting their pods. Waves is then
	// that one wave, and only the pods on its nodes are looked at: the rest was checked before the run began.
	Evicting bool
	// Undisturbed says that no batch has just been out, although the waves may begin with a later one.
	Undisturbed bool
	// WindowWarns makes outside-window a warning, for a check and for a run that will wait.
	WindowWarns bool
	// Self is the pod that taintctl runs in, as namespace/name, or empty.
	Self string
	// Known holds the findings that need more than a snapshot. They are merged into the report.
	Known []checks.Finding
	// OnPlaceholder, if set, is given each placeholder that a drain would make.
	OnPlaceholder func(*corev1.Pod)

	// rough leaves out the rehearsal of the drains, which takes most of the time where room is tight and mostly adds warnings.
	rough bool
}

// Run simulates the waves and reports all that would go wrong. It reports the snapshot's gaps too.
func Run(in Input) *checks.Report {
	f, found := newFacts(in), newFindingSet(in.Plan, in.Snapshot)
	sim := newSimulation(f, found)
	checkGaps(in.Snapshot, found)
	checkWindow(in, found)
	// With no right to see the nodes, any other finding would be false.
	if !refused(in.Snapshot, cluster.Nodes) {
		checkConflicts(f, found)
		checkIntended(f, sim.workloads, found)
		sim.play()
		checkTaintsRemain(f, sim.nodes.leftOn, found)
		checkNotReady(f, sim.pods.moves, found)
		checkAbruptStops(f, sim.pods.drained, found)
		checkMaxUnavailable(f, found)
		checkCampers(f, sim.pods.drained, found)
		checkAutoscalers(f, sim.nodes.model, sim.groups, found)
	}

	checkBatchLabels(f, found)
	checkDuration(f, sim.clock.least(), found)

	report := &checks.Report{
		Verdict:  checks.Pass,
		Nodes:    append([]string{}, in.Targets...),
		Waves:    append([]plan.Wave{}, in.Waves...),
		Moves:    sim.pods.moves,
		Findings: found.sorted(in.Known),
		Landings: landings(in.Snapshot, sim.pods.moves),
		Room:     sim.room.lowest,
		Stays:    sim.pods.stays(sim.nodes.model),
	}
	report.MinDuration.Duration = sim.clock.least()
	if slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return f.Severity == checks.Blocker }) {
		report.Verdict = checks.Blocked
	}
	return report
}

// checkGaps reports what the snapshot lacks, so that nothing passes only because it was not seen.
func checkGaps(s *cluster.Snapshot, found *findingSet) {
	var forbidden, absent []string
	for _, gap := range s.Gaps() {
		if gap.Forbidden {
			forbidden = append(forbidden, string(gap.Resource))
		} else {
			absent = append(absent, string(gap.Resource))
		}
	}
	if len(forbidden) > 0 {
		found.addGeneral(checks.Forbidden, unwaivable, nil, message{
			says:  "You may not list " + strings.Join(forbidden, ", ") + ", which the check needs",
			fix:   "ask for a role that allows it. This prints the least that runs the plan:",
			paste: []string{"taintctl rbac PLAN"},
		})
	}
	if len(absent) > 0 {
		found.addGeneral(checks.Unchecked, warning, nil, message{
			says:   "The snapshot lacks " + words.Count(len(absent), "kind") + " of object, so nothing that depends on them was checked",
			detail: []string{strings.Join(absent, ", ")},
			fix:    "save it again with this, which also records the kinds of which the cluster has none:",
			paste:  cluster.SaveCommand(),
		})
	}
	if kinds := s.Unapplied(); len(kinds) > 0 {
		found.addGeneral(checks.Unchecked, warning, nil, message{
			says: "What the manifests bring or change was not all checked; skipped: " + words.Some(kinds),
			fix:  "if Helm or Kustomize is meant to render them, pipe in the output of helm template or kustomize build.",
		})
	}
}

// refused reports whether RBAC kept one of the resources out of the snapshot.
func refused(s *cluster.Snapshot, resources ...cluster.Resource) bool {
	return slices.ContainsFunc(s.Gaps(), func(gap cluster.Gap) bool { return gap.Forbidden && slices.Contains(resources, gap.Resource) })
}

// checkWindow refuses to start outside the plan's window.
func checkWindow(in Input, found *findingSet) {
	window := in.Plan.Window
	if window.Open(in.Now) {
		return
	}
	level := unwaivable
	if in.WindowWarns {
		level = warning
	}
	found.addGeneral(checks.OutsideWindow, level, nil, message{
		says:   "The plan's window, " + window.String() + ", is closed",
		detail: []string{"it next opens " + words.Moment(window.Next(in.Now))},
		fix:    "start the rollout inside the window, or give it --wait.",
	})
}
