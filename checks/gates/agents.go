package gates

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
)

// kindStatic is the Kind of an Agent that is a static pod.
const kindStatic = "static pod"

// Agent is a static pod, or the DaemonSet that stands for its pod on a node.
type Agent cluster.Ref

// agentOf returns the agent that the pod is, and whether it is one.
func agentOf(pod *cluster.Pod) (Agent, bool) {
	switch {
	case pod.Mirror:
		return Agent{Kind: kindStatic, Namespace: pod.Namespace, Name: pod.Name}, true
	case pod.Daemon():
		return Agent(pod.Owner), true
	}
	return Agent{}, false
}

// agentWithID takes a namespace/name, as the run record has it.
func agentWithID(kind, id string) Agent {
	namespace, name, _ := strings.Cut(id, "/")
	return Agent{Kind: kind, Namespace: namespace, Name: name}
}

// String reads like "static pod kube-system/etcd-n1" or "DaemonSet kube-system/cilium".
func (a Agent) String() string { return cluster.Ref(a).String() }

// MarshalText gives the agent's key in the run record.
func (a Agent) MarshalText() ([]byte, error) {
	return []byte(a.Kind + " " + cluster.Ref(a).ID()), nil
}

// agentKey matches every such key. The API server takes any text as an owner's kind and name, but not as a namespace.
var agentKey = regexp.MustCompile(`(?s)^(.*?) ([a-z0-9-]+)/(.*)$`)

// UnmarshalText reads that key.
func (a *Agent) UnmarshalText(text []byte) error {
	parts := agentKey.FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("the agent %q is not a kind and a namespace/name", text)
	}
	*a = Agent{Kind: parts[1], Namespace: parts[2], Name: parts[3]}
	return nil
}

// belongsOn reports whether the node, as it is tainted now, should have a pod of the agent.
func (a Agent) belongsOn(s *cluster.Snapshot, node *corev1.Node) bool {
	return a.Kind == kindStatic || a.Kind == cluster.KindDaemonSet && daemonBelongsOn(s.Workload(cluster.Ref(a)), node)
}

// Agents are those that were Ready on one node. Each has a stamp that changes when its pod starts again.
type Agents map[Agent]string

// ReadyAgents returns those that are Ready on the node now.
func ReadyAgents(s *cluster.Snapshot, node string) Agents {
	agents := Agents{}
	for _, pod := range s.PodsOn(node) {
		if agent, is := agentOf(pod); is && pod.Serving() {
			agents[agent] = pod.StartStamp()
		}
	}
	return agents
}

// AgentsOn returns those that the node has now, Ready or not. They have no stamps.
func AgentsOn(s *cluster.Snapshot, node string) Agents {
	agents := Agents{}
	for _, pod := range s.PodsOn(node) {
		if agent, is := agentOf(pod); is && pod.Placed() {
			agents[agent] = ""
		}
	}
	return agents
}

// DaemonSets leaves out the static pods, whose names have that of their node in them.
func (a Agents) DaemonSets() Agents {
	daemons := maps.Clone(a)
	maps.DeleteFunc(daemons, func(agent Agent, _ string) bool { return agent.Kind != cluster.KindDaemonSet })
	return daemons
}

// AgentsOn returns those that the baseline has for the target. They have no stamps.
func (b *Baseline) AgentsOn(node string) Agents {
	agents := Agents{}
	for _, id := range b.Static[node] {
		agents[agentWithID(kindStatic, id)] = ""
	}
	for _, id := range b.DaemonSets[node] {
		agents[agentWithID(cluster.KindDaemonSet, id)] = ""
	}
	return agents
}

// Missing says which of the agents can run on the node as it is tainted now, and are not Ready there.
// After a reboot, a pod counts only once it has started again: its old status outlives the old boot ID.
func (a Agents) Missing(s *cluster.Snapshot, node *corev1.Node, rebooted bool) (phrases []string) {
	ready, present := ReadyAgents(s, node.Name), map[Agent]*cluster.Pod{}
	for _, pod := range s.PodsOn(node.Name) {
		if agent, is := agentOf(pod); is && !pod.Terminating && !pod.Finished() {
			present[agent] = pod
		}
	}
	byName := func(x, y Agent) int { return strings.Compare(x.String(), y.String()) }
	for _, agent := range slices.SortedFunc(maps.Keys(a), byName) {
		stamp, isReady := ready[agent]
		switch pod := present[agent]; {
		case isReady && rebooted && stamp == a[agent]:
			phrases = append(phrases, fmt.Sprintf("%s to start again on %s: its status is from before the reboot", agent, node.Name))
		case isReady:
		case pod != nil && pod.Waiting != "":
			phrases = append(phrases, fmt.Sprintf("%s to be Ready on %s: %s", agent, node.Name, pod.Waiting))
		case pod != nil, agent.belongsOn(s, node):
			phrases = append(phrases, fmt.Sprintf("%s to be Ready on %s", agent, node.Name))
		}
	}
	return phrases
}

// checkReturned waits for the static, DaemonSet and per-node pods of the nodes that are open again.
// It looks at the pods on the node, because a DaemonSet's status goes stale under a taint.
func (r *Judgement) checkReturned(in Input) {
	for _, name := range in.Returned {
		node := in.Snapshot.Node(name)
		if node == nil {
			continue
		}
		for _, awaited := range in.Baseline.MissingEquipment(in.Snapshot, node) {
			r.Holds = append(r.Holds, Hold{
				Gate: checks.GateWorkloads, About: cluster.Ref{Kind: cluster.KindNode, Name: name}, Unwell: true, Patience: in.Plan.Gates.Timeout,
				Problem: "it was waiting for " + awaited, Awaits: awaited,
			})
		}
		for _, owner := range in.Baseline.notReturned(in.Snapshot, node) {
			r.Holds = append(r.Holds, Hold{
				Gate: checks.GateWorkloads, About: cluster.Ref{Kind: cluster.KindNode, Name: name}, Unwell: true, Patience: in.Plan.Gates.Timeout,
				Problem: fmt.Sprintf("%s has no Ready pod on %s", owner, name),
				Awaits:  fmt.Sprintf("%s to be Ready on %s", owner, name),
			})
		}
	}
}

// notReturned names the DaemonSets, per-node controllers and static pods that the node had, should have again, and has no Ready pod of.
func (b *Baseline) notReturned(s *cluster.Snapshot, node *corev1.Node) (names []string) {
	ready := ReadyAgents(s, node.Name)
	expect := func(kind string, ids []string) {
		for _, id := range ids {
			agent := agentWithID(kind, id)
			if _, isReady := ready[agent]; !isReady && agent.belongsOn(s, node) {
				names = append(names, agent.String())
			}
		}
	}
	expect(cluster.KindDaemonSet, b.DaemonSets[node.Name])
	for _, owner := range b.PerNode[node.Name] {
		serves := func(pod *cluster.Pod) bool { return pod.Serving() && pod.Owner.String() == owner }
		// Another writer's cordon keeps an operator from making its pod, as the run's own did.
		if !node.Spec.Unschedulable && !slices.ContainsFunc(s.PodsOn(node.Name), serves) {
			names = append(names, owner)
		}
	}
	expect(kindStatic, b.Static[node.Name])
	return names
}

// daemonBelongsOn disregards Kubernetes' own taints, which linger for a moment on a node that is just back.
func daemonBelongsOn(w *cluster.Workload, node *corev1.Node) bool {
	if w == nil || w.Deleted || w.Template == nil || !placement.Selects(w.Template.Spec, node) {
		return false
	}
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && !conventions.BuiltInTaint(t.Key) &&
			w.Template.Spec.Toleration(t) == nil
	})
}
