//go:build nodes

package nodes

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// powerOff is how long a reboot keeps a node off.
const powerOff = 2 * time.Second

func TestRollingRebootLosesNoRequest(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/api", "n1", "n1")
	s.plainApp("shop/admin", "n1")
	s.plainApp("shop/web", "n1", "n2", "n3")
	s.statefulApp("shop/cache", []string{"n1", "n2", "n3"}, h.StartsIn(time.Second))
	s.budget("shop/web")
	load, before, seen := s.startLoad(), s.NodeStates(), s.Observe()

	s.Run("rollout", "--yes", s.maintenancePlan(s.RebootCommand(powerOff), "reboot: true")).ExpectExit(0)

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1", "n2", "n3"})
	h.Equal(t, "most nodes closed at once", seen.MostNodesAtOnce(closed), 1)
	s.ExpectNodeStates(before)
	s.expectNoFailedRequest(load)
}

func TestAHookRunsOnItsNodeAndOutlastsTheReboot(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/web", "n1", "n2")
	image, command := s.RebootingPod(h.Orderly, powerOff, "$(TAINTCTL_PLAN)", "$$")
	argv, err := json.Marshal(command)
	if err != nil {
		t.Fatal(err)
	}
	load, before, seen := s.startLoad(), s.NodeStates(), s.Observe()

	plan := s.plan("n1, n2", fmt.Sprintf("{each: {steps: [{drain: {evict: all}}, {run: {image: %q, command: %s, reboot: true, timeout: 90s}}, untaint]}}", image, argv))
	s.Run("rollout", "--yes", plan).ExpectExit(0).ExpectOutput("privileged pod", "n1: n1 says [$(TAINTCTL_PLAN) $$]", "n2: n2 says")

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1", "n2"})
	h.Equal(t, "most nodes closed at once", seen.MostNodesAtOnce(closed), 1)
	h.Equal(t, "pods left", s.Kubectl("get", "pods", "--all-namespaces", "--selector", "taintctl/hook-of", "-o", "name"), "")
	s.ExpectNodeStates(before)
	s.expectNoFailedRequest(load)
}

func TestAPowerCutUnderAHookKeepsItsNodeClosed(t *testing.T) {
	s := newScene(t)
	image, command := s.RebootingPod(h.PowerCut, powerOff)
	argv, err := json.Marshal(command)
	if err != nil {
		t.Fatal(err)
	}
	seen := s.Observe()

	plan := s.plan("n1, n2", fmt.Sprintf("{each: {steps: [{drain: {evict: all}}, {run: {image: %q, command: %s, reboot: true, timeout: 90s}}, untaint]}}", image, argv))
	s.Run("rollout", "--yes", plan).ExpectExit(5).ExpectOutput("its node went down before its end was recorded", "--retry-hooks")

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1"})
	expectNeverOpened(t, seen, "n1")
}

func TestRebootStopsAtAStaticPodThatNeverComesBack(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/web", "n2", "n3")
	s.StaticPod("kube-system/etcd", h.On("n1", "n2", "n3"), h.RestartsIn(time.Hour))
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.maintenancePlan(s.RebootCommand(powerOff), "reboot: true, timeout: 25s")).ExpectExit(5).ExpectOutput("etcd-n1")

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1"})
	h.Equal(t, "nodes with a Ready etcd", s.ReadyOn("kube-system/etcd"), []string{"n2", "n3"})
	expectNeverOpened(t, seen, "n1")
	s.expectNoFailedRequest(load)
}

func TestRebootWaitsForEachNodesDaemonSetPod(t *testing.T) {
	s := newScene(t)
	s.DaemonSet("kube-system/agent", h.Tolerates("maintenance"), h.RestartsIn(12*time.Second))
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.maintenancePlan(s.RebootCommand(powerOff), "reboot: true")).ExpectExit(0)

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1", "n2", "n3"})
	h.Equal(t, "fewest Ready agents", seen.LowestReady("kube-system/agent"), 2)
	var openedAfterAgent []string
	wasClosed := map[string]bool{}
	seen.Replay(func(state h.State) {
		for _, pod := range state.Pods {
			node := state.Nodes[pod.Spec.NodeName]
			if h.WorkloadOf(pod) != "kube-system/agent" {
				continue
			}
			if wasClosed[node.Name] && !closed(node) && h.PodReady(pod) && pod.Status.ContainerStatuses[0].RestartCount > 0 {
				openedAfterAgent = append(openedAfterAgent, node.Name)
			}
			wasClosed[node.Name] = closed(node)
		}
	})
	h.Equal(t, "nodes opened once their agent had restarted and was Ready", openedAfterAgent, []string{"n1", "n2", "n3"})
	s.expectNoFailedRequest(load)
}

func TestNodeStaysClosedAfterAHookKillsItsKubelet(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/web", "n1", "n2")
	load, seen := s.startLoad(), s.Observe()

	// The timeout is longer than the 10 s between two renewals of a Lease, and far shorter than NotReady takes to show.
	s.Run("rollout", "--yes", s.maintenancePlan(s.StopKubeletCommand(), "timeout: 15s")).ExpectExit(5)

	h.Equal(t, "n1 still shows Ready", h.NodeReady(s.Node("n1")), true)
	h.Equal(t, "pods running on n1", s.runningOn("n1"), nil)
	h.Equal(t, "most nodes closed at once", seen.MostNodesAtOnce(closed), 1)
	expectNeverOpened(t, seen, "n1")
	s.expectNoFailedRequest(load)
}

func expectNeverOpened(t *testing.T, seen *h.Observer, node string) {
	t.Helper()
	var wasClosed, opened bool
	seen.Replay(func(state h.State) {
		opened = opened || wasClosed && !closed(state.Nodes[node])
		wasClosed = wasClosed || closed(state.Nodes[node])
	})
	if !wasClosed || opened {
		t.Errorf("%s should have been closed for good. Its taints went: %q", node, seen.TaintLog(node))
	}
}
