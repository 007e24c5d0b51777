package holds_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// hooks follows the runs of hook.sh. Each keeps a file for as long as it runs, and waits for the test to say how it ends.
type hooks struct {
	t   *testing.T
	c   *h.Cluster
	all []*hook
	// fresh has those that newlyStarted has yet to return.
	fresh []*hook
}

// hook is one run of the script.
type hook struct {
	id, plan, node string
	// was is its Node when it started, and ranUntil the latest version of that Node at which it was seen to be running.
	was      *corev1.Node
	ranUntil int64
	answered bool
	// reboots says that it has asked for a reboot.
	reboots bool
}

func newHooks(t *testing.T, c *h.Cluster) *hooks {
	c.Script("hook.sh", `
		id="$TAINTCTL_PLAN.$TAINTCTL_NODE.$$"
		trap 'rm -f "running.$id"' EXIT
		trap 'exit 1' TERM
		touch "running.$id"
		while [ -e "running.$id" ] && [ ! -e "fail.$id" ]; do
			if [ -e "succeed.$id" ]; then exit 0; fi
			sleep 0.05
		done
		exit 1`)
	return &hooks{t: t, c: c}
}

// newlyStarted returns the hooks that it has not returned before.
func (k *hooks) newlyStarted() (started []*hook) {
	k.noteStarted()
	started, k.fresh = k.fresh, nil
	return started
}

// noteStarted fails the test for a new hook whose node is open or has pods.
func (k *hooks) noteStarted() {
	paths, err := filepath.Glob(k.c.Path("running.*"))
	if err != nil {
		k.t.Fatal(err)
	}
	for _, path := range paths {
		id := strings.TrimPrefix(filepath.Base(path), "running.")
		if slices.ContainsFunc(k.all, func(known *hook) bool { return known.id == id }) {
			continue
		}
		parts := strings.Split(id, ".")
		one := &hook{id: id, plan: parts[0], node: parts[1]}
		if !slices.ContainsFunc(k.c.Nodes(), func(node corev1.Node) bool { return node.Name == one.node }) {
			k.failWithNoNode(one)
			continue
		}
		one.was = k.c.Node(one.node)
		if workloads := k.c.WorkloadsOn(one.node); k.runs(one) && (!one.was.Spec.Unschedulable || len(workloads) > 0) {
			k.t.Errorf("the hook of %s has started on %s, which has the taints %v and pods of %v", one.plan, one.node, h.TaintsOf(one.was), workloads)
		}
		k.all, k.fresh = append(k.all, one), append(k.fresh, one)
	}
}

// failWithNoNode ends a hook whose Node has been deleted. Only a reboot is retried then, since its machine may just be off.
func (k *hooks) failWithNoNode(one *hook) {
	k.t.Log("the hook fails on", one.node, "which is gone")
	if one.plan != patch {
		k.t.Errorf("the hook of %s, which does not reboot, has started for the deleted node %s", one.plan, one.node)
	}
	one.was, k.all = &corev1.Node{}, append(k.all, one)
	k.fail(one)
}

// runs also notes the version of the node at which it still did.
func (k *hooks) runs(one *hook) bool {
	node := k.current(one)
	_, err := os.Stat(k.c.Path("running." + one.id))
	if err == nil && node != nil {
		one.ranUntil = version(node)
	}
	return err == nil
}

// current returns the hook's Node as it is now, or nil if that has been deleted.
func (k *hooks) current(one *hook) *corev1.Node {
	for _, node := range k.c.Nodes() {
		if node.UID == one.was.UID {
			return &node
		}
	}
	return nil
}

func version(node *corev1.Node) int64 {
	number, _ := strconv.ParseInt(node.ResourceVersion, 10, 64) // With etcd behind the server, it is a number.
	return number
}

func (k *hooks) succeed(one *hook) {
	if k.end(one, "succeed") && one.plan == patch {
		one.reboots = true
		k.c.File("patched-"+one.node, "")
	}
}

func (k *hooks) fail(one *hook) { k.end(one, "fail") }

// end reports whether the hook was still running.
func (k *hooks) end(one *hook, how string) bool {
	one.answered = true
	if !k.runs(one) {
		return false
	}
	k.c.File(how+"."+one.id, "")
	k.c.Eventually("the hook to end", func() bool {
		_, err := os.Stat(k.c.Path("running." + one.id))
		return err != nil
	})
	return true
}

// endOrphans lets the hooks succeed that have outlived their runs.
func (k *hooks) endOrphans() {
	k.newlyStarted()
	for _, one := range k.all {
		if !one.answered {
			k.succeed(one)
		}
	}
}

func (k *hooks) rebootDue(one *hook) bool {
	if !one.reboots {
		return false
	}
	node := k.current(one)
	return node != nil && node.Status.NodeInfo.BootID == one.was.Status.NodeInfo.BootID
}

func (k *hooks) outstandingOn(node string) bool {
	k.newlyStarted()
	return slices.ContainsFunc(k.all, func(one *hook) bool { return one.node == node && (k.runs(one) || k.rebootDue(one)) })
}

// rebootAll has the reboots happen that hooks have asked for.
func (k *hooks) rebootAll() {
	for _, one := range k.all {
		if k.rebootDue(one) {
			k.reboot(one.node)
		}
	}
}

func (k *hooks) reboot(name string) {
	k.t.Log(name, "reboots")
	// A hook that has started by now began on the old boot ID, so this reboot counts for it too.
	k.noteStarted()
	before := k.c.Node(name).Status.NodeInfo.BootID
	k.c.Reboot(name, 100*time.Millisecond)
	k.c.Eventually(name+" to have rebooted", func() bool {
		node := k.c.Node(name)
		return node.Status.NodeInfo.BootID != before && h.NodeReady(node)
	})
}

// expectClosedThroughout holds every version of a node to it, from the start of each hook to its end, or to its reboot.
func (k *hooks) expectClosedThroughout(seen *h.Observer) {
	changes := seen.Changes()
	for _, one := range k.all {
		for _, change := range changes {
			node := change.Node
			if node == nil || node.UID != one.was.UID || change.Revision < version(one.was) || node.Spec.Unschedulable {
				continue
			}
			until := one.ranUntil
			if one.reboots && node.Status.NodeInfo.BootID == one.was.Status.NodeInfo.BootID {
				until = math.MaxInt64
			}
			if change.Revision <= until {
				k.t.Errorf("%s was opened at %s, with the hook or the reboot of %s outstanding", one.node, change.Seen.Format("15:04:05.000"), one.plan)
				break
			}
		}
	}
}
