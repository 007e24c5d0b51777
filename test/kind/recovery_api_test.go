package kind_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestRunCarriesOnThroughAnAPIServerRestart(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1"), h.ReadyOnlyOn("n1"))
	c.PDB("shop/web", h.MaxUnavailable("1"))
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{drain: {effect: NoExecute, surge: false}}]`)
	seen := c.Observe()

	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("pod", `"state":"gone"`)
	first := awaitStarting(c, "shop/web")
	seen.Changes()
	c.RestartAPIServer()
	// The observer cannot date a deletion that it missed, so the drain is held until it watches again.
	c.Kubectl("annotate", "pod", "-n", "shop", first.Name, "restarted=true")
	seen.Changes()
	letStart(c, first)
	letStart(c, awaitStarting(c, "shop/web"))
	run.Wait().ExpectExit(0)

	c.ExpectTaints("n1", batchExec, batchHard)
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
	h.Equal(t, "fewest Ready", seen.LowestReady("shop/web"), 1)
	c.ExpectNoPodDeletes()
}

// awaitStarting returns a pod of the workload that has a node, and that has not been let start there.
func awaitStarting(c *h.Cluster, workload string) (pod corev1.Pod) {
	c.Eventually("a pod of "+workload+" that waits to start", func() bool {
		for _, pod = range c.Pods(workload) {
			if pod.Spec.NodeName != "" && pod.Annotations["sandbox/ready-on"] != pod.Spec.NodeName {
				return true
			}
		}
		return false
	})
	return pod
}

func letStart(c *h.Cluster, pod corev1.Pod) {
	c.Kubectl("annotate", "pod", "-n", pod.Namespace, pod.Name, "--overwrite", "sandbox/ready-on="+pod.Spec.NodeName)
}

func isEviction(call h.Call) bool { return call.Resource == "pods/eviction" }

func TestRunCarriesOnWhenItsWatchesExpire(t *testing.T) {
	t.Parallel()
	s := newStandardScene(t)
	proxy := s.Proxy()
	proxy.Intercept(func(call h.Call) h.Fault {
		if !isEviction(call) {
			return nil
		}
		return h.Hold(func() { proxy.ExpireWatches("pods", "nodes", "poddisruptionbudgets", "replicasets") })
	})
	proxy.Run("rollout", s.plan, "--yes").ExpectExit(0)
	s.expectFinished()
	if watches := s.Requests().Verb("watch").To("pods"); len(watches) < 2 {
		t.Errorf("the server saw %d watches of pods, so none was replaced", len(watches))
	}
}

func TestEveryWriteWhoseReplyIsLostIsRecognised(t *testing.T) {
	t.Parallel()
	s := newStandardScene(t)
	proxy, tries := s.Proxy(), map[string]int{}
	proxy.Intercept(func(call h.Call) h.Fault {
		if !call.Write() {
			return nil
		}
		// The record is read back after a lost reply, on its next try, which must therefore be answered.
		// The lock is held only once a write to it has been answered, so it loses one reply of each sort.
		tries[call.String()]++
		if n := tries[call.String()]; call.Resource == "configmaps" && n%2 == 0 || call.Resource == "leases" && n > 1 {
			return nil
		}
		return h.LoseReply(nil)
	})
	result := proxy.Run("rollout", s.plan, "--yes", "-o", "json").ExpectExit(0)

	s.expectFinished()
	h.Equal(t, "moves reported", outcomeOf(t, result).Moved, 4)
	h.Equal(t, "node patches that took effect", len(s.Requests().Writes().To("nodes").Succeeded()), 5)
	s.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	s.ExpectNodeStates(s.before)
}

func TestStaleCacheNeverPassesAGate(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]struct {
		stalled []string
		do      func(*h.Cluster)
	}{
		"a pod is stranded": {[]string{"pods", "events"}, func(c *h.Cluster) {
			c.Deployment("shop/late", 1, h.NodeSelector("pool=batch"), h.NoWait())
			c.AwaitUnschedulable("shop/late")
		}},
		"a target dies": {[]string{"nodes"}, func(c *h.Cluster) { c.KillKubelet("n1") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			// The gate's own command holds the wave until the harm is done, unseen.
			released := c.Path("released")
			plan := reservePool(c.CLI, `
				gates:
				  soak: 0s
				  pendingGrace: 1s
				  commands: [{name: held, command: [sh, -c, "until [ -e `+released+` ]; do sleep 0.1; done"]}]
				steps: [{taint: {effect: NoSchedule}}]`)
			proxy := c.Proxy()
			run := proxy.Start("rollout", plan, "--yes", "-o", "json")
			run.AwaitEvent("gates")
			proxy.StallWatches(harm.stalled...)
			harm.do(c)
			c.File("released", "")

			h.Equal(t, "cause", outcomeOf(t, run.Wait().ExpectExit(4)).Cause.Reason, "gate")
			c.ExpectTaints("n1")
		})
	}
}

func TestGatesAreUnknownWhileAWatchIsDown(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := reservePool(c.CLI, `
		gates: {soak: 0s, timeout: 3s}
		steps: [{taint: {effect: NoSchedule}}]`)
	proxy, down := c.Proxy(), false
	proxy.Intercept(func(call h.Call) h.Fault {
		switch {
		case call.Write() && call.Resource == "nodes" && !down:
			down = true
			return h.Hold(proxy.CutWatches)
		case down && call.Resource == "pods":
			return h.Refuse(apierrors.NewServiceUnavailable("out of order"))
		}
		return nil
	})
	proxy.Run("rollout", plan, "--yes", "-o", "json").ExpectExit(4).ExpectOutput(`"state":"unknown"`, "out of order")
	c.ExpectTaints("n1")
}

func TestRefusedEvictionsAreToldApartAndTriedAgain(t *testing.T) {
	t.Parallel()
	byBudget := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	byBudget.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web needs 2 healthy pods"}}
	for name, refusal := range map[string]struct {
		err    *apierrors.StatusError
		reason string
		pause  time.Duration
	}{
		"budget":    {byBudget, "budget", 0},
		"throttled": {apierrors.NewTooManyRequests("Too many requests, please try again later.", 2), "api", 2 * time.Second},
		"webhook":   {apierrors.NewInternalError(errors.New(`failed calling webhook "guard.example.com": connection refused`)), "api", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			c.Deployment("shop/web", 2, h.On("n1", "n2"))
			plan := reservePool(c.CLI, `
				gates: {soak: 0s}
				steps: [{drain: {effect: NoExecute}}]`)
			var mu sync.Mutex
			var tries []time.Time
			var relent atomic.Bool
			proxy := c.Proxy()
			proxy.Intercept(func(call h.Call) h.Fault {
				if !isEviction(call) {
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				tries = append(tries, time.Now())
				if relent.Load() {
					return nil
				}
				return h.Refuse(refusal.err)
			})

			run := proxy.Start("rollout", plan, "--yes", "-o", "json")
			run.AwaitEvent("waiting", `"reason":"`+refusal.reason+`"`)
			c.ExpectTaints("n1", batchHard)
			if strings.Contains(run.Stdout(), `"evicted"`) {
				t.Errorf("a refused eviction was reported as done:\n%s", run.Stdout())
			}
			relent.Store(true)
			h.Equal(t, "moves reported", outcomeOf(t, run.Wait().ExpectExit(0)).Moved, 1)

			h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
			c.ExpectNoPodDeletes()
			mu.Lock()
			defer mu.Unlock()
			if gap := tries[1].Sub(tries[0]); gap < refusal.pause {
				t.Errorf("it asked again after %s, despite Retry-After", gap)
			}
		})
	}
}

func TestEvictionThatIsForbiddenIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	before, proxy := c.NodeStates(), c.Proxy()
	proxy.Intercept(func(call h.Call) h.Fault {
		if !isEviction(call) {
			return nil
		}
		return h.Refuse(apierrors.NewForbidden(policyv1.Resource("evictions"), call.Name, errors.New("a change freeze is on")))
	})
	proxy.Run("rollout", reservePool(c.CLI, "\n\t\tsteps: [drain]"), "--yes").ExpectExit(4).ExpectOutput("a change freeze is on")
	h.Equal(t, "tries", len(proxy.Calls(isEviction)), 1)
	c.ExpectNodeStates(before)
}

func TestThrottledWritesAreTriedAgain(t *testing.T) {
	t.Parallel()
	s := newStandardScene(t)
	proxy, refused := s.Proxy(), map[string]bool{}
	proxy.Intercept(func(call h.Call) h.Fault {
		if sort := sortOf(call); call.Resource != "" && !refused[sort] {
			refused[sort] = true
			return h.Refuse(apierrors.NewTooManyRequests("Too many requests, please try again later.", 1))
		}
		return nil
	})
	proxy.Run("rollout", s.plan, "--yes").ExpectExit(0)
	s.expectFinished()
}

func TestPodsOfADeadKubeletEndTheDrainAtItsTimeout(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1", "n2"), h.Spec(func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = new(int64(1)) }))
	stuck := c.PodsOn("n1")[0]
	c.KillKubelet("n1")
	before := c.NodeStates()
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{drain: {effect: NoExecute, timeout: 4s}}]`)

	cause := outcomeOf(t, c.Run("rollout", plan, "--yes", "-o", "json").ExpectExit(4)).Cause.Message
	for _, text := range []string{stuck.Name, "n1", "kubelet"} {
		if !strings.Contains(cause, text) {
			t.Errorf("the cause does not say %q: %s", text, cause)
		}
	}
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 1)
	h.Equal(t, "evictions", len(c.Requests().Evictions()), 1)
	c.ExpectNoPodDeletes()
	c.ExpectNodeStates(before)
}
