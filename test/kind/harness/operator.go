package harness

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// CustomResource creates an object of the kind, in the group example.com, and returns a controller reference to it.
func (c *Cluster) CustomResource(kind, name string) metav1.OwnerReference {
	c.t.Helper()
	meta := objectMeta(name)
	c.Namespace(meta.Namespace)
	c.Apply(fmt.Sprintf(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: %[1]ss.example.com}
		spec:
		  group: example.com
		  scope: Namespaced
		  names: {plural: %[1]ss, kind: %[2]s}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, strings.ToLower(kind), kind))
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("example.com/v1")
	object.SetKind(kind)
	object.SetNamespace(meta.Namespace)
	object.SetName(meta.Name)
	client := c.clientFor(object)
	Succeeds(c.t, "creating "+kind+" "+name, func() error {
		created, err := client.Apply(c.t.Context(), meta.Name, object, metav1.ApplyOptions{FieldManager: userAgent})
		if err == nil {
			object = created
		}
		return err
	})
	return *metav1.NewControllerRef(object, object.GroupVersionKind())
}

// OwnedBy gives a workload, or a bare pod, a controller.
func OwnedBy(owner metav1.OwnerReference) Option {
	return func(w *workload) { w.meta.OwnerReferences = []metav1.OwnerReference{owner} }
}

// Operator is a small controller that makes the pods of one custom resource itself.
type Operator struct {
	c    *Cluster
	w    *workload
	want atomic.Int64
}

// Operator creates a custom resource and keeps that many pods for it until the test ends. A pod that has succeeded still counts, as a pipeline's step does.
func (c *Cluster) Operator(kind, name string, replicas int, options ...Option) *Operator {
	c.t.Helper()
	o := &Operator{c: c, w: c.newWorkload(name, append(options, OwnedBy(c.CustomResource(kind, name))))}
	c.Reconcile(o.reconcile)
	if len(o.w.on) > 0 {
		doors, placed := c.newDoors(), map[types.UID]bool{}
		for i := range replicas {
			node := o.w.on[i%len(o.w.on)]
			doors.closeAllBut(node)
			o.Keep(i + 1)
			c.awaitPlaced(o.w, node, i+1, placed)
		}
		doors.openAll()
	}
	o.Keep(replicas)
	if !o.w.noWait {
		c.awaitStarted(o.w, replicas)
	}
	return o
}

// Keep sets how many pods the operator makes up to. It deletes none.
func (o *Operator) Keep(replicas int) { o.want.Store(int64(replicas)) }

func (o *Operator) reconcile(ctx context.Context) {
	pods := o.c.Client.CoreV1().Pods(o.w.meta.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: appLabel + "=" + o.w.meta.Name})
	if err != nil {
		return
	}
	missing := o.want.Load()
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			missing--
		}
	}
	for range missing {
		pod := &corev1.Pod{ObjectMeta: o.w.template.ObjectMeta, Spec: o.w.template.Spec}
		pod.GenerateName, pod.OwnerReferences = o.w.meta.Name+"-", o.w.meta.OwnerReferences
		_, _ = pods.Create(ctx, pod, metav1.CreateOptions{}) // The next round tries again.
	}
}

// Reconcile calls round five times a second, in the background, until the test ends. It must not call the Cluster's methods, but may use its Client.
func (c *Cluster) Reconcile(round func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		for c.t.Context().Err() == nil {
			round(context.WithoutCancel(c.t.Context()))
			<-ticker.C
		}
	})
	c.t.Cleanup(running.Wait)
}
