package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// These steer the simulated kubelets; test/sandbox/stages.yaml has their meanings.
const (
	kubeletLabel      = "sandbox/kubelet"
	rebootAnnotation  = "sandbox/reboot-seconds"
	bootAnnotation    = "sandbox/boot-id"
	startAnnotation   = "sandbox/start-seconds"
	restartAnnotation = "sandbox/restart-seconds"
	runAnnotation     = "sandbox/run-seconds"
)

// createLease gives a node the Lease that its simulated kubelet then renews.
func (c *Cluster) createLease(node *corev1.Node) {
	c.t.Helper()
	leases := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	// The garbage collector may have yet to remove that of an earlier node of this name.
	if err := leases.Delete(c.t.Context(), node.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		c.must(err)
	}
	_, err := leases.Create(c.t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			Annotations:     map[string]string{bootAnnotation: node.Status.NodeInfo.BootID},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{})
	c.must(err)
}

// LastHeartbeat returns when a node's kubelet last renewed its Lease.
func (c *Cluster) LastHeartbeat(node string) time.Time {
	c.t.Helper()
	lease, err := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(c.t.Context(), node, metav1.GetOptions{})
	c.must(err)
	return lease.Spec.RenewTime.Time
}

// StopKubeletCommand returns a line of shell that stops the kubelet of $TAINTCTL_NODE, for use
// in a hook's script. Only its Lease shows that: the node stays Ready.
func (c *Cluster) StopKubeletCommand() string {
	c.t.Helper()
	if c.cp.hasRealNodes() {
		return c.cp.orderCommand("stop-kubelet")
	}
	c.needSandbox("stopping a kubelet")
	return ShellLine(c.KubectlCommand("label", "--overwrite", "node")) + ` "$TAINTCTL_NODE" ` + kubeletLabel + "=dead"
}

// KillKubelet stops a node's kubelet, so that no pod there starts or finishes terminating. It then does
// what the node controller does on noticing, a minute after the last heartbeat: the node's Ready is Unknown
// and its pods are not Ready.
func (c *Cluster) KillKubelet(node string) {
	c.t.Helper()
	c.needSandbox("stopping a kubelet")
	c.EditNode(node, Labelled(kubeletLabel+"=dead"))
	condition, err := json.Marshal(readyCondition(corev1.ConditionUnknown, "NodeStatusUnknown"))
	c.must(err)
	// kwok revives the node if it has yet to see the label, so insist until the taint shows.
	c.Eventually(node+" to be unreachable", func() bool {
		now := c.Node(node)
		if NodeReady(now) {
			_, err := c.Client.CoreV1().Nodes().PatchStatus(c.t.Context(), node, []byte(`{"status":{"conditions":[`+string(condition)+`]}}`))
			c.must(err)
			return false
		}
		return hasTaintKey(now, corev1.TaintNodeUnreachable)
	})
	expired := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().Add(-time.Minute).UTC().Format(metav1.RFC3339Micro))
	_, err = c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(c.t.Context(), node, types.MergePatchType, expired, metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		c.must(err)
	}
	unready := []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	for _, pod := range c.PodsOn(node) {
		_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.StrategicMergePatchType, unready, metav1.PatchOptions{}, "status")
		if !apierrors.IsNotFound(err) {
			c.must(err)
		}
	}
}

// ReviveKubelet undoes [Cluster.KillKubelet]. The node returns with a new boot ID.
func (c *Cluster) ReviveKubelet(node string) {
	c.t.Helper()
	c.EditNode(node, func(n *corev1.Node) { delete(n.Labels, kubeletLabel) })
	c.awaitNodesReady(node)
}

// Reboot makes a node NotReady for a while, and then Ready with a new boot ID. Its pods stay Ready
// for about a second more, and then restart. It does not wait.
func (c *Cluster) Reboot(node string, down time.Duration) {
	c.t.Helper()
	c.needSandbox("a reboot")
	c.EditNode(node, func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, rebootAnnotation, seconds(down)) })
}

// RebootCommand returns a line of shell that does a [Cluster.Reboot] of
// $TAINTCTL_NODE, for use in a hook's script (see [CLI.Script]). It cuts a real node's power.
func (c *Cluster) RebootCommand(down time.Duration) string {
	c.t.Helper()
	if c.cp.hasRealNodes() {
		return c.cp.orderCommand("reboot " + down.String())
	}
	c.needSandbox("a reboot")
	return ShellLine(c.KubectlCommand("annotate", "--overwrite", "node")) + ` "$TAINTCTL_NODE" ` + rebootAnnotation + "=" + seconds(down)
}

func hasTaintKey(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}
