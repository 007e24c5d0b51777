// Package harness runs the built taintctl against a real control plane and
// lets a test judge it from the cluster's side.
//
// A typical test:
//
//	func TestDrainKeepsOneReplicaReady(t *testing.T) {
//		t.Parallel()
//		c := harness.New(t)
//		c.AddNodes(3) // n1, n2, n3
//		c.Deployment("shop/web", 2, harness.On("n1"), harness.StartsIn(time.Second))
//		c.PDB("shop/web", harness.MaxUnavailable("1"))
//		plan := c.Plan(`
//			name: retire
//			taint: retired
//			nodes: {names: [n1]}
//			gates: {soak: 0s}
//			steps: [drain]`)
//
//		seen := c.Observe()
//		c.Run("rollout", plan, "--yes").ExpectExit(0)
//
//		if got := seen.LowestReady("shop/web"); got != 1 { ... }
//		if got := c.Requests().Evictions().Succeeded(); len(got) != 2 { ... }
//	}
//
// # Clusters
//
// [New] lends a test an empty cluster of its own. Sandboxes start on demand, one
// for each test that is running, and are emptied and reused; go test's -parallel
// bounds their number. Whatever a test creates is removed, of any kind, but edits
// to built-in objects (the default namespace, say) are not undone: a test that
// makes any calls [Cluster.Discard]. [Dedicated] starts a sandbox for one
// benchmark. The package's TestMain must call [Main].
//
// Methods end the test on any error, so call them from the test's goroutine.
// Objects are named "namespace/name", and namespaces are created as needed.
// [Cluster.Client] is an administrator's client for all that is not covered.
//
// # Building a state
//
// Builders return once the state is real: nodes schedulable, pods Ready, budgets
// observed. See [Cluster.AddNodes], [Cluster.Deployment], [Cluster.StatefulSet],
// [Cluster.DaemonSet], [Cluster.Job], [Cluster.Pod], [Cluster.StaticPod],
// [Cluster.Operator], [Cluster.EvictionWebhook], [Cluster.PDB] and
// [Cluster.NetworkVolume], and for any other object [Cluster.Apply] and
// [Cluster.Create]. A workload's pods carry the label app=<name>, by which
// the harness finds them. [On] starts them on chosen nodes without pinning them there.
//
// Faults: [ReadyOnlyOn], [RestartsIn], [Cluster.KillKubelet], [Cluster.StopKubeletCommand], [Cluster.Reboot],
// [Cluster.RebootCommand], [Cluster.RestartAPIServer], [Cluster.Role], and
// [CLI.Proxy] for lost replies, refusals and stalled watches.
//
// # Running taintctl
//
// [CLI.Run] and [CLI.Start] give it an empty home directory, a kubeconfig of its
// own and none of the caller's settings. [Offline] does so without a cluster.
// Its output is logged when the test fails.
//
// # Judging
//
// [Cluster.Observe] records every version of every pod and node from then on.
// [Cluster.Requests] is what taintctl asked of the API server, from the audit log.
// [Eventually] waits for a condition; no test should sleep.
//
// A released pod counts as one of its workload's, and a withdrawn one as not Ready. For a surge, see [Observer.MostLive],
// [Cluster.Service], [Cluster.Endpoints], [Cluster.ExpectNoneReleased] and [Cluster.ExpectOnlySurgePatches].
//
// # On kind
//
// With TAINTCTL_TEST_KIND_DIR set (see `make test-kind`), tests take turns on that
// cluster instead. Its workers stand in for the nodes that a test adds, and whatever
// needs a simulated kubelet ends the test.
//
// # On real nodes
//
// Under `sandbox -nodes` (see `make test-nodes`), tests take turns on three real nodes in
// the same way. Each pod is a web server that honours [StartsIn], [RestartsIn] and [PreStop],
// and [Cluster.StartLoad] counts the requests that it fails. [Cluster.StaticPod],
// [Cluster.RebootCommand] and [Cluster.StopKubeletCommand] do the real thing.
package harness
