package audit

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/placement"
)

// selectedNodes is the nodes that a pod asks for, whatever their taints.
type selectedNodes struct {
	in map[*nodePool][]*corev1.Node
	// pools has the pools of those nodes. A node that lacks its node group's taint counts in the group's pool.
	pools []*nodePool
	// narrow says that it leaves out some node, and open that some of the pools have no hard taint.
	narrow, open bool
	// devicesUnknown says that devices may draw the pod to fewer nodes than these.
	devicesUnknown bool
}

// namespacedSpec is a spec where it is used, since its resource claims are those of the namespace.
type namespacedSpec struct {
	namespace string
	spec      *cluster.Spec
}

// selectedBy finds the nodes that a pod selects by its node name, selector, required affinity and the devices that it requests.
func (f *poolIndex) selectedBy(pod *cluster.Pod) *selectedNodes {
	key := namespacedSpec{pod.Namespace, pod.Spec}
	if f.bySpec[key] == nil {
		f.bySpec[key] = f.selectedWith(pod.Spec, device.EquipmentOf(f.snapshot, pod.Namespace, pod.Spec))
	}
	return f.bySpec[key]
}

func (f *poolIndex) selectedWith(spec *cluster.Spec, equipment device.Equipment) *selectedNodes {
	// Thousands of workloads differ in their requests and share a handful of selectors.
	key, _ := json.Marshal(struct {
		Name      string
		Selector  map[string]string
		Required  *corev1.NodeSelector
		Equipment device.Equipment
	}{spec.NodeName, spec.NodeSelector, spec.RequiredNodeAffinity(), equipment})
	r := f.bySelector[string(key)]
	if r == nil {
		equipped := f.devices.Locate(equipment)
		r = f.newSelectedNodes(slices.DeleteFunc(slices.Clone(f.candidates(spec)), func(node *corev1.Node) bool {
			return !placement.Selects(spec, node) || !equipped.Has(node)
		}))
		r.devicesUnknown = !equipped.Known()
		f.bySelector[string(key)] = r
	}
	return r
}

func (f *poolIndex) newSelectedNodes(nodes []*corev1.Node) *selectedNodes {
	r := &selectedNodes{in: map[*nodePool][]*corev1.Node{}, narrow: len(nodes) < len(f.nodes)}
	seen := map[*nodePool]bool{}
	for _, node := range nodes {
		pool := f.poolOf[node.Name]
		r.in[pool] = append(r.in[pool], node)
		if r.narrow && f.expectedPool[node.Name] != nil {
			pool = f.expectedPool[node.Name]
		}
		if !seen[pool] {
			seen[pool], r.pools, r.open = true, append(r.pools, pool), r.open || len(pool.hard) == 0
		}
	}
	return r
}

// candidates narrows the nodes by the label index, so that a selector for one node costs one node.
func (f *poolIndex) candidates(spec *cluster.Spec) []*corev1.Node {
	fewest := f.nodes
	consider := func(key, value string) {
		if nodes := f.byLabel[nodeLabel{key, value}]; len(nodes) < len(fewest) {
			fewest = nodes
		}
	}
	for key, value := range spec.NodeSelector {
		consider(key, value)
	}
	if required := spec.RequiredNodeAffinity(); required != nil && len(required.NodeSelectorTerms) == 1 {
		for _, e := range required.NodeSelectorTerms[0].MatchExpressions {
			if e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1 {
				consider(e.Key, e.Values[0])
			}
		}
	}
	return fewest
}

// limitedTo reports whether the selection has nodes of the pool, and none that are open to all pods.
func (r *selectedNodes) limitedTo(p *nodePool) bool {
	return len(r.in[p]) > 0 &&
		(r.narrow && !r.open || !slices.ContainsFunc(r.pools, func(pool *nodePool) bool { return !pool.sharesTaint(p) }))
}

func (f *poolIndex) pinning(pod *cluster.Pod, p *nodePool) Pinning {
	selection := f.selectedBy(pod)
	if len(selection.in[p]) == 0 {
		return PinnedElsewhere
	}
	if selection.limitedTo(p) {
		return PinnedYes
	}
	for _, name := range pod.PVCs {
		if required := f.volumeAffinity(pod.Namespace, name); required != nil && f.selectedByTerms(required.NodeSelectorTerms...).limitedTo(p) {
			return PinnedYes
		}
	}
	for _, term := range nodeAffinityOf(pod.Spec).PreferredDuringSchedulingIgnoredDuringExecution {
		if f.selectedByTerms(term.Preference).limitedTo(p) {
			return PinnedPreferred
		}
	}
	if selection.devicesUnknown {
		return PinnedUnknown
	}
	return PinnedNo
}

func (f *poolIndex) selectedByTerms(terms ...corev1.NodeSelectorTerm) *selectedNodes {
	return f.selectedWith(&cluster.Spec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}}, device.Equipment{})
}

func (f *poolIndex) volumeAffinity(namespace, claimName string) *corev1.NodeSelector {
	if claim := f.snapshot.Claim(namespace, claimName); claim != nil {
		if volume := f.snapshot.Volume(claim.Spec.VolumeName); volume != nil && volume.Spec.NodeAffinity != nil {
			return volume.Spec.NodeAffinity.Required
		}
	}
	return nil
}

func nodeAffinityOf(spec *cluster.Spec) corev1.NodeAffinity {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return corev1.NodeAffinity{}
	}
	return *spec.Affinity.NodeAffinity
}
