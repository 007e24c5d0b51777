package kind_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// gpuPoolWithCamper has a cache that holds the CPU of two GPU nodes, and a trainer that tolerates the wrong value.
func gpuPoolWithCamper(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	c.AddNodes(2, harness.Labelled("pool=general"))
	gpus := c.AddNodes(2, harness.Labelled("pool=gpu"), harness.Capacity("cpu=8", "nvidia.com/gpu=4"), harness.Tainted("dedicated=gpu:NoSchedule"))
	c.Deployment("shop/cache", 2, harness.On(gpus...), harness.Tolerates(""), harness.Requests("cpu=6"))
	c.Deployment("ml/trainer", 1, harness.NoWait(), harness.Tolerates("dedicated=gpus:NoSchedule"), harness.Requests("cpu=4", "nvidia.com/gpu=1"))
	c.AwaitUnschedulable("ml/trainer")
	return c
}

// applyPrintedFix edits a workload's pod template as the words and the YAML of a fix say, and waits for the rollout.
func applyPrintedFix(t *testing.T, c *harness.Cluster, kind, workload, fix string) {
	t.Helper()
	namespace, name, _ := strings.Cut(workload, "/")
	read := func(text string, into any) {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			t.Fatalf("reading %q, for the fix %q: %v", text, fix, err)
		}
	}
	var spec corev1.PodSpec
	read(c.Kubectl("get", kind, name, "-n", namespace, "-o", "jsonpath={.spec.template.spec}"), &spec)
	remove := func(text string) {
		var gone corev1.Toleration
		read(strings.TrimPrefix(text, "- "), &gone)
		before := len(spec.Tolerations)
		spec.Tolerations = slices.DeleteFunc(spec.Tolerations, func(have corev1.Toleration) bool {
			if have.Operator == corev1.TolerationOpEqual {
				have.Operator = ""
			}
			return reflect.DeepEqual(have, gone)
		})
		if len(spec.Tolerations) == before {
			t.Fatalf("%s has no toleration %s", workload, text)
		}
	}
	sentence, paste, _ := strings.Cut(fix, "\n")
	for _, replaced := range regexp.MustCompile(`\{.*?\}`).FindAllString(sentence, -1) {
		remove(replaced)
	}
	switch {
	case strings.HasPrefix(sentence, "remove "):
		remove(paste)
	case strings.HasPrefix(paste, "- "):
		var added []corev1.Toleration
		read(paste, &added)
		spec.Tolerations = append(spec.Tolerations, added...)
	default:
		read(paste, &spec)
	}
	value, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	c.Kubectl("patch", kind, name, "-n", namespace, "--type=json", "-p", `[{"op":"replace","path":"/spec/template/spec","value":`+string(value)+`}]`)
	c.AwaitKubectl("rollout", "status", kind, name, "-n", namespace)
}

func TestAuditFindsTheCamperAndThePrintedFixesFreeThePool(t *testing.T) {
	t.Parallel()
	c := gpuPoolWithCamper(t)
	c.Deployment("ml/notebook", 1, harness.On("n1"), harness.Tolerates("dedicated=gpu:NoSchedule"))
	c.DaemonSet("logs/agent")

	text := c.Run("audit").ExpectExit(0).Stdout
	if !regexp.MustCompile(`Deployment shop/cache +2 +75% .* no +\{operator: Exists\} +! camper`).MatchString(text) {
		t.Errorf("the table lacks the camper and its share:\n%s", text)
	}
	found := c.Run("audit", "-o", "json", "--fail-on", "blocker").ExpectExit(3).Report()
	harness.Equal(t, "blockers", found.Codes("blocker"), []string{"missing-toleration ml/trainer"})
	harness.Equal(t, "warnings", found.Codes("warning"),
		[]string{"camper shop/cache", "daemonset-excluded logs/agent", "keyless-toleration shop/cache", "not-pinned ml/notebook"})
	found.Expect("warning", "camper", "shop/cache").Mentions("75% of the CPU", "n3", "n4")

	trainer := c.Pods("ml/trainer")[0].Name
	c.Eventually("why to quote the scheduler", func() bool {
		return strings.Contains(c.Run("why", trainer, "-n", "ml").ExpectExit(0).Stdout, "FailedScheduling")
	})
	c.Run("why", "deployment/trainer", "-n", "ml").ExpectExit(0).
		ExpectOutput(trainer, "dedicated=gpu:NoSchedule", `the value "gpus"`, "free 2 cpu", "Deployment shop/cache camps there")
	var answer struct{ Pods []struct{ Fix []string } }
	c.Run("why", trainer, "-n", "ml", "-o", "json").ExpectExit(0).JSON(&answer)
	c.Run("why", "deploy/cache", "-n", "shop").ExpectExit(0).ExpectOutput("names no key", "never")
	c.ExpectNoWrites()

	for _, pair := range [][2]string{{"camper", "shop/cache"}, {"not-pinned", "ml/notebook"}, {"daemonset-excluded", "logs/agent"}} {
		f := found.Expect("warning", pair[0], pair[1])
		applyPrintedFix(t, c, f.Kind, f.Workload, f.Fix)
	}
	applyPrintedFix(t, c, "Deployment", "ml/trainer", answer.Pods[0].Fix[0])

	for workload, pool := range map[string]string{"ml/trainer": "gpu", "ml/notebook": "gpu", "shop/cache": "general"} {
		c.Eventually(workload+" to run only in the pool "+pool, func() bool {
			nodes := c.ReadyOn(workload)
			return len(nodes) > 0 && !slices.ContainsFunc(nodes, func(node string) bool { return c.Node(node).Labels["pool"] != pool })
		})
	}
	c.AwaitReady("logs/agent", 4)
	c.Run("audit", "--fail-on", "warning").ExpectExit(0).ExpectOutput("no findings")
}

func TestAuditAndWhyReadASavedClusterAsTheLiveOne(t *testing.T) {
	t.Parallel()
	c := gpuPoolWithCamper(t)
	offline := harness.Offline(t).WithStdin(c.Kubectl("get", "nodes,pods,deploy,rs,sts,ds,jobs,cronjobs,pvc,pv,sc,events", "-A", "-o", "yaml"))
	harness.Equal(t, "the audit", offline.Run("audit", "--snapshot", "-").ExpectExit(0).Stdout, c.Run("audit").Stdout)
	offline.Run("why", "deploy/trainer", "-n", "ml", "--snapshot", "-").ExpectExit(0).ExpectOutput("Deployment shop/cache camps there")
}

func TestAuditReadsWhatRolloutsLeft(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	c.Namespace("ops")
	reserve := func(reviewBy string) {
		c.Run("rollout", "--yes", "--state-namespace", "ops", c.Plan(`
			name: reserve-batch
			taint: dedicated=batch
			owner: data-platform
			description: nightly jobs
			nodes: {names: [n1]}
			gates: {soak: 0s}
			steps: [{taint: {effect: NoSchedule}}]
			reviewBy: `+reviewBy)).ExpectExit(0)
	}
	reserve("2020-01-01")
	c.Run("rollout", "--yes", c.Plan(`
		name: retire
		taint: retired
		nodes: {names: [n2]}
		gates: {soak: 0s}
		steps: [{taint: {effect: NoSchedule}}, {pause: {timeout: 1s}}]`)).ExpectExit(5)

	c.Run("audit").ExpectOutput("set by the plan reserve-batch, owner data-platform, review by 2020-01-01: nightly jobs")
	found := c.Run("audit", "-o", "json").ExpectExit(0).Report()
	harness.Equal(t, "warnings", found.Codes("warning"), []string{"review-overdue", "unfinished-run"})
	harness.Equal(t, "the nodes of the unfinished run", found.Expect("warning", "unfinished-run", "").Nodes, []string{"n2"})

	blind := c.Role(harness.Allow("list", "nodes pods deployments replicasets statefulsets daemonsets jobs cronjobs"))
	harness.Equal(t, "warnings without the records", blind.Run("audit", "-o", "json").ExpectExit(0).Report().Codes("warning"),
		[]string{"review-overdue", "unchecked", "unchecked"})

	c.Pod("data/etl", harness.NoWait(), harness.NodeSelector("kubernetes.io/hostname=n1"))
	c.Run("why", "etl", "-n", "data").ExpectExit(0).ExpectOutput("dedicated=batch:NoSchedule", "set by the plan reserve-batch")
	c.DeletePod("data/etl")
	c.Run("rollback", "retire", "--yes").ExpectExit(0)
	reserve("2999-01-01")
	harness.Equal(t, "warnings after the fixes", c.Run("audit", "-o", "json").Report().Codes("warning"), nil)
}

func TestAuditAndWhyOnAnEmptyCluster(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Run("audit", "--fail-on", "warning").ExpectExit(0).ExpectOutput("0 workloads and no nodes: no findings")
	c.Run("audit", "-n", "shpo").ExpectExit(2).ExpectOutput("there is no namespace shpo")
	c.Run("why", "web").ExpectExit(2).ExpectOutput("there is no pod web in namespace default")

	c.Deployment("shop/web", 1, harness.NoWait())
	pod := c.AwaitUnschedulable("shop/web").Name
	c.Run("why", pod, "-n", "shop").ExpectExit(0).ExpectOutput("the cluster has no nodes")
	c.Run("why", "web").ExpectExit(2).ExpectOutput("did you mean: deployment/web --namespace shop")
	c.Run("__complete", "why", "-n", "shop", "we").ExpectExit(0).ExpectOutput(pod + "\tPending")
}

func TestAuditAndWhyWithARoleForOneNamespace(t *testing.T) {
	t.Parallel()
	c := gpuPoolWithCamper(t)
	view := harness.Allow("get list watch", "pods deployments replicasets statefulsets daemonsets jobs cronjobs events")
	shop, ml := c.RoleIn("shop", view), c.RoleIn("ml", view)

	found := shop.Run("audit", "-n", "shop", "-o", "json").ExpectExit(0).Report()
	harness.Equal(t, "warnings", found.Codes("warning"), []string{"keyless-toleration shop/cache", "unchecked"})
	found.Expect("warning", "unchecked", "").Mentions("may not list nodes")
	shop.Run("audit").ExpectExit(1).ExpectOutput("may not list pods in namespace default", "--namespace")
	c.Kubectl("config", "--kubeconfig", shop.Kubeconfig, "set-context", harness.Context, "--namespace", "shop")
	shop.Run("audit").ExpectExit(0).ExpectOutput("covers only shop", "keyless-toleration")

	ml.Run("why", "deploy/trainer", "-n", "ml").ExpectExit(0).
		ExpectOutput("is Pending", "{key: dedicated, value: gpus, effect: NoSchedule}", "untolerated taint", "may not list nodes")
	ml.Run("why", "deploy/cache", "-n", "shop").ExpectExit(1).ExpectOutput("may not list pods in namespace shop")
}

func TestAuditAndWhySayWhenTheClusterIsOutOfReach(t *testing.T) {
	t.Parallel()
	for message, handler := range map[string]http.HandlerFunc{
		"cannot reach the cluster":        func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"did not accept your credentials": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
	} {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		cli := harness.Offline(t).Via(server.URL)
		for _, process := range []*harness.Process{cli.Start("audit"), cli.Start("why", "web")} {
			process.Wait().ExpectExit(1).ExpectOutput(message, "--context")
		}
	}
}
