// Package property_test drains random mixes of workloads on the real control plane, and holds each run to the promises.
package property_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

var (
	cases = flag.Int("cases", 8, "how many random clusters to drain")
	seed  = flag.Uint64("seed", 1, "the seed of the random clusters")
)

func TestMain(m *testing.M) { h.Main(m) }

func TestDrainsKeepTheirPromises(t *testing.T) {
	for i := range *cases {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			// One case in four has a workload whose replacements never start, one in four has one that loses what they need, and one in five evicts first.
			m := &mixer{c: h.New(t), random: rand.New(rand.NewPCG(*seed, uint64(i))), deprives: i%4 == 1, surge: i%5 != 2}
			runCase(t, m, i%4 == 3)
		})
	}
}

func runCase(t *testing.T, m *mixer, broken bool) {
	c := m.c
	m.nodes, m.targets = c.AddNodes(4), []string{"n1", "n2"}[:1+m.random.IntN(2)]
	apps := m.workloads(broken)
	text := m.plan(broken)
	t.Logf("plan:\n%s\nworkloads: %+v", text, apps)
	for _, a := range apps {
		if a.kind != kindGroups {
			c.AwaitAvailable(a.names[0], a.minReady, a.replicas/len(a.names))
		}
	}
	blocked := m.takeNeeds(apps)
	services, err := c.Client.CoreV1().Services("").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	seen := c.Observe()
	var owners []*owner
	for _, a := range apps {
		owners = append(owners, startOwner(t, c, a))
	}

	result := c.Run("rollout", c.Plan(text), "--yes")
	atExit := c.Now()
	c.ExpectNoneReleased()
	c.ExpectOnlySurgePatches()

	expectServed(t, seen, services.Items, apps)
	for i, a := range apps {
		edits := owners[i].stop()
		if a.runsOnce {
			expectNotInterrupted(t, seen, a.names[0])
			continue
		}
		if a.kind == kindGroups {
			expectOneGroupAtATime(t, seen, a, atExit, result.Code)
			continue
		}
		expectWithinBounds(t, seen, a, edits)
		// A deploy that is still going on keeps its own pods down.
		wanted := slices.Min(edits.wanted(a, math.MaxInt64))
		if back := atExit.Available(a.minReady, a.names...); result.Code == 0 && back < wanted && !a.change.updates() {
			t.Errorf("%v has %d of %d available pods after exit 0", a.names, back, wanted)
		}
	}
	if blocked {
		result.ExpectExit(3).ExpectOutput("cannot-return")
		c.ExpectNoWrites()
		return
	}
	if broken {
		result.ExpectExit(4)
		return
	}
	result.ExpectExit(0)
	for _, pod := range atExit.Pods {
		if !m.returns && slices.Contains(m.targets, pod.Spec.NodeName) && h.PodReady(pod) {
			t.Errorf("pod %s is still on %s", pod.Name, pod.Spec.NodeName)
		}
	}
}

// expectNotInterrupted lets a pod be deleted once it has succeeded, as NoExecute does.
func expectNotInterrupted(t *testing.T, seen *h.Observer, workload string) {
	for _, change := range seen.Changes() {
		if pod := change.Pod; pod != nil && h.WorkloadOf(pod) == workload && pod.DeletionTimestamp != nil && pod.Status.Phase != corev1.PodSucceeded {
			t.Errorf("pod %s was ended before it had finished", pod.Name)
		}
	}
}
