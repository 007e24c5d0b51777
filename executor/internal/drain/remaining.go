package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	kubectl "k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

// RequireEmpty is the last look before NoExecute or a reboot, neither of which respects a budget. It fails with pods-remain
// if the step would hit a pod on the nodes: one that the snapshot has, or one that kubectl drain would still evict.
// A waiver lets a pod go down in a reboot, but none lets NoExecute delete it.
func RequireEmpty(ctx context.Context, client kubernetes.Interface, watcher *live.Watcher, p *plan.Plan, step plan.Step, nodes ...string) error {
	listed := make([][]*cluster.Pod, len(nodes))
	g, reading := errgroup.WithContext(ctx)
	g.SetLimit(retry.MaxInFlight)
	g.Go(func() error { return watcher.Sync(reading, live.Scope{PodsOn: nodes}) })
	for i, node := range nodes {
		g.Go(func() (err error) {
			listed[i], err = kubectlPods(reading, client, node)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	harm := "NoExecute would delete"
	if step.TakesDown() {
		harm = "A reboot would take down"
	}
	var findings []checks.Finding
	watcher.View(func(snapshot *cluster.Snapshot) {
		for i, node := range nodes {
			reported := map[types.UID]bool{}
			for _, pod := range slices.Concat(snapshot.PodsOn(node), listed[i]) {
				// A per-node pod that is still here is one that its operator has put straight back, as a DaemonSet would.
				hit := podfilter.Hits(p, step, pod) && snapshot.RoleOf(pod) != cluster.PerNode
				if w := snapshot.WorkloadOf(pod); hit && !reported[pod.UID] && (!step.TakesDown() || waiver.For(p, checks.PodsRemain, w) == nil) {
					reported[pod.UID] = true
					findings = append(findings, checks.Finding{
						Code: checks.PodsRemain, Severity: checks.Blocker, Workload: w.Top.ID(), Kind: w.Top.Kind, Nodes: []string{node},
						Message: fmt.Sprintf("%s pod %s, which is still on %s", harm, pod.ID(), node),
						Fix:     "move it, and keep it off the node: it may have a toleration or a nodeName that brings it back.",
					})
				}
			}
		}
	})
	return failure.Blocked(findings)
}

// kubectlPods lists, in one request, the pods that kubectl drain would evict from the node.
func kubectlPods(ctx context.Context, client kubernetes.Interface, node string) ([]*cluster.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // as long as the API server gives a list
	defer cancel()
	helper := kubectl.Helper{Ctx: ctx, Client: daemonSetsExist{client}, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true}
	list, errs := helper.GetPodsForDeletion(node)
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("listing the pods on %s: %w", node, err)
	}
	var objects []runtime.Object
	for _, pod := range list.Pods() {
		objects = append(objects, &pod)
	}
	return cluster.FromObjects(objects...).PodsOn(node), nil
}

// daemonSetsExist answers kubectl's question whether a pod's DaemonSet exists. Asking the
// API server would take a request for each such pod, and a right that a run does not need.
type (
	daemonSetsExist struct{ kubernetes.Interface }
	anyApps         struct{ appsclient.AppsV1Interface }
	anyDaemonSet    struct{ appsclient.DaemonSetInterface }
)

func (daemonSetsExist) AppsV1() appsclient.AppsV1Interface      { return anyApps{} }
func (anyApps) DaemonSets(string) appsclient.DaemonSetInterface { return anyDaemonSet{} }
func (anyDaemonSet) Get(context.Context, string, metav1.GetOptions) (*appsv1.DaemonSet, error) {
	return &appsv1.DaemonSet{}, nil
}
