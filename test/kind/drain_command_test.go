package kind_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func cordoned(c *h.Cluster) (names []string) {
	for _, node := range c.Nodes() {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}

func TestDrainThenRestoreLeavesTheNodeAsItWas(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 4, h.On("n1"), h.StartsIn(200*time.Millisecond))
	c.DaemonSet("logs/agent")
	found, seen := c.NodeStates(), c.Observe()

	drained := c.Run("drain", "n1", "--reason", "failed disk", "--yes").ExpectExit(0).ExpectOutput("taintctl restore n1")
	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})
	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), []string{"logs/agent"})
	atLeast(t, "Ready replicas", seen.LowestReady("shop/web"), 3)
	if strings.Contains(drained.Stderr, "the API server to grant") {
		t.Errorf("a wait of a moment was printed:\n%s", drained.Stderr)
	}

	c.Run("restore", "n1", "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
	c.Run("restore", "n1", "--yes").ExpectExit(0)

	c.Run("drain", "n1", "--yes").ExpectExit(0)
	c.Kubectl("uncordon", "n1")
	c.Run("restore", "n1", "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
}

func TestAFailedDrainStaysClosedAndResumesWithOtherFlags(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.PDB("shop/web", h.MaxUnavailable("0"))
	c.Run("drain", "n1", "n2", "--yes").ExpectExit(3).ExpectOutput("budget-blocks")
	c.ExpectNoWrites()

	first := c.Run("drain", "n1", "n2", "--batch=1", "--timeout=2s", "--allow=budget-blocks", "--yes", "-o", "json").ExpectExit(5)
	h.Equal(t, "cordoned", cordoned(c), []string{"n1", "n2"})

	c.DeletePDB("shop/web")
	second := c.Run("drain", "n2", "n1", "--yes", "-o", "json").ExpectExit(0)
	h.Equal(t, "the run", runIDOf(t, second), runIDOf(t, first))
	h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n3", "n3"})
}

func runIDOf(t *testing.T, r h.Result) string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(r.Stdout), "\n")
	var result struct{ Run string }
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &result); err != nil || result.Run == "" {
		t.Fatalf("the result names no run: %v", err)
	}
	return result.Run
}

func TestRestoreEndsAFailedDrainAndLeavesWhatIsMeantToLast(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.Run("rollout", reservePool(c.CLI, "\ngates: {soak: 0s}\nsteps: [{taint: {effect: NoSchedule}}]"), "--yes").ExpectExit(0)
	c.PDB("shop/web", h.MaxUnavailable("0"))
	c.Kubectl("cordon", "n2")
	c.Run("drain", "n1", "--timeout=1s", "--allow=budget-blocks", "--yes").ExpectExit(5)

	c.Run("restore", "n1", "n2", "--yes").ExpectExit(5).ExpectOutput("lasting taint of plan reserve-batch", "n2 keeps a cordon")

	h.Equal(t, "cordoned", cordoned(c), []string{"n2"})
	c.ExpectTaints("n1", batchHard)
	c.DeletePDB("shop/web")
	c.Run("drain", "n1", "n2", "--yes").ExpectExit(0)
}

func TestRestoreOpensNoNodeThatIsUnwell(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(*h.Cluster){
		"net/agent to be Ready": func(c *h.Cluster) { c.FailPod(podOfOn(c, "net/agent", "n1"), "CrashLoopBackOff") },
		"to renew its Lease":    func(c *h.Cluster) { c.EditNode("n1", h.Labelled("sandbox/kubelet=dead")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			c.DaemonSet("net/agent", h.Tolerates(""))
			c.Run("drain", "n1", "--yes").ExpectExit(0)
			breakIt(c)

			c.Run("restore", "n1", "--timeout=3s", "--yes").ExpectExit(5).ExpectOutput(name)
			h.Equal(t, "cordoned", cordoned(c), []string{"n1"})
		})
	}
}

func TestRestoreWaitsForALiveRunAndAStoppedOneDrainsAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n3"))
	c.Script("hook.sh", h.ShellLine(c.KubectlCommand("get", "node", "-o", "jsonpath={.spec.unschedulable}"))+` "$TAINTCTL_NODE" | grep true`)
	plan := c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [n1, n2]}\ngates: {soak: 0s}\nonFailure: halt\n" +
		"steps: [each: {steps: [drain: {evict: all}, pause: {for: 3s}, run: {command: [./hook.sh]}, untaint]}]")
	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"pause"`)
	run.Signal(syscall.SIGSTOP)
	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("node-claimed")
	run.Signal(os.Interrupt)
	run.Signal(syscall.SIGCONT)
	run.Wait().ExpectExit(5)

	c.Run("restore", "n1", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")

	// The hook fails on a node that is open.
	c.Run("rollout", plan, "--yes").ExpectExit(0)
}

func TestDrainChoosesWhatKubectlDoes(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"n1 --ignore-daemonsets --force --delete-emptydir-data",
		"node/n1 nodes/n2 --ignore-daemonsets --force --delete-emptydir-data --grace-period=1 --timeout=0 --chunk-size=50",
		"-l pool=old --ignore-daemonsets --pod-selector=tier=front",
		"n1 --ignore-daemonsets --force --delete-emptydir-data --dry-run=server",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2, h.Labelled("pool=old"))
			c.AddNodes(1)
			after := func(namespace string, drain func(args ...string)) []string {
				c.Deployment(namespace+"/web", 2, h.On("n1", "n2"), h.PodLabels("tier=front"), h.Tolerates("dedicated"))
				c.Deployment(namespace+"/cache", 2, h.On("n1", "n3"), h.EmptyDir("data"))
				c.DaemonSet(namespace + "/agent")
				c.Pod(namespace+"/bare", h.On("n1"))
				seen := c.Observe()
				drain(strings.Fields("drain " + args)...)
				state := cordoned(c)
				for _, gone := range seen.Departures(namespace+"/web", namespace+"/cache", namespace+"/agent", namespace+"/bare") {
					state = append(state, strings.TrimPrefix(gone.Workload, namespace)+" left "+gone.Node)
				}
				c.Kubectl("uncordon", "n1", "n2")
				c.Kubectl("delete", "--namespace="+namespace, "deployments,daemonsets,pods", "--all")
				c.Eventually("the nodes to be open and empty", func() bool {
					return len(c.Taints("n1"))+len(c.Taints("n2"))+len(c.PodsOn("n1"))+len(c.PodsOn("n2")) == 0
				})
				return slices.Sorted(slices.Values(state))
			}
			want := after("first", func(args ...string) { c.Kubectl(args...) })
			h.Equal(t, "what taintctl did", after("second", func(args ...string) { c.Run(append(args, "--yes")...).ExpectExit(0) }), want)
		})
	}
}

func TestDrainableAgreesWithDrain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.Deployment("shop/held", 1, h.On("n1"))
	c.PDB("shop/held", h.MaxUnavailable("0"))

	var survey struct {
		Nodes []struct {
			Name      string
			Drainable bool
		}
	}
	c.Run("drainable", "-o", "json").ExpectExit(0).JSON(&survey)
	c.ExpectNoWrites()

	h.Equal(t, "nodes", len(survey.Nodes), 3)
	for _, node := range survey.Nodes {
		h.Equal(t, node.Name+" is drainable", node.Drainable, node.Name != "n1")
		h.Equal(t, "the drain of "+node.Name+" passes its check", c.Run("drain", node.Name, "--dry-run").Code == 0, node.Drainable)
	}
	c.Run("__complete", "drain", "n1", "n").ExpectExit(0).ExpectOutput("n2\tReady\nn3\tReady\n")
}
