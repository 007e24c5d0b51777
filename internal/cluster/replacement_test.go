package cluster

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// deployed is a Deployment with the template now, whose one pod came from the template then and had admitted done to it.
func deployed(then, admitted, now []edit) []runtime.Object {
	then = append([]edit{labelled(hashLabel, "1")}, then...)
	return []runtime.Object{
		newDeployment("web", "", now...), newReplicaSet("web-1", "apps/v1 Deployment web", then...),
		newPod("p", "apps/v1 ReplicaSet web-1", append(then, admitted...)...),
	}
}

func TestReplacementTellsEditsFromAdmission(t *testing.T) {
	type edits = []edit
	own, injected := tolerating("own"), tolerating("injected")
	for name, c := range map[string]struct {
		then, admitted, now edits
		want                string
	}{
		"nothing changed":       {edits{own}, edits{injected, sidecar("50m")}, edits{own}, "50m [injected own]"},
		"toleration lost":       {edits{own}, edits{injected}, nil, "0 [injected]"},
		"toleration gained":     {nil, edits{injected}, edits{own}, "0 [injected own]"},
		"injection adopted":     {nil, edits{injected}, edits{injected}, "0 [injected]"},
		"request raised":        {edits{requesting("1")}, edits{sidecar("50m")}, edits{requesting("2")}, "2050m []"},
		"default request kept":  {nil, edits{requesting("100m")}, edits{own}, "100m [own]"},
		"default overridden":    {nil, edits{requesting("100m")}, edits{requesting("1")}, "1 []"},
		"own container dropped": {edits{sidecar("1")}, nil, nil, "0 []"},
	} {
		s := FromObjects(deployed(c.then, c.admitted, c.now)...)
		next := s.Replacement(s.Pod("shop", "p"))
		expect(t, name, outline(next), c.want)
		expect(t, name+": node", next.Node, "")
	}
}

func TestHeldRolloutReplacesFromTheOldTemplate(t *testing.T) {
	for name, hold := range map[string]func(*appsv1.Deployment){
		"paused": func(d *appsv1.Deployment) { d.Spec.Paused = true },
		"stalled": func(d *appsv1.Deployment) {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse}}
		},
	} {
		objects := deployed([]edit{tolerating("old")}, nil, []edit{tolerating("new")})
		hold(objects[0].(*appsv1.Deployment))
		s := FromObjects(objects...)
		expect(t, name+": replacement", outline(s.Replacement(s.Pod("shop", "p"))), "0 [old]")
		expect(t, name+": upcoming", outline(s.Upcoming(s.Pod("shop", "p"))), "0 [new]")
	}
}

func TestReplacementHasTheLabelsOfItsRevision(t *testing.T) {
	spread := func(t *corev1.PodTemplateSpec) {
		t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{LabelSelector: &metav1.LabelSelector{}, MatchLabelKeys: []string{hashLabel}}}
	}
	now := []edit{spread, labelled("tier", "front")}
	objects := deployed([]edit{spread, labelled("legacy", "yes")}, []edit{labelled("mesh", "on"), labelled(corev1.LabelTopologyZone, "a")}, now)
	s := FromObjects(objects...)
	if hash := s.Replacement(s.Pod("shop", "p")).Labels[hashLabel]; hash == "" || hash == "1" {
		t.Errorf("a revision that is yet to be made has the hash %q", hash)
	}

	s = FromObjects(append(objects, newReplicaSet("web-2", "apps/v1 Deployment web", append(now, labelled(hashLabel, "2"))...))...)
	next := s.Replacement(s.Pod("shop", "p"))
	expect(t, "labels", next.Labels, map[string]string{"app": "web", "tier": "front", "mesh": "on", hashLabel: "2"})
	expect(t, "spread", metav1.FormatLabelSelector(next.Spec.Spread[0].LabelSelector), "pod-template-hash in (2)")
	expect(t, "the template's spread", s.Workloads()[0].Template.Spec.Spread, next.Spec.Spread)
}

func TestStatefulSetReplacement(t *testing.T) {
	scratch := func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: "tmp", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	}
	pod := newPod("db-0", "apps/v1 StatefulSet db", labelled(appsv1.StatefulSetRevisionLabel, "r1"), scratch, claiming("data-db-0"),
		tolerating("either"), tolerating(corev1.TaintNodeNotReady), sidecar("50m"))
	for revision, want := range map[string]string{"r1": "50m [either node.kubernetes.io/not-ready]", "r2": "50m [node.kubernetes.io/not-ready]"} {
		set := newStatefulSet("db", "")
		set.Status.UpdateRevision = revision
		s := FromObjects(pod, set)
		next := s.Replacement(s.Pod("shop", "db-0"))
		expect(t, revision, outline(next), want)
		expect(t, revision+": label", next.Labels[appsv1.StatefulSetRevisionLabel], revision)
		expect(t, revision+": own claims", s.Pod("shop", "db-0").PVCs, []string{"data-db-0", "db-0-tmp"})
		expect(t, revision+": claims", next.PVCs, []string{"data-db-0"})
	}
}

func TestOnlyATemplateGivesAReplacementANode(t *testing.T) {
	s := FromObjects(deployed([]edit{on("n1")}, nil, []edit{on("n1")})...)
	pod := s.Pod("shop", "p")
	expect(t, "the running spec's node", pod.Spec.NodeName, "")
	expect(t, "the replacement's", s.Replacement(pod).Spec.NodeName, "n1")
}

func TestDaemonSetPodsShareASpecAndReturnToTheirNode(t *testing.T) {
	objects := []runtime.Object{&appsv1.DaemonSet{ObjectMeta: named("agent", ""), Spec: appsv1.DaemonSetSpec{Template: podTemplate()}}}
	for i, bound := range []string{"n0", "n1", ""} {
		objects = append(objects, newPod(fmt.Sprint("p", i), "apps/v1 DaemonSet agent", on(bound), func(t *corev1.PodTemplateSpec) {
			pin(&t.Spec, nil, fmt.Sprint("n", i))
		}))
	}
	s := FromObjects(objects...)
	pods := s.PodsOf(shop(KindDaemonSet, "agent"))
	expect(t, "shared", pods[0].Spec == pods[1].Spec, true)
	expect(t, "the unbound pod's pin", pinOf(pods[2].Spec.Affinity), "n2")
	for i, pod := range pods {
		next := s.Replacement(pod)
		required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: corev1.PodSpec{Affinity: next.Spec.Affinity}})
		for n := range pods {
			fits, _ := required.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", n)}})
			expect(t, fmt.Sprintf("the replacement of p%d fits n%d", i, n), fits, i == n)
		}
		cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
		expect(t, "tolerates a cordon", next.Spec.Toleration(cordon) != nil, true)
	}
}
