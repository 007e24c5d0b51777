package prediction_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/test/kind/harness"
)

const (
	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
	rack = "example.com/rack"

	// Workloads live in the home namespace. The other two have the label team=blue.
	home, annex, outpost = "shop", "bank", "lab"
)

// scenario is a small cluster of its own. Its pods select its nodes, and their terms name
// labels that no other scenario uses, so many scenarios can share a control plane.
type scenario struct {
	*rand.Rand
	name string
	// tight says that its workloads compete for room, so that the scheduler's order matters.
	tight bool
	// targets get the taint, and spares are open to all. nodes has both, and any that a constraint added.
	targets, spares, nodes []*corev1.Node
	workloads              []*workload
	// fixedPods are bare pods that tolerate everything and never move.
	fixedPods   []*corev1.Pod
	volumes     []*corev1.PersistentVolume
	claims      []*corev1.PersistentVolumeClaim
	attachments []*storagev1.VolumeAttachment
	drivers     map[string][]storagev1.CSINodeDriver
	// unclaimed lists the standard resources that no workload requests yet.
	unclaimed []corev1.ResourceName
}

func newScenario(seed uint64, index, spares int) *scenario {
	c := &scenario{
		Rand:      rand.New(rand.NewPCG(seed, uint64(index))),
		name:      fmt.Sprint("c", index),
		drivers:   map[string][]storagev1.CSINodeDriver{},
		unclaimed: []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory},
	}
	for range 1 + c.IntN(2) {
		c.targets = append(c.targets, c.node("target"))
	}
	for range spares {
		c.spares = append(c.spares, c.node("spare"))
	}
	return c
}

func pick[T any](c *scenario, options ...T) T { return options[c.IntN(len(options))] }

func (c *scenario) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c *scenario) node(pool string) *corev1.Node {
	node := harness.NewNode(fmt.Sprintf("%s-n%d", c.name, len(c.nodes)))
	node.Labels["cell"], node.Labels["pool"] = c.name, pool
	node.Labels["disk"], node.Labels["generation"] = pick(c, "ssd", "hdd", "nvme"), pick(c, "3", "5", "12")
	if !c.oneIn(10) {
		node.Labels[zone] = pick(c, "a", "b", "c")
	}
	if !c.oneIn(5) {
		node.Labels[rack] = pick(c, "r1", "r2")
	}
	c.nodes = append(c.nodes, node)
	return node
}

// anyNode is usually a spare, where a fixed pod is most likely to matter.
func (c *scenario) anyNode() *corev1.Node {
	if c.oneIn(5) {
		return pick(c, c.targets...)
	}
	return pick(c, c.spares...)
}

func (c *scenario) fixedPod(node *corev1.Node, labels map[string]string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: fmt.Sprintf("%s-b%d", c.name, len(c.fixedPods)), Labels: labels},
		Spec:       podSpec(),
	}
	pod.Spec.NodeName = node.Name
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	c.fixedPods = append(c.fixedPods, pod)
	return pod
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{container("main")}, AutomountServiceAccountToken: new(false)}
}

func container(name string) corev1.Container { return corev1.Container{Name: name, Image: "app"} }

// constraint is one way to restrict a workload. It also arranges the scenario so that
// the restriction may or may not leave a node. It reports false if it cannot apply.
type constraint struct {
	name  string
	apply func(*scenario, *workload) bool
	// alone says that it is never combined with another.
	alone bool
}

// always adapts a constraint that can apply to any workload.
func always(apply func(*scenario, *workload)) func(*scenario, *workload) bool {
	return func(c *scenario, w *workload) bool {
		apply(c, w)
		return true
	}
}

func constraints() []constraint {
	var all []constraint
	for _, group := range [][]constraint{nodeConstraints(), roomConstraints(), interPodConstraints(), volumeConstraints()} {
		all = append(all, group...)
	}
	return all
}

const workloadsPerScenario = 8

// independentScenario is one whose outcome cannot depend on the scheduler's order or its choices, by construction:
//
//   - No two workloads request the same resource, port or CSI driver, or name each other's labels.
//   - The pods of one workload are alike, and at most one term ties them to one another. Each that is bound
//     then uses up one place, whichever it is. A workload with more such terms has one pod to move.
//
// The workloads take their first constraint in turn, so that a few scenarios cover them all.
func independentScenario(seed uint64, index int) *scenario {
	c := newScenario(seed, index, 1+index%3)
	all := constraints()
	for i := range workloadsPerScenario {
		w := c.workload(pick(c, 1, 1, 2, 3))
		// The stride keeps neighbours in the list, which may want the same resource, in different scenarios.
		first := all[(index+i*len(all)/workloadsPerScenario)%len(all)]
		for !w.constrain(c, first) {
			first = pick(c, all...)
		}
		for range pick(c, 0, 0, 1, 2) {
			if next := pick(c, all...); !first.alone && !next.alone {
				w.constrain(c, next)
			}
		}
		if !first.alone && w.kind != statefulSet && c.oneIn(4) {
			w.staysOn = pick(c, c.spares...)
		}
	}
	if c.oneIn(4) {
		addTaint(pick(c, c.spares...), "discouraged", corev1.TaintEffectPreferNoSchedule)
	}
	return c
}

// tightScenario is one whose displaced pods want 75 to 105% of the CPU that is free, and memory as well.
func tightScenario(seed uint64, index int) *scenario {
	c := newScenario(seed, index, 3+index%2)
	c.tight = true
	const allocatable, unit = 16, 250
	free := 0
	for _, node := range c.spares {
		held := c.IntN(allocatable / 2)
		free += allocatable - held
		offer(node, corev1.ResourceCPU, units(corev1.ResourceCPU, allocatable*unit/1000))
		offer(node, corev1.ResourceMemory, units(corev1.ResourceMemory, allocatable))
		request(&c.fixedPod(node, nil).Spec.Containers[0], corev1.ResourceCPU, milli(held*unit))
	}
	for left := free * (75 + c.IntN(31)) / 100; left > 0; {
		cpu := min(pick(c, 1, 1, 2, 2, 3, 4, 6, 8), left)
		w := c.workload(min(1+c.IntN(3), left/cpu))
		left -= cpu * w.displaced
		request(&w.pod.Spec.Containers[0], corev1.ResourceCPU, milli(cpu*unit))
		request(&w.pod.Spec.Containers[0], corev1.ResourceMemory, units(corev1.ResourceMemory, 1+c.IntN(cpu)))
		switch c.IntN(6) {
		case 0:
			addAntiAffinity(&w.pod.Spec, corev1.PodAffinityTerm{TopologyKey: host, LabelSelector: matching("group", w.name)})
		case 1:
			w.spread(host).NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
	}
	return c
}
