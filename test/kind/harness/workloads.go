package harness

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// appLabel holds, on every pod, the name of its workload.
const appLabel = "app"

func selectorFor(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: name}}
}

func (c *Cluster) newWorkload(qualified string, options []Option) *workload {
	c.t.Helper()
	w := &workload{meta: objectMeta(qualified)}
	w.template.Labels = map[string]string{appLabel: w.meta.Name}
	w.template.Annotations = map[string]string{}
	// Only kind runs this container.
	w.template.Spec.Containers = []corev1.Container{{
		Name:    "main",
		Image:   "busybox:1.37",
		Command: []string{"sh", "-c", "trap exit TERM; sleep 86400 & wait"},
	}}
	for _, option := range options {
		option(w)
	}
	if c.cp.hasRealNodes() {
		w.runApp(c.cp.Image)
	}
	if w.simulated {
		c.needSandbox("a simulated pod life cycle")
	}
	return w
}

func (w *workload) name() string { return w.meta.Namespace + "/" + w.meta.Name }

func (w *workload) edited(object runtime.Object) runtime.Object {
	for _, edit := range w.edits {
		edit(object)
	}
	return object
}

// Deployment creates one and waits for its pods to be Ready.
func (c *Cluster) Deployment(name string, replicas int, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	c.launch(w, replicas, "deployments", func(first int32) runtime.Object {
		return &appsv1.Deployment{ObjectMeta: w.meta, Spec: appsv1.DeploymentSpec{
			Replicas: &first, Selector: selectorFor(w.meta.Name), Template: w.template,
		}}
	})
	c.awaitStatus(w, replicas, func() (int32, error) {
		d, err := c.Client.AppsV1().Deployments(w.meta.Namespace).Get(c.t.Context(), w.meta.Name, metav1.GetOptions{})
		return d.Status.ReadyReplicas, err
	})
}

// StatefulSet creates one and waits for its pods to be Ready.
func (c *Cluster) StatefulSet(name string, replicas int, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	var claims []corev1.PersistentVolumeClaim
	if w.volumes {
		if len(w.on) == 0 {
			c.t.Fatalf("%s: LocalVolumes needs On, to say where the volumes are", name)
		}
		claims = append(claims, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec("")})
		for i := range replicas {
			c.localVolume(fmt.Sprintf("%s/data-%s-%d", w.meta.Namespace, w.meta.Name, i), w.on[i%len(w.on)])
		}
		w.on = nil // The volumes place the pods.
	}
	c.launch(w, replicas, "statefulsets", func(first int32) runtime.Object {
		return &appsv1.StatefulSet{ObjectMeta: w.meta, Spec: appsv1.StatefulSetSpec{
			Replicas: &first, Selector: selectorFor(w.meta.Name), Template: w.template, VolumeClaimTemplates: claims,
		}}
	})
	c.awaitStatus(w, replicas, func() (int32, error) {
		s, err := c.Client.AppsV1().StatefulSets(w.meta.Namespace).Get(c.t.Context(), w.meta.Name, metav1.GetOptions{})
		return s.Status.ReadyReplicas, err
	})
}

// ReplicaSet creates one and waits for its pods to be Ready.
func (c *Cluster) ReplicaSet(name string, replicas int, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	c.launch(w, replicas, "replicasets", func(first int32) runtime.Object {
		return &appsv1.ReplicaSet{ObjectMeta: w.meta, Spec: appsv1.ReplicaSetSpec{
			Replicas: &first, Selector: selectorFor(w.meta.Name), Template: w.template,
		}}
	})
}

// DaemonSet creates one and waits for a Ready pod on each node that it wants, of which there must be one.
func (c *Cluster) DaemonSet(name string, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	c.Create(w.edited(&appsv1.DaemonSet{ObjectMeta: w.meta, Spec: appsv1.DaemonSetSpec{
		Selector: selectorFor(w.meta.Name), Template: w.template,
	}}))
	if w.noWait {
		return
	}
	c.Eventually("the pods of "+name+" to be Ready", func() bool {
		d, err := c.Client.AppsV1().DaemonSets(w.meta.Namespace).Get(c.t.Context(), w.meta.Name, metav1.GetOptions{})
		c.must(err)
		return d.Status.NumberReady > 0 && d.Status.NumberReady == d.Status.DesiredNumberScheduled
	})
}

// Job creates a Job of one pod and waits for that to start. It runs until [Cluster.FinishPod].
func (c *Cluster) Job(name string, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, append([]Option{RunsOnce()}, options...))
	c.launch(w, 1, "jobs", func(int32) runtime.Object {
		return &batchv1.Job{ObjectMeta: w.meta, Spec: batchv1.JobSpec{Template: w.template}}
	})
}

// Pod creates a pod with no controller and waits for it to start.
func (c *Cluster) Pod(name string, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	pod := &corev1.Pod{ObjectMeta: w.meta, Spec: w.template.Spec}
	pod.Labels, pod.Annotations = w.template.Labels, w.template.Annotations
	if len(w.on) > 0 {
		pod.Spec.NodeName = w.on[0]
	}

	c.Create(w.edited(pod))
	if !w.noWait {
		c.awaitStarted(w, 1)
	}
}

// StaticPod gives each node of [On] a static pod, and waits for them to start.
// Their mirror pods are named <name>-<node>.
func (c *Cluster) StaticPod(name string, options ...Option) {
	c.t.Helper()
	w := c.newWorkload(name, options)
	if len(w.on) == 0 {
		c.t.Fatalf("%s: StaticPod needs On, to say where it runs", name)
	}
	for _, node := range w.on {
		template := w.template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name = w.meta.Namespace, w.meta.Name
		w.edited(pod)
		if c.cp.hasRealNodes() {
			c.Namespace(pod.Namespace)
			c.must(c.cp.addManifest(node, pod))
			continue
		}
		c.needSandbox("a static pod")
		pod.Name, pod.Spec.NodeName = pod.Name+"-"+node, node
		pod.Annotations[corev1.MirrorPodAnnotationKey] = w.meta.Name
		pod.Annotations["kubernetes.io/config.source"] = "file"
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node, UID: c.Node(node).UID, Controller: new(true)}}
		// A kubelet adds this to every static pod.
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, parseToleration(":NoExecute"))
		c.Create(pod)
	}
	if !w.noWait {
		c.awaitStarted(w, len(w.on))
	}
}

// Scale sets the replicas of a Deployment, as an autoscaler would, and does not wait.
func (c *Cluster) Scale(deployment string, replicas int) {
	c.t.Helper()
	c.scale("deployments", objectMeta(deployment), replicas)
}

func (c *Cluster) scale(resource string, meta metav1.ObjectMeta, replicas int) {
	c.t.Helper()
	_, err := c.cp.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(meta.Namespace).Patch(
		c.t.Context(), meta.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{})
	c.must(err)
}

func (c *Cluster) awaitStatus(w *workload, want int, ready func() (int32, error)) {
	c.t.Helper()
	if w.noWait {
		return
	}
	c.Eventually("the status of "+w.name()+" to count its pods", func() bool {
		got, err := ready()
		c.must(err)
		return int(got) == want
	})
}

func (c *Cluster) awaitStarted(w *workload, want int) {
	c.t.Helper()
	Succeeds(c.t, "waiting for the pods of "+w.name()+" to start", func() error {
		pods, started := c.Pods(w.name()), 0
		for _, pod := range pods {
			if PodReady(&pod) || pod.Status.Phase == corev1.PodSucceeded {
				started++
			}
		}
		if started < want {
			return fmt.Errorf("%d of %d have: %s", started, want, describe(pods))
		}
		return nil
	})
}
