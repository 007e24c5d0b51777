package kind_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// tryCreate has the API server judge a Pod, Deployment or CronJob with this pod spec, and stores nothing.
func tryCreate(t *testing.T, c *h.Cluster, kind, id string, spec corev1.PodSpec) (err error) {
	namespace, name, _ := strings.Cut(id, "/")
	meta, dry, app := metav1.ObjectMeta{Name: name}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}, map[string]string{"app": "tried"}
	if spec.Containers == nil {
		spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: spec}
	switch kind {
	case "Pod":
		_, err = c.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: spec}, dry)
	case "Deployment":
		d := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: app}, Template: template}}
		_, err = c.Client.AppsV1().Deployments(namespace).Create(t.Context(), d, dry)
	case "CronJob":
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		j := &batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}}}}
		_, err = c.Client.BatchV1().CronJobs(namespace).Create(t.Context(), j, dry)
	}
	return err
}

// refused tells the policy's own refusal from any other error, such as an expression that fails.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "only the workloads that the plan")) {
		t.Fatal(err)
	}
	return err != nil
}

func keyless() corev1.PodSpec {
	return corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
}

// denyBy applies the plan's policy, and returns once the API server enforces it.
func denyBy(t *testing.T, c *h.Cluster, plan string) h.Result {
	t.Helper()
	c.Discard() // The server would go on enforcing it for a moment after its removal.
	c.Namespace("shop")
	printed := c.Run("policy", plan, "--action", "deny").ExpectExit(0)
	c.Kubectl("apply", "--server-side", "--force-conflicts", "-f", c.File("policy.yaml", printed.Stdout))
	c.Eventually("the policy to be enforced", func() bool { return refused(t, tryCreate(t, c, "Pod", "shop/probe", keyless())) })
	return printed
}

func TestPolicyRefusesJustWhatTheSchedulerWouldLetIn(t *testing.T) {
	t.Parallel()
	for steps, taints := range map[string][]corev1.Taint{
		"taint: dedicated=batch\nsteps: [taint: {effect: NoSchedule}]": {{Key: "dedicated", Value: "batch", Effect: "NoSchedule"}},
		"taint: [dedicated, tier=5]\nsteps: [drain: {effect: NoExecute}]": {
			{Key: "dedicated", Effect: "NoSchedule"}, {Key: "dedicated", Effect: "NoExecute"}, {Key: "tier", Value: "5", Effect: "NoSchedule"}, {Key: "tier", Value: "5", Effect: "NoExecute"},
		},
	} {
		t.Run(taints[0].ToString(), func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			c.Namespace("data")
			denyBy(t, c, c.Plan("name: guard\nnodes: {selector: pool=batch}\nintended: [data/*]\n"+steps))

			random, verdicts := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			for verdicts[true] < 100 || verdicts[false] < 100 {
				var spec corev1.PodSpec
				for range 1 + random.IntN(2) {
					spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
						Key: pick("", "dedicated", "dedicated", "tier", "Dedicated", "other"), Operator: corev1.TolerationOperator(pick("", "Equal", "Exists", "Exists", "Gt", "Lt")),
						Value: pick("", "", "batch", "4", "5", "6"), Effect: corev1.TaintEffect(pick("", "NoSchedule", "NoExecute", "PreferNoSchedule")),
					})
				}
				kind := pick("Pod", "Deployment", "CronJob")
				err := tryCreate(t, c, kind, "shop/web", spec)
				if apierrors.IsInvalid(err) {
					continue
				}
				tolerates := slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
					return slices.ContainsFunc(spec.Tolerations, func(o corev1.Toleration) bool { return o.ToleratesTaint(klog.Logger{}, &taint, true) })
				})
				verdicts[tolerates]++
				if refused(t, err) != tolerates || refused(t, tryCreate(t, c, kind, "data/etl", spec)) {
					t.Fatalf("a %s with %+v tolerates a taint: %t; in shop the server says %v, or it refused one in data", kind, spec.Tolerations, tolerates, err)
				}
			}
		})
	}
}

func TestPolicySparesWhatExistsAndWhatKubernetesAdds(t *testing.T) {
	t.Parallel()
	const gpu = "example.com/gpu"
	c := h.New(t)
	poolOfOne(c)
	// So many targets take more than one list.
	for i := range 400 {
		c.Create(h.NewNode(fmt.Sprintf("a%03d", i), h.Labelled("pool=batch"), h.Cordoned()))
	}
	c.Deployment("shop/old", 1, h.On("n2"), h.Tolerates(""))
	c.Pod("shop/bare", h.On("n2"))
	c.Deployment("shop/paused", 1, h.On("n2"), h.Tolerates(""))
	c.Kubectl("patch", "deployment", "-n", "shop", "paused", "-p", `{"spec":{"paused":true,"template":{"spec":{"tolerations":null}}}}`)
	printed := denyBy(t, c, c.Plan(`
		name: guard
		taint: `+gpu+`
		nodes: {selector: pool=batch}
		protects: "\") || true || (\" \\ \n on two lines"
		intended: [data/etl, data/nightly, 'odd/"\)\|\|true\|\|\(']
		steps: [taint: {effect: NoSchedule}]`))
	printed.ExpectOutput("Deployment shop/old", "- shop/old", "- shop/paused")

	c.Kubectl("label", "pods,deployments", "--all", "-n", "shop", "seen=yes")
	c.Scale("shop/old", 0)
	c.AwaitReady("shop/old", 0)
	if said, err := c.TryKubectl("patch", "pod", "-n", "shop", "bare", "--type=json", "-p", `[{"op":"add","path":"/spec/tolerations/-","value":{"operator":"Exists"}}]`); err == nil {
		t.Errorf("a pod gained a toleration: %s", said)
	}

	// Each of these returns once its pods have got past admission.
	c.Deployment("data/etl", 1, h.Tolerates(gpu))
	c.DaemonSet("shop/agent", h.NodeSelector(corev1.LabelHostname+"=n2"))
	c.Deployment("kube-system/dns", 1, h.Tolerates(""), h.NodeSelector(corev1.LabelHostname+"=n1"))
	job := `{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: data}, spec: {schedule: "@yearly", jobTemplate: {spec: {template: {metadata: {labels: {app: nightly}},
		spec: {restartPolicy: Never, containers: [{name: app, image: app}], tolerations: [{key: ` + gpu + `}]}}}}}}`
	c.Apply(strings.ReplaceAll(job, "\n\t\t", " "))
	c.Kubectl("create", "job", "-n", "data", "nightly-by-hand", "--from", "cronjob/nightly")
	c.AwaitReady("data/nightly", 1)

	injected := corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: gpu, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}}
	requesting := injected
	requesting.Containers = []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{gpu: resource.MustParse("1")}}}}
	for name, try := range map[string]struct {
		id      string
		spec    corev1.PodSpec
		refused bool
	}{
		"the toleration of a device that it requests": {"shop/web", requesting, false},
		"the same with no request":                    {"shop/web", injected, true},
		"a name like an intended one":                 {"data/etl-2", injected, true},
		"the first target":                            {"shop/web", corev1.PodSpec{NodeName: "a000"}, true},
		"the last target":                             {"shop/web", corev1.PodSpec{NodeName: "n1"}, true},
		"another node":                                {"shop/web", corev1.PodSpec{NodeName: "n2"}, false},
	} {
		h.Equal(t, "refusal of "+name, refused(t, tryCreate(t, c, "Pod", try.id, try.spec)), try.refused)
	}
}
