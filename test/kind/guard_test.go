package kind_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// sampleManifests has a Deployment with a toleration, and a CronJob and a DaemonSet with none. The kustomization gives them their namespace.
const sampleManifests = `
	apiVersion: apps/v1
	kind: Deployment
	metadata: {name: etl}
	spec:
	  selector: {matchLabels: {app: etl}}
	  template:
	    metadata: {labels: {app: etl}}
	    spec:
	      containers: [{name: app, image: app}]
	      nodeSelector: {kubernetes.io/os: linux}
	      tolerations: [{key: spot, operator: Exists}]
	---
	apiVersion: batch/v1
	kind: CronJob
	metadata: {name: nightly.report}
	spec:
	  schedule: "@yearly"
	  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}
	---
	apiVersion: apps/v1
	kind: DaemonSet
	metadata: {name: agent}
	spec:
	  selector: {matchLabels: {app: agent}}
	  template:
	    metadata: {labels: {app: agent}}
	    spec: {containers: [{name: app, image: app}]}`

// This is the recipe of docs/audit.md.
func TestAnOpenPoolBecomesAGuardedOne(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	c.Namespace("batch")
	c.Deployment("shop/web", 2, h.On("n1", "n3"))
	c.File("deploy/apps.yaml", sampleManifests)
	apply := func(components string) {
		c.File("deploy/kustomization.yaml", "namespace: batch\nresources: [apps.yaml]\n"+components)
		c.Kubectl("apply", "-k", c.Path("deploy"))
		c.AwaitKubectl("rollout", "status", "-n", "batch", "deployment/etl")
		c.AwaitKubectl("rollout", "status", "-n", "batch", "daemonset/agent")
	}
	apply("")
	plan := c.File("plans/reserve.yaml", hurried(readExample(t, "reserve-batch-pool.yaml")))
	c.File("plans/plan.schema.json", c.Run("schema").Stdout)
	c.Check(plan).Expect("blocker", "missing-toleration", "batch/etl")

	c.ForgetRequests()
	c.Run("fix", plan, "--out", "deploy/reserve").ExpectExit(0).ExpectOutput("CronJob batch/nightly.report gets the toleration")
	c.ExpectNoWrites()
	apply("components: [reserve]")
	h.Equal(t, "findings after the fix", c.Check(plan).Findings, nil)
	h.Equal(t, "the template of etl", c.Kubectl("get", "deployment", "-n", "batch", "etl", "-o", "jsonpath={.spec.template.spec['tolerations','nodeSelector']}"),
		`[{"key":"spot","operator":"Exists"},{"key":"dedicated","value":"batch"}] {"kubernetes.io/os":"linux","pool":"batch"}`)
	c.Run("fix", plan, "--out", "deploy/reserve").ExpectExit(0).ExpectOutput("nothing to write")

	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Run("audit", "-o", "markdown").ExpectExit(0).ExpectOutput(`| Intended | batch/\* |`, "| Policy | none")
	c.Run("policy", plan, "--check").ExpectExit(0).ExpectOutput("refuse no workload")
	c.Kubectl("apply", "--server-side", "-f", c.File("policy.yaml", c.Run("policy", plan).ExpectExit(0).Stdout))
	c.Eventually("the policy to warn", func() bool {
		_, err := c.TryKubectl("run", "probe", "-n", "shop", "--image", "app", "--dry-run=server", "--warnings-as-errors", "--overrides", `{"spec":{"nodeName":"n1"}}`)
		return err != nil && strings.Contains(err.Error(), "only the workloads")
	})
	c.Deployment("shop/camper", 1, h.Tolerates("dedicated=batch"), h.NodeSelector("pool=batch"))
	c.Run("audit", "--fail-on", "warning").ExpectExit(3).ExpectOutput("not-intended  Deployment shop/camper")
	c.Kubectl("delete", "deployment", "-n", "shop", "camper", "--cascade=foreground")

	denyBy(t, c, plan)
	h.Equal(t, "refusal of a nodeName", refused(t, tryCreate(t, c, "Pod", "shop/sneak", corev1.PodSpec{NodeName: "n2"})), true)
	c.Kubectl("rollout", "restart", "-n", "batch", "deployment/etl")
	c.AwaitKubectl("rollout", "status", "-n", "batch", "deployment/etl")
	c.Run("audit", "-o", "markdown").ExpectExit(0).ExpectOutput("| Policy | deny by taintctl-reserve-batch")

	audit := []string{"audit", "--plans", "plans", "--fail-on", "warning", "--ignore", "unused-toleration,uneven-pool"}
	c.Run(audit...).ExpectExit(0)
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.Run(audit...).ExpectExit(3).ExpectOutput("drift", "lacks the taint dedicated=batch:NoSchedule  on n4")
}

func TestAComponentNeverDropsAToleration(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("batch/etl", 1)
	plan := reservePool(c.CLI, "\nintended: [batch/*]\nsteps: [drain]")
	c.Run("fix", plan, "--out", "deploy/reserve").ExpectExit(0)

	// In Git, etl has a toleration that it lacks in the cluster.
	apps := c.File("deploy/apps.yaml", sampleManifests)
	c.File("deploy/kustomization.yaml", "resources: [apps.yaml]\ncomponents: [reserve]")
	if built, err := c.TryKubectl("kustomize", c.Path("deploy")); err == nil {
		t.Errorf("the build did not fail:\n%s", built)
	}
	c.Run("fix", plan, "--out", "deploy/reserve", "--manifests", apps, "-n", "batch").ExpectExit(2).ExpectOutput("exists")
	removeFile(t, c.Path("deploy/reserve/kustomization.yaml"))
	c.Run("fix", plan, "--out", "deploy/reserve", "--manifests", apps, "-n", "batch").ExpectExit(0)
	if built := c.Kubectl("kustomize", c.Path("deploy")); !strings.Contains(built, "key: spot") || strings.Count(built, "key: dedicated") != 3 {
		t.Errorf("the build gave:\n%s", built)
	}
}
