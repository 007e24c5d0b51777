package device

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Inventory says which nodes have which equipment, be it in use or tainted. It is not safe for concurrent use.
type Inventory struct {
	snapshot   *cluster.Snapshot
	byResource map[corev1.ResourceName]nodeTest
	bySelector map[string]nodeTest
}

// nodeTest reports whether a node has something. It is nil if there is no telling, as when the devices are unread, or yet to be published.
type nodeTest func(*corev1.Node) bool

// NewInventory reads the snapshot only when it is asked.
func NewInventory(s *cluster.Snapshot) *Inventory {
	return &Inventory{snapshot: s, byResource: map[corev1.ResourceName]nodeTest{}, bySelector: map[string]nodeTest{}}
}

// Unread names the resources that would say where devices are, and that the API server has but the snapshot lacks.
func (v *Inventory) Unread() (names []string) {
	for _, r := range []cluster.Resource{cluster.DeviceClasses, cluster.ResourceSlices, cluster.ResourceClaims, cluster.ResourceClaimTemplates} {
		if v.snapshot.Lacks(r) && !v.snapshot.Unserved(r) {
			names = append(names, string(r))
		}
	}
	return names
}

// Whereabouts is where some equipment is.
type Whereabouts struct{ tests []nodeTest }

// Has reports whether the node may have some of each kind.
func (w Whereabouts) Has(node *corev1.Node) bool {
	return !slices.ContainsFunc(w.tests, func(has nodeTest) bool { return has != nil && !has(node) })
}

// Known is false if Has takes some kind to be everywhere, for want of knowing better.
func (w Whereabouts) Known() bool {
	return !slices.ContainsFunc(w.tests, func(has nodeTest) bool { return has == nil })
}

// Locate finds the equipment.
func (v *Inventory) Locate(e Equipment) (w Whereabouts) {
	for _, name := range e.Resources {
		if _, cached := v.byResource[name]; !cached {
			v.byResource[name] = v.locateResource(name)
		}
		w.tests = append(w.tests, v.byResource[name])
	}
	for _, claim := range e.Claims {
		if claim == nil {
			w.tests = append(w.tests, nil)
			continue
		}
		for _, request := range claim.Requests {
			w.tests = append(w.tests, v.locateAny(optionsOf(request)))
		}
	}
	return w
}

// locateResource takes both ways to provide one: a node lists it, or a driver has a device of its DeviceClass.
func (v *Inventory) locateResource(name corev1.ResourceName) nodeTest {
	lists := func(node *corev1.Node) bool {
		listed := node.Status.Allocatable[name]
		return !listed.IsZero()
	}
	if !v.snapshot.FromDeviceClass(name) {
		return lists
	}
	class := v.snapshot.ClassProviding(name)
	if class == nil || v.snapshot.Lacks(cluster.ResourceSlices) {
		return nil
	}
	if offers := v.locate(option{class: class.Name}); offers != nil {
		return func(node *corev1.Node) bool { return lists(node) || offers(node) }
	}
	if slices.ContainsFunc(v.snapshot.Nodes(), lists) {
		return lists
	}
	return nil
}

func (v *Inventory) locateAny(options []option) nodeTest {
	var tests []nodeTest
	for _, o := range options {
		if offers := v.locate(o); offers != nil {
			tests = append(tests, offers)
		}
	}
	if len(tests) == 0 {
		return nil
	}
	return func(node *corev1.Node) bool {
		return slices.ContainsFunc(tests, func(offers nodeTest) bool { return offers(node) })
	}
}

func (v *Inventory) locate(o option) nodeTest {
	class := v.snapshot.DeviceClass(o.class)
	if class == nil {
		return nil
	}
	var conditions []string
	for _, selector := range slices.Concat(class.Spec.Selectors, o.selectors) {
		if selector.CEL != nil {
			conditions = append(conditions, selector.CEL.Expression)
		}
	}
	key := fmt.Sprintf("%q", conditions)
	if _, cached := v.bySelector[key]; !cached {
		v.bySelector[key] = v.search(conditions)
	}
	return v.bySelector[key]
}

// search goes once through all the devices for those that meet the CEL expressions.
func (v *Inventory) search(conditions []string) nodeTest {
	pools := slices.Clone(v.snapshot.SharedPools())
	for _, node := range v.snapshot.Nodes() {
		pools = append(pools, v.snapshot.PoolsOn(node.Name)...)
	}
	found := reach{nodes: sets.New[string](), selectors: map[string]*nodeaffinity.LazyErrorNodeSelector{}}
	for _, pool := range pools {
		for _, slice := range pool.Slices {
			for i := range slice.Spec.Devices {
				d := &slice.Spec.Devices[i]
				if !slices.ContainsFunc(conditions, func(expression string) bool { return !maySelect(expression, pool.Driver, d) }) {
					found.add(slice, d)
				}
			}
		}
	}
	if !found.all && len(found.nodes)+len(found.selectors) == 0 {
		return nil
	}
	return found.includes
}

// reach is the nodes that can use some devices.
type reach struct {
	all       bool
	nodes     sets.Set[string]
	selectors map[string]*nodeaffinity.LazyErrorNodeSelector
}

func (r *reach) add(slice *resourcev1.ResourceSlice, d *resourcev1.Device) {
	name, selector := slice.Spec.NodeName, slice.Spec.NodeSelector
	if ptr.Deref(slice.Spec.PerDeviceNodeSelection, false) {
		name, selector = d.NodeName, d.NodeSelector
	}
	switch {
	case name != nil:
		r.nodes.Insert(*name)
	case selector != nil:
		r.selectors[selector.String()] = nodeaffinity.NewLazyErrorNodeSelector(selector)
	default:
		r.all = true
	}
}

func (r *reach) includes(node *corev1.Node) bool {
	if r.all || r.nodes.Has(node.Name) {
		return true
	}
	for _, selector := range r.selectors {
		// To the scheduler, too, a term that does not parse is one that does not match.
		if matches, _ := selector.Match(node); matches {
			return true
		}
	}
	return false
}
