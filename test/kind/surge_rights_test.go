package kind_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
	h "github.com/taintctl/taintctl/test/kind/harness"
)

const briefDrain = "drain: {endpointDelay: 200ms}"

// tryPatch makes a dry run of a strategic merge patch of the pod, or of its subresource.
func tryPatch(t *testing.T, api kubernetes.Interface, pod corev1.Pod, patch string, subresource ...string) error {
	t.Helper()
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := api.CoreV1().Pods(pod.Namespace).Patch(t.Context(), pod.Name, types.StrategicMergePatchType, []byte(patch), options, subresource...)
	return err
}

// refusedByPolicy tells a policy's refusal from that of RBAC or of validation.
func refusedByPolicy(err error, policy string) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "ValidatingAdmissionPolicy '"+policy+"'")
}

func controllerPatch(apiVersion, kind string) string {
	return fmt.Sprintf(`{"metadata":{"ownerReferences":[{"$patch":"replace"},{"apiVersion":%q,"kind":%q,"name":"other","uid":"1234","controller":true}]}}`, apiVersion, kind)
}

const labelPatch = `{"metadata":{"labels":{"tier":"front"}}}`

// awaitSurgePolicy returns a client of the account, once the policy of the plan named patch confines it.
func awaitSurgePolicy(t *testing.T, c *h.Cluster, account h.CLI, pod corev1.Pod) kubernetes.Interface {
	t.Helper()
	api := kubernetes.NewForConfigOrDie(account.RESTConfig())
	c.Eventually("the policy to take effect", func() bool { return refusedByPolicy(tryPatch(t, api, pod, labelPatch), "surge.taintctl-patch") })
	c.ForgetRequests()
	return api
}

func expectOnlyMove(t *testing.T, seen *h.Observer, workload string, released, withdrawn bool) {
	t.Helper()
	moved := seen.Departures(workload)
	if len(moved) != 1 || !moved[0].Evicted || moved[0].Released != released || moved[0].Withdrawn != withdrawn {
		t.Errorf("the pods of %s left as %+v, want one that was evicted, with Released %t and Withdrawn %t", workload, moved, released, withdrawn)
	}
}

func TestASurgeRunsUnderThePrintedRolesAndTheirPolicy(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Service("shop/web")
	c.Deployment("shop/stuck", 1, h.On("n2"), h.ReadyOnlyOn("n2"))
	plan := planForN1(c, briefDrain)
	cli := underPrintedRoles(t, c, plan)
	awaitSurgePolicy(t, c, cli, c.Pods("shop/web")[0])
	seen := c.Observe()

	cli.Run("rollout", plan, "--yes").ExpectExit(0)
	expectOnlyMove(t, seen, "shop/web", true, true)
	h.Equal(t, "fewest Ready replicas of web", seen.LowestReady("shop/web"), 1)
	cli.Run("rollback", "patch", "--yes").ExpectExit(0)

	stuck := c.Pods("shop/stuck")[0]
	plan = c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [n2]}\ngates: {soak: 0s, timeout: 2s}\nsteps: [{drain: {podSelector: app=stuck}}]")
	cli.Run("rollout", plan, "--yes", "-o", "json").ExpectExit(4).ExpectOutput(`"returned"`)
	c.Eventually("the replacement to go", func() bool { return len(c.Pods("shop/stuck")) == 1 })
	h.Equal(t, "owners of the pod that was given back", c.Pods("shop/stuck")[0].OwnerReferences, stuck.OwnerReferences)
	c.ExpectNoneReleased()
	expectNothingForbidden(t, c)
}

func TestThePolicyRefusesThePrintedRoleAnyOtherPatch(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Deployment("shop/web", 1)
	c.StatefulSet("shop/db", 1)
	web, db := c.Pods("shop/web")[0], c.Pods("shop/db")[0]
	api := awaitSurgePolicy(t, c, underPrintedRoles(t, c, planForN1(c, briefDrain)), web)
	image := fmt.Sprintf(`{"spec":{"containers":[{"name":%q,"image":"other"}]}}`, web.Spec.Containers[0].Name)

	status := []string{"status"}
	for name, refused := range map[string]struct {
		pod         corev1.Pod
		patch       string
		subresource []string
	}{
		"an image":                  {web, image, nil},
		"a new label":               {web, labelPatch, nil},
		"a label's removal":         {web, `{"metadata":{"labels":{"app":null}}}`, nil},
		"an annotation":             {web, `{"metadata":{"annotations":{"note":"x"}}}`, nil},
		"a finalizer":               {web, `{"metadata":{"finalizers":["example.com/keep"]}}`, nil},
		"a Job as controller":       {web, controllerPatch("batch/v1", "Job"), nil},
		"another group's kind":      {web, controllerPatch("example.com/v1", "Deployment"), nil},
		"no controller":             {web, `{"metadata":{"ownerReferences":null}}`, nil},
		"a further owner":           {web, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"x","uid":"1234"}]}}`, nil},
		"a StatefulSet's pod":       {db, controllerPatch("apps/v1", "Deployment"), nil},
		"the phase":                 {web, `{"status":{"phase":"Failed"}}`, status},
		"another condition":         {web, `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True"}]}}`, status},
		"a label, through status":   {web, labelPatch, status},
		"the hash, through status":  {web, `{"metadata":{"labels":{"pod-template-hash":null}}}`, status},
		"a status field's deletion": {web, `{"status":{"startTime":null}}`, status},
	} {
		if err := tryPatch(t, api, refused.pod, refused.patch, refused.subresource...); !refusedByPolicy(err, "surge.taintctl-patch") {
			t.Errorf("%s: got %v, want the policy's refusal", name, err)
		}
	}
	h.Equal(t, "marking a StatefulSet's pod", tryPatch(t, api, db, `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, "status"), nil)

	// The policy confines the role, and nobody else.
	for name, other := range map[string]h.CLI{"an administrator": c.Role(h.Allow("*", "*")), "another patcher": c.Role(h.Allow("patch", "pods"))} {
		h.Equal(t, "a change of image by "+name, tryPatch(t, kubernetes.NewForConfigOrDie(other.RESTConfig()), web, image), nil)
	}
	c.Kubectl("create", "role", "editor", "--namespace=shop", "--verb=update", "--resource=pods")
	c.Kubectl("create", "rolebinding", "editor", "--namespace=shop", "--role=editor", "--serviceaccount=default:deployer")
	c.Eventually("the account to keep what another role allows", func() bool { return tryPatch(t, api, web, image) == nil })
}

func TestWhoMayNotCreateThePolicyCannotGrantItsRights(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	roles := c.File("roles.yaml", printedRoles(c.CLI, planForN1(c, briefDrain)))
	granter := c.Role(h.Allow("get list watch create update patch delete", "clusterroles clusterrolebindings roles rolebindings"),
		h.Allow("*", "nodes pods pods/status pods/eviction events configmaps leases"), h.Allow("get list watch", "*"))

	output, err := c.TryKubectl("apply", "--kubeconfig", granter.Kubeconfig, "-f", roles)

	if err == nil {
		t.Errorf("kubectl apply succeeded:\n%s", output)
	}
	h.Equal(t, "roles", strings.Fields(c.Kubectl("get", "clusterroles", "taintctl-patch", "taintctl-patch-surge", "taintctl-patch-dry-runs", "--ignore-not-found", "-o", "name")),
		[]string{"clusterrole.rbac.authorization.k8s.io/taintctl-patch"})
}

// hookPodWith edits a pod that runs the command of the plan named patch.
func hookPodWith(edit func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "hook", Labels: map[string]string{"taintctl/hook-of": "patch"}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers:                   []corev1.Container{{Name: "main", Image: "busybox", Command: []string{"sh", "-c", `echo "$$TAINTCTL_NODE é"`}}},
		},
	}
	edit(pod)
	return pod
}

// placeholderWith edits a placeholder of that plan.
func placeholderWith(edit func(*corev1.Pod)) *corev1.Pod {
	need := autoscaler.Need{Pod: &cluster.Pod{Spec: &cluster.Spec{}}, Terms: [][]corev1.NodeSelectorRequirement{{}}}
	pod := need.Placeholder("patch", plan.Step{}, "1234", autoscaler.Priority{})
	edit(pod)
	return pod
}

func TestThePolicyRefusesThePrintedRoleAnyOtherPod(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	const steps = `{drain: {scaleUp: true}}, {run: {image: busybox, command: [sh, -c, 'echo "$TAINTCTL_NODE é"']}}`
	plan := planForN1(c, steps)
	cli := underPrintedRoles(t, c, plan)
	c.Apply(printedRoles(c.CLI, c.File("other.yaml", strings.NewReplacer("name: patch", "name: other", "busybox", "alpine").Replace(readFixture(t, plan)))))
	api := kubernetes.NewForConfigOrDie(cli.RESTConfig())
	create := func(pod *corev1.Pod, dryRun ...string) error {
		_, err := api.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	ofOtherPlan := func(p *corev1.Pod) { p.Labels["taintctl/hook-of"] = "other" }
	c.Eventually("both policies to take effect", func() bool {
		return refusedByPolicy(create(hookPodWith(ofOtherPlan), metav1.DryRunAll), "pods.taintctl-other") &&
			refusedByPolicy(create(hookPodWith(func(p *corev1.Pod) { p.Spec.Containers[0].Image = "alpine" }), metav1.DryRunAll), "pods.taintctl-patch")
	})

	unlabelled := hookPodWith(func(p *corev1.Pod) { p.Labels = nil })
	for name, pod := range map[string]*corev1.Pod{
		"a hook pod":              hookPodWith(func(*corev1.Pod) {}),
		"a placeholder":           placeholderWith(func(*corev1.Pod) {}),
		"another plan's hook pod": hookPodWith(func(p *corev1.Pod) { ofOtherPlan(p); p.Spec.Containers[0].Image = "alpine" }),
		"any pod":                 unlabelled,
	} {
		h.Equal(t, "a dry run of "+name, create(pod, metav1.DryRunAll), nil)
	}
	for name, pod := range map[string]*corev1.Pod{
		"no plan's pod":               unlabelled,
		"an unknown plan's pod":       hookPodWith(func(p *corev1.Pod) { p.Labels["taintctl/hook-of"] = "unknown" }),
		"another command":             hookPodWith(func(p *corev1.Pod) { p.Spec.Containers[0].Command = []string{"true"} }),
		"arguments":                   hookPodWith(func(p *corev1.Pod) { p.Spec.Containers[0].Args = []string{"x"} }),
		"a variable":                  hookPodWith(func(p *corev1.Pod) { p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PATH", Value: "/opt"}} }),
		"a second container":          hookPodWith(func(p *corev1.Pod) { p.Spec.InitContainers = []corev1.Container{{Name: "first", Image: "busybox"}} }),
		"a token":                     hookPodWith(func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil }),
		"a hook pod elsewhere":        hookPodWith(func(p *corev1.Pod) { p.Namespace = "default" }),
		"a placeholder's image":       placeholderWith(func(p *corev1.Pod) { p.Spec.Containers[0].Image = "busybox" }),
		"a placeholder's volume":      placeholderWith(func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{{Name: "scratch"}} }),
		"a placeholder's privileges":  placeholderWith(func(p *corev1.Pod) { p.Spec.Containers[0].SecurityContext = nil }),
		"a placeholder's host's PIDs": placeholderWith(func(p *corev1.Pod) { p.Spec.HostPID = true }),
	} {
		if err := create(pod); !refusedByPolicy(err, "pods.taintctl-patch") && !refusedByPolicy(err, "pods.taintctl-other") {
			t.Errorf("%s: got %v, want a policy's refusal", name, err)
		}
	}

	h.Equal(t, "something is forbidden", slices.ContainsFunc(cli.Check(plan).Findings, func(f h.Finding) bool { return f.Code == "forbidden" }), false)
	cli.Check(planForN1(c, strings.Replace(steps, "echo", "printf", 1))).Expect("blocker", "forbidden", "").Mentions("apply what taintctl rbac prints")
}

func TestWithoutTheRightToReleaseAPodItIsEvictedFirst(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n3"))
	c.Deployment("blog/web", 2, h.On("n1", "n3"))
	c.Deployment("shop/admin", 1, h.On("n2"))
	cli := c.Role(rightsButForPods()...)

	both := planForTwo(c, briefDrain, "")
	report := cli.Check(both)
	h.Equal(t, "blockers", report.Codes("blocker"), []string{"downtime shop/admin"})
	report.Expect("blocker", "downtime", "shop/admin").Mentions("cannot get or patch pods in shop", "taintctl rbac")
	cli.Run("rollout", both, "--yes").ExpectExit(3)
	// A role that may not evict either is not the one that will run the plan.
	h.Equal(t, "verdict for a reader", c.Role(h.Allow("get list", "*")).Check(both).Verdict, "pass")
	c.ExpectNoWrites()

	plan, seen := planForN1(c, briefDrain), c.Observe()
	report = cli.Check(plan)
	h.Equal(t, "findings", len(report.Findings), 2)
	report.Expect("warning", "unchecked", "").Mentions("may not make a dry run", "blog and shop")
	report.Expect("warning", "forbidden", "").Mentions("2 Deployments", "blog/web", "shop/web")
	cli.Run("rollout", plan, "--yes").ExpectExit(0)
	expectOnlyMove(t, seen, "shop/web", false, false)
	expectOnlyMove(t, seen, "blog/web", false, false)
	expectNothingForbidden(t, c)
}

func TestWithoutTheRightToAPodsStatusItStillSurges(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Service("shop/web")
	cli, seen := c.Role(append(rightsButForPods(), h.Allow("get patch", "pods"))...), c.Observe()
	plan := planForN1(c, briefDrain)

	h.Equal(t, "warnings", cli.Check(plan).Codes("warning"), []string{"abrupt-stop", "unchecked"})
	cli.Run("rollout", plan, "--yes").ExpectExit(0)

	expectOnlyMove(t, seen, "shop/web", true, false)
	h.Equal(t, "fewest Ready replicas", seen.LowestReady("shop/web"), 1)
	expectNothingForbidden(t, c)
}

func TestARefusalByAdmissionCountsAsAMissingRight(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	for _, workload := range []string{"norelease/web", "norelease/admin", "noreturn/web", "open/web", "open/admin"} {
		c.Deployment(workload, 1, h.On("n1"))
	}
	c.Apply(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicy
		metadata: {name: keep-owners}
		spec:
		  matchConstraints:
		    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}]
		  validations:
		    - message: owners stay as they are
		      expression: request.namespace != 'norelease' || object.metadata.ownerReferences == oldObject.metadata.ownerReferences
		    - message: no ReplicaSet adopts a pod
		      expression: >-
		        request.namespace != 'noreturn' || object.metadata.ownerReferences == oldObject.metadata.ownerReferences ||
		        object.metadata.ownerReferences[0].kind != 'ReplicaSet'
		---
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicyBinding
		metadata: {name: keep-owners}
		spec: {policyName: keep-owners, validationActions: [Deny]}`)
	pod := c.Pods("norelease/web")[0]
	c.Eventually("the policy to take effect", func() bool {
		return apierrors.IsInvalid(tryPatch(t, c.Client, pod, controllerPatch("apps/v1", "Deployment")))
	})
	c.ForgetRequests()

	report := c.Check(planForN1(c, briefDrain))

	h.Equal(t, "findings", len(report.Findings), 3)
	report.Expect("blocker", "downtime", "norelease/web").Mentions("releasing a pod in norelease", "owners stay as they are")
	report.Expect("blocker", "downtime", "norelease/admin")
	report.Expect("blocker", "downtime", "noreturn/web").Mentions("giving back a pod in noreturn", "no ReplicaSet adopts a pod")
	tried := c.Requests().To("pods").Verb("patch").Where(func(r h.Request) bool { return r.Code == http.StatusOK && r.Namespace == "open" })
	h.Equal(t, "dry runs for two Deployments of one namespace", len(tried), 2)
	c.ExpectNoWrites()
}

func TestARestoreSettlesAReleasedPodUnderThePrintedRoles(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Service("shop/web")
	c.Run("rollout", planForN1(c, "drain: {podSelector: app=none}", "purpose: maintenance"), "--yes").ExpectExit(0)
	pod := c.Pods("shop/web")[0]
	owner := metav1.GetControllerOf(&pod)
	release := fmt.Sprintf(`{"plan":"patch","available":1,"endpointDelay":"200ms","owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":%q,"uid":%q,"controller":true}}`, owner.Name, owner.UID)
	deployment := c.Kubectl("get", "deployment", "web", "--namespace=shop", "-o", "jsonpath={.metadata.uid}")
	c.Kubectl("patch", "pod", pod.Name, "--namespace=shop", "--type=merge", "--patch", fmt.Sprintf(
		`{"metadata":{"annotations":{"taintctl/released":%q},"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web","uid":%q,"controller":true}]}}`, release, deployment))
	c.AwaitReady("shop/web", 2)
	cli := underPrintedRoles(t, c, c.File("restore.yaml", c.Run("restore", "n1", "--print-plan").ExpectExit(0).Stdout))
	seen := c.Observe()

	cli.Run("restore", "n1", "--yes").ExpectExit(0)

	c.ExpectNoneReleased()
	expectOnlyMove(t, seen, "shop/web", true, true)
	expectNothingForbidden(t, c)
}

// rightsButForPods run a drain, and neither get nor patch a pod.
func rightsButForPods() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{h.Allow("list watch", "*"), h.Allow("*", "nodes events configmaps leases pods/eviction")}
}
