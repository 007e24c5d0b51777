package placement

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/taintctl/taintctl/internal/cluster"
)

// storage knows where each claim can be used, and what is attached where.
type storage struct {
	snapshot *cluster.Snapshot
	nodes    *nodeTable
	rules    *ruleTable
	allPods  iter.Seq[*podInfo]
	claims   map[claimName]*claim
	// drivers is nil until a pod with a claim is filtered.
	drivers map[string]*driver
}

type claimName struct{ namespace, name string }

// claim is a PersistentVolumeClaim as scheduling sees it.
type claim struct {
	name   string
	object *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
	class  *storagev1.StorageClass
	disk   disk
	// users counts the pods on nodes that mount it.
	users int

	evaluated bool
	failures  []filterFailure
	// fault keeps a pod that exists off every node. For a pod yet to be made it is only reported as unchecked,
	// because claims are created and bound along with their pods.
	fault string
	// unmodelled says what about it is not modelled.
	unmodelled string
}

func newStorage(s *cluster.Snapshot, nodes *nodeTable, rules *ruleTable, allPods iter.Seq[*podInfo]) *storage {
	return &storage{snapshot: s, nodes: nodes, rules: rules, allPods: allPods, claims: map[claimName]*claim{}}
}

func (st *storage) claim(namespace, name string) *claim {
	c := st.claims[claimName{namespace, name}]
	if c != nil {
		return c
	}
	c = &claim{name: name, object: st.snapshot.Claim(namespace, name)}
	if c.object != nil {
		c.volume = st.snapshot.Volume(c.object.Spec.VolumeName)
		c.class = st.snapshot.StorageClass(volume.GetPersistentVolumeClaimClass(c.object))
		if c.volume != nil {
			c.disk = diskOf(c.volume)
		} else if c.class != nil {
			c.disk = disk{driver: c.class.Provisioner, handle: "claim " + namespace + "/" + name}
		}
	}
	st.claims[claimName{namespace, name}] = c
	return c
}

// evaluatedClaim works out where the claim can be used, which only a pod that is being placed needs to know.
func (st *storage) evaluatedClaim(namespace, name string) *claim {
	c := st.claim(namespace, name)
	if c.evaluated {
		return c
	}
	c.evaluated = true
	missing := func(resource cluster.Resource, fault string) {
		if st.snapshot.Lacks(resource) {
			c.unmodelled = fmt.Sprintf("the claim %s, for want of %s", name, resource)
		} else {
			c.fault = fault
		}
	}
	switch {
	case c.object == nil:
		missing(cluster.Claims, "does not exist")
	case c.object.DeletionTimestamp != nil:
		c.fault = "is being deleted"
	case c.volume != nil:
		st.restrictBound(c)
	case c.object.Spec.VolumeName != "":
		missing(cluster.Volumes, "has lost its volume")
	case c.class == nil:
		missing(cluster.StorageClasses, "is not bound")
	case c.class.VolumeBindingMode == nil || *c.class.VolumeBindingMode != storagev1.VolumeBindingWaitForFirstConsumer:
		c.fault = "is not bound"
	default:
		st.restrictUnbound(c)
	}
	return c
}

func (st *storage) restrict(c *claim, subject, ruleName string, build func() rule) {
	nodes := st.rules.refused(Refusal{Cause: Volume, Subject: ruleName}, build)
	c.failures = append(c.failures, filterFailure{Refusal: Refusal{Cause: Volume, Subject: subject}, nodes: nodes})
}

func (st *storage) restrictTo(c *claim, subject string, selector *corev1.NodeSelector) {
	st.restrict(c, subject, describe(selector), func() rule { return st.rules.selectorRule(selector) })
}

func (st *storage) restrictBound(c *claim) {
	pv := c.volume
	subject := fmt.Sprintf("%s (claim %s)", pv.Name, c.name)
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		if slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 }) {
			// A volume sees a node's labels but not its name, which only the library's own check reproduces.
			st.restrict(c, subject, "labels for "+describe(affinity.Required), func() rule {
				admits := func(node *corev1.Node) bool { return volume.CheckNodeAffinity(pv, node.Labels) == nil }
				return rule{reads: st.rules.selectorRule(affinity.Required).reads, admits: admits}
			})
		} else {
			st.restrictTo(c, subject, affinity.Required)
		}
	}
	for _, key := range zoneLabels() {
		value, ok := pv.Labels[key]
		zones := strings.Split(value, "__")
		for i := range zones {
			zones[i] = strings.TrimSpace(zones[i])
		}
		// The scheduler passes over a list that it cannot parse.
		if ok && !slices.Contains(zones, "") {
			st.restrict(c, subject, "zone "+key+"="+value, func() rule {
				return rule{reads: zoneLabels(), admits: func(node *corev1.Node) bool { return inZone(node, key, zones) }}
			})
		}
	}
}

func zoneLabels() []string {
	return []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion}
}

// inZone is the rule for volumes that carry their zone or region as a label.
func inZone(node *corev1.Node, key string, zones []string) bool {
	value, ok := node.Labels[key]
	if !ok && key == corev1.LabelFailureDomainBetaZone {
		value, ok = node.Labels[corev1.LabelTopologyZone]
	}
	if !ok && key == corev1.LabelFailureDomainBetaRegion {
		value, ok = node.Labels[corev1.LabelTopologyRegion]
	}
	if ok {
		return slices.Contains(zones, value)
	}
	// A node with none of the labels is taken to be in a cluster of one zone.
	return !slices.ContainsFunc(zoneLabels(), func(key string) bool {
		_, ok := node.Labels[key]
		return ok
	})
}

// restrictUnbound handles a claim that gets its volume once its first pod has a node.
func (st *storage) restrictUnbound(c *claim) {
	if node, ok := c.object.Annotations[volume.AnnSelectedNode]; ok {
		st.restrictTo(c, fmt.Sprintf("%s (being provisioned for %s)", c.name, node), &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}}},
		})
	}
	if c.class.Provisioner == "" || c.class.Provisioner == volume.NotSupportedProvisioner {
		c.unmodelled = fmt.Sprintf("the claim %s, which has yet to find a volume of class %s", c.name, c.class.Name)
		return
	}
	if len(c.class.AllowedTopologies) == 0 {
		return
	}
	allowed := &corev1.NodeSelector{}
	for _, topology := range c.class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		allowed.NodeSelectorTerms = append(allowed.NodeSelectorTerms, term)
	}
	st.restrictTo(c, fmt.Sprintf("%s (allowedTopologies of class %s)", c.name, c.class.Name), allowed)
}

// filter adds the nodes from which the pod could not use one of its claims.
func (st *storage) filter(list []filterFailure, pod *cluster.Pod) []filterFailure {
	for _, name := range pod.PVCs {
		st.start()
		c := st.evaluatedClaim(pod.Namespace, name)
		list = append(list, c.failures...)
		switch {
		case c.fault != "" && admitted(st.snapshot, pod):
			list = append(list, filterFailure{Refusal: Refusal{Cause: Volume, Subject: fmt.Sprintf("%s (the claim %s)", name, c.fault)}, nodes: st.nodes.all})
		case c.users > 0 && c.object != nil && slices.Contains(c.object.Spec.AccessModes, corev1.ReadWriteOncePod):
			list = append(list, filterFailure{Refusal: Refusal{Cause: Volume, Subject: name + " (ReadWriteOncePod, and in use)"}, nodes: st.nodes.all, held: true})
		}
	}
	return list
}
