package cluster

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestOwnersResolveToTheTop(t *testing.T) {
	mirror := newPod("p", "v1 Node n1")
	mirror.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"}
	deleting := newDeployment("web", "")
	deleting.DeletionTimestamp = new(metav1.Now())
	earlier, later := newPod("p", "apps/v1 StatefulSet db"), newStatefulSet("db", "")
	earlier.OwnerReferences[0].UID, later.UID = "1", "2"
	adopted := newPod("p", "apps/v1 ReplicaSet web-1")
	adopted.OwnerReferences[0].Controller = nil
	ofSet, set := newPod("p", "apps/v1 ReplicaSet web-1"), newReplicaSet("web-1", "apps/v1 Deployment web")
	ofJob := newPod("p", "batch/v1 Job run")
	job := func(owner string) *batchv1.Job { return &batchv1.Job{ObjectMeta: named("run", owner)} }

	type objects = []runtime.Object
	for name, c := range map[string]struct {
		objects       objects
		workload, top string
		deleted, lost bool
	}{
		"Deployment":              {objects{ofSet, set, newDeployment("web", "")}, "Deployment shop/web", "", false, false},
		"ReplicaSet not seen":     {objects{ofSet, newDeployment("web", "")}, "Deployment shop/web", "", false, false},
		"orphaned ReplicaSet":     {objects{ofSet, newReplicaSet("web-1", ""), newDeployment("web", "")}, "ReplicaSet shop/web-1", "", false, false},
		"deleted ReplicaSet":      {objects{ofSet}, "ReplicaSet shop/web-1", "", true, true},
		"deleted Deployment":      {objects{ofSet, set}, "Deployment shop/web", "", true, true},
		"Deployment on its way":   {objects{ofSet, set, deleting}, "Deployment shop/web", "", true, true},
		"name taken since":        {objects{earlier, later}, "StatefulSet shop/db", "", true, true},
		"custom over pods":        {objects{newPod("p", "cnpg.io/v1 Cluster pg")}, "Cluster shop/pg", "", false, false},
		"custom over ReplicaSets": {objects{ofSet, newReplicaSet("web-1", "argoproj.io/v1alpha1 Rollout web")}, "Rollout shop/web", "", false, false},
		"custom over Deployment":  {objects{ofSet, set, newDeployment("web", "x.io/v1 App store")}, "Deployment shop/web", "App shop/store", false, false},
		"custom over StatefulSet": {
			objects{newPod("p", "apps/v1 StatefulSet db"), newStatefulSet("db", "x.io/v1 Kafka bus")}, "StatefulSet shop/db", "Kafka shop/bus", false, false,
		},
		"a built-in's name": {
			objects{newPod("p", "apps.kruise.io/v1beta1 StatefulSet db"), newStatefulSet("db", "")}, "StatefulSet.apps.kruise.io shop/db", "", false, false,
		},
		"CronJob":         {objects{ofJob, job("batch/v1 CronJob nightly"), &batchv1.CronJob{ObjectMeta: named("nightly", "")}}, "CronJob shop/nightly", "", false, false},
		"custom over Job": {objects{ofJob, job("x.io/v1 JobSet train")}, "Job shop/run", "JobSet shop/train", false, false},
		"pod over pods":   {objects{newPod("p", "v1 Pod driver"), newPod("driver", "")}, "Pod.v1 shop/driver", "Pod shop/driver", false, false},
		"bare":            {objects{newPod("p", "")}, "Pod shop/p", "", false, true},
		"no controller":   {objects{adopted, set}, "Pod shop/p", "", false, true},
		"mirror":          {objects{mirror}, "Pod shop/p", "", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := FromObjects(c.objects...)
			pod := s.Pod("shop", "p")
			w := s.WorkloadOf(pod)
			if c.top == "" {
				c.top = c.workload
			}
			expect(t, "workload", w.String(), c.workload)
			expect(t, "top", w.Top.String(), c.top)
			expect(t, "deleted", w.Deleted, c.deleted)
			expect(t, "no replacement", s.Replacement(pod) == nil, c.lost)
			expect(t, "pods", podNames(s.PodsOf(w.Ref)), []string{"p"})
			expect(t, "found by reference", s.Workload(w.Ref) != nil, true)
		})
	}
}

func TestOwnersThatOwnEachOtherEnd(t *testing.T) {
	s := FromObjects(newReplicaSet("a", "apps/v1 ReplicaSet b"), newReplicaSet("b", "apps/v1 ReplicaSet a"), newPod("p", "apps/v1 ReplicaSet a"))
	expect(t, "workload", s.WorkloadOf(s.Pod("shop", "p")).Ref, shop(KindReplicaSet, "b"))
}

func TestAnOwnerThatCannotBeReadIsNotDeleted(t *testing.T) {
	s := FromObjects(newPod("p", "apps/v1 StatefulSet db"))
	pod := s.Pod("shop", "p")
	expect(t, "deleted", s.WorkloadOf(pod).Deleted, true)
	s.SetGap(Gap{Resource: StatefulSets, Forbidden: true})
	expect(t, "deleted with a gap", s.WorkloadOf(pod).Deleted, false)
	expect(t, "replacement has its spec", s.Replacement(pod).Spec == pod.Spec, true)
}

func TestDeploymentPace(t *testing.T) {
	rolling := func(unavailable, surge string) appsv1.DeploymentStrategy {
		return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxUnavailable: new(intstr.Parse(unavailable)), MaxSurge: new(intstr.Parse(surge)),
		}}
	}
	for name, c := range map[string]struct {
		spec   appsv1.DeploymentSpec
		pace   int
		surges bool
	}{
		"defaults":         {appsv1.DeploymentSpec{}, 1, true},
		"a quarter of 11":  {appsv1.DeploymentSpec{Replicas: new(int32(11))}, 2, true},
		"paused":           {appsv1.DeploymentSpec{Paused: true}, 1, false},
		"no surge":         {appsv1.DeploymentSpec{Strategy: rolling("1", "0")}, 1, false},
		"may drop to none": {appsv1.DeploymentSpec{Strategy: rolling("1", "1")}, 1, false},
		"none unavailable": {appsv1.DeploymentSpec{Strategy: rolling("0", "1")}, 1, true},
		"recreate":         {appsv1.DeploymentSpec{Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}}, 1, false},
	} {
		w := FromObjects(&appsv1.Deployment{ObjectMeta: named("web", ""), Spec: c.spec}).Workloads()[0]
		expect(t, name+": pace", w.MaxUnavailable, c.pace)
		expect(t, name+": surges", w.Surges, c.surges)
	}
}

func TestScaledDownStatefulSetIsBoundByItsClaim(t *testing.T) {
	set := newStatefulSet("main-db", "")
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: named("pg-data", "")}}
	s := FromObjects(set)
	expect(t, "claims before there is one", s.Workloads()[0].Template.PVCs, nil)
	s.Put(kindFor(Claims), &corev1.PersistentVolumeClaim{ObjectMeta: named("pg-data-main-db-0", "")})
	expect(t, "claims", s.Workloads()[0].Template.PVCs, []string{"pg-data-main-db-0"})
}

func TestJobRetries(t *testing.T) {
	policy := func(rules ...batchv1.PodFailurePolicyRule) batchv1.JobSpec {
		return batchv1.JobSpec{PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: rules}}
	}
	ignore := batchv1.PodFailurePolicyRule{Action: "Ignore", OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget}}}
	failOn := func(operator batchv1.PodFailurePolicyOnExitCodesOperator) batchv1.PodFailurePolicyRule {
		return batchv1.PodFailurePolicyRule{Action: "FailJob", OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: operator, Values: []int32{42}}}
	}
	for name, c := range map[string]struct {
		spec    batchv1.JobSpec
		left    int
		counted bool
	}{
		"default":               {batchv1.JobSpec{}, 4, true},
		"used up":               {batchv1.JobSpec{BackoffLimit: new(int32(2))}, 0, true},
		"by index":              {batchv1.JobSpec{BackoffLimitPerIndex: new(int32(3))}, 2, true},
		"ignored":               {policy(failOn("In"), ignore), 0, false},
		"an earlier rule fails": {policy(failOn("NotIn"), ignore), 0, true},
	} {
		pod := newPod("p", "batch/v1 Job run")
		pod.Annotations = map[string]string{batchv1.JobIndexFailureCountAnnotation: "1"}
		s := FromObjects(pod, &batchv1.Job{ObjectMeta: named("run", ""), Spec: c.spec, Status: batchv1.JobStatus{Failed: 2}})
		left, counted := s.JobRetries(s.Pod("shop", "p"))
		expect(t, name+": retries", left, c.left)
		expect(t, name+": counted", counted, c.counted)
	}
}
