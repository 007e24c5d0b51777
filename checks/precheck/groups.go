package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// followers returns the pods that go from other nodes, because the wave evicts another of their group.
func (sim *simulation) followers(displaced []*displacedPod) (followers []*displacedPod) {
	going, begun := map[*cluster.Pod]bool{}, map[*cluster.Pod]bool{}
	for _, d := range displaced {
		going[d.origin] = true
	}
	for _, evicted := range displaced {
		group := sim.snapshot.GroupOf(evicted.origin)
		if group == nil || !evicted.move.Method.Stops {
			continue
		}
		// One eviction is enough, and is the leader's if that leaves. The controller asks no budget for the rest.
		leader := group.Pods[0]
		if evicted.origin != leader && (begun[leader] || going[leader]) {
			evicted.move.Method.UsesBudget = false
		}
		begun[leader] = true
		for _, origin := range group.Pods {
			if d := sim.followerOf(evicted, origin); d != nil && !going[origin] {
				going[origin], followers = true, append(followers, d)
			}
		}
	}
	return followers
}

// followerOf is the pod that the group's controller deletes once the other has been evicted. It is nil if that has no node.
func (sim *simulation) followerOf(evicted *displacedPod, origin *cluster.Pod) *displacedPod {
	pod := sim.pods.latestOf(origin)
	node := sim.nodes.model.NodeOf(pod)
	if node == "" {
		return nil
	}
	d := &displacedPod{pod: pod, origin: origin, workload: evicted.workload, role: evicted.role, from: node, follows: evicted, drain: evicted.drain, move: evicted.move}
	d.hint.To = sim.snapshot.SameSystem(node)
	d.move.Pod, d.move.Method.UsesBudget = pod, false
	return d
}

// hintDomains finds a domain for each group that needs one to itself, as the drain will. The groups' old pods must have left the model.
func hintDomains(s *cluster.Snapshot, model *placement.Model, displaced []*displacedPod) {
	var placed []*cluster.Pod
	for _, leader := range displaced {
		group := s.GroupOf(leader.origin)
		if group == nil || group.TopologyKey == "" || group.Pods[0] != leader.origin || leader.next == nil {
			continue
		}
		workers := slices.DeleteFunc(slices.Clone(displaced), func(d *displacedPod) bool { return !slices.Contains(group.Pods[1:], d.origin) })
		replaced, pods := withReplacements(append([]*displacedPod{leader}, workers...))
		var members []placement.Member
		for _, d := range replaced {
			members = append(members, placement.Member{Pod: d.next, To: d.hint.To})
		}
		fit := model.FitGroup(members, group.TopologyKey)
		// If it must wait for its node, its leader is kept in that node's domain.
		if i := slices.IndexFunc(fit.DeadEnds, func(node string) bool { return group.InDomain(s, node) }); fit.Nodes == nil && i >= 0 {
			leader.hint.Node = fit.DeadEnds[i]
		}
		for i, node := range fit.Nodes {
			replaced[i].hint.Node = node
			model.Bind(pods[i], node)
			placed = append(placed, pods[i])
		}
	}
	for _, pod := range placed {
		model.Remove(pod)
	}
}

// checkFollowers names the pods that a drain stops on nodes that it does not drain.
func checkFollowers(displaced []*displacedPod, found *findingSet) {
	followers := map[cluster.Ref][]string{}
	for _, d := range displaced {
		if d.follows != nil {
			followers[d.workload.Ref] = append(followers[d.workload.Ref], d.origin.Name+" on "+d.from)
		}
	}
	for _, d := range displaced {
		if d.follows == nil {
			continue
		}
		found.add(checks.GroupRestart, warning, d.workload, d.follows.origin, func() message {
			var lines []string
			for names := range slices.Chunk(followers[d.workload.Ref], 3) {
				lines = append(lines, words.Some(names))
			}
			if len(lines) > 4 {
				lines = append(lines[:3], "and "+words.Count(len(followers[d.workload.Ref])-9, "more pod"))
			}
			return message{
				says:   "restarts a whole group when one of its pods moves, so these go too, from other nodes",
				detail: lines,
				fix:    remedy.Text("nothing. The groups move one at a time."),
			}
		})
	}
}
