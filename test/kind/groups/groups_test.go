//go:build lws

// Package groups drains nodes under the real LeaderWorkerSet controller, with taintctl and with kubectl.
package groups

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	name = "ml/llm"
	gpu  = "example.com/gpu"
	// staysDown is how long a group is given to come back after a drain has exited.
	staysDown = 30 * time.Second
)

// start returns a cluster with no nodes, on which the controller runs.
func start(t *testing.T) *h.Cluster {
	t.Parallel()
	c := h.Dedicated(t, h.WithAudit)
	log, err := os.Create(c.Path("lws.log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(h.RepoPath(t, "bin/lws"), c.AdminKubeconfig(), h.RepoPath(t, "bin/lws-config"))
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"TMPDIR=" + t.TempDir()}, log, log
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("%v\nmake bin/lws builds it", err)
	}
	t.Cleanup(func() {
		_, _ = stdin.Close(), cmd.Wait()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the controller's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	c.Namespace("ml")
	return c
}

// set is a LeaderWorkerSet whose pods take five seconds to start and one to stop. Each worker needs a GPU, and a node without another of its group.
type set struct {
	groups, size int
	// annotations are its own, and leader and policy further fields of its leaders' spec and of its leaderWorkerTemplate.
	annotations, leader, policy string
}

func (s set) create(t *testing.T, c *h.Cluster) {
	const pod = `metadata: {annotations: {sandbox/start-seconds: "5", sandbox/stop-seconds: "1"}, labels: {role: %s}}`
	file := c.File("set.yaml", fmt.Sprintf(`
		apiVersion: leaderworkerset.x-k8s.io/v1
		kind: LeaderWorkerSet
		metadata: {name: llm, namespace: ml, annotations: {%s}}
		spec:
		  replicas: %d
		  leaderWorkerTemplate:
		    size: %d
		    %s
		    leaderTemplate:
		      `+pod+`
		      spec: {containers: [{name: main, image: llm}], %s}
		    workerTemplate:
		      `+pod+`
		      spec:
		        containers: [{name: main, image: llm, resources: {limits: {%s: 1}}}]
		        affinity:
		          podAntiAffinity:
		            requiredDuringSchedulingIgnoredDuringExecution:
		              - topologyKey: kubernetes.io/hostname
		                labelSelector: {matchLabels: {role: worker}}
		                matchLabelKeys: [leaderworkerset.sigs.k8s.io/group-key]`, s.annotations, s.groups, s.size, s.policy, "leader", s.leader, "worker", gpu))
	h.Succeeds(t, "creating the LeaderWorkerSet", func() error {
		_, err := c.TryKubectl("get", "mutatingwebhookconfiguration", "mutating-webhook-configuration")
		if err == nil {
			_, err = c.TryKubectl("create", "--filename", file)
		}
		return err
	})
	awaitWhole(c, s.groups)
}

func awaitWhole(c *h.Cluster, groups int) {
	c.Eventually("the groups to be whole", func() bool { return c.Now().WholeGroups(name) == groups })
}

func gpus(count int) h.NodeOption { return h.Capacity(fmt.Sprint(gpu, "=", count)) }

// onTwoNodes has the leaders on n3, and a worker of each group on n1 and on n2. n4 is spare.
func onTwoNodes(t *testing.T, c *h.Cluster, s set) {
	c.AddNodes(2, gpus(s.groups))
	c.AddNodes(1, h.Labelled("pool=cpu"))
	s.size, s.leader = 3, "nodeSelector: {pool: cpu}"
	s.create(t, c)
	c.AddNodes(1, gpus(s.groups))
}

// onARack has one group on the rack of n1 and n2. That of n3 and n4 is free.
func onARack(t *testing.T, c *h.Cluster, s set) {
	c.AddNodes(2, gpus(1), h.Labelled("rack=a"))
	s.groups, s.size, s.annotations = 1, 3, "leaderworkerset.sigs.k8s.io/exclusive-topology: rack"
	s.create(t, c)
	c.AddNodes(2, gpus(1), h.Labelled("rack=b"))
}

func plan(c *h.Cluster, nodes []string) string {
	return c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [" + strings.Join(nodes, ", ") + "]}\ngates: {soak: 0s, timeout: 1m}\nsteps: [drain: {batch: all, timeout: 90s}]")
}

func wholeGroups(s h.State) int { return s.WholeGroups(name) }

// TestDrains logs the figures of docs/performance.md.
func TestDrains(t *testing.T) {
	for title, scene := range map[string]struct {
		build  func(*testing.T, *h.Cluster, set)
		groups int
		nodes  []string
	}{
		"a worker of each of two groups": {onTwoNodes, 2, []string{"n1"}},
		"a worker of the only group":     {onTwoNodes, 1, []string{"n1"}},
		"the rack of the only group":     {onARack, 1, []string{"n1", "n2"}},
	} {
		report := func(t *testing.T, c *h.Cluster, seen *h.Observer) (atExit, fewest int) {
			atExit = c.Now().WholeGroups(name)
			c.Eventually("a group to have gone", func() bool { fewest, _ = seen.Lowest(wholeGroups); return fewest < scene.groups })
			// kubectl makes no promise that a group comes back, and now and then one stays down for minutes.
			gone := time.Now()
			c.Eventually("the groups to be whole, or to stay down", func() bool {
				return c.Now().WholeGroups(name) == scene.groups || time.Since(gone) > staysDown
			})
			fewest, outage := seen.Lowest(wholeGroups)
			if c.Now().WholeGroups(name) < scene.groups {
				t.Logf("a group was still down %s after the exit", staysDown)
			} else {
				t.Logf("no group served for %s; %d of %d were whole at the exit", outage.Round(100*time.Millisecond), atExit, scene.groups)
			}
			return atExit, fewest
		}
		t.Run(title+"/taintctl", func(t *testing.T) {
			c := start(t)
			scene.build(t, c, set{groups: scene.groups})
			findings := c.Check(plan(c, scene.nodes))
			h.Equal(t, "blockers", findings.Codes("blocker"), nil)
			if scene.groups == 1 {
				findings.Expect("warning", "downtime", name).Mentions("has one group")
			}
			if len(scene.nodes) == 1 {
				findings.Expect("warning", "group-restart", name).Mentions("llm-0 on n3")
			}
			seen := c.Observe()

			c.Run("rollout", plan(c, scene.nodes), "--yes").ExpectExit(0)

			atExit, fewest := report(t, c, seen)
			h.Equal(t, "whole groups at the exit", atExit, scene.groups)
			h.Equal(t, "fewest whole groups", fewest, scene.groups-1)
			h.Equal(t, "workloads on the drained nodes", c.WorkloadsOn(scene.nodes...), nil)
		})
		t.Run(title+"/kubectl", func(t *testing.T) {
			c := start(t)
			scene.build(t, c, set{groups: scene.groups})
			seen := c.Observe()

			c.Kubectl(append([]string{"drain"}, scene.nodes...)...)

			_, fewest := report(t, c, seen)
			h.Equal(t, "fewest whole groups", fewest, 0)
		})
	}
}

func TestALeaderIsKeptOffARackThatCannotHoldItsGroup(t *testing.T) {
	c := start(t)
	onARack(t, c, set{leader: `affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: rack, operator: In, values: [a]}]}}]}}`})

	c.Run("rollout", plan(c, []string{"n1"}), "--yes").ExpectExit(0)

	h.Equal(t, "whole groups at the exit", c.Now().WholeGroups(name), 1)
	h.Equal(t, "workloads on the old rack", c.WorkloadsOn("n1", "n2"), nil)
	c.ExpectTaints("n2")
}

func TestAGroupThatNoRackHoldsIsNotTouched(t *testing.T) {
	c := start(t)
	onARack(t, c, set{})
	c.EditNode("n4", h.Cordoned())

	c.Run("rollout", plan(c, []string{"n1"}), "--yes").ExpectExit(3).ExpectOutput("LeaderWorkerSet " + name)

	c.ExpectNoWrites()
}

func TestGroupsThatAreNotRestartedWholeStillGoOneAtATime(t *testing.T) {
	c := start(t)
	onTwoNodes(t, c, set{groups: 2, policy: "restartPolicy: None"})
	seen := c.Observe()

	c.Run("rollout", plan(c, []string{"n1"}), "--yes").ExpectExit(0)

	h.Equal(t, "whole groups at the exit", c.Now().WholeGroups(name), 2)
	fewest, _ := seen.Lowest(wholeGroups)
	h.Equal(t, "fewest whole groups", fewest, 1)
}

func TestADrainWaitsForTheSetsOwnUpdate(t *testing.T) {
	c := start(t)
	onTwoNodes(t, c, set{groups: 2})
	seen := c.Observe()
	c.Kubectl("patch", "--namespace=ml", "leaderworkerset/llm", "--type=json", "--patch",
		`[{"op": "replace", "path": "/spec/leaderWorkerTemplate/leaderTemplate/spec/containers/0/image", "value": "llm:2"}]`)
	awaitWhole(c, 1)

	c.Run("rollout", plan(c, []string{"n1"}), "--yes").ExpectExit(0)

	fewest, _ := seen.Lowest(wholeGroups)
	h.Equal(t, "fewest whole groups", fewest, 1)
	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), nil)
}
