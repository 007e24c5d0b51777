package placement

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

// disk is a volume as its CSI driver knows it. It is zero for one that counts against no limit.
type disk struct{ driver, handle string }

func diskOf(pv *corev1.PersistentVolume) disk {
	driver, handle := conventions.CSIDisk(pv)
	return disk{driver, handle}
}

// driver tracks the attachments of one CSI driver that some node limits.
type driver struct {
	free capacityIndex
	// users counts, for each volume handle, its users on each node. A volume takes one slot however many it has.
	users map[string]map[int]int
}

// unlimited is the room on a node that states no limit.
const unlimited = math.MaxInt32

// start counts the claims of every pod, the first time that one with a claim is filtered.
func (st *storage) start() {
	if st.drivers != nil {
		return
	}
	st.drivers = map[string]*driver{}
	for i, node := range st.nodes.list {
		csiNode := st.snapshot.CSINode(node.Name)
		if csiNode == nil {
			continue
		}
		for _, d := range csiNode.Spec.Drivers {
			if d.Allocatable == nil || d.Allocatable.Count == nil {
				continue
			}
			if st.drivers[d.Name] == nil {
				free := capacityIndex{values: slices.Repeat([]int64{unlimited}, len(st.nodes.list))}
				st.drivers[d.Name] = &driver{free: free, users: map[string]map[int]int{}}
			}
			st.drivers[d.Name].free.values[i] = int64(*d.Allocatable.Count)
		}
	}
	for r := range st.allPods {
		st.count(r, +1)
	}
	for i, node := range st.nodes.list {
		for _, d := range st.unusedAttachments(node.Name) {
			st.attach(d, i, +1)
		}
	}
}

// unusedAttachments lists the disks attached to a node for none of its pods. They keep their slots;
// the others are taken to detach when their pods leave.
func (st *storage) unusedAttachments(node string) []disk {
	attached := st.snapshot.AttachedTo(node)
	if len(attached) == 0 || len(st.drivers) == 0 {
		return nil
	}
	mounted := map[*corev1.PersistentVolume]bool{}
	for _, pod := range st.snapshot.PodsOn(node) {
		for _, name := range pod.PVCs {
			if !pod.Finished() {
				mounted[st.claim(pod.Namespace, name).volume] = true
			}
		}
	}
	var disks []disk
	for _, name := range attached {
		if pv := st.snapshot.Volume(name); pv != nil && pv.Spec.CSI != nil && !mounted[pv] {
			disks = append(disks, diskOf(pv))
		}
	}
	return disks
}

func (st *storage) count(r *podInfo, delta int) {
	if st.drivers == nil {
		return
	}
	for _, name := range r.pod.PVCs {
		c := st.claim(r.pod.Namespace, name)
		c.users += delta
		st.attach(c.disk, r.node, delta)
	}
}

func (st *storage) attach(disk disk, node, delta int) {
	d := st.drivers[disk.driver]
	if d == nil {
		return
	}
	if d.users[disk.handle] == nil {
		d.users[disk.handle] = map[int]int{}
	}
	if now := bump(d.users[disk.handle], node, delta); now == 0 || now == delta {
		d.free.change(node, int64(-delta))
	}
}

// attachLimits adds, for each driver, the nodes that cannot attach the pod's volumes as well.
func (st *storage) attachLimits(list []filterFailure, pod *cluster.Pod) []filterFailure {
	var names []string
	handles := map[string][]string{}
	for _, name := range pod.PVCs {
		disk := st.claim(pod.Namespace, name).disk
		if st.drivers[disk.driver] == nil || slices.Contains(handles[disk.driver], disk.handle) {
			continue
		}
		if handles[disk.driver] == nil {
			names = append(names, disk.driver)
		}
		handles[disk.driver] = append(handles[disk.driver], disk.handle)
	}
	for _, name := range names {
		list = append(list, filterFailure{Refusal: Refusal{Cause: AttachLimit, Subject: name}, nodes: st.drivers[name].full(handles[name])})
	}
	return list
}

func (d *driver) full(handles []string) nodeSet {
	nodes := d.free.below(int64(len(handles))).clone()
	present := map[int]int{}
	for _, handle := range handles {
		for node := range d.users[handle] {
			present[node]++
		}
	}
	for node, has := range present {
		wanted := int64(len(handles) - has)
		nodes.put(node, wanted > 0 && wanted > d.free.values[node])
	}
	return nodes
}
