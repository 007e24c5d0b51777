package kind_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// rolledOutPool has tainted, labelled and cordoned n1 and n2, of three nodes.
func rolledOutPool(t *testing.T) (c *h.Cluster, plan string, before map[string]h.NodeState) {
	t.Helper()
	c = h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"), h.Tainted("theirs:NoSchedule"))
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(1)
	plan, before = reservePool(c.CLI, `
		labels: {reserved: batch}
		gates: {soak: 0s}
		steps: [{drain: {evict: all, batch: 2}}]`), c.NodeStates()
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.ExpectTaints("n2", batchHard)
	return c, plan, before
}

func patchRecord(c *h.Cluster, patch string) {
	c.Kubectl("patch", "-n=kube-system", "configmap", stateName, "--type=merge", "-p="+patch)
}

func TestRollbackNeedsNoRecord(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*h.Cluster){
		"deleted": func(c *h.Cluster) { c.Kubectl("delete", "-n=kube-system", "configmap", stateName) },
		"emptied": func(c *h.Cluster) { patchRecord(c, `{"data":null,"binaryData":null}`) },
		"garbled": func(c *h.Cluster) { patchRecord(c, `{"binaryData":{"record.json.zst":"Z2FyYmxlZA=="}}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _, before := rolledOutPool(t)
			damage(c)
			status := statusOf(c.CLI)
			h.Equal(t, "state", status.State, "unknown")
			h.Equal(t, "changed nodes", len(status.Changed), 2)
			c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0).ExpectOutput("annotations")
			c.ExpectNodeStates(before)
		})
	}
}

func TestStateOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	for name, upgrade := range map[string]func(*h.Cluster){
		"record": func(c *h.Cluster) { patchRecord(c, `{"data":{"format":"99"}}`) },
		"annotation": func(c *h.Cluster) {
			c.EditNode("n2", func(n *corev1.Node) { n.Annotations["taintctl/reserve-batch"] = `{"format":99,"runs":"otherwise"}` })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, plan, _ := rolledOutPool(t)
			upgrade(c)
			c.ForgetRequests()
			for _, args := range [][]string{{"rollout", plan, "--yes"}, {"rollback", "reserve-batch", "--yes"}} {
				if r := c.Run(args...).ExpectOutput("format 99", "upgrade taintctl"); r.Code != 1 && r.Code != 3 {
					t.Errorf("%s exits %d", args[0], r.Code)
				}
			}
			c.ExpectNoWrites()
		})
	}
}

// keepTaint has admission refuse to let the plan's taint be taken off one node. The label
// "probe" shows when the policy has taken effect, or has been lifted by the function returned.
func keepTaint(t *testing.T, c *h.Cluster, node string) (lift func()) {
	t.Helper()
	c.Apply(fmt.Sprintf(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicy
		metadata: {name: keep-taint}
		spec:
		  matchConstraints:
		    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]
		  validations:
		    - message: the pool stays reserved
		      expression: >-
		        object.metadata.name != '%s' ||
		        !oldObject.spec.?taints.orValue([]).exists(t, t.key == 'dedicated') ||
		        object.spec.?taints.orValue([]).exists(t, t.key == 'dedicated')
		    - expression: "!('probe' in object.metadata.?labels.orValue({}))"
		---
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicyBinding
		metadata: {name: keep-taint}
		spec: {policyName: keep-taint, validationActions: [Deny]}`, node))
	enforced := func() bool {
		_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"probe":""}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	}
	c.Eventually("the policy to take effect", enforced)
	return func() {
		c.Kubectl("delete", "validatingadmissionpolicybinding", "keep-taint")
		c.Eventually("the policy to be lifted", func() bool { return !enforced() })
	}
}

func TestTaintThatCouldNotBeRemovedIsFoundByADryRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"), h.Tainted(batchHard))
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(1)
	defer keepTaint(t, c, "n1")()
	plan := reservePool(c.CLI, "\n\t\tsteps: [{taint: {effect: NoSchedule}}]")
	c.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("forbidden", "the pool stays reserved")
	c.ExpectNoWrites()
}

func TestRollbackDoesWhatItCanAndListsTheRest(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3, h.Labelled("pool=batch"))
	c.AddNodes(1)
	before, lift := c.NodeStates(), keepTaint(t, c, "n2")
	plan := reservePool(c.CLI, `
		gates: {soak: 0s, timeout: 1s, commands: [{name: never, command: ["false"]}]}
		steps: [{taint: {effect: NoSchedule}}]`)

	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("n2", "the pool stays reserved", "taintctl rollback reserve-batch", "kubectl taint node n2")
	c.ExpectTaints("n2", batchHard)
	for _, node := range []string{"n1", "n3"} {
		h.Equal(t, node, c.NodeStates()[node], before[node])
	}

	left := outcomeOf(t, c.Run("rollback", "reserve-batch", "--yes", "-o", "json").ExpectExit(5)).Changed
	if len(left) != 1 || left[0].Node != "n2" {
		t.Fatalf("the nodes left are %+v", left)
	}
	lift()
	for _, args := range left[0].Undo {
		c.Kubectl(args...)
	}
	c.ExpectTaints("n2")
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(before)
	h.Equal(t, "state", statusOf(c.CLI).State, "rolled-back")
}
