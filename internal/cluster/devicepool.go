package cluster

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// DeviceID identifies a device in the cluster.
type DeviceID struct{ Driver, Pool, Name string }

func (id DeviceID) String() string { return id.Driver + "/" + id.Pool + "/" + id.Name }

// DevicePool is the newest generation of a driver's pool.
type DevicePool struct {
	Driver, Name string
	// Node is empty for a pool that several nodes can reach.
	Node   string
	Slices []*resourcev1.ResourceSlice
}

// Shared reports whether several nodes can reach the pool, which may be nil.
func (p *DevicePool) Shared() bool { return p != nil && p.Node == "" }

// Devices yields the pool's, as its driver publishes them.
func (p *DevicePool) Devices() iter.Seq2[DeviceID, *resourcev1.Device] {
	return func(yield func(DeviceID, *resourcev1.Device) bool) {
		for _, slice := range p.Slices {
			for i := range slice.Spec.Devices {
				d := &slice.Spec.Devices[i]
				if !yield(DeviceID{Driver: p.Driver, Pool: p.Name, Name: d.Name}, d) {
					return
				}
			}
		}
	}
}

// poolIndex has each pool under a DeviceID with no name, and under its node.
type poolIndex struct {
	byID   map[DeviceID]*DevicePool
	byNode map[string][]*DevicePool
}

func trimResourceSlice(s *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	return &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Spec: s.Spec}
}

func trimDeviceTaintRule(r *resourcev1.DeviceTaintRule) *resourcev1.DeviceTaintRule {
	return &resourcev1.DeviceTaintRule{ObjectMeta: metav1.ObjectMeta{Name: r.Name}, Spec: r.Spec}
}

func (t *deviceTables) indexed() *poolIndex {
	if known := t.pools.Load(); known != nil {
		return known
	}
	newestFirst := func(a, b *resourcev1.ResourceSlice) int {
		return cmp.Or(cmp.Compare(b.Spec.Pool.Generation, a.Spec.Pool.Generation), cmp.Compare(a.Name, b.Name))
	}
	x := &poolIndex{byID: map[DeviceID]*DevicePool{}, byNode: map[string][]*DevicePool{}}
	var pools []*DevicePool
	for _, slice := range slices.SortedFunc(maps.Values(t.slices.items), newestFirst) {
		id, node := DeviceID{Driver: slice.Spec.Driver, Pool: slice.Spec.Pool.Name}, ptr.Deref(slice.Spec.NodeName, "")
		switch pool := x.byID[id]; {
		case pool == nil:
			x.byID[id] = &DevicePool{Driver: id.Driver, Name: id.Pool, Node: node, Slices: []*resourcev1.ResourceSlice{slice}}
			pools = append(pools, x.byID[id])
		case slice.Spec.Pool.Generation == pool.Slices[0].Spec.Pool.Generation:
			pool.Slices = append(pool.Slices, slice)
			if node != pool.Node {
				pool.Node = ""
			}
		}
	}
	for _, pool := range pools {
		x.byNode[pool.Node] = append(x.byNode[pool.Node], pool)
	}
	t.pools.Store(x)
	return x
}

// PoolsOn lists the pools that only this node can reach.
func (s *Snapshot) PoolsOn(node string) []*DevicePool {
	if node == "" {
		return nil
	}
	return s.devices.indexed().byNode[node]
}

// SharedPools lists those that several nodes can reach.
func (s *Snapshot) SharedPools() []*DevicePool { return s.devices.indexed().byNode[""] }

// PoolOf returns the pool of a device, or nil if its driver no longer publishes that.
func (s *Snapshot) PoolOf(id DeviceID) *DevicePool {
	return s.devices.indexed().byID[DeviceID{Driver: id.Driver, Pool: id.Pool}]
}

// RulesFor lists, by name, the DeviceTaintRules that may select a device of the pool. A rule with no selector selects none.
func (s *Snapshot) RulesFor(pool *DevicePool) (rules []*resourcev1.DeviceTaintRule) {
	for _, rule := range s.devices.rules.items {
		if selector := rule.Spec.DeviceSelector; selector != nil && ptr.Deref(selector.Driver, pool.Driver) == pool.Driver && ptr.Deref(selector.Pool, pool.Name) == pool.Name {
			rules = append(rules, rule)
		}
	}
	slices.SortFunc(rules, func(a, b *resourcev1.DeviceTaintRule) int { return cmp.Compare(a.Name, b.Name) })
	return rules
}

// RuleSelects reports whether one of the RulesFor a pool selects its device of this name.
func RuleSelects(rule *resourcev1.DeviceTaintRule, device string) bool {
	return ptr.Deref(rule.Spec.DeviceSelector.Device, device) == device
}
