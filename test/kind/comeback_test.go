package kind_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// builder makes a workload of one kind.
type builder func(c *h.Cluster, name string, replicas int, options ...h.Option)

// forBothKinds runs the test with a Deployment, which surges, and with a StatefulSet, which is evicted first.
func forBothKinds(t *testing.T, test func(t *testing.T, c *h.Cluster, build builder)) {
	t.Helper()
	for kind, build := range map[string]builder{"Deployment": (*h.Cluster).Deployment, "StatefulSet": (*h.Cluster).StatefulSet} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, h.New(t), build)
		})
	}
}

// drainBlocked expects a drain of n1 to be refused with no write, and returns its report.
func drainBlocked(c *h.Cluster, flags ...string) h.Report {
	c.ForgetRequests()
	c.Run(append([]string{"drain", "n1", "--yes"}, flags...)...).ExpectExit(3)
	c.ExpectNoWrites()
	return c.Run(append([]string{"drain", "n1", "--dry-run", "-o", "json"}, flags...)...).ExpectExit(3).Report()
}

// savedWith saves the usual kinds, and these.
func savedWith(c *h.Cluster, more string) string {
	kinds := "nodes,ns,pods,deploy,rs,sts,ds,rc,jobs,cronjobs,pdb,pvc,pv,sc,csinodes,volumeattachments,svc,quota,netpol," + more
	return c.File("cluster.json", c.Kubectl("get", kinds, "-A", "-o", "json")+`{"saved": "`+kinds+`"}`)
}

func TestNoPodIsMovedThatCannotComeBack(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		c.Namespace("account")
		c.Kubectl("create", "serviceaccount", "--namespace=account", "gone")
		class := c.PriorityClass("gone", 10)
		account := h.Spec(func(s *corev1.PodSpec) { s.ServiceAccountName = "gone" })
		optional := h.Spec(func(s *corev1.PodSpec) {
			source := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "never"}, Optional: new(true)}
			s.Containers[0].EnvFrom = append(s.Containers[0].EnvFrom, corev1.EnvFromSource{SecretRef: source})
		})
		build(c, "secured/app", 1, h.On("n1"))
		build(c, "pruned/app", 1, h.On("n1"), c.ConfigMap("pruned/settings"))
		build(c, "class/app", 1, h.On("n1"), class)
		build(c, "account/app", 1, h.On("n1"), account)
		build(c, "sound/app", 2, h.On("n1"), c.ConfigMap("sound/settings"), optional)
		c.Restrict("secured")
		c.Kubectl("delete", "configmap", "--namespace=pruned", "settings")
		c.Kubectl("delete", "priorityclass", "gone")
		c.Kubectl("delete", "serviceaccount", "--namespace=account", "gone")
		c.AwaitRefusal("class", class)
		c.AwaitRefusal("account", account)
		want := []string{"cannot-return account/app", "cannot-return class/app", "cannot-return pruned/app", "cannot-return secured/app"}

		report := drainBlocked(c)
		h.Equal(t, "blockers", report.Codes("blocker"), want)
		report.Expect("blocker", "cannot-return", "secured/app").Mentions("violates PodSecurity")
		report.Expect("blocker", "cannot-return", "pruned/app").Mentions("ConfigMap pruned/settings, which does not exist")
		report.Expect("blocker", "cannot-return", "class/app").Mentions("no PriorityClass with name gone")

		plan := planForN1(c, "drain")
		c.ForgetRequests()
		c.Check(plan)
		h.Equal(t, "dry runs of pods", len(c.Requests().To("pods").Verb("create")), 5)

		reader := c.Role(h.Allow("get list", "*")).Check(plan)
		h.Equal(t, "blockers with no right to a dry run", reader.Codes("blocker"), want)
		reader.Expect("warning", "unchecked", "").Mentions("may not make a dry run")
		h.Equal(t, "blockers in a snapshot", h.Offline(t).Check(plan, "--snapshot", savedWith(c, "cm,sa,pc")).Codes("blocker"), want)
		h.Equal(t, "blockers of drainable", c.Run("drainable", "-o", "json").ExpectExit(0).Report().Codes("blocker"), want)
	})
}

func TestAPodThatThePoolsOwnPolicyRefusesCannotReturn(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		build(c, "shop/web", 1, h.On("n1"), h.Tolerates("dedicated"))
		denyBy(t, c, c.Plan("name: pool\ntaint: dedicated=batch\nnodes: {names: [n2]}\nintended: [batch/*]\nsteps: [taint: {effect: NoSchedule}]"))
		drainBlocked(c).Expect("blocker", "cannot-return", "shop/web").Mentions("only the workloads that the plan")
	})
}

func TestAQuotaCountsOnlyIfItIsShortOnceThePodHasGone(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		build(c, "shop/web", 2, h.On("n1", "n2"))
		limit := func(pods string) {
			c.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: all}, spec: {hard: {pods: '" + pods + "'}}}")
			c.AwaitKubectl("wait", "--namespace=shop", "resourcequota/all", "--for=jsonpath={.status.hard.pods}="+pods)
		}
		limit("1")
		c.AwaitRefusal("shop")
		drainBlocked(c).Expect("blocker", "cannot-return", "shop/web").Mentions("ResourceQuota shop/all")

		limit("2")
		c.Run("drain", "n1", "--yes").ExpectExit(0)
		h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n2", "n2"})
	})
}

func TestAWebhookThatRefusesDryRunsIsUnchecked(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("shop/db", 1, h.On("n1"))
	c.CreationWebhook("shop", func(dryRun bool) (int32, string) {
		if dryRun {
			return 400, "dry-run is not supported"
		}
		return 0, ""
	})
	c.Run("drain", "n1", "--yes").ExpectExit(0).ExpectOutput("a webhook refuses the dry run")
	h.Equal(t, "Ready on", c.ReadyOn("shop/db"), []string{"n2"})
}

func TestTheEvidenceIsGatheredAgainBeforeTheFirstEviction(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.StatefulSet("shop/db", 1, h.On("n1"), c.ConfigMap("shop/settings"))
	seen := c.Observe()
	run := startHeld(c.CLI, reservePool(c.CLI, "\ngates: {soak: 0s}\nsteps: [taint: {effect: NoSchedule}, pause, drain]"))

	c.Kubectl("delete", "configmap", "--namespace=shop", "settings")
	c.Run("continue", "reserve-batch").ExpectExit(0)

	run.Wait().ExpectExit(4).ExpectOutput("cannot-return", "ConfigMap shop/settings")
	h.Equal(t, "departures", len(seen.Departures()), 0)
}

func TestAnOperatorsPodIsTriedByACopy(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("Database", "shop/db", 2, h.On("n1"), c.PriorityClass("data", 100))
	plan := planForN1(c, "drain")
	h.Equal(t, "findings", c.Check(plan).Findings, nil)
	h.Equal(t, "dry runs of pods", len(c.Requests().To("pods").Verb("create")), 1)

	c.Restrict("shop")
	drainBlocked(c).Expect("blocker", "cannot-return", "shop/db").Mentions("violates PodSecurity")
}

func TestANamespaceThatIsBeingDeletedIsWaitedOut(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("old/db", 2, h.On("n1"), h.EmptyDir("data"))
	c.Kubectl("delete", "namespace", "old", "--wait=false")
	c.Run("drain", "n1", "--yes").ExpectExit(0)
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
	h.Equal(t, "evictions", len(c.Requests().Evictions()), 0)
}

func TestPodsComeBackWithTheirSidecar(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		build(c, "mesh/injector", 1, h.On("n1"), h.StartsIn(2*time.Second), h.Spec(func(s *corev1.PodSpec) { s.PriorityClassName = "system-cluster-critical" }))
		c.Injector("mesh/injector", registrationv1.Ignore, "shop")
		build(c, "shop/web", 2, h.On("n1"))

		c.Run("drain", "n1", "--yes").ExpectExit(0)
		pods := c.Pods("shop/web")
		h.Equal(t, "pods with the sidecar", len(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !h.HasSidecar(&pod) })), 2)

		c.FailPod(c.Pods("mesh/injector")[0], "CrashLoopBackOff")
		c.Run("restore", "n1", "--yes").ExpectExit(0)
		blocked := c.Run("drain", "n2", "--yes").ExpectExit(3)
		blocked.ExpectOutput("cannot-return", "would lack its sidecar")
	})
}

func TestAnInjectorThatIsReadyButOutOfReachBlocks(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("mesh/injector", 1, h.On("n2"))
	c.Injector("mesh/injector", registrationv1.Ignore, "shop")
	c.Deployment("shop/web", 2, h.On("n1"))

	// Without its authority, the API server no longer trusts the webhook's certificate.
	c.Kubectl("patch", "mutatingwebhookconfiguration", "injector", "--type=json", "-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
	c.Eventually("admission to pass it over", func() bool {
		pod, err := c.TryPod("shop")
		return err == nil && !h.HasSidecar(pod)
	})
	drainBlocked(c).Expect("blocker", "cannot-return", "shop/web").Mentions("lacks its sidecar")
}

func TestAWebhookThatMustAdmitItself(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		build(c, "mesh/guard", 1, h.On("n1"))
		c.Injector("mesh/guard", registrationv1.Fail, "mesh")

		drainBlocked(c, "--surge=false").Expect("blocker", "cannot-return", "mesh/guard").Mentions("guard.example.com, which must admit the replacement")
		if strings.HasSuffix(t.Name(), "StatefulSet") {
			drainBlocked(c).Expect("blocker", "cannot-return", "mesh/guard")
			return
		}
		c.Run("drain", "n1", "--yes").ExpectExit(0)
		h.Equal(t, "Ready on", c.ReadyOn("mesh/guard"), []string{"n2"})
	})
}

func TestPodsWaitWhileTheirInjectorIsDown(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("mesh/injector", 1, h.On("n2"))
	c.Injector("mesh/injector", registrationv1.Ignore, "shop")
	c.StatefulSet("shop/web", 2, h.On("n1"), h.ReadyOnlyOn("n1"))
	run := c.Start("drain", "n1", "--yes")
	awaitHeldReplacement(c, run, "shop/web")

	c.Scale("mesh/injector", 0)
	c.Eventually("the injector to go", func() bool { return len(c.Pods("mesh/injector")) == 0 })
	c.LetStart("shop/web")
	run.AwaitOutput("would lack its sidecar")
	h.Equal(t, "evictions meanwhile", len(c.Requests().Evictions().Succeeded()), 1)
	c.Scale("mesh/injector", 1)
	c.Eventually("the drain to end", func() bool {
		c.LetStart("shop/web")
		return run.Exited()
	})

	run.Wait().ExpectExit(0)
	for _, pod := range c.Pods("shop/web") {
		h.Equal(t, pod.Name+" has its sidecar", h.HasSidecar(&pod), true)
	}
}

func TestANewDefaultRequestCounts(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.Capacity("cpu=4"))
	c.StatefulSet("shop/db", 1, h.On("n1"))
	c.Deployment("other/large", 1, h.On("n2"), h.Requests("cpu=3500m"))

	c.Apply("{apiVersion: v1, kind: LimitRange, metadata: {namespace: shop, name: defaults}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}")
	c.Eventually("admission to add the request", func() bool {
		pod, err := c.TryPod("shop")
		return err == nil && !pod.Spec.Containers[0].Resources.Requests.Cpu().IsZero()
	})
	h.Equal(t, "blockers", drainBlocked(c).Codes("blocker"), []string{"no-capacity shop/db"})

	c.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: all}, spec: {hard: {requests.cpu: 900m}}}")
	c.Eventually("the quota to count", func() bool {
		_, err := c.TryPod("shop")
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	})
	drainBlocked(c).Expect("blocker", "cannot-return", "shop/db").Mentions("ResourceQuota shop/all")
}
