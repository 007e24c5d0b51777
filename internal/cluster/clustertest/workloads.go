package clustertest

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	gpu                   = "nvidia.com/gpu"
	workloadsPerNamespace = 40
)

// application adds the i-th workload, with at most so many pods.
func (g *generator) application(i, most int) {
	namespace, name := fmt.Sprintf("team-%03d", i/workloadsPerNamespace), fmt.Sprintf("app-%05d", i)
	if i%workloadsPerNamespace == 0 {
		g.namespace(namespace)
	}
	// Most workloads are small. A few grow with the cluster.
	replicas := 2 + g.random.IntN(12)
	if i%500 < 3 {
		replicas = max(replicas, len(g.shared)/5)
	}
	replicas = min(replicas, most, len(g.shared)/2)

	template := g.template(name)
	if i%3 == 0 {
		g.separate(&template)
	}
	switch kind := g.random.IntN(100); {
	case kind < 3:
		g.cronJob(namespace, name, template)
		return
	case kind < 10:
		g.statefulSet(namespace, name, template, replicas)
	default:
		g.deployment(namespace, name, template, g.take(replicas))
	}
	if g.random.IntN(2) == 0 {
		g.budget(namespace, name, int32(replicas))
	}
}

func (g *generator) take(count int) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = g.shared[g.next%len(g.shared)]
		g.next++
	}
	return nodes
}

func selecting(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func (g *generator) template(name string) corev1.PodTemplateSpec {
	requests := quantities(fmt.Sprintf("%dm", 25*(1+g.random.IntN(20))), fmt.Sprintf("%dMi", 64*(1+g.random.IntN(24))))
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name, "tier": []string{"web", "api", "worker"}[g.random.IntN(3)]}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "main", Image: "example.com/" + name, Resources: corev1.ResourceRequirements{Requests: requests}},
		}},
	}
	if g.random.IntN(4) == 0 {
		t.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	}
	if g.random.IntN(100) == 0 {
		t.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpEqual, Value: "batch"}}
	}
	return t
}

// separate keeps a workload's pods apart, in one of the usual ways.
func (g *generator) separate(t *corev1.PodTemplateSpec) {
	own := selecting(t.Labels["app"])
	spread := func(key string) []corev1.TopologySpreadConstraint {
		return []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own}}
	}
	switch g.random.IntN(5) {
	case 0, 1:
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: own}},
		}}
	case 2, 3:
		t.Spec.TopologySpreadConstraints = spread(corev1.LabelTopologyZone)
	default:
		t.Spec.TopologySpreadConstraints = spread(corev1.LabelHostname)
		t.Spec.TopologySpreadConstraints[0].NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
	}
}

func (g *generator) pod(owner metav1.Object, kind, name string, t corev1.PodTemplateSpec, node *corev1.Node) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: g.meta(owner.GetNamespace(), name), Spec: t.Spec}
	pod.Labels, pod.OwnerReferences = t.Labels, ownedBy(owner, kind)
	pod.Spec.NodeName = node.Name
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	g.add(pod)
	g.pods++
	g.requested[node.Name] += t.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	return pod
}

func ownedBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

func (g *generator) deployment(namespace, name string, t corev1.PodTemplateSpec, nodes []*corev1.Node) {
	replicas := int32(len(nodes))
	d := &appsv1.Deployment{ObjectMeta: g.meta(namespace, name), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selecting(name), Template: t}}
	hash := fmt.Sprintf("%08x", g.random.Uint32())
	t.Labels = labels.Merge(t.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash})
	set := &appsv1.ReplicaSet{ObjectMeta: g.meta(namespace, name+"-"+hash), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selecting(name), Template: t}}
	set.OwnerReferences = ownedBy(d, "Deployment")
	g.add(d)
	g.add(set)
	for i, node := range nodes {
		g.pod(set, "ReplicaSet", fmt.Sprintf("%s-%05d", set.Name, i), t, node)
	}
}

func (g *generator) statefulSet(namespace, name string, t corev1.PodTemplateSpec, replicas int) {
	set := &appsv1.StatefulSet{ObjectMeta: g.meta(namespace, name), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(replicas)), Selector: selecting(name), Template: t,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
	}}
	g.add(set)
	for i, node := range g.take(replicas) {
		pod := g.pod(set, "StatefulSet", fmt.Sprintf("%s-%d", name, i), t, node)
		pod.Labels = labels.Merge(t.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name})
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + pod.Name}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
		g.volume(namespace, claim.ClaimName, node)
	}
}

// cronJob adds one that is between runs.
func (g *generator) cronJob(namespace, name string, t corev1.PodTemplateSpec) {
	job := batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: t}}
	g.add(&batchv1.CronJob{ObjectMeta: g.meta(namespace, name), Spec: batchv1.CronJobSpec{Schedule: "0 3 * * *", JobTemplate: job}})
}

func (g *generator) daemonSet(name string, nodes []*corev1.Node) {
	t := g.template(name)
	t.Spec.Containers[0].Resources.Requests = quantities("50m", "128Mi")
	t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	t.Spec.PriorityClassName, t.Spec.Priority = "system-node-critical", new(int32(2000001000))
	set := &appsv1.DaemonSet{ObjectMeta: g.meta("kube-system", name), Spec: appsv1.DaemonSetSpec{Selector: selecting(name), Template: t}}
	set.Status.DesiredNumberScheduled = int32(len(nodes))
	g.add(set)
	for _, node := range nodes {
		// The controller ties each of its pods to a node in this way, so no two have the same spec.
		t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}},
			}}},
		}}}
		g.pod(set, "DaemonSet", name+"-"+node.Name, t, node)
	}
}

func (g *generator) trainer(nodes []*corev1.Node) {
	t := g.template("trainer")
	t.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("2")
	t.Spec.NodeSelector = map[string]string{"pool": "gpu"}
	t.Spec.Tolerations = []corev1.Toleration{{Key: gpu, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	g.namespace("ml")
	g.deployment("ml", "trainer", t, nodes)
}

func (g *generator) budget(namespace, name string, replicas int32) {
	g.add(&policyv1.PodDisruptionBudget{
		ObjectMeta: g.meta(namespace, name),
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: selecting(name)},
		Status: policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: 1, DisruptionsAllowed: 1, CurrentHealthy: replicas, DesiredHealthy: replicas - 1, ExpectedPods: replicas,
		},
	})
}
