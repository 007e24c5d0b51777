package kind_test

// The tests named TestKubernetes run no taintctl. They pin the behaviour of
// Kubernetes that it relies on, so that a release which changes it is noticed.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestKubernetesMatchesTolerations(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("gpu:NoExecute"))

	for name, toleration := range map[string]string{"empty-value": "gpu=:NoExecute", "any-effect": "gpu", "any-key": ""} {
		c.Pod("facts/"+name, h.Tolerates(toleration))
	}
	for name, toleration := range map[string]string{"other-effect": "gpu:NoSchedule", "other-value": "gpu=true"} {
		c.Pod("facts/"+name, h.Tolerates(toleration), h.NoWait())
		c.AwaitUnschedulable("facts/" + name)
	}

	keyless := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "keyless"}, Spec: corev1.PodSpec{
		Containers:  []corev1.Container{{Name: "main", Image: "none"}},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpEqual}},
	}}
	if _, err := c.Client.CoreV1().Pods("facts").Create(t.Context(), keyless, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("a toleration with no key and the operator Equal: got %v, want Invalid", err)
	}
}

func TestKubernetesTimesAPodByItsFirstMatchingToleration(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Pod("facts/timed-first", h.ToleratesFor(":NoExecute", time.Second), h.Tolerates("a=1:NoExecute", "b:NoExecute"))
	c.Pod("facts/unbounded-first", h.Tolerates(""), h.ToleratesFor("a=1:NoExecute", 0))
	c.Pod("facts/shortest-wins", h.ToleratesFor("a:NoExecute", time.Hour), h.ToleratesFor("b:NoExecute", time.Second))

	c.EditNode("n1", h.Tainted("a=1:NoExecute", "b:NoExecute"))

	c.AwaitReady("facts/timed-first", 0)
	c.AwaitReady("facts/shortest-wins", 0)
	h.Equal(t, "node of the pod whose first toleration has no limit", c.ReadyOn("facts/unbounded-first"), []string{"n1"})
	for _, taint := range c.Node("n1").Spec.Taints {
		if taint.TimeAdded != nil {
			t.Errorf("the server set timeAdded on %s", taint.ToString())
		}
	}
}

func TestKubernetesDeletesPodsUnderNoExecuteDespiteBudgets(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Deployment("facts/web", 2)
	c.PDB("facts/web", h.MinAvailable("2"))
	c.DaemonSet("facts/agent", h.Tolerates(":NoSchedule"))
	c.Job("facts/finished")
	c.FinishPod("facts/finished")

	c.EditNode("n1", h.Tainted("retired:NoExecute"))

	c.Eventually("n1 to be empty", func() bool { return len(c.PodsOn("n1")) == 0 })
	h.Equal(t, "evictions", c.AuditLog().Evictions(), nil)
}

func TestKubernetesLimitsTaintKeys(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	name := strings.Repeat("a", 63)
	prefix := strings.Repeat(name+".", 3) + name[:61]

	for key, valid := range map[string]bool{name: true, name + "a": false, prefix + "/" + name: true, prefix + "a/" + name: false} {
		err := patchTaints(t, c.Client, "", key, metav1.DryRunAll)
		if (err == nil) != valid || err != nil && !apierrors.IsInvalid(err) {
			t.Errorf("a key of %d characters: got %v", len(key), err)
		}
	}
}

// patchTaints sets the taints of n1 to one NoSchedule taint.
func patchTaints(t *testing.T, client kubernetes.Interface, resourceVersion, key string, dryRun ...string) error {
	guard := ""
	if resourceVersion != "" {
		guard = fmt.Sprintf(`"metadata":{"resourceVersion":%q},`, resourceVersion)
	}
	patch := fmt.Appendf(nil, `{%s"spec":{"taints":[{"key":%q,"effect":"NoSchedule"}]}}`, guard, key)
	_, err := client.CoreV1().Nodes().Patch(t.Context(), "n1", types.StrategicMergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
	return err
}

func TestKubernetesReplacesTaintsWholeUnlessThePatchIsGuarded(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("theirs:NoSchedule"))

	read := c.Node("n1").ResourceVersion
	if _, err := c.Client.CoreV1().Nodes().PatchStatus(t.Context(), "n1", []byte(`{"status":{"nodeInfo":{"osImage":"new"}}}`)); err != nil {
		t.Fatal(err)
	}
	if err := patchTaints(t, c.Client, read, "ours"); !apierrors.IsConflict(err) {
		t.Errorf("a guarded patch after a status update: got %v, want a conflict", err)
	}
	c.ExpectTaints("n1", "theirs:NoSchedule")

	if err := patchTaints(t, c.Client, "", "ours"); err != nil {
		t.Fatal(err)
	}
	c.ExpectTaints("n1", "ours:NoSchedule")
}

func TestKubernetesAppliesRBACAndAdmissionToADryRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	reader := kubernetes.NewForConfigOrDie(c.Role(h.Allow("get", "nodes")).RESTConfig())
	if err := patchTaints(t, reader, "", "ours", metav1.DryRunAll); !apierrors.IsForbidden(err) {
		t.Errorf("a dry run without the right to patch: got %v, want Forbidden", err)
	}

	c.Apply(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicy
		metadata: {name: no-banned-taint}
		spec:
		  matchConstraints:
		    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]
		  validations:
		    - expression: "!has(object.spec.taints) || object.spec.taints.all(t, t.key != 'banned')"
		---
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicyBinding
		metadata: {name: no-banned-taint}
		spec: {policyName: no-banned-taint, validationActions: [Deny]}`)
	c.Eventually("admission to refuse a dry run", func() bool {
		return apierrors.IsInvalid(patchTaints(t, c.Client, "", "banned", metav1.DryRunAll))
	})
	c.ExpectTaints("n1")
}
