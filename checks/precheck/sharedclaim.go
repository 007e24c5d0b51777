package precheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// sharers is a group of pods that share a claim, as a wave treats them.
type sharers struct {
	tied cluster.ClaimGroup
	// moving need another node, and staying names those that keep the volume where it is. Any other pod is gone before these move.
	moving  []*displacedPod
	staying []string
}

// sharersAmong lists the groups in which a pod would go to another node, and not be the only one to need the volume.
func sharersAmong(s *cluster.Snapshot, displaced []*displacedPod) []sharers {
	leaving := map[*cluster.Pod]*displacedPod{}
	for _, d := range displaced {
		leaving[d.pod] = d
	}
	var groups []sharers
	grouped := map[*cluster.Pod]bool{}
	for _, d := range displaced {
		if d.pod != d.origin || !d.changesNode() || grouped[d.pod] {
			continue
		}
		group := sharers{tied: s.ClaimGroupOf(d.pod)}
		for _, pod := range group.tied.Pods {
			grouped[pod] = true
			if other := leaving[pod]; other != nil && other.next != nil {
				group.moving = append(group.moving, other)
			} else if other == nil && !pod.Terminating {
				group.staying = append(group.staying, pod.Name)
			}
		}
		if len(group.moving)+len(group.staying) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

// checkSharedClaims adds shared-claim, and puts the replacements of each group on one node of the model.
func checkSharedClaims(model *placement.Model, groups []sharers, found *findingSet) {
	for _, group := range groups {
		for _, d := range group.moving {
			found.add(checks.SharedClaim, blocker, d.workload, d.origin, func() message { return describeSharers(group, d) })
		}
		if slices.ContainsFunc(group.moving, func(d *displacedPod) bool { return d.outcome != scheduled }) || regroup(model, group.moving) {
			continue
		}
		for _, d := range group.moving {
			found.add(checks.NoCapacity, unwaivable, d.workload, d.origin, func() message {
				return message{
					says: "would find no node that also takes the pods with which it shares " + words.Some(group.tied.Claims()),
					fix:  remedy.Text("add a node with room for all of them."),
				}
			})
		}
	}
}

// regroup moves the replacements to one node, and reports whether any takes them all.
func regroup(model *placement.Model, moving []*displacedPod) bool {
	_, pods := withReplacements(moving)
	for _, pod := range pods {
		model.Remove(pod)
	}
	node, _ := model.FitTogether(pods, moving[0].hint.To)
	for _, d := range moving {
		d.to = cmp.Or(node, d.to)
		model.Bind(d.next, d.to)
	}
	return node != ""
}

func describeSharers(group sharers, d *displacedPod) message {
	others := slices.Clone(group.staying)
	for _, other := range group.moving {
		if other != d {
			others = append(others, other.origin.Name)
		}
	}
	msg := message{
		says:   "shares the ReadWriteOnce claim " + words.Some(group.tied.PVCs) + " with pod " + words.Some(others),
		detail: []string{"the volume attaches to one node at a time, so all must stop before any can start elsewhere"},
		fix:    remedy.Text("give each pod a claim of its own, or share a ReadWriteMany one."),
		waive:  "To stop them together and start them on one node",
	}
	stays := "the volume stays attached here"
	if len(group.tied.ResourceClaims) > 0 {
		msg.says = "shares the resource claim " + words.Some(group.tied.ResourceClaims) + " with pod " + words.Some(others)
		msg.detail = []string{"the claim keeps its devices until its last pod has gone, so all must stop before any can start elsewhere"}
		msg.fix = remedy.Text("give each pod a claim of its own, from a ResourceClaimTemplate.")
		stays = "the claim keeps its devices here"
		if len(group.tied.PVCs) > 0 {
			msg.says += ", and the ReadWriteOnce claim " + words.Some(group.tied.PVCs) + " too"
			msg.fix = remedy.Text("give each pod claims of its own.")
		}
	}
	if len(group.staying) > 0 {
		msg.detail = []string{"the drain leaves " + words.Some(group.staying) + ", so " + stays + ", and no replacement could start"}
		msg.fix = remedy.Text("stop that pod first, or have the drain take it too.")
		msg.waive = moveAnyway
	}
	return msg
}

// checkSharersBudgets blocks a group that a budget would let only partly go. The rest would keep the volume from the replacements.
func checkSharersBudgets(s *cluster.Snapshot, groups []sharers, found *findingSet) {
	for _, group := range groups {
		taken := map[*cluster.Budget]int{}
		for _, d := range group.moving {
			for _, b := range s.BudgetsOf(d.origin) {
				taken[b]++
				if spared := b.Expected - b.Desired; taken[b] > max(spared, 1) {
					found.add(checks.BudgetBlocks, blocker, d.workload, d.origin, func() message {
						return message{
							says:   "cannot be evicted together with the pods that share " + words.Some(group.tied.Claims()),
							detail: []string{fmt.Sprintf("%s (%s) lets only %d go at a time", b.Ref(), b.Rule, max(spared, 0))},
							fix:    remedy.Text("relax the budget for the time of the drain."),
						}
					})
				}
			}
		}
	}
}
