package audit

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// poolIndex is a cluster's nodes, grouped into pools by their taints.
type poolIndex struct {
	snapshot *cluster.Snapshot
	nodes    []*corev1.Node
	// pools is in order of name, and has the untainted nodes as a pool named "".
	pools  []*nodePool
	poolOf map[string]*nodePool
	byKey  map[string][]*nodePool
	// taints has every taint in the cluster once, those of conditions too.
	taints  map[string][]corev1.Taint
	byLabel map[nodeLabel][]*corev1.Node
	// expectedPool has the pool that an untainted node would be in if it had the taints of its node group.
	expectedPool map[string]*nodePool
	bySelector   map[string]*selectedNodes
	bySpec       map[*cluster.Spec]*selectedNodes
	// admit gives a template what admission would add to it.
	admit func(template *cluster.Pod) *cluster.Pod
}

type nodeLabel struct{ key, value string }

func (l nodeLabel) String() string { return l.key + "=" + l.value }

type nodePool struct {
	name string
	// hard has those of the taints that keep pods off.
	taints, hard []corev1.Taint
	nodes        []*corev1.Node
}

func newPoolIndex(s *cluster.Snapshot) *poolIndex {
	f := &poolIndex{
		snapshot: s, nodes: s.Nodes(), poolOf: map[string]*nodePool{}, byKey: map[string][]*nodePool{},
		taints: map[string][]corev1.Taint{}, byLabel: map[nodeLabel][]*corev1.Node{}, expectedPool: map[string]*nodePool{},
		bySelector: map[string]*selectedNodes{}, bySpec: map[*cluster.Spec]*selectedNodes{},
		admit: s.Admitter(),
	}
	byName, seen := map[string]*nodePool{}, map[corev1.Taint]bool{}
	for _, node := range f.nodes {
		var lasting []corev1.Taint
		for _, t := range node.Spec.Taints {
			t.TimeAdded = nil
			if !seen[t] {
				seen[t], f.taints[t.Key] = true, append(f.taints[t.Key], t)
			}
			if conventions.RoleOfTaint(t.Key) != conventions.RoleCondition && !keepsOutForMaintenance(node, t) {
				lasting = append(lasting, t)
			}
		}
		slices.SortFunc(lasting, func(x, y corev1.Taint) int { return cmp.Compare(x.ToString(), y.ToString()) })
		name := taintNames(lasting)
		if byName[name] == nil {
			byName[name] = &nodePool{name: name, taints: lasting, hard: hardTaints(lasting)}
		}
		byName[name].nodes = append(byName[name].nodes, node)
		f.poolOf[node.Name] = byName[name]
		for key, value := range node.Labels {
			f.byLabel[nodeLabel{key, value}] = append(f.byLabel[nodeLabel{key, value}], node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		p := byName[name]
		f.pools = append(f.pools, p)
		for _, t := range p.taints {
			if known := f.byKey[t.Key]; len(known) == 0 || known[len(known)-1] != p {
				f.byKey[t.Key] = append(known, p)
			}
		}
	}
	f.findMissingTaints()
	return f
}

func (f *poolIndex) findMissingTaints() {
	for _, label := range f.groups() {
		group := f.byLabel[label]
		if i := slices.IndexFunc(group, func(n *corev1.Node) bool { return len(f.poolOf[n.Name].hard) > 0 }); i >= 0 {
			for _, node := range group {
				if len(f.poolOf[node.Name].hard) == 0 && f.expectedPool[node.Name] == nil {
					f.expectedPool[node.Name] = f.poolOf[group[i].Name]
				}
			}
		}
	}
}

// groups lists the labels whose nodes should have the same taints: those that name a pool, and those with a taint's key and value.
func (f *poolIndex) groups() []nodeLabel {
	var groups []nodeLabel
	for label := range f.byLabel {
		if conventions.NamesPool(label.key) || conventions.RoleOfTaint(label.key).Dedicates() &&
			slices.ContainsFunc(f.taints[label.key], func(t corev1.Taint) bool { return t.Value == label.value }) {
			groups = append(groups, label)
		}
	}
	slices.SortFunc(groups, func(x, y nodeLabel) int { return cmp.Compare(x.String(), y.String()) })
	return groups
}

// sharesTaint reports whether the pools have a key and value in common, as the stages of one rollout do.
func (p *nodePool) sharesTaint(other *nodePool) bool {
	return slices.ContainsFunc(p.taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(other.taints, func(o corev1.Taint) bool { return t.Key == o.Key && t.Value == o.Value })
	})
}

// requiredTaints is what a pod must tolerate to use the pool: the hard taints, or with none, the soft ones.
func (p *nodePool) requiredTaints() []corev1.Taint {
	if len(p.hard) > 0 {
		return p.hard
	}
	return p.taints
}

func (p *nodePool) has(role conventions.TaintRole) bool {
	return slices.ContainsFunc(p.hard, func(t corev1.Taint) bool { return conventions.RoleOfTaint(t.Key) == role })
}

// dedicated reports whether the pool is kept for some of the cluster's applications.
func (p *nodePool) dedicated() bool {
	return p.has(conventions.RoleDedication) || p.has(conventions.RoleDevice)
}

func hardTaints(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
}

func untoleratedOf(spec *cluster.Spec, taints []corev1.Taint) []corev1.Taint {
	var left []corev1.Taint
	for _, t := range taints {
		if spec.Toleration(t) == nil {
			left = append(left, t)
		}
	}
	return left
}

func taintNames(taints []corev1.Taint) string {
	names := make([]string, len(taints))
	for i, t := range taints {
		names[i] = words.OneLine(t.ToString())
	}
	return strings.Join(names, ", ")
}

// authorOf returns what the plan that wrote the taint on the node recorded, and the run that wrote it, which is nil if no plan did.
func authorOf(node *corev1.Node, taint corev1.Taint) (TaintRecord, *mark.Run) {
	record := TaintRecord{Taint: taint.ToString()}
	var author *mark.Run
	for _, name := range mark.Plans(node) {
		// An unreadable mark has a finding of its own.
		m, _ := mark.Read(node, name)
		if run := m.Author(taint); run != nil && (author == nil || run.Started.After(author.Started)) {
			author = run
			record.Plan, record.Owner, record.Description, record.ReviewBy = name, m.Owner, m.Description, m.ReviewBy
			record.Protects, record.Intended, record.Exceptions = m.Protects, m.Intended, m.Exceptions
		}
	}
	return record, author
}

// selectedNodes is the nodes that a pod asks for, whatever their taints.
type selectedNodes struct {
	in map[*nodePool][]*corev1.Node
	// pools has the pools of those nodes. A node that lacks its node group's taint counts in the group's pool.
	pools []*nodePool
	// narrow says that it leaves out some node, and open that some of the pools have no hard taint.
	narrow, open bool
}

// selectedBy finds the nodes that a spec selects by its node name, selector, required affinity and the devices that it requests.
func (f *poolIndex) selectedBy(spec *cluster.Spec) *selectedNodes {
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
	r := f.bySelector[string(key)]
	if r == nil {
		r = f.newSelectedNodes(slices.DeleteFunc(slices.Clone(f.candidates(spec)), func(node *corev1.Node) bool {
			return !placement.Selects(spec, node) || !placement.Equips(spec, node)
		}))
		f.bySelector[string(key)] = r
	}
	f.bySpec[spec] = r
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
	if required := nodeAffinityOf(spec).RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) == 1 {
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
	selection := f.selectedBy(pod.Spec)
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
	return PinnedNo
}

func (f *poolIndex) selectedByTerms(terms ...corev1.NodeSelectorTerm) *selectedNodes {
	return f.selectedBy(&cluster.Spec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}})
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

// keepsOutForMaintenance reports whether a cordoned node has the taint for maintenance. Such a taint makes no pool.
func keepsOutForMaintenance(node *corev1.Node, taint corev1.Taint) bool {
	if !node.Spec.Unschedulable {
		return false
	}
	_, run := authorOf(node, taint)
	return run != nil && run.Purpose == mark.Maintenance
}
