package kind_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// meanwhile holds the nth patch of a node while the test does something, and then lets the fault, if any, answer it.
func meanwhile(proxy *h.Proxy, node string, nth int, fault h.Fault) (during func(*h.Process, func())) {
	var held atomic.Bool
	release := make(chan struct{})
	proxy.Intercept(func(call h.Call) h.Fault {
		if !call.Write() || call.Resource != "nodes" || call.Name != node {
			return nil
		}
		nth--
		if nth != 0 {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			held.Store(true)
			<-release
			if fault == nil {
				server.ServeHTTP(w, r)
			} else {
				fault(w, r, server)
			}
		}
	})
	return func(run *h.Process, do func()) {
		defer close(release)
		run.Await("the patch of "+node, held.Load)
		do()
	}
}

// stallOpenWatches silences the watches of a resource that are open now, but not those that replace them.
func stallOpenWatches(proxy *h.Proxy, resource string) {
	proxy.StallWatches(resource)
	proxy.StallWatches()
}

func TestStalledWatchDoesNotHideThatAReplicaIsTheLast(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n2"), h.StartsIn(2*time.Second))
	proxy, seen := c.Proxy(), c.Observe()
	during := meanwhile(proxy, "n1", 1, nil)

	run := proxy.Start("rollout", planForN1(c, "drain"), "--yes")
	during(run, func() {
		stallOpenWatches(proxy, "pods")
		c.EditNode("n1", h.Cordoned())
		c.DeletePod("shop/" + c.PodsOn("n2")[0].Name)
	})

	run.Wait().ExpectExit(0)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
}

func TestStalledWatchDoesNotHideThatPodsAreReplicas(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	proxy := c.Proxy()
	during := meanwhile(proxy, "n1", 1, nil)

	run := proxy.Start("rollout", planForN1(c, "drain"), "--yes")
	var seen *h.Observer
	during(run, func() {
		stallOpenWatches(proxy, "replicasets")
		c.Deployment("shop/web", 2, h.On("n1"), h.StartsIn(time.Second))
		seen = c.Observe()
	})

	run.Wait().ExpectExit(0)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 2)
}

func TestRetriedNoExecuteLooksAtTheNodeAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	proxy, seen := c.Proxy(), c.Observe()
	during := meanwhile(proxy, "n1", 2, h.Refuse(apierrors.NewServiceUnavailable("restarting")))

	run := proxy.Start("rollout", planForN1(c, "drain: {effect: NoExecute}"), "--yes")
	during(run, func() {
		stallOpenWatches(proxy, "pods")
		c.Deployment("shop/db", 1, h.NodeSelector("kubernetes.io/hostname=n1"), h.Tolerates("maintenance:NoSchedule"))
	})

	run.Wait().ExpectExit(4).ExpectOutput("pods-remain")
	h.Equal(t, "changes to the taints", seen.TaintLog(), []string{"n1 +" + maintenanceTaint, "n1 -" + maintenanceTaint})
	h.Equal(t, "pods that left", len(seen.Departures()), 0)
}
