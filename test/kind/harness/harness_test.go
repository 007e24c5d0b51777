package harness

import (
	"os/exec"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// The suite's verdicts rest on the harness, so these tests show that it sees harm when there is some.

func TestMain(m *testing.M) { Main(m) }

func clientOf(cli CLI) kubernetes.Interface { return kubernetes.NewForConfigOrDie(cli.RESTConfig()) }

func TestBuildersPlacePodsAndResetRemovesEverything(t *testing.T) {
	c := New(t)
	c.AddNodes(3)
	before := c.NodeStates()
	c.Deployment("shop/web", 4, On("n3", "n1"), Tolerates(""))
	c.StatefulSet("shop/db", 2, On("n2", "n3"), LocalVolumes())
	c.DaemonSet("kube-system/agent")
	c.Job("batch/report", On("n2"))
	c.Pod("shop/debug", On("n1"), Claim("scratch"), NoWait())
	c.NetworkVolume("shop/scratch")
	c.PDB("shop/web", MaxUnavailable("50%"))
	c.Apply(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: caches.example.com}
		spec:
		  group: example.com
		  scope: Namespaced
		  names: {plural: caches, kind: Cache}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
		---
		apiVersion: example.com/v1
		kind: Cache
		metadata: {name: sessions, namespace: shop, finalizers: [example.com/keep]}`)

	Equal(t, "web", c.ReadyOn("shop/web"), []string{"n1", "n1", "n3", "n3"})
	Equal(t, "db", c.ReadyOn("shop/db"), []string{"n2", "n3"})
	Equal(t, "agent", c.ReadyOn("kube-system/agent"), []string{"n1", "n2", "n3"})
	Equal(t, "report", c.ReadyOn("batch/report"), []string{"n2"})
	Equal(t, "allowed disruptions", c.Budget("shop/web").Status.DisruptionsAllowed, 2)
	c.ExpectNodeStates(before)

	c.must(c.cp.reset())
	Equal(t, "what is left", c.Kubectl("get", "-A", "-o", "name", "nodes,pods,deploy,sts,ds,jobs,pdb,pv,pvc,crd"), "")
	Equal(t, "namespaces", c.Kubectl("get", "-o", "jsonpath={..metadata.name}", "namespaces"), "default kube-node-lease kube-public kube-system")
}

func TestObserverAndAuditLogTellEvictionFromDeletion(t *testing.T) {
	c := New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, On("n1"), StartsIn(time.Second))
	c.Deployment("shop/cache", 1, On("n1"), Tolerates("retired"))
	seen := c.Observe()

	cache := c.Pods("shop/cache")[0]
	c.must(clientOf(c.CLI).PolicyV1().Evictions("shop").Evict(t.Context(), &policyv1.Eviction{ObjectMeta: objectMeta("shop/" + cache.Name)}))
	c.EditNode("n1", Tainted("retired:NoExecute"))
	c.Eventually("web to move", func() bool { nodes := c.ReadyOn("shop/web"); return len(nodes) == 2 && nodes[0] == "n2" })
	c.EditNode("n1", Untainted("retired:NoExecute"))

	Equal(t, "lowest Ready of web", seen.LowestReady("shop/web"), 0)
	Equal(t, "taints", seen.TaintLog(), []string{"n1 +retired:NoExecute", "n1 -retired:NoExecute"})
	Equal(t, "most tainted nodes", seen.MostNodesAtOnce(func(n *corev1.Node) bool { return TaintsOf(n) != nil }), 1)
	var evicted []bool
	for _, departure := range seen.Departures() {
		evicted = append(evicted, departure.Evicted)
	}
	Equal(t, "evicted", evicted, []bool{true, false, false})
	Equal(t, "writes", c.Requests().Writes().Names(), []string{cache.Name})
	Equal(t, "deletions", len(c.podDeletes()), 2)
	c.ForgetRequests()
	c.ExpectNoWrites()
}

func TestRoleHasOnlyItsRights(t *testing.T) {
	c := New(t)
	client := clientOf(c.Role(Allow("list", "nodes"))).CoreV1()
	_, err := client.Nodes().List(t.Context(), metav1.ListOptions{})
	c.must(err)
	if _, err := client.Pods("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing pods: got %v, want Forbidden", err)
	}
	Equal(t, "refused requests", len(c.Requests().Refused().To("pods")), 1)
}

func TestSimulatedKubelets(t *testing.T) {
	c := New(t)
	c.AddNodes(3)

	c.Job("batch/report")
	c.FinishPod("batch/report")
	c.Eventually("the Job to succeed", func() bool { return c.Pods("batch/report")[0].Status.Phase == corev1.PodSucceeded })

	c.Deployment("shop/web", 1, On("n1"), ReadyOnlyOn("n1"))
	c.KillKubelet("n1")
	stuck := c.Pods("shop/web")[0]
	c.must(c.Client.CoreV1().Pods("shop").Delete(t.Context(), stuck.Name, metav1.DeleteOptions{}))

	seen, bootID := c.Observe(), c.Node("n2").Status.NodeInfo.BootID
	c.must(exec.CommandContext(t.Context(), "env", "TAINTCTL_NODE=n2", c.Script("reboot.sh", c.RebootCommand(time.Second))).Run())
	c.Eventually("n2 to boot", func() bool { node := c.Node("n2"); return NodeReady(node) && node.Status.NodeInfo.BootID != bootID })
	Equal(t, "most nodes down", seen.MostNodesAtOnce(func(n *corev1.Node) bool { return !NodeReady(n) }), 2)

	c.Eventually("a replacement beside the stuck pod", func() bool { return len(c.Pods("shop/web")) == 2 })
	Equal(t, "Ready pods", c.ReadyOn("shop/web"), nil)
	c.ReviveKubelet("n1")
	c.Eventually("the stuck pod to go", func() bool { return len(c.Pods("shop/web")) == 1 })
}

func TestWithdrawnPodIsOutOfItsServiceUntilTheKubeletPutsReadyBack(t *testing.T) {
	c := New(t)
	c.AddNodes(1)
	c.Deployment("shop/web", 1)
	c.Service("shop/web")
	pod, seen := c.Pods("shop/web")[0], c.Observe()

	withdrawn := time.Now()
	c.Withdraw(pod)
	c.AwaitEndpoints("shop/web")
	c.AwaitEndpoints("shop/web", pod.Name)

	if took := time.Since(withdrawn); took < 9*time.Second {
		t.Errorf("the pod was Ready again after %s", took)
	}
	Equal(t, "lowest Ready", seen.LowestReady("shop/web"), 0)
	Equal(t, "most live", seen.MostLive("shop/web"), 1)
	Equal(t, "Ready", PodCondition(&c.Pods("shop/web")[0], corev1.PodReady), PodCondition(&pod, corev1.PodReady))
}

func TestOnlyTheWritesOfASurgePassForOne(t *testing.T) {
	for _, tc := range []struct {
		resource, body string
		want           bool
	}{
		{"pods", `{"metadata":{"resourceVersion":"7","ownerReferences":[{}],"labels":{"pod-template-hash":null},"annotations":{"taintctl/released":"{}"}}}`, true},
		{"pods", `{"metadata":{"ownerReferences":[{}],"annotations":{"taintctl/released":"{}"}}}`, false},
		{"pods", `{"metadata":{"resourceVersion":"7","labels":{"app":null},"annotations":{"taintctl/released":"{}"}}}`, false},
		{"pods", `{"metadata":{"resourceVersion":"7","annotations":{"taintctl/released":null}},"spec":{}}`, false},
		{"pods/status", `{"metadata":{"uid":"a"},"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, true},
		{"pods/status", `{"metadata":{"uid":"a"},"status":{"conditions":[{"type":"PodScheduled"}]}}`, false},
		{"pods/status", `{"metadata":{"uid":"a"},"status":{"phase":"Failed"}}`, false},
	} {
		Equal(t, tc.body, isSurgePatch(Request{Resource: tc.resource, Body: tc.body}), tc.want)
	}
}

func TestStoppedKubeletShowsOnlyInItsLease(t *testing.T) {
	c := New(t)
	c.AddNodes(2)
	c.must(exec.CommandContext(t.Context(), "env", "TAINTCTL_NODE=n1", c.Script("stop.sh", c.StopKubeletCommand())).Run())
	stopped := time.Now()
	c.Eventually("n2 to go on renewing", func() bool { return c.LastHeartbeat("n2").After(stopped.Add(2 * time.Second)) })
	Equal(t, "n1 renewed", c.LastHeartbeat("n1").After(stopped), false)
	Equal(t, "n1 is Ready", NodeReady(c.Node("n1")), true)
}

func TestPodsRestartAMomentAfterTheNewBootID(t *testing.T) {
	c := New(t)
	c.AddNodes(2)
	c.DaemonSet("kube-system/agent", RestartsIn(time.Second))
	c.StaticPod("kube-system/etcd", On("n1", "n2"), RestartsIn(time.Hour))
	seen, bootID := c.Observe(), c.Node("n1").Status.NodeInfo.BootID

	c.Reboot("n1", time.Second)
	c.Eventually("n1 to boot", func() bool { return c.Node("n1").Status.NodeInfo.BootID != bootID })
	booted := time.Now().Truncate(time.Second)
	c.AwaitReady("kube-system/etcd", 1)
	c.Eventually("the agent to be back", func() bool {
		agent := c.PodsOn("n1")[0]
		status := agent.Status.ContainerStatuses[0]
		return PodReady(&agent) && status.RestartCount == 1 && !status.State.Running.StartedAt.Time.Before(booted) &&
			!PodCondition(&agent, corev1.PodReady).LastTransitionTime.Time.Before(booted)
	})
	Equal(t, "lowest Ready of the agent", seen.LowestReady("kube-system/agent"), 1)
	Equal(t, "etcd", c.ReadyOn("kube-system/etcd"), []string{"n2"})
}

func TestClusterSurvivesAnAPIServerRestart(t *testing.T) {
	c := New(t)
	c.AddNodes(1)
	seen := c.Observe()
	c.StopAPIServer()
	if _, err := c.Client.Discovery().ServerVersion(); err == nil {
		t.Fatal("the API server answers after being stopped")
	}
	c.StartAPIServer()
	c.Deployment("shop/web", 1)
	c.EditNode("n1", Tainted("a:NoSchedule"))
	Equal(t, "taints", seen.TaintLog(), []string{"n1 +a:NoSchedule"})
}
