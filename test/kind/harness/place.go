package harness

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// closedLabel keeps every new pod off a node; see test/sandbox/scheduler.yaml.
const closedLabel = "sandbox/closed"

// launch creates a workload. To honour [On] it grows the workload in steps, each
// with only one node open to the scheduler.
func (c *Cluster) launch(w *workload, replicas int, resource string, build func(replicas int32) runtime.Object) {
	c.t.Helper()
	if len(w.on) == 0 || replicas == 0 {
		c.Create(w.edited(build(int32(replicas))))
	} else {
		doors := c.newDoors()
		placed := map[types.UID]bool{}
		for from, to := 0, 0; from < replicas; from = to {
			node := w.on[from%len(w.on)]
			for to < replicas && w.on[to%len(w.on)] == node {
				to++
			}
			doors.closeAllBut(node)
			if from == 0 {
				c.Create(w.edited(build(int32(to))))
			} else {
				c.scale(resource, w.meta, to)
			}
			c.awaitPlaced(w, node, to, placed)
		}
		doors.openAll()
	}
	if !w.noWait {
		c.awaitStarted(w, replicas)
	}
}

// awaitPlaced waits until new pods on node bring the placed ones up to want.
func (c *Cluster) awaitPlaced(w *workload, node string, want int, placed map[types.UID]bool) {
	c.t.Helper()
	Succeeds(c.t, "placing the pods of "+w.name()+" on "+node, func() error {
		pods := c.Pods(w.name())
		for _, pod := range pods {
			switch {
			case placed[pod.UID] || pod.Spec.NodeName == "":
			case pod.Spec.NodeName == node:
				placed[pod.UID] = true
			default: // The scheduler saw the pod before it saw the node close.
				c.DeletePod(pod.Namespace + "/" + pod.Name)
			}
		}
		if len(placed) < want {
			return fmt.Errorf("%d of %d are placed: %s", len(placed), want, describe(pods))
		}
		return nil
	})
}

// doors opens and closes nodes to the scheduler.
type doors struct {
	c      *Cluster
	closed map[string]bool
}

func (c *Cluster) newDoors() doors {
	c.t.Helper()
	d := doors{c: c, closed: map[string]bool{}}
	for _, node := range c.Nodes() {
		if !c.cp.attached() || !node.Spec.Unschedulable {
			d.closed[node.Name] = false
		}
	}
	return d
}

func (d doors) closeAllBut(open string) {
	d.c.t.Helper()
	d.set(open, false) // First, so that the scheduler has seen it by the time a pod arrives.
	for node := range d.closed {
		d.set(node, node != open)
	}
}

func (d doors) openAll() {
	d.c.t.Helper()
	for node := range d.closed {
		d.set(node, false)
		if d.c.cp.attached() {
			d.c.Eventually(node+" to lose its cordon", func() bool { return !hasTaintKey(d.c.Node(node), corev1.TaintNodeUnschedulable) })
		}
	}
}

func (d doors) set(node string, closed bool) {
	d.c.t.Helper()
	if d.closed[node] == closed {
		return
	}
	d.closed[node] = closed
	patch := `{"metadata":{"labels":{"` + closedLabel + `":null}}}`
	switch {
	case d.c.cp.attached(): // kind's scheduler does not know the label.
		patch = fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, closed)
	case closed:
		patch = `{"metadata":{"labels":{"` + closedLabel + `":""}}}`
	}
	_, err := d.c.Client.CoreV1().Nodes().Patch(d.c.t.Context(), node, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	d.c.must(err)
}
