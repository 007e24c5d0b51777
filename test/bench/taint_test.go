package bench_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/test/kind/harness"
)

const taintStep = "{taint: {effect: NoSchedule}}"

// loadNodes adds the targets, and a spare node so that they are not the whole cluster.
func loadNodes(t testing.TB, c *harness.Cluster, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("node-%04d", i)
	}
	forEach(t, names, func(name string) error {
		_, err := c.Client.CoreV1().Nodes().Create(t.Context(), harness.NewNode(name, harness.Labelled(targets)), metav1.CreateOptions{})
		return err
	})
	c.AddNodes(1)
	settle(c)
	return names
}

func forEach(t testing.TB, names []string, do func(name string) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error { return do(name) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// settle waits until the controllers have furnished every node, and have then left them alone for a second.
func settle(c *harness.Cluster) {
	var before map[string]string
	var since time.Time
	c.Eventually("the controllers to leave the nodes alone", func() bool {
		now, furnished := map[string]string{}, true
		for _, node := range c.Nodes() {
			now[node.Name] = node.ResourceVersion
			furnished = furnished && node.Annotations[corev1.ObjectTTLAnnotationKey] != "" &&
				!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		}
		if !furnished || !maps.Equal(before, now) {
			before, since = now, time.Now()
		}
		return time.Since(since) >= time.Second
	})
}

func expectTainted(t testing.TB, c *harness.Cluster, want int) {
	t.Helper()
	got := len(slices.DeleteFunc(c.Nodes(), func(node corev1.Node) bool {
		return !slices.Contains(harness.TaintsOf(&node), "dedicated=batch:NoSchedule")
	}))
	if got != want {
		t.Fatalf("%d nodes are tainted, want %d", got, want)
	}
}

func BenchmarkTaint(b *testing.B) {
	count := sized(1000, 50)
	r := newRow(b, fmt.Sprintf("Taint %d nodes in one wave", count))
	c := harness.Dedicated(b, harness.WithAudit)
	names, turn := loadNodes(b, c, count), 0
	inTurn(*runs, func(t tool) {
		// Touching every node also lets the controllers catch up with the cluster's size before the first run, not during it.
		reset := fmt.Appendf(nil, `{"metadata":{"labels":{"turn":"%d"},"annotations":{"taintctl/bench-%[1]d":null}},"spec":{"taints":null}}`, turn)
		forEach(b, names, func(name string) error {
			_, err := c.Client.CoreV1().Nodes().Patch(b.Context(), name, types.MergePatchType, reset, metav1.PatchOptions{})
			return err
		})
		settle(c)
		turn++
		r.measure(c, t, patience, map[tool][]string{
			kubectl:  {"taint", "nodes", "--selector", targets, "dedicated=batch:NoSchedule"},
			floor:    {"taint", targets},
			taintctl: rollout(c, fmt.Sprint("bench-", turn), "0s", taintStep),
			earlier:  rollout(c, fmt.Sprint("bench-", turn), "0s", taintStep),
		}[t])
		expectTainted(b, c, count)
	})
	r.print(r.timeAgainst(kubectl, 0.75))
}

func TestTaintPatchesEachNodeOnceAndTriesOnlyASample(t *testing.T) {
	t.Parallel()
	c := harness.Dedicated(t, harness.WithAudit)
	// Past 100 nodes a controller rewrites each node when it next changes, which could cost a patch its turn.
	names := loadNodes(t, c, 99)
	c.Run(rollout(c, "bench", "0s", taintStep)...).ExpectExit(0)
	expectTainted(t, c, len(names))

	log := c.Requests().To("nodes")
	harness.Equal(t, "patched nodes", slices.Sorted(slices.Values(log.Writes().Names())), names)
	harness.Equal(t, "reads of one node", log.Verb("get"), nil)
	if tried := log.Where(harness.Request.DryRun); len(tried) == 0 || len(tried) > len(names)/5 {
		t.Errorf("%d dry runs for %d nodes, want a sample: %v", len(tried), len(names), tried)
	}
}

func TestALongerSoakReadsNoMore(t *testing.T) {
	t.Parallel()
	reads := func(soak string) []string {
		var got []string
		t.Run(soak, func(t *testing.T) {
			c := harness.New(t)
			loadNodes(t, c, 1)
			c.Deployment("shop/web", 2)
			took := c.Run(rollout(c, "bench", soak, taintStep)...).ExpectExit(0).Took
			log := c.Requests()
			// Only the lock's renewals may grow with time: under one a second, beside a few to take and release it.
			if renewals := len(log.To("leases")); renewals > int(took/time.Second)+10 {
				t.Errorf("%d requests about the lock in %s", renewals, took)
			}
			for _, r := range log.Verb("get", "list", "watch") {
				if r.Resource != "leases" {
					got = append(got, strings.TrimSpace(r.Verb+" "+r.Resource+" "+r.Name))
				}
			}
		})
		slices.Sort(got)
		return got
	}
	harness.Equal(t, "the reads of a run that soaks for 12 s, against one that soaks for 1 s", reads("12s"), reads("1s"))
}
