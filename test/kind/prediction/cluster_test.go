package prediction_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// testCluster is a control plane with some scenarios on it.
type testCluster struct {
	*harness.Cluster
	t         *testing.T
	scenarios []*scenario
	workloads []*workload
	watched   informers.SharedInformerFactory
}

// newTestCluster returns once every pod runs where its scenario put it, under its owner.
func newTestCluster(t *testing.T, scenarios []*scenario) *testCluster {
	s := &testCluster{Cluster: harness.Dedicated(t, harness.WithoutAudit), t: t, scenarios: scenarios}
	s.workloads = gather(s, func(c *scenario) []*workload { return c.workloads })
	s.watched = informers.NewSharedInformerFactory(s.Client, 0)
	s.watched.Core().V1().Pods().Informer()
	s.watched.Start(t.Context().Done())
	t.Cleanup(s.watched.Shutdown)

	s.createClasses()
	s.createNodes()
	s.createVolumes()
	s.createPods()
	return s
}

func gather[T any](s *testCluster, from func(*scenario) []T) []T {
	var all []T
	for _, c := range s.scenarios {
		all = append(all, from(c)...)
	}
	return all
}

// each makes a few requests at a time, and ends the test at the first that fails.
func each[T any](s *testCluster, items []T, do func(context.Context, T) error) {
	s.t.Helper()
	group, ctx := errgroup.WithContext(s.t.Context())
	group.SetLimit(8)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	if err := group.Wait(); err != nil {
		s.t.Fatal(err)
	}
}

func createAll[T metav1.Object](s *testCluster, objects []T, create func(context.Context, T, metav1.CreateOptions) (T, error)) {
	s.t.Helper()
	each(s, objects, func(ctx context.Context, object T) error {
		_, err := create(ctx, object, metav1.CreateOptions{})
		return err
	})
}

// awaitAll waits until notDone is false for every item.
func awaitAll[T metav1.Object](s *testCluster, what string, list func() ([]T, error), notDone func(T) bool) {
	s.t.Helper()
	harness.Succeeds(s.t, "waiting for "+what, func() error {
		items, err := list()
		if i := slices.IndexFunc(items, notDone); i >= 0 {
			return fmt.Errorf("%s is not there yet", items[i].GetName())
		}
		return err
	})
}

func pointers[T any](items []T) []*T {
	out := make([]*T, len(items))
	for i := range items {
		out[i] = &items[i]
	}
	return out
}

func (s *testCluster) createClasses() {
	for name, team := range map[string]string{home: "red", annex: "blue", outpost: "blue"} {
		s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}}})
		s.Namespace(name)
	}
	s.Create(
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: expendable}, Value: -10},
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgent}, Value: 10},
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: polite}, Value: 10, PreemptionPolicy: new(corev1.PreemptNever)},
	)
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		overhead := &nodev1.Overhead{PodFixed: corev1.ResourceList{name: units(name, 1)}}
		s.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: string(name)}, Handler: "vm", Overhead: overhead})
	}
}

func (s *testCluster) createNodes() {
	nodes := append(gather(s, func(c *scenario) []*corev1.Node { return c.nodes }), harness.NewNode(sentinel))
	createAll(s, nodes, s.Client.CoreV1().Nodes().Create)
	createAll(s, gather(s, func(c *scenario) (list []*storagev1.CSINode) {
		for name, drivers := range c.drivers {
			list = append(list, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSINodeSpec{Drivers: drivers}})
		}
		return list
	}), s.Client.StorageV1().CSINodes().Create)

	awaitAll(s, "the node controller's taints", func() ([]*corev1.Node, error) { return pointers(s.Nodes()), nil }, func(node *corev1.Node) bool {
		has := func(key string) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == noSchedule })
		}
		return has(corev1.TaintNodeNotReady) == harness.NodeReady(node) || has(corev1.TaintNodeUnschedulable) != node.Spec.Unschedulable
	})
}

func (s *testCluster) createVolumes() {
	volumes, claims := s.Client.CoreV1().PersistentVolumes(), s.Client.CoreV1().PersistentVolumeClaims(home)
	createAll(s, gather(s, func(c *scenario) []*corev1.PersistentVolume { return c.volumes }), volumes.Create)
	// A claim that the controller sees before its volume waits for the next resync.
	awaitAll(s, "volumes to be available", func() ([]*corev1.PersistentVolume, error) {
		list, err := volumes.List(s.t.Context(), metav1.ListOptions{})
		return pointers(list.Items), err
	}, func(v *corev1.PersistentVolume) bool { return v.Status.Phase != corev1.VolumeAvailable })

	createAll(s, gather(s, func(c *scenario) []*storagev1.VolumeAttachment { return c.attachments }), s.Client.StorageV1().VolumeAttachments().Create)
	createAll(s, gather(s, func(c *scenario) []*corev1.PersistentVolumeClaim { return c.claims }), claims.Create)
	awaitAll(s, "claims to be bound", func() ([]*corev1.PersistentVolumeClaim, error) {
		list, err := claims.List(s.t.Context(), metav1.ListOptions{})
		return pointers(list.Items), err
	}, func(c *corev1.PersistentVolumeClaim) bool { return c.Status.Phase != corev1.ClaimBound })
}

func (s *testCluster) createPods() {
	pods := gather(s, func(c *scenario) []*corev1.Pod { return c.fixedPods })
	var (
		replicaSets  []*appsv1.ReplicaSet
		deployments  []*appsv1.Deployment
		statefulSets []*appsv1.StatefulSet
	)
	for _, w := range s.workloads {
		pods = append(pods, w.firstPods()...)
		switch w.kind {
		case statefulSet:
			statefulSets = append(statefulSets, w.statefulSet())
		case deployment:
			deployments = append(deployments, w.deployment())
			fallthrough
		default:
			replicaSets = append(replicaSets, w.replicaSet())
		}
	}
	createAll(s, pods, func(ctx context.Context, pod *corev1.Pod, options metav1.CreateOptions) (*corev1.Pod, error) {
		return s.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
	})
	apps := s.Client.AppsV1()
	createAll(s, replicaSets, apps.ReplicaSets(home).Create)
	createAll(s, statefulSets, apps.StatefulSets(home).Create)
	// A set's status shows that the controllers know it, so a Deployment adopts it and makes no other.
	sets := func() ([]*appsv1.ReplicaSet, error) {
		list, err := apps.ReplicaSets(home).List(s.t.Context(), metav1.ListOptions{})
		return pointers(list.Items), err
	}
	awaitAll(s, "ReplicaSets to adopt their pods", sets, func(set *appsv1.ReplicaSet) bool { return set.Status.ReadyReplicas != *set.Spec.Replicas })
	createAll(s, deployments, apps.Deployments(home).Create)
	awaitAll(s, "Deployments to adopt their ReplicaSets", sets, func(set *appsv1.ReplicaSet) bool {
		return set.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "" && len(set.OwnerReferences) == 0
	})

	s.Eventually("every pod to be seen", func() bool { return len(s.pods()) == len(pods) })
	awaitAll(s, "pods to run under their owners", func() ([]*corev1.Pod, error) { return s.pods(), nil }, func(pod *corev1.Pod) bool {
		return !harness.PodReady(pod) || pod.Labels["app"] != "" && len(pod.OwnerReferences) == 0
	})
}

func (s *testCluster) pods() []*corev1.Pod {
	pods, err := s.watched.Core().V1().Pods().Lister().List(labels.Everything())
	if err != nil {
		s.t.Fatal(err)
	}
	return pods
}
