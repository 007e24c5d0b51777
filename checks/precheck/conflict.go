package precheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkConflicts refuses taints and labels that would overwrite another writer's, or that a controller would overwrite.
func checkConflicts(f *facts, found *findingSet) {
	for _, taint := range f.plan.Taints {
		checkKey(f, found, checks.TaintConflict, "taint", taint.Key, taint.Value, taintKeyOwner(taint.Key), func(node *corev1.Node) (values []string) {
			for _, t := range node.Spec.Taints {
				if t.Key == taint.Key && !nodeedit.Replaces(f.plan, t) {
					values = append(values, t.Value)
				}
			}
			return values
		})
	}
	removed := sets.New[string]()
	for _, taint := range f.plan.Replaces {
		removed.Insert(taint.Key)
	}
	for _, step := range f.plan.Actions() {
		for _, taint := range step.Remove {
			removed.Insert(taint.Key)
		}
	}
	for _, taint := range f.plan.Taints {
		removed.Delete(taint.Key)
	}
	for _, key := range sets.List(removed) {
		checkKey(f, found, checks.TaintConflict, "taint", key, "", taintKeyOwner(key), func(*corev1.Node) []string { return nil })
	}
	for _, key := range slices.Sorted(maps.Keys(f.plan.Labels)) {
		checkKey(f, found, checks.LabelConflict, "label", key, f.plan.Labels[key], labelKeyOwner(key), func(node *corev1.Node) []string {
			if value, ok := node.Labels[key]; ok {
				return []string{value}
			}
			return nil
		})
	}
}

func checkKey(f *facts, found *findingSet, code checks.Code, noun, key, value, owner string, valuesOn func(*corev1.Node) []string) {
	if owner != "" {
		found.addGeneral(code, unwaivable, nil, message{
			says: fmt.Sprintf("The %s key %s belongs to %s, which sets and removes it by its own rules", noun, key, owner),
			fix:  "use a key of your own, such as dedicated or example.com/maintenance.",
		})
		return
	}
	holders := map[string][]string{}
	var nodes []string
	for _, name := range f.scope {
		node := f.snapshot.Node(name)
		if node == nil {
			continue
		}
		values := valuesOn(node)
		if i := slices.IndexFunc(values, func(v string) bool { return v != value }); i >= 0 {
			holders[values[i]], nodes = append(holders[values[i]], name), append(nodes, name)
		}
	}
	if len(nodes) == 0 {
		return
	}
	msg := message{
		says:  fmt.Sprintf("The %s %s has another value on %s, and the plan would set %q", noun, key, words.Count(len(nodes), "target"), value),
		fix:   "use another key, or leave those nodes out. If nothing relies on the old value, remove it first:",
		paste: []string{words.Shell(slices.Concat([]string{"kubectl", noun, "node"}, nodes, []string{key + "-"})...)},
	}
	// Taking the old taint off first would open a whole pool to every pod.
	if code == checks.TaintConflict && len(nodes) == 1 {
		msg.fix = "use another key, or set replaces: " + words.YAML(key) + " to change the value. If nothing relies on the old value, remove it first:"
	} else if code == checks.TaintConflict {
		msg.fix, msg.paste = "use another key, or leave those nodes out. To change the value with no moment at which the nodes are open:", []string{"replaces: " + words.YAML(key)}
	}
	for _, other := range slices.Sorted(maps.Keys(holders)) {
		msg.detail = append(msg.detail, fmt.Sprintf("%q on %s", other, words.Some(holders[other])))
	}
	found.addGeneral(code, unwaivable, nodes, msg)
}

// taintKeyOwner names the controller that manages a taint key, or is empty.
func taintKeyOwner(key string) string {
	if key == "ToBeDeletedByClusterAutoscaler" || key == "DeletionCandidateOfClusterAutoscaler" {
		return "Cluster Autoscaler"
	}
	switch keyPrefix(key) {
	case "node.kubernetes.io", "node.cloudprovider.kubernetes.io":
		return "Kubernetes"
	case "karpenter.sh":
		return "Karpenter"
	case "node.cluster.x-k8s.io":
		return "Cluster API"
	}
	return ""
}

// labelKeyOwner is taintKeyOwner for labels. Kubernetes leaves node-role.kubernetes.io
// and node-restriction.kubernetes.io to a cluster's operators, so they are not among its own.
func labelKeyOwner(key string) string {
	switch keyPrefix(key) {
	case "kubernetes.io", "k8s.io", "beta.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io", "kubelet.kubernetes.io":
		return "Kubernetes"
	case "cluster-autoscaler.kubernetes.io":
		return "Cluster Autoscaler"
	}
	return taintKeyOwner(key)
}

func keyPrefix(key string) string {
	if prefix, _, found := strings.Cut(key, "/"); found {
		return prefix
	}
	return ""
}

// poolProvider is a service that makes nodes from a template, and the label by which it names their pool.
type poolProvider struct {
	label, noun string
	// setting is where the template keeps its taints.
	setting string
	// copiesNodes says that Cluster Autoscaler scales it, and so learns a pool's taints from a live node.
	copiesNodes bool
}

func poolProviders() []poolProvider {
	return []poolProvider{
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

// checkAutoscalers reports each managed pool in which the plan leaves every node tainted.
func checkAutoscalers(f *facts, model *placement.Model, found *findingSet) {
	if len(f.effects) == 0 || f.evicting {
		return
	}
	type poolID struct {
		provider poolProvider
		name     string
	}
	var order []poolID
	providers, pools := poolProviders(), map[poolID][]string{}
	for _, node := range f.snapshot.Nodes() {
		if i := slices.IndexFunc(providers, func(m poolProvider) bool { return node.Labels[m.label] != "" }); i >= 0 {
			id := poolID{providers[i], node.Labels[providers[i].label]}
			if pools[id] == nil {
				order = append(order, id)
			}
			pools[id] = append(pools[id], node.Name)
		}
	}
	temporary := !slices.ContainsFunc(f.plan.Taints, func(t plan.Taint) bool { return keyPrefix(t.Key) != statusTaintPrefix })
	for _, id := range order {
		nodes := pools[id]
		whole := !slices.ContainsFunc(nodes, func(name string) bool { return !slices.ContainsFunc(model.Node(name).Spec.Taints, f.planned) })
		if whole && slices.ContainsFunc(nodes, func(name string) bool { return f.targeted[name] }) && (!temporary || !id.provider.copiesNodes) {
			found.addGeneral(checks.Autoscaler, warning, nodes, describeAutoscaler(f, id.provider, id.name))
		}
	}
}

func describeAutoscaler(f *facts, provider poolProvider, pool string) message {
	effect := f.effects[0]
	var taints []string
	for _, taint := range f.plan.Taints {
		taints = append(taints, taint.String()+":"+string(effect))
	}
	msg := message{
		says: "The whole " + provider.noun + " " + pool + " is tainted, but its new nodes will not be",
		fix:  "if the taint is to last, add " + strings.Join(taints, ",") + " to " + provider.setting + " once the rollout is done.",
	}
	if provider.copiesNodes && effect != corev1.TaintEffectPreferNoSchedule {
		msg.detail = []string{"Cluster Autoscaler takes a live node for the pool's template, so it may stop growing the pool for other pods"}
	}
	return msg
}
