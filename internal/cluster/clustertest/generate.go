// Package clustertest makes clusters for benchmarks and tests: large, believable ones from a seed, and small ones from a sketch.
package clustertest

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	// Targets selects a fifth of the nodes, spread over all three zones.
	Targets = "pool=batch"
	// Taint is tolerated by the DaemonSets and by a few other workloads.
	Taint = "dedicated=batch"
	// PodsPerNode is the average, as in the largest cluster that Kubernetes supports.
	PodsPerNode = 30

	csiDriver = "disk.csi.example.com"
)

// Options shapes a cluster. Equal options give equal clusters.
type Options struct {
	// Nodes is at least 15. With 500 and 5,000 there are 15,000 and 150,000 pods.
	Nodes int
	Seed  uint64
	// Tight leaves each node a tenth more CPU than its pods request, so that most displaced pods find no room.
	Tight bool
}

// Snapshot is a snapshot of Objects.
func Snapshot(o Options) *cluster.Snapshot { return cluster.FromObjects(Objects(o)...) }

// Objects returns a healthy cluster in which every pod is Ready and meets its own constraints.
// It has three DaemonSets, a small tainted GPU pool, and Deployments and StatefulSets of which a third
// have anti-affinity or spread and half have a budget. Unless it is Tight, the Targets can be emptied.
// The objects share memory, so copy one before changing it.
func Objects(o Options) []runtime.Object {
	g := &generator{random: rand.New(rand.NewPCG(o.Seed, 0)), requested: map[string]int64{}}
	gpus := max(1, o.Nodes/50)
	gpus += (o.Nodes - gpus) % 3 // so that going round the other nodes goes evenly round the zones
	var nodes []*corev1.Node
	for i := range o.Nodes {
		pool := "general"
		if i >= o.Nodes-gpus {
			pool = "gpu"
		} else if i%5 == 0 || i%5 == 1 && i/5 < o.Nodes/5-(o.Nodes-gpus+4)/5 {
			pool = "batch"
		}
		nodes = append(nodes, g.node(i, pool))
	}
	g.shared = nodes[:o.Nodes-gpus]

	g.namespace("kube-system")
	for _, name := range []string{"network-agent", "storage-agent", "log-agent"} {
		g.daemonSet(name, nodes)
	}
	g.trainer(nodes[o.Nodes-gpus:])
	for i := 0; g.pods < o.Nodes*PodsPerNode; i++ {
		g.application(i, o.Nodes*PodsPerNode-g.pods)
	}
	if o.Tight {
		for _, node := range nodes {
			node.Status.Allocatable[corev1.ResourceCPU] = *resource.NewMilliQuantity(g.requested[node.Name]*11/10, resource.DecimalSI)
		}
	}
	return g.objects
}

type generator struct {
	random  *rand.Rand
	objects []runtime.Object
	// shared has the nodes that ordinary pods go round, and next the one whose turn it is.
	shared []*corev1.Node
	next   int
	pods   int
	// requested is in thousandths of a CPU, by node.
	requested map[string]int64
}

func (g *generator) add(object runtime.Object) { g.objects = append(g.objects, object) }

func (g *generator) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(fmt.Sprintf("%032x", g.random.Uint64())), Generation: 1}
}

func (g *generator) namespace(name string) {
	ns := &corev1.Namespace{ObjectMeta: g.meta("", name)}
	ns.Labels = map[string]string{corev1.LabelMetadataName: name}
	g.add(ns)
}

func (g *generator) node(i int, pool string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: g.meta("", fmt.Sprintf("node-%04d", i))}
	node.Labels = map[string]string{
		corev1.LabelHostname:     node.Name,
		corev1.LabelOSStable:     "linux",
		corev1.LabelTopologyZone: fmt.Sprintf("zone-%c", 'a'+i%3),
		"pool":                   pool,
	}
	node.Status.Allocatable = quantities("16", "64Gi")
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if pool == "gpu" {
		node.Status.Allocatable[gpu] = resource.MustParse("4")
		node.Spec.Taints = []corev1.Taint{{Key: gpu, Value: "present", Effect: corev1.TaintEffectNoSchedule}}
	}
	g.add(node)
	g.add(&storagev1.CSINode{ObjectMeta: g.meta("", node.Name), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
		{Name: csiDriver, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(25))}},
	}}})
	return node
}

func quantities(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// volume makes a claim bound to a disk in the node's zone.
func (g *generator) volume(namespace, claim string, node *corev1.Node) {
	pv := &corev1.PersistentVolume{ObjectMeta: g.meta("", "pv-"+namespace+"-"+claim)}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: pv.Name}
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{
			Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelTopologyZone]},
		}},
	}}}}
	g.add(pv)
	g.add(&corev1.PersistentVolumeClaim{
		ObjectMeta: g.meta(namespace, claim),
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: pv.Name},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
}
