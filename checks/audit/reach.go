package audit

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// nodeReach is the nodes that a pod asks for, whatever their taints.
type nodeReach struct {
	in map[*nodePool][]*corev1.Node
	// homes is the pools of those nodes, with a node that missed its siblings' taint counted in their pool.
	homes []*nodePool
	// narrow says that it leaves out some node, and open that some of the homes have no hard taint.
	narrow, open bool
}

// reachOf judges a spec by its node name, selector, required affinity and the devices that it requests.
func (f *fleet) reachOf(spec *cluster.Spec) *nodeReach {
	if r := f.bySpec[spec]; r != nil {
		return r
	}
	devices := spec.Devices()
	// Thousands of workloads differ in their requests and share a handful of selectors.
	key, _ := json.Marshal(struct {
		Name     string
		Selector map[string]string
		Required *corev1.NodeSelector
		Devices  []corev1.ResourceName
	}{spec.NodeName, spec.NodeSelector, nodeAffinityOf(spec).RequiredDuringSchedulingIgnoredDuringExecution, devices})
	r := f.reaches[string(key)]
	if r == nil {
		r = f.newReach(slices.DeleteFunc(slices.Clone(f.candidates(spec)), func(node *corev1.Node) bool {
			return !placement.Selects(spec, node) || !placement.Equips(spec, node)
		}))
		f.reaches[string(key)] = r
	}
	f.bySpec[spec] = r
	return r
}

func (f *fleet) newReach(nodes []*corev1.Node) *nodeReach {
	r := &nodeReach{in: map[*nodePool][]*corev1.Node{}, narrow: len(nodes) < len(f.nodes)}
	seen := map[*nodePool]bool{}
	for _, node := range nodes {
		home := f.poolOf[node.Name]
		r.in[home] = append(r.in[home], node)
		if r.narrow && f.meant[node.Name] != nil {
			home = f.meant[node.Name]
		}
		if !seen[home] {
			seen[home], r.homes, r.open = true, append(r.homes, home), r.open || len(home.hard) == 0
		}
	}
	return r
}

// candidates narrows the nodes by the label index, so that a selector for one node costs one node.
func (f *fleet) candidates(spec *cluster.Spec) []*corev1.Node {
	fewest := f.nodes
	consider := func(key, value string) {
		if nodes := f.byLabel[nodeLabel{key, value}]; len(nodes) < len(fewest) {
			fewest = nodes
		}
	}
	for key, value := range spec.NodeSelector {
		consider(key, value)
	}
	if required := nodeAffinityOf(spec).RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) == 1 {
		for _, e := range required.NodeSelectorTerms[0].MatchExpressions {
			if e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1 {
				consider(e.Key, e.Values[0])
			}
		}
	}
	return fewest
}

// keepsTo reports whether the reach has nodes of the pool, and none that are there for everyone.
func (r *nodeReach) keepsTo(p *nodePool) bool {
	return len(r.in[p]) > 0 &&
		(r.narrow && !r.open || !slices.ContainsFunc(r.homes, func(home *nodePool) bool { return !home.sharesTaint(p) }))
}

func (f *fleet) pinning(pod *cluster.Pod, p *nodePool) Pinning {
	reach := f.reachOf(pod.Spec)
	if len(reach.in[p]) == 0 {
		return PinnedElsewhere
	}
	if reach.keepsTo(p) {
		return PinnedYes
	}
	for _, name := range pod.Claims {
		if required := f.volumeAffinity(pod.Namespace, name); required != nil && f.reachOfTerms(required.NodeSelectorTerms...).keepsTo(p) {
			return PinnedYes
		}
	}
	for _, term := range nodeAffinityOf(pod.Spec).PreferredDuringSchedulingIgnoredDuringExecution {
		if f.reachOfTerms(term.Preference).keepsTo(p) {
			return PinnedPreferred
		}
	}
	return PinnedNo
}

func (f *fleet) reachOfTerms(terms ...corev1.NodeSelectorTerm) *nodeReach {
	return f.reachOf(&cluster.Spec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}})
}

func (f *fleet) reachOfLabel(l nodeLabel) *nodeReach {
	return f.reachOf(&cluster.Spec{NodeSelector: map[string]string{l.key: l.value}})
}

func (f *fleet) volumeAffinity(namespace, claimName string) *corev1.NodeSelector {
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
