// Package precheck predicts what a plan will do. It plays the waves on a model of the
// cluster and reports all that would go wrong, as a pure function of a snapshot.
//
// Predict checks a plan, and Drain a drain that is under way. Both play a simulation, to which planCheck adds what only a plan gets.
package precheck

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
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
	// Undisturbed says that no batch has just been out, although the waves may begin with a later one.
	Undisturbed bool
	// WindowWarns makes outside-window a warning, for a check. So does WaitsForWindow, for a run that will wait.
	WindowWarns, WaitsForWindow bool
	// Self is the pod that taintctl runs in, as namespace/name, or empty.
	Self string
	// HandsOver says that another pod would go on with the run, if that one had to leave its node.
	HandsOver bool
	// PassedOver has the targets that do not need the plan.
	PassedOver []string
	// Refusals are what the API server will not let a drain do.
	Refusals move.Refusals
	// Evidence is what the API server has said of the Drafts. Without it, they are judged by the snapshot.
	Evidence comeback.Evidence
	// Running names other plans that a process is known to be running. Their released pods are not left behind.
	Running []string
	// Known holds the findings that need more than a snapshot. They are merged into the report.
	Known []checks.Finding

	// rough leaves out the rehearsal of the drains, which takes most of the time where room is tight and mostly adds warnings.
	rough bool
	// blockersOnly leaves out the replays, which add nothing but warnings.
	blockersOnly bool
}

// afterBatch reports whether the check begins after a batch has been out.
func (in Input) afterBatch() bool {
	if in.Undisturbed || len(in.Waves) == 0 {
		return false
	}
	first := in.Waves[0]
	return first.Batch > 1 || first.Batch == 1 && (first.Action.Kind == plan.StepRun || first.Action.Kind == plan.StepUntaint) && first.Inner > 0
}

// Prediction is a report, and the questions that only the API server can answer.
type Prediction struct {
	Report *checks.Report
	// Placeholders has one of each of the first few kinds that the drains would make. Admission may refuse them.
	Placeholders []*corev1.Pod
	// NoGap has the workloads whose every move is a surge.
	NoGap sets.Set[cluster.Ref]
}

// Run is Predict for a caller that has no server to ask.
func Run(in Input) *checks.Report { return Predict(in).Report }

// Predict simulates a plan's waves and reports all that would go wrong. It reports the snapshot's gaps too.
func Predict(in Input) Prediction {
	p, s := in.Plan, in.Snapshot
	intent := intentOf(p, in.Targets)
	found := newFindingSet(p, s)
	c := newPlanCheck(in, intent)
	c.begin(in, intent, found)
	sim := c.sim

	checkGaps(s, found)
	checkWindow(in, found)
	// With no right to see the nodes, any other finding would be false.
	if !refused(s, cluster.Nodes) {
		checkConflicts(p, s, slices.DeleteFunc(slices.Clone(in.Targets), sets.New(in.PassedOver...).Has), found)
		intended := findIntended(intent, s)
		intended.checkNames(found)
		intended.checkTolerations(sim.workloads, found)
		c.play()
		if !in.blockersOnly {
			intended.checkPinned(found)
			checkChance(in, len(sim.pods.moves), found)
		}
		foldLandsOnSpot(found)
		foldOffTarget(p, s, found)
		checkTaintsRemain(in.Targets, sim.nodes.leftOn, found)
		checkNotReady(s, in.Waves, sim.pods.moves, found)
		checkAbruptStops(p, s, sim.pods.abrupt, found)
		if len(sim.pods.moves) > 0 {
			checkEvidence(s, in.Evidence, found)
		}
		checkUnreleased(in.Refusals, sim.pods.unreleased, found)
		checkMaxUnavailable(intent, s, in.Targets, in.Waves, found)
		checkCampers(intent, s, in.Targets, sim.pods.drained, found)
		checkAutoscalers(intent, s, sim.nodes.model, sim.groups, found)
	}
	checkReleased(in, sim.pods.moves, found)
	checkBatchLabels(p, s, in.Targets, found)
	checkDuration(p, in.Now, c.clock.least(), found)

	report := &checks.Report{
		Verdict:  checks.Pass,
		Nodes:    append([]string{}, in.Targets...),
		Waves:    append([]plan.Wave{}, in.Waves...),
		Moves:    sim.pods.moves,
		Findings: found.sorted(in.Known),
		Landings: landings(s, sim.pods.moves),
		Room:     c.room.lowest,
		Stays:    sim.pods.stays(sim.nodes.model, in.Targets),
	}
	report.MinDuration.Duration = c.clock.least()
	if slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return f.Severity == checks.Blocker }) {
		report.Verdict = checks.Blocked
	}
	return Prediction{Report: report, Placeholders: sim.scheduler.scaler.placeholders, NoGap: sim.pods.surged.Difference(sim.pods.stoppedFirst)}
}

// BeforeWave returns the blockers of one drain wave that is about to begin, on the cluster as the waves before have left it.
func BeforeWave(in Input, wave plan.Wave) []checks.Finding {
	in.Waves, in.Undisturbed, in.WindowWarns, in.rough = []plan.Wave{wave}, true, true, true
	return slices.DeleteFunc(Run(in).Findings, func(f checks.Finding) bool { return f.Severity != checks.Blocker })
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
			fix:   remedy.Text("ask for a role that allows it. This prints the least that runs the plan:"),
			paste: []remedy.Phrase{remedy.PrintRole()},
		})
	}
	if len(absent) > 0 {
		found.addGeneral(checks.Unchecked, warning, nil, message{
			says:   "The snapshot lacks " + words.Count(len(absent), "kind") + " of object, so nothing that depends on them was checked",
			detail: []string{strings.Join(absent, ", ")},
			fix:    remedy.Text("save it again with this, which also records the kinds of which the cluster has none:"),
			paste:  manifest.SaveScript(),
		})
	}
	if kinds := s.Unapplied(); len(kinds) > 0 {
		found.addGeneral(checks.Unchecked, warning, nil, message{
			says: "What the manifests bring or change was not all checked; skipped: " + words.Some(kinds),
			fix:  remedy.Text("if Helm or Kustomize is meant to render them, pipe in the output of helm template or kustomize build."),
		})
	}
}

// refused reports whether RBAC kept one of the resources out of the snapshot.
func refused(s *cluster.Snapshot, resources ...cluster.Resource) bool {
	return slices.ContainsFunc(resources, s.Forbids)
}

// checkWindow refuses to start outside the plan's window.
func checkWindow(in Input, found *findingSet) {
	window := in.Plan.Window
	if window.Open(in.Now) {
		return
	}
	level := unwaivable
	if in.WindowWarns || in.WaitsForWindow {
		level = warning
	}
	fix := remedy.PlanOnly("start the rollout inside the window, or give it --wait.")
	if in.WaitsForWindow {
		fix = "none is needed: the run waits for the window, and checks again when it opens."
	}
	found.addGeneral(checks.OutsideWindow, level, nil, message{
		says:   "The plan's window, " + window.String() + ", is closed",
		detail: []string{"it next opens " + words.Moment(window.Next(in.Now))},
		fix:    fix,
	})
}
