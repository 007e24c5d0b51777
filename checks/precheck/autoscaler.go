package precheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/plan"
)

// poolMaker is a service that makes nodes from a template, and the label by which it names their pool.
type poolMaker struct {
	label, noun string
	// setting is where the template keeps its taints.
	setting string
	// copiesNodes says that Cluster Autoscaler scales it, and so learns a pool's taints from a live node.
	copiesNodes bool
}

func poolMakers() []poolMaker {
	return []poolMaker{
		{"karpenter.sh/nodepool", "Karpenter NodePool", "spec.template.spec.taints of the NodePool", false},
		{"eks.amazonaws.com/nodegroup", "EKS node group", "the node group (aws eks update-nodegroup-config --taints)", true},
		{"alpha.eksctl.io/nodegroup-name", "eksctl node group", "taints of the node group in its ClusterConfig", true},
		{"cloud.google.com/gke-nodepool", "GKE node pool", "the node pool (gcloud container node-pools update --node-taints)", true},
		{"kubernetes.azure.com/agentpool", "AKS node pool", "the node pool (az aks nodepool update --node-taints)", true},
		{"doks.digitalocean.com/node-pool", "DigitalOcean node pool", "the node pool (doctl kubernetes cluster node-pool update --taint)", true},
		{"kops.k8s.io/instancegroup", "kOps instance group", "spec.taints of the InstanceGroup", true},
	}
}

// statusTaintPrefix marks the taints that Cluster Autoscaler leaves out of a pool's template.
const statusTaintPrefix = "status-taint.cluster-autoscaler.kubernetes.io"

// judgeAutoscalers tells of each managed pool that the plan leaves tainted from end to end.
func (sim *simulation) judgeAutoscalers() {
	if len(sim.effects) == 0 || sim.Evicting {
		return
	}
	type poolID struct {
		maker poolMaker
		name  string
	}
	var order []poolID
	makers, pools := poolMakers(), map[poolID][]string{}
	for _, node := range sim.Snapshot.Nodes() {
		if i := slices.IndexFunc(makers, func(m poolMaker) bool { return node.Labels[m.label] != "" }); i >= 0 {
			id := poolID{makers[i], node.Labels[makers[i].label]}
			if pools[id] == nil {
				order = append(order, id)
			}
			pools[id] = append(pools[id], node.Name)
		}
	}
	temporary := !slices.ContainsFunc(sim.Plan.Taints, func(t plan.Taint) bool { return keyPrefix(t.Key) != statusTaintPrefix })
	for _, id := range order {
		nodes := pools[id]
		whole := !slices.ContainsFunc(nodes, func(name string) bool { return !slices.ContainsFunc(sim.model.Node(name).Spec.Taints, sim.planned) })
		if whole && slices.ContainsFunc(nodes, func(name string) bool { return sim.targeted[name] }) && (!temporary || !id.maker.copiesNodes) {
			sim.found.raiseGeneral(checks.Autoscaler, warns, nodes, sim.wordAutoscaler(id.maker, id.name))
		}
	}
}

func (sim *simulation) wordAutoscaler(maker poolMaker, pool string) wording {
	effect := sim.effects[0]
	var taints []string
	for _, taint := range sim.Plan.Taints {
		taints = append(taints, taint.String()+":"+string(effect))
	}
	said := wording{
		says: "The whole " + maker.noun + " " + pool + " is tainted, but its new nodes will not be",
		fix:  "if the taint is to last, add " + strings.Join(taints, ",") + " to " + maker.setting + " once the rollout is done.",
	}
	if maker.copiesNodes && effect != corev1.TaintEffectPreferNoSchedule {
		said.detail = []string{"Cluster Autoscaler takes a live node for the pool's template, so it may stop growing the pool for other pods"}
	}
	return said
}
