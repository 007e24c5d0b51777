package nodes

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// Heartbeat is what a node's Lease says of its kubelet. It is zero for a node that has none.
type Heartbeat struct {
	Renewed time.Time
	Lasts   time.Duration
}

// readHeartbeat makes one request for the node's Lease. A dead kubelet shows there long before its node goes NotReady.
func readHeartbeat(ctx context.Context, client kubernetes.Interface, node string) (beat Heartbeat, err error) {
	err = retry.Attempt(ctx, func(ctx context.Context) error {
		lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
		if err == nil && lease.Spec.RenewTime != nil && lease.Spec.LeaseDurationSeconds != nil {
			beat = Heartbeat{Renewed: lease.Spec.RenewTime.Time, Lasts: time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second}
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return beat, nil
	}
	return beat, err
}

// Reading is the result of the request for one Lease.
type Reading struct {
	Heartbeat Heartbeat
	Err       error
}

// ReadHeartbeats reads the Leases of the nodes side by side.
func ReadHeartbeats(ctx context.Context, client kubernetes.Interface, nodes []string, inFlight int) map[string]Reading {
	readings := map[string]Reading{}
	var mu sync.Mutex
	var g errgroup.Group
	g.SetLimit(inFlight)
	for _, name := range nodes {
		g.Go(func() error {
			beat, err := readHeartbeat(ctx, client, name)
			mu.Lock()
			defer mu.Unlock()
			readings[name] = Reading{beat, err}
			return nil
		})
	}
	_ = g.Wait() // Each reading has its own error.
	return readings
}

// CheckOff returns a blocker unless the node shows that its machine is off. Declaring
// a running node out of service detaches volumes from under pods that still write to them.
func CheckOff(ctx context.Context, client kubernetes.Interface, node *corev1.Node, now time.Time) ([]checks.Finding, error) {
	if refusal := CheckNotReady(node); refusal != nil {
		return refusal, nil
	}
	refuse := func(why, fix string) ([]checks.Finding, error) { return mayBeAlive(node, why, remedy.Text(fix)), nil }
	beat, err := readHeartbeat(ctx, client, node.Name)
	switch {
	case apierrors.IsForbidden(err):
		return refuse("your role may not read its Lease", "get the right to read Leases in "+corev1.NamespaceNodeLease+", which taintctl rbac prints.")
	case err != nil:
		return nil, fmt.Errorf("reading the Lease of node %s: %w", node.Name, err)
	case beat.Renewed.IsZero() && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionFalse
	}):
		return refuse("only a live kubelet reports Ready as False", "make sure that the machine is off, and try again once that has turned Unknown.")
	case now.Before(beat.Renewed.Add(beat.Lasts)):
		return refuse("its kubelet has renewed its Lease within the last "+words.Duration(beat.Lasts), "make sure that the machine is off, and try again once that time has passed.")
	}
	return nil, nil
}

// CheckNotReady is the part of CheckOff that needs no request.
func CheckNotReady(node *corev1.Node) []checks.Finding {
	if !cluster.Ready(node) {
		return nil
	}
	fix := remedy.Format("drain it without %s, or leave it out%s.", remedy.OutOfService, remedy.Optional(remedy.PlanOnly(" of nodes")))
	return mayBeAlive(node, "it is Ready", fix)
}

func mayBeAlive(node *corev1.Node, why string, fix remedy.Phrase) []checks.Finding {
	return []checks.Finding{failure.BlockerWith(checks.NodeAlive, []string{node.Name}, fmt.Sprintf("Node %s cannot be declared out of service: %s", node.Name, why), fix)}
}
