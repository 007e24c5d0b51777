package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

const (
	targets     = "pool=batch"
	deployments = 10
)

// drainWork is a drain of nodes that each hold, on average, one replica of every Deployment.
type drainWork struct {
	apps, nodes, spares int
	start, stop         time.Duration
	oneAtATime, served  bool
}

func (w drainWork) pods() int { return w.apps * w.nodes }

// mostRefused allows one refusal for every twelve pods.
func (w drainWork) mostRefused() int { return w.pods() / 12 }

// load returns the targets. The spare nodes join last, so that every pod starts on a target.
func (w drainWork) load(c *harness.Cluster) []string {
	nodes := c.AddNodes(w.nodes, harness.Labelled(targets))
	startApps(c, w.apps, w.nodes, w.start, w.stop)
	for i := 0; w.served && i < w.apps; i++ {
		c.Service(fmt.Sprintf("shop/app-%d", i))
	}
	c.AddNodes(w.spares)
	settle(c)
	return nodes
}

// startApps starts the Deployments, each under a budget that lets one pod go at a time.
func startApps(c *harness.Cluster, apps, replicas int, start, stop time.Duration) {
	name := func(i int) string { return fmt.Sprintf("shop/app-%d", i) }
	for i := range apps {
		c.Deployment(name(i), replicas, harness.NoWait(), harness.Requests("cpu=100m", "memory=128Mi"), harness.StartsIn(start), harness.StopsIn(stop))
	}
	for i := range apps {
		c.AwaitReady(name(i), replicas)
		c.PDB(name(i), harness.MaxUnavailable("1"))
	}
}

func (w drainWork) commands(c *harness.Cluster, t tool, nodes []string) [][]string {
	if t == earlier {
		t = taintctl
	}
	switch {
	case t == taintctl && w.oneAtATime:
		return [][]string{rollout(c, "bench", "0s", "drain")}
	case t == taintctl:
		return [][]string{rollout(c, "bench", "0s", "{drain: {batch: 100%}}")}
	case t == floor && w.oneAtATime:
		return [][]string{{"drain-each", targets}}
	case t == floor:
		return [][]string{{"drain", targets}}
	case !w.oneAtATime:
		return [][]string{{"drain", "--selector", targets}}
	}
	var commands [][]string
	for _, node := range nodes {
		commands = append(commands, []string{"drain", node})
	}
	return commands
}

// rollout gives the arguments that run a plan of these steps on the targets.
func rollout(c *harness.Cluster, name, soak, steps string) []string {
	return []string{"rollout", "--yes", planOf(c, name, soak, steps)}
}

func planOf(c *harness.Cluster, name, soak, steps string) string {
	return c.Plan(fmt.Sprintf("name: %s\ntaint: dedicated=batch\nnodes: {selector: %s}\ngates: {soak: %s}\nsteps: [%s]", name, targets, soak, steps))
}

func expectEmpty(t testing.TB, c *harness.Cluster, nodes []string) {
	t.Helper()
	for _, node := range nodes {
		if left := c.PodsOn(node); len(left) > 0 {
			t.Fatalf("%d pods are left on %s", len(left), node)
		}
	}
}

func (w drainWork) compare(b *testing.B, how string) *row {
	r := newRow(b, fmt.Sprintf("Drain %d of %d nodes %s: %d pods that start in %s and stop in %s", w.nodes, w.nodes+w.spares, how, w.pods(), w.start, w.stop))
	inTurn(*runs, func(t tool) {
		withSandbox(b, func(c *harness.Cluster) {
			nodes := w.load(c)
			r.measure(c, t, patience, w.commands(c, t, nodes)...)
			expectEmpty(b, c, nodes)
		})
	})
	return r
}

func BenchmarkDrain(b *testing.B) {
	w := drainWork{apps: deployments, nodes: sized(6, 2), spares: 6, start: time.Second, stop: time.Second}
	r := w.compare(b, "in one wave")
	r.print(r.timeAgainst(kubectl, 0.3), r.worst("moves", moves, w.pods()), r.worst("refused evictions", refused, w.mostRefused()))
}

func BenchmarkServedDrain(b *testing.B) {
	w := drainWork{apps: deployments, nodes: sized(6, 2), spares: 6, start: time.Second, stop: time.Second, served: true}
	r := w.compare(b, "in one wave, behind Services")
	r.print(r.worst("moves", moves, w.pods()))
}

func BenchmarkSlowDrain(b *testing.B) {
	r := drainWork{apps: deployments, nodes: sized(6, 2), spares: 6, start: time.Second, stop: 10 * time.Second}.compare(b, "in one wave")
	r.print(r.timeAgainst(kubectl, 0.28))
}

func BenchmarkOneAtATime(b *testing.B) {
	w := drainWork{apps: deployments, nodes: sized(6, 2), spares: 2, start: time.Second, stop: time.Second, oneAtATime: true}
	r := w.compare(b, "one at a time")
	r.print(r.worst("moves", moves, w.pods()))
}

func TestDrainMovesEachPodOnceAndAsksLittleElseAboutIt(t *testing.T) {
	for name, w := range map[string]drainWork{
		"in one wave":   {apps: 5, nodes: 6, spares: 6, start: time.Second, stop: time.Second},
		"one at a time": {apps: 10, nodes: 3, spares: 2, oneAtATime: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			nodes := w.load(c)
			c.Run(w.commands(c, taintctl, nodes)[0]...).ExpectExit(0)
			expectEmpty(t, c, nodes)

			log := c.Requests()
			harness.Equal(t, "moves", len(log.Evictions().Succeeded()), 30)
			if got := log.Evictions().Refused(); len(got) > w.mostRefused() {
				t.Errorf("%d evictions were refused, want at most %d: %v", len(got), w.mostRefused(), got)
			}
			c.ExpectOnlySurgePatches()
			releases := log.To("pods").Writes()
			harness.Equal(t, "released pods", slices.Sorted(slices.Values(releases.Succeeded().Names())), slices.Sorted(slices.Values(log.Evictions().Succeeded().Names())))
			if got := releases.Refused(); len(got) > w.mostRefused() {
				t.Errorf("%d releases were refused, want at most %d: %v", len(got), w.mostRefused(), got)
			}
			harness.Equal(t, "status patches of pods that no Service selects", log.To("pods/status").Writes(), nil)
			replacements := log.Where(func(r harness.Request) bool { return r.Resource == "pods" && r.Verb == "create" })
			waves := 1
			if w.oneAtATime {
				waves = w.nodes
			}
			if len(replacements) > w.apps*waves {
				t.Errorf("%d dry runs of a replacement, for %d workloads in %d waves", len(replacements), w.apps, waves)
			}
			// Each release has one read and one dry run of the eviction. The rest must not come to one for each pod.
			aboutPods := log.Where(func(r harness.Request) bool { return strings.HasPrefix(r.Resource, "pods") })
			if rest := len(aboutPods) - len(log.Evictions()) - 3*len(releases) - len(replacements); rest >= w.pods() {
				t.Errorf("%d other reads and dry runs for %d pods: %v", rest, w.pods(), aboutPods)
			}
		})
	}
}
