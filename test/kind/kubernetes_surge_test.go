package kind_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// setOwnership gives a pod the owners and labels that this version of it has.
func setOwnership(t *testing.T, c *h.Cluster, version corev1.Pod) {
	t.Helper()
	pods := c.Client.CoreV1().Pods(version.Namespace)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := pods.Get(t.Context(), version.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod.OwnerReferences, pod.Labels = version.OwnerReferences, version.Labels
		_, err = pods.Update(t.Context(), pod, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// releaseByHand releases the first pod of a Deployment, and returns it as it was.
func releaseByHand(t *testing.T, c *h.Cluster, workload string) corev1.Pod {
	t.Helper()
	was := c.Pods(workload)[0]
	releasePodByHand(t, c, was)
	return was
}

// releasePodByHand makes the pod's Deployment its controller, and drops the hash.
func releasePodByHand(t *testing.T, c *h.Cluster, was corev1.Pod) {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(was.Namespace).Get(t.Context(), was.Labels["app"], metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	released := was.DeepCopy()
	released.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: deployment.Name, UID: deployment.UID, Controller: new(true)}}
	delete(released.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	setOwnership(t, c, *released)
}

func awaitPodCount(c *h.Cluster, workload string, want int) {
	c.Eventually("the number of pods of "+workload, func() bool { return len(c.Pods(workload)) == want })
}

// deployWithHeldReplacements creates a Deployment of one Ready pod, whose later pods wait for LetStart.
func deployWithHeldReplacements(c *h.Cluster, workload string) {
	c.Deployment(workload, 1, h.ReadyOnlyOn(), h.NoWait())
	awaitPodCount(c, workload, 1)
	c.LetStart(workload)
	c.AwaitReady(workload, 1)
}

func awaitHealthyInBudget(c *h.Cluster, budget string, want int32) {
	c.Eventually("the budget "+budget+" to count its pods", func() bool { return c.Budget(budget).Status.CurrentHealthy == want })
}

// testFacts runs each fact as a subtest, all on one cluster with the node n1.
func testFacts(t *testing.T, facts map[string]func(*testing.T, *h.Cluster)) {
	t.Helper()
	c := h.New(t)
	c.AddNodes(1)
	for name, fact := range facts {
		t.Run(name, func(t *testing.T) { fact(t, c.For(t)) })
	}
}

func TestKubernetesReplacesAReleasedPodAndKeepsItWithItsDeployment(t *testing.T) {
	t.Parallel()
	testFacts(t, map[string]func(*testing.T, *h.Cluster){
		"it is replaced, even while paused, with no new generation or revision": func(t *testing.T, c *h.Cluster) {
			c.Deployment("replaced/running", 1)
			c.Deployment("replaced/paused", 1)
			c.Kubectl("rollout", "pause", "--namespace=replaced", "deployment/paused")
			versions := deploymentVersions(c, "replaced")
			for _, workload := range []string{"replaced/running", "replaced/paused"} {
				releaseByHand(t, c, workload)
				c.AwaitReady(workload, 2)
			}
			h.Equal(t, "generations and revisions", deploymentVersions(c, "replaced"), versions)
		},
		"it outlasts a scale to zero, and goes with its Deployment": func(t *testing.T, c *h.Cluster) {
			c.Deployment("facts/deleted", 1)
			released := releaseByHand(t, c, "facts/deleted")
			c.AwaitReady("facts/deleted", 2)
			c.Scale("facts/deleted", 0)
			awaitPodCount(c, "facts/deleted", 1)
			h.Equal(t, "the pod that is left", c.Pods("facts/deleted")[0].Name, released.Name)
			c.Kubectl("delete", "--namespace=facts", "deployment/deleted")
			awaitPodCount(c, "facts/deleted", 0)
		},
		"a full quota shows on the ReplicaSet": func(t *testing.T, c *h.Cluster) {
			c.Deployment("full/web", 1)
			fillQuota(t, c, "full", 1)
			set := releaseByHand(t, c, "full/web").OwnerReferences[0].Name
			c.Eventually("a ReplicaFailure that names the quota", func() bool {
				message := c.Kubectl("get", "--namespace=full", "replicaset", set, "-o", `jsonpath={.status.conditions[?(@.type=="ReplicaFailure")].message}`)
				return strings.Contains(message, "exceeded quota")
			})
		},
		"given back, it stays and its unready replacement goes": func(t *testing.T, c *h.Cluster) {
			deployWithHeldReplacements(c, "facts/returned")
			was := releaseByHand(t, c, "facts/returned")
			awaitPodCount(c, "facts/returned", 2)
			setOwnership(t, c, was)
			awaitPodCount(c, "facts/returned", 1)
			h.Equal(t, "the pod that is left", c.Pods("facts/returned")[0].Name, was.Name)
		},
		"given back beside a Ready replacement, it costs a pod on a more crowded node": func(t *testing.T, c *h.Cluster) {
			c.AddNode("crowded")
			c.Deployment("facts/bystanders", 4, h.On("n1", "crowded", "crowded", "crowded"))
			c.EditNode("crowded", h.Cordoned())
			pods := c.Pods("facts/bystanders")
			was := pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "n1" })]
			releasePodByHand(t, c, was)
			c.AwaitReady("facts/bystanders", 5)
			c.AwaitKubectl("wait", "--namespace=facts", "replicaset/"+was.OwnerReferences[0].Name, "--for=jsonpath={.status.readyReplicas}=4")
			setOwnership(t, c, was)
			awaitPodCount(c, "facts/bystanders", 4)
			h.Equal(t, "Ready on", c.ReadyOn("facts/bystanders"), []string{"crowded", "crowded", "n1", "n1"})
		},
		"given back to a ReplicaSet that an update has emptied, it goes though it is the last that is Ready": func(t *testing.T, c *h.Cluster) {
			c.Deployment("facts/emptied", 1, surgesBy(0))
			was := releaseByHand(t, c, "facts/emptied")
			c.AwaitReady("facts/emptied", 2)
			c.Kubectl("patch", "--namespace=facts", "deployment/emptied", "--patch", `{"spec":{"template":{"metadata":{"annotations":{"sandbox/ready-on":""}}}}}`)
			c.AwaitReady("facts/emptied", 1)
			setOwnership(t, c, was)
			c.AwaitReady("facts/emptied", 0)
		},
	})
}

func TestKubernetesCountsAReleasedPodInItsBudget(t *testing.T) {
	t.Parallel()
	givesWay := func(workload string, budget h.BudgetOption) func(*testing.T, *h.Cluster) {
		return func(t *testing.T, c *h.Cluster) {
			deployWithHeldReplacements(c, workload)
			c.PDB(workload, budget)
			pod := releaseByHand(t, c, workload)
			awaitPodCount(c, workload, 2)
			h.Equal(t, "reply while the replacement starts", evictionReply(t, c, pod, metav1.DeleteOptions{}), "429 DisruptionBudget")

			c.LetStart(workload)
			awaitHealthyInBudget(c, workload, 2)
			h.Equal(t, "healthy pods that it wants", c.Budget(workload).Status.DesiredHealthy, 1)
			h.Equal(t, "reply once that is Ready", evictionReply(t, c, pod, metav1.DeleteOptions{}), "201")
		}
	}
	testFacts(t, map[string]func(*testing.T, *h.Cluster){
		"minAvailable 1":    givesWay("facts/one", h.MinAvailable("1")),
		"minAvailable 100%": givesWay("facts/all", h.MinAvailable("100%")),
		"maxUnavailable 0":  givesWay("facts/none", h.MaxUnavailable("0")),
	})
}

func TestKubernetesTreatsAWithdrawnPodAsUnready(t *testing.T) {
	t.Parallel()
	plain, dryRun := metav1.DeleteOptions{}, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	testFacts(t, map[string]func(*testing.T, *h.Cluster){
		"it leaves a Service, unless that publishes unready addresses": func(t *testing.T, c *h.Cluster) {
			c.StatefulSet("facts/served", 2)
			selecting := func(s *corev1.ServiceSpec) { s.Selector = map[string]string{"app": "served"} }
			c.Service("facts/served")
			c.Service("facts/headless", selecting, func(s *corev1.ServiceSpec) { s.ClusterIP = corev1.ClusterIPNone })
			c.Service("facts/peers", selecting, func(s *corev1.ServiceSpec) { s.PublishNotReadyAddresses = true })
			c.AwaitEndpoints("facts/headless", "served-0", "served-1")
			c.AwaitEndpoints("facts/peers", "served-0", "served-1")

			c.Withdraw(c.Pods("facts/served")[0])

			c.AwaitEndpoints("facts/served", "served-1")
			c.AwaitEndpoints("facts/headless", "served-1")
			c.Eventually("the slice of the peers to show the change", func() bool {
				serving := c.Kubectl("get", "--namespace=facts", "endpointslices", "--selector=kubernetes.io/service-name=peers", "-o", "jsonpath={..serving}")
				return slices.Contains(strings.Fields(serving), "false")
			})
			h.Equal(t, "peers", c.Endpoints("facts/peers"), []string{"served-0", "served-1"})
		},
		"it slips past a budget with AlwaysAllow": func(t *testing.T, c *h.Cluster) {
			c.Deployment("facts/lenient", 2)
			c.PDB("facts/lenient", h.MinAvailable("2"), func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) })
			pod := c.Pods("facts/lenient")[0]
			h.Equal(t, "a dry run while it is Ready", evictionReply(t, c, pod, dryRun), "429 DisruptionBudget")
			c.Withdraw(pod)
			awaitHealthyInBudget(c, "facts/lenient", 1)
			h.Equal(t, "reply once it is withdrawn", evictionReply(t, c, pod, plain), "201")
		},
		"the dry run before it reserves nothing": func(t *testing.T, c *h.Cluster) {
			c.StatefulSet("facts/raced", 2, h.Edit(func(s *appsv1.StatefulSet) { s.Spec.Template.Finalizers = []string{"example.com/keep"} }))
			c.PDB("facts/raced", h.MaxUnavailable("1"))
			pods := c.Pods("facts/raced")
			h.Equal(t, "the dry run", evictionReply(t, c, pods[0], dryRun), "201")
			h.Equal(t, "the eviction of another pod", evictionReply(t, c, pods[1], plain), "201")
			h.Equal(t, "the real eviction", evictionReply(t, c, pods[0], plain), "429 DisruptionBudget")
		},
	})
}
