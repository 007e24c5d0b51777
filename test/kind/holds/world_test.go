package holds_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const (
	inPool = "pool=a"
	// spare is the node that no plan touches, so that a pod always has somewhere to go.
	spare = "n4"
	// patch reboots its nodes behind a taint and a cordon, and repair only cordons its own.
	patch, repair = "patch", "repair"
)

func pool() []string { return []string{"n1", "n2", "n3"} }

// world is one sequence's cluster, and what the test knows must hold in it.
type world struct {
	t      *testing.T
	c      *h.Cluster
	random *rand.Rand
	seen   *h.Observer
	hooks  *hooks
	// proxy is what the commands go through that may be killed.
	proxy *h.Proxy

	// files has the file of each plan that has one, and ran names every plan that has been run.
	files map[string]string
	ran   []string
	// lasting has, by the name of its plan, each taint that was asked to last.
	lasting map[string]lastingTaint
	deleted []string
}

type lastingTaint struct{ node, taint string }

func newWorld(t *testing.T, random *rand.Rand) *world {
	c := h.New(t)
	c.AddNodes(len(pool()), h.Labelled(inPool))
	c.AddNodes(1, h.Labelled("pool=spare"))
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	w := &world{t: t, c: c, random: random, hooks: newHooks(t, c), proxy: c.Proxy(), lasting: map[string]lastingTaint{}}
	c.Script("when.sh", `[ ! -e "patched-$TAINTCTL_NODE" ]`)

	const common = "name: %s\nnodes: {selector: " + inPool + "}\nonFailure: %s\ngates: {soak: 0s, timeout: 20s}\n"
	const steps = "steps: [each: {batch: %d, %ssteps: [drain: {evict: all, timeout: 30s}, run: {command: [./hook.sh], reboot: %t}, untaint]}]"
	w.files = map[string]string{
		patch:  c.Plan(fmt.Sprintf(common+"taint: maintenance\n"+steps, patch, oneOf(w, "halt", "rollback"), oneOf(w, 1, 1, 2), oneOf(w, "", "when: [./when.sh], "), true)),
		repair: c.Plan(fmt.Sprintf(common+steps, repair, oneOf(w, "halt", "rollback"), oneOf(w, 1, 3), "", false)),
	}
	w.seen = c.Observe()
	return w
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) existing() []string {
	return slices.DeleteFunc(pool(), func(name string) bool { return slices.Contains(w.deleted, name) })
}

func (w *world) someNode() string { return oneOf(w, w.existing()...) }

// step does one thing, drawn at random.
func (w *world) step() {
	oneOf(w,
		w.rollout, w.rollout, w.rollout, w.rollout, w.drain, w.drain, w.drain, w.taint,
		w.restore, w.restore, w.restore, w.rollback, w.rollback, w.loseRecord, w.byHand, w.replaceNode, w.hooks.endOrphans, w.hooks.rebootAll,
	)()
}

func (w *world) rollout() {
	name := oneOf(w, patch, patch, repair)
	w.drive(name, "rollout", w.files[name], "--yes", "--retry-hooks")
}

func (w *world) drain() {
	nodes := slices.Compact(slices.Sorted(slices.Values([]string{w.someNode(), w.someNode()})))
	name := fmt.Sprint("drain-", nodes[0], "-", nodes[len(nodes)-1])
	if w.drive(name, slices.Concat([]string{"drain", "--yes", "--timeout=30s", "--name", name, oneOf(w, "--surge", "--surge=false", "--to=pool=spare")}, nodes)...) != 0 {
		return
	}
	for _, node := range nodes {
		if !w.c.Node(node).Spec.Unschedulable || len(w.c.WorkloadsOn(node)) > 0 {
			w.t.Errorf("after exit 0 of a drain, %s has the taints %v and pods of %v", node, w.c.Taints(node), w.c.WorkloadsOn(node))
		}
	}
}

// taint asks for one to last, which may be the very taint that patch writes for maintenance.
func (w *world) taint() {
	node, key := w.someNode(), oneOf(w, "dedicated", "maintenance")
	name, taint := key+"-"+node, key+":NoSchedule"
	w.note(name)
	if w.run("taint", "nodes", node, taint, "--name", name, "--soak=0s", "--yes").Code == 0 {
		w.lasting[name] = lastingTaint{node, taint}
	}
}

func (w *world) restore() {
	node := w.someNode()
	if w.run("restore", node, "--yes", "--timeout=20s", oneOf(w, "--uncordon", "--uncordon=false")).Code == 0 {
		w.expectOpen(node)
	}
}

func (w *world) rollback() {
	name := oneOf(w, append([]string{patch}, w.ran...)...)
	if w.run("rollback", name, "--yes").Code == 0 {
		delete(w.lasting, name)
	}
}

func (w *world) loseRecord() {
	name := oneOf(w, append([]string{patch}, w.ran...)...)
	w.t.Log("the record is lost of", name)
	w.c.Kubectl("delete", "configmap", "--namespace=kube-system", "--ignore-not-found", "taintctl-"+name)
}

// byHand cordons a node, or uncordons one on which nothing is outstanding.
func (w *world) byHand() {
	name := w.someNode()
	cordon := !w.c.Node(name).Spec.Unschedulable || w.hooks.outstandingOn(name)
	w.t.Logf("%s is made unschedulable by hand: %t", name, cordon)
	w.c.EditNode(name, func(node *corev1.Node) { node.Spec.Unschedulable = cordon })
}

// replaceNode reinstalls a node, or deletes it for good.
func (w *world) replaceNode() {
	name := w.someNode()
	maps.DeleteFunc(w.lasting, func(_ string, l lastingTaint) bool { return l.node == name })
	// A hook that a killed run has left belongs to the old Node.
	w.hooks.newlyStarted()
	w.c.DeleteNode(name)
	if len(w.deleted) == 0 && w.random.IntN(3) == 0 {
		w.t.Log(name, "is deleted")
		w.deleted = append(w.deleted, name)
		return
	}
	w.t.Log(name, "is reinstalled")
	w.c.AddNode(name, h.Labelled(inPool))
}

// restoreAll is what an operator does in the end: let what is outstanding finish, and give every node back.
func (w *world) restoreAll() {
	w.hooks.endOrphans()
	w.hooks.rebootAll()
	// A run that was killed just before its command started has announced a reboot too.
	for _, hold := range w.status().Holds {
		if !hold.RebootDue.IsZero() {
			w.hooks.reboot(hold.Node)
		}
	}
	for _, name := range w.deleted {
		// With no node to give back, it names the runs to roll back.
		for line := range strings.Lines(w.run("restore", name, "--yes").Stderr) {
			if _, plan, offered := strings.Cut(line, "took it out: taintctl rollback "); offered {
				w.run("rollback", strings.Fields(plan)[0], "--yes").ExpectExit(0)
			}
		}
	}
	w.run(append([]string{"restore", "--uncordon", "--yes", "--timeout=1m"}, w.existing()...)...).ExpectExit(0)
}

func (w *world) note(plan string) {
	if !slices.Contains(w.ran, plan) {
		w.ran = append(w.ran, plan)
	}
}

// run is for a command that starts no hook, and is not killed. No sequence gives it cause for exit 1.
func (w *world) run(args ...string) h.Result {
	result := w.c.Run(args...)
	w.t.Log(args, "exit", result.Code)
	if result.Code == 1 {
		w.t.Errorf("%v could not work", args)
	}
	return result
}
