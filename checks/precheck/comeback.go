package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

// Drafts lists those of the replacements that the drains would call for. Evidence about them completes the Input.
// The most telling come first: those of pods that are evicted first, and among these one of each namespace.
func Drafts(in Input) []cluster.Draft {
	var evicted, surging []cluster.Draft
	s, seen := in.Snapshot, map[cluster.Draft]bool{}
	for _, wave := range in.Waves {
		if wave.Action.Kind != plan.StepDrain {
			continue
		}
		rules := move.RulesOf(in.Plan, wave, in.Refusals).At(in.Now)
		for _, node := range wave.Nodes {
			for _, pod := range s.PodsOn(node) {
				draft, known := s.DraftOf(pod)
				if !known || seen[draft] || !comeback.AtStake(s, pod) {
					continue
				}
				m := rules.Of(s, s.WorkloadOf(pod), pod)
				seen[draft] = mustReturn(m)
				if m.Method.HoldsRoom {
					surging = append(surging, draft)
				} else if mustReturn(m) {
					evicted = append(evicted, draft)
				}
			}
		}
	}
	return slices.Concat(inTurnByNamespace(evicted), inTurnByNamespace(surging))
}

func inTurnByNamespace(drafts []cluster.Draft) []cluster.Draft {
	var turns [][]cluster.Draft
	taken := map[string]int{}
	for _, draft := range drafts {
		turn := taken[draft.Template.Owner.Namespace]
		taken[draft.Template.Owner.Namespace]++
		if turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], draft)
	}
	return slices.Concat(turns...)
}

// mustReturn reports whether the drain ends a pod that its owner would replace. A pod on a machine that is off has ended already.
func mustReturn(m move.Move) bool { return m.Method.Asks() && !m.Finishes }

// BeforeEviction judges pods that are about to be evicted first. It returns those whose replacements a webhook that is down would refuse or leave incomplete,
// each with the cause, and the blockers of the others.
func BeforeEviction(p *plan.Plan, s *cluster.Snapshot, evidence comeback.Evidence, pods []*cluster.Pod) (held map[*cluster.Pod]string, blockers []checks.Finding) {
	held = map[*cluster.Pod]string{}
	judge, found := comeback.NewJudge(s, evidence), newFindingSet(p, s)
	for _, pod := range pods {
		w, obstacles := s.WorkloadOf(pod), judge.Obstacles(pod)
		switch {
		case len(obstacles) == 0, waiver.For(p, checks.CannotReturn, w) != nil:
		case len(obstacles) == 1 && obstacles[0].Cause.MayPass():
			held[pod] = obstacles[0].Says
		default:
			found.add(checks.CannotReturn, blocker, w, pod, func() message { return describeObstacles(obstacles) })
		}
	}
	return held, found.sorted(nil)
}

// WantsWebhook reports whether a pod on the wave's nodes could not come back for want of a webhook, which may yet answer.
func WantsWebhook(in Input, wave plan.Wave) bool {
	judge := comeback.NewJudge(in.Snapshot, in.Evidence)
	for _, node := range wave.Nodes {
		for _, pod := range in.Snapshot.PodsOn(node) {
			if slices.ContainsFunc(judge.Obstacles(pod), func(o comeback.Obstacle) bool { return o.Cause.MayPass() }) {
				return true
			}
		}
	}
	return false
}

// checkReturn adds cannot-return for a pod whose replacement would be refused, or could not start. The drain waits for a webhook that is on its way back.
func checkReturn(judge *comeback.Judge, recovery podRecovery, d *displacedPod, found *findingSet) {
	if d.pod != d.origin || !mustReturn(d.move) {
		return
	}
	obstacles := slices.DeleteFunc(judge.Obstacles(d.origin), func(o comeback.Obstacle) bool { return slices.ContainsFunc(o.Servers, recovery.expected) })
	if len(obstacles) > 0 {
		found.add(checks.CannotReturn, blocker, d.workload, d.origin, func() message { return describeObstacles(obstacles) })
	}
}

const moveAnyway = "To move it all the same"

func describeObstacles(obstacles []comeback.Obstacle) message {
	msg := message{says: "could not come back", waive: moveAnyway}
	for _, obstacle := range obstacles {
		msg.detail = append(msg.detail, obstacle.Says)
	}
	switch obstacles[0].Cause {
	case comeback.Admission:
		msg.fix = remedy.Text("change its template or the rule, so that a new pod is admitted.")
	case comeback.Webhook:
		msg.fix = remedy.Text("get that webhook to answer, or delete its configuration if it has been uninstalled.")
	case comeback.Injection:
		msg.fix = remedy.Text("get its injector to answer. If that container is meant to go, restart the workload first.")
	case comeback.Quota:
		msg.fix = remedy.Text("raise the quota, or free some of it.")
	case comeback.Missing:
		msg.fix = remedy.Text("create what it needs, or take that out of its template.")
	}
	return msg
}

// checkEvidence adds one warning for all that the API server could not be asked about the replacements.
func checkEvidence(s *cluster.Snapshot, evidence comeback.Evidence, found *findingSet) {
	gaps := slices.Clone(evidence.Gaps)
	for _, resource := range []cluster.Resource{cluster.MutatingWebhooks, cluster.ValidatingWebhooks, cluster.ResourceQuotas} {
		if s.Forbids(resource) {
			gaps = append(gaps, "your role may not list "+string(resource))
		}
	}
	if len(gaps) == 0 {
		return
	}
	found.addGeneral(checks.Unchecked, warning, nil, message{
		says:   "Whether every pod can come back is not known",
		detail: gaps,
		fix:    remedy.Text("check it yourself. If a right is missing, run it under a role that has it."),
	})
}
