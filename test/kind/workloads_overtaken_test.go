package kind_test

import (
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/internal/retry"
	h "github.com/taintctl/taintctl/test/kind/harness"
)

// An eviction can lie in the API server for seconds. Here a webhook keeps it there while the other replicas go.
func TestAnEvictionUnderWayIsCalledOffWhenItsPodBecomesTheLast(t *testing.T) {
	t.Parallel()
	const never = `"metadata":{"annotations":{"sandbox/ready-on":""}}`
	for name, overtake := range map[string]func(*h.Cluster){
		"by an update": func(c *h.Cluster) {
			c.Kubectl("patch", "--namespace=shop", "deployment/web", "--patch", `{"spec":{"template":{`+never+`}}}`)
		},
		"by failures": func(c *h.Cluster) {
			c.EditNode("n2", h.Cordoned())
			for _, pod := range c.PodsOn("n2") {
				c.DeletePod("shop/" + pod.Name)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			c.Deployment("shop/web", 3, h.On("n1", "n2", "n2"), h.Edit(func(d *appsv1.Deployment) {
				d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(2)), MaxSurge: new(intstr.FromInt32(0))}
			}))
			c.Kubectl("annotate", "--namespace=shop", "pod", c.PodsOn("n1")[0].Name, "controller.kubernetes.io/pod-deletion-cost=1")
			asked, answer := make(chan struct{}), make(chan struct{})
			hold := sync.OnceFunc(func() { close(asked); <-answer })
			c.EvictionWebhook("shop", func(string) (int32, string) { hold(); return 0, "" })
			admit := sync.OnceFunc(func() { close(answer) })
			t.Cleanup(admit)
			seen := c.Observe()

			run := c.Start("rollout", impatientPlan(c, "drain: {timeout: 8s}"), "--yes")
			run.Await("the eviction to reach the webhook", func() bool { return closed(asked) })
			timesOut := time.Now().Add(retry.RequestTimeout - time.Second)
			overtake(c)
			run.Await("the eviction to end", func() bool { return len(c.Requests().Evictions()) > 0 })
			if time.Now().After(timesOut) {
				t.Error("the eviction was left to time out")
			}
			c.AwaitReady("shop/web", 1)
			admit()

			run.Wait().ExpectExit(4)
			h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
		})
	}
}

func closed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
