package precheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// quorumAccount knows the nodes of which a majority must stay up, and keeps the worst that a wave does to them.
type quorumAccount struct {
	snapshot *cluster.Snapshot
	// members lists the nodes of each role. It is nil until a wave runs a command.
	members map[string][]string
	worst   *quorumRisk
}

type quorumRisk struct {
	level severity
	nodes []string
	msg   message
}

// Quorum checks one run wave against the control plane as it is now.
func Quorum(p *plan.Plan, s *cluster.Snapshot, wave plan.Wave) []checks.Finding {
	account, found := &quorumAccount{snapshot: s}, newFindingSet(p)
	account.take(wave)
	account.report(found)
	return found.general
}

func quorumMembers(s *cluster.Snapshot) map[string][]string {
	members := map[string][]string{}
	for _, node := range s.Nodes() {
		if hasRole(node, "control-plane", "master", "controlplane") {
			members["control-plane"] = append(members["control-plane"], node.Name)
		}
		// kubeadm labels its etcd pods, and not their nodes.
		if hasRole(node, "etcd") || slices.ContainsFunc(s.PodsOn(node.Name), func(pod *cluster.Pod) bool { return pod.Mirror && pod.Labels["component"] == "etcd" }) {
			members["etcd"] = append(members["etcd"], node.Name)
		}
	}
	return members
}

func hasRole(node *corev1.Node, roles ...string) bool {
	return slices.ContainsFunc(roles, func(role string) bool {
		value, labelled := node.Labels["node-role.kubernetes.io/"+role]
		return labelled && value != "false"
	})
}

// take notes a wave that runs a command on its nodes.
func (a *quorumAccount) take(wave plan.Wave) {
	if a.members == nil {
		a.members = quorumMembers(a.snapshot)
	}
	for _, role := range slices.Sorted(maps.Keys(a.members)) {
		var taken, down []string
		for _, name := range a.members[role] {
			// Taking a node that is down already costs nothing.
			if !cluster.Ready(a.snapshot.Node(name)) {
				down = append(down, name)
			} else if slices.Contains(wave.Nodes, name) {
				taken = append(taken, name)
			}
		}
		all := len(a.members[role])
		if len(taken) == 0 || 2*(len(taken)+len(down)) < all {
			continue
		}
		risk := &quorumRisk{level: warning, nodes: taken, msg: describeQuorum(role, wave.Action.Reboot, all, taken, down)}
		if wave.Action.Reboot && all > 1 {
			risk.level = blocker
		}
		if a.worst == nil || risk.level > a.worst.level {
			a.worst = risk
		}
	}
}

func (a *quorumAccount) report(found *findingSet) {
	if a.worst != nil {
		found.addGeneral(checks.Quorum, a.worst.level, a.worst.nodes, a.worst.msg)
	}
}

func describeQuorum(role string, reboots bool, all int, taken, down []string) message {
	harm := "A command that goes wrong could"
	if reboots {
		harm = "The reboot would"
	}
	msg := message{
		says:   fmt.Sprintf("%s have %d of %d %s nodes out, and the cluster needs more than half", harm, len(taken)+len(down), all, role),
		detail: []string{"taken at once: " + words.Some(taken)},
	}
	if len(down) > 0 {
		msg.detail = append(msg.detail, "not Ready already: "+words.Some(down))
	}
	switch size := (all-1)/2 - len(down); {
	case all == 1:
		msg.says = fmt.Sprintf("%s take down the only %s node, and the API server with it", harm, role)
		msg.fix = "nothing, if that is meant. taintctl waits for the API server for gates.timeout."
	case size > 0:
		msg.fix = fmt.Sprintf("set batch: %d on the each, or give these nodes a plan of their own.", size)
	case len(down) > 0:
		msg.fix, msg.paste = "bring those nodes back first. To go on all the same:", waiver.YAML(checks.Quorum, nil)
	default:
		msg.fix, msg.paste = "add a third such node first. To go on all the same:", waiver.YAML(checks.Quorum, nil)
	}
	return msg
}

// checkRebootedDaemonSets reports what a batch of reboots does to the DaemonSets on its nodes. No eviction asks their budgets.
func checkRebootedDaemonSets(f *facts, budgets *budgetAccount, wave plan.Wave, found *findingSet) {
	var taken []*cluster.Pod
	byWorkload, byBudget := map[cluster.Ref]int{}, map[cluster.Ref]int{}
	for _, name := range wave.Nodes {
		for _, pod := range f.snapshot.PodsOn(name) {
			if pod.Daemon() && pod.Serving() {
				taken = append(taken, pod)
				byWorkload[pod.Owner]++
				for _, b := range f.snapshot.BudgetsOf(pod) {
					byBudget[b.Ref()]++
				}
			}
		}
	}
	for _, pod := range taken {
		w := f.snapshot.WorkloadOf(pod)
		for _, b := range f.snapshot.BudgetsOf(pod) {
			selected := budgets.podsOf(b)
			if spare := selected.healthy - neededBySpec(b, selected.pods); byBudget[b.Ref()] > spare {
				found.add(checks.BudgetBlocks, blocker, w, pod, func() message { return describeDaemonBudget(w, b, byBudget[b.Ref()], spare) })
			}
		}
		if ready := budgets.readyDaemons(w.Ref); byWorkload[w.Ref] == ready {
			found.add(checks.Downtime, warning, w, pod, func() message {
				if ready == 1 {
					return message{says: "has one Ready pod, and is down while its node reboots", fix: "have it run on another node too, if that matters."}
				}
				return message{says: "would have all its pods down in one batch of reboots", fix: fmt.Sprintf("if that matters, set batch: %d on the each.", ready-1)}
			})
		}
	}
}

// neededBySpec is how many of so many pods a budget needs. Its status often cannot say, since a DaemonSet has no scale subresource.
func neededBySpec(b *cluster.Budget, pods int) int {
	if b.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, pods, true)
		return pods - unavailable
	}
	needed, _ := intstr.GetScaledValueFromIntOrPercent(b.MinAvailable, pods, true) // a budget with no rule needs none
	return needed
}

func describeDaemonBudget(w *cluster.Workload, b *cluster.Budget, taken, spare int) message {
	msg := message{
		says:   "would lose more to one batch of reboots than " + b.Ref().String() + " allows",
		detail: []string{fmt.Sprintf("%s: it can spare %d, and the batch takes %d", b.Rule, max(0, spare), taken)},
		fix:    fmt.Sprintf("set batch: %d on the each.", spare),
	}
	if spare < 1 {
		msg.fix = "no batch size would do: get all its pods Ready, or " + strings.TrimPrefix(relaxation(b), "add a replica or ") + ". To reboot all the same:"
		msg.paste = waiver.YAML(checks.BudgetBlocks, w)
	}
	return msg
}
