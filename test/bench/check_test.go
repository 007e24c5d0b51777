package bench_test

import (
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/kind/harness"
)

const standardSteps = "precheck, {taint: {effect: PreferNoSchedule, nodes: 1}}, {taint: {effect: NoSchedule, nodes: 1}}, " +
	"{taint: {effect: NoSchedule, batch: 25%}}, drain"

// compareCheck stops kubectl at its limit: on the largest cluster it would take the machine's memory.
func compareCheck(b *testing.B, nodes, count int, kubectlLimit time.Duration) *row {
	pods := nodes * clustertest.PodsPerNode
	r := newRow(b, fmt.Sprintf("Check a plan for %d of %d nodes, with %d pods", nodes/5, nodes, pods))
	start := time.Now()
	c, etcd := harness.Bare(b)
	fill(b, c, etcd, withDefaultAccounts(clustertest.Objects(clustertest.Options{Nodes: nodes})))
	debug.FreeOSMemory()
	// A list of any version is refused, or served from etcd, until the API server's cache is full.
	harness.Succeeds(b, "counting the pods", func() error {
		if _, err := c.Client.CoreV1().Pods("").List(b.Context(), metav1.ListOptions{ResourceVersion: "0", LabelSelector: "app=none"}); err != nil {
			return err
		}
		page, err := c.Client.CoreV1().Pods("").List(b.Context(), metav1.ListOptions{Limit: 1})
		if err == nil && (page.RemainingItemCount == nil || *page.RemainingItemCount+1 != int64(pods)) {
			err = fmt.Errorf("the cluster does not have %d pods: %+v", pods, page.ListMeta)
		}
		return err
	})
	fmt.Printf("  loaded in %.0f s\n", time.Since(start).Seconds())

	// One read that is not counted, so that no tool pays for the server's first.
	r.run(c, patience, append(r.program(c, floor), "read"))
	inTurn(count, func(t tool) {
		switch t {
		case kubectl:
			r.measure(c, t, kubectlLimit, []string{"get", "pods", "--all-namespaces"})
		case floor:
			r.measure(c, t, patience, []string{"read"})
		case earlier:
			r.measure(c, t, patience, []string{"check", planOf(c, "bench", "30s", standardSteps)})
		case taintctl, drainable:
			r.measure(c, t, patience, []string{"check", planOf(c, "bench", "30s", standardSteps)})
			r.measure(c, drainable, patience, []string{"drainable"})
		case easy, hard:
		}
	})
	return r
}

// withDefaultAccounts gives each namespace the ServiceAccount that its controller would, and without which no pod is admitted.
func withDefaultAccounts(objects []runtime.Object) []runtime.Object {
	for _, object := range objects {
		if namespace, ok := object.(*corev1.Namespace); ok {
			objects = append(objects, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}})
		}
	}
	return objects
}

func BenchmarkCheck(b *testing.B) {
	r := compareCheck(b, sized(500, 50), *runs, patience)
	r.print(r.timeAgainst(kubectl, 0.35), r.memory(130), r.drainableAgainstCheck())
}

func BenchmarkLargest(b *testing.B) {
	r := compareCheck(b, sized(5000, 100), 1, 70*time.Second)
	r.print(r.timeAgainst(floor, 2), r.memory(700), r.drainableAgainstCheck())
}

func (r *row) drainableAgainstCheck() target {
	return target{"time of drainable against check", r.median(drainable, seconds) / r.median(taintctl, seconds), 2}
}
