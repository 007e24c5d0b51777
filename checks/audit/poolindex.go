package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
)

// poolIndex is a cluster's nodes, grouped into pools by their taints.
type poolIndex struct {
	snapshot *cluster.Snapshot
	nodes    []*corev1.Node
	devices  *device.Inventory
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
	bySpec       map[namespacedSpec]*selectedNodes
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
		snapshot: s, nodes: s.Nodes(), devices: device.NewInventory(s), poolOf: map[string]*nodePool{}, byKey: map[string][]*nodePool{},
		taints: map[string][]corev1.Taint{}, byLabel: map[nodeLabel][]*corev1.Node{}, expectedPool: map[string]*nodePool{},
		bySelector: map[string]*selectedNodes{}, bySpec: map[namespacedSpec]*selectedNodes{},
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

// keepsOutForMaintenance reports whether a cordoned node has the taint for maintenance. Such a taint makes no pool.
func keepsOutForMaintenance(node *corev1.Node, taint corev1.Taint) bool {
	if !node.Spec.Unschedulable {
		return false
	}
	_, run := authorOf(node, taint)
	return run != nil && run.Purpose == mark.Maintenance
}
