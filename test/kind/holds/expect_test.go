package holds_test

import (
	"slices"
	"strings"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// status is what `status -o json` prints.
type status struct {
	Holds []hold
	Runs  []struct{ Name, State string }
}

type hold struct {
	Node, Plan string
	Lasting    bool
	RebootDue  time.Time
}

func (w *world) status() (s status) {
	w.c.Run("status", "-o", "json").ExpectExit(0).JSON(&s)
	return s
}

// expectTrueStatus holds status to the nodes: it lists as out those that maintenance or a cordon keeps closed, and no other.
func (w *world) expectTrueStatus() {
	said := w.status()
	for _, node := range w.c.Nodes() {
		out := slices.ContainsFunc(said.Holds, func(h hold) bool { return h.Node == node.Name && !h.Lasting })
		tainted := slices.Contains(h.TaintsOf(&node), "maintenance:NoSchedule")
		lasts := slices.Contains(w.lastingOn(node.Name), "maintenance:NoSchedule")
		if out && !node.Spec.Unschedulable && !tainted || !out && (node.Spec.Unschedulable || tainted && !lasts) {
			w.t.Errorf("status has the holds %+v, and %s is unschedulable: %t, with the taints %v", said.Holds, node.Name, node.Spec.Unschedulable, h.TaintsOf(&node))
		}
	}
	for _, run := range said.Runs {
		if run.State == "running" || run.State == "rolling-back" {
			w.t.Errorf("status says that %s is %s, and no process runs it", run.Name, run.State)
		}
	}
}

func (w *world) lastingOn(node string) (taints []string) {
	for _, l := range w.lasting {
		if l.node == node {
			taints = append(taints, l.taint)
		}
	}
	return slices.Sorted(slices.Values(taints))
}

func (w *world) expectLastingTaints() {
	for plan, l := range w.lasting {
		if !slices.Contains(w.c.Taints(l.node), l.taint) {
			w.t.Errorf("%s has lost the lasting taint of %s", l.node, plan)
		}
	}
}

// expectOpen allows the lasting taints, and a preference that another run has for its later batches.
func (w *world) expectOpen(name string) {
	hard := slices.DeleteFunc(w.c.Taints(name), func(taint string) bool { return strings.HasSuffix(taint, ":PreferNoSchedule") })
	if node := w.c.Node(name); node.Spec.Unschedulable || !slices.Equal(slices.Sorted(slices.Values(hard)), w.lastingOn(name)) {
		w.t.Errorf("after exit 0 of a restore, %s is unschedulable: %t, with the taints %v", name, node.Spec.Unschedulable, hard)
	}
}

// expectNothingLeft allows the lasting taints and their marks.
func (w *world) expectNothingLeft() {
	for _, name := range append(w.existing(), spare) {
		node := w.c.Node(name)
		h.Equal(w.t, "the taints of "+name, slices.Sorted(slices.Values(h.TaintsOf(node))), w.lastingOn(name))
		h.Equal(w.t, name+" is unschedulable", node.Spec.Unschedulable, false)
		for key, value := range node.Annotations {
			plan, isMark := strings.CutPrefix(key, "taintctl/")
			if isMark && w.lasting[plan].node != name || strings.Contains(key, "scale-down-disabled") {
				w.t.Errorf("%s is left with %s: %s", name, key, value)
			}
		}
	}
	w.c.ExpectNoneReleased()
}
