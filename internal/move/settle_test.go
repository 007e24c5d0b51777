package move_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/move"
)

func TestSettle(t *testing.T) {
	const slow = "minReadySeconds: 30"
	editPod := func(name string, edit func(*corev1.Pod)) func(runtime.Object) {
		return editing(func(pod *corev1.Pod) {
			if pod.Name == name {
				edit(pod)
			}
		})
	}
	justFailed := editPod("web-1", func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(clustertest.Now())}}
	})
	damaged := editPod("web-0", func(pod *corev1.Pod) { pod.Annotations[cluster.ReleasedAnnotation] = "{" })
	ofAnotherPlan := editPod("web-1", func(pod *corev1.Pod) {
		pod.Annotations[cluster.ReleasedAnnotation] = strings.Replace(pod.Annotations[cluster.ReleasedAnnotation], `"test"`, `"other"`, 1)
	})
	emptied := editing(func(set *appsv1.ReplicaSet) { set.Spec.Replicas = new(int32(0)) })
	scaledToOne := editing(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })

	for want, scenes := range map[move.Settlement]map[string]scene{
		move.Finish: {
			"the replacement is available":             {app: app{On: "n1^ n2"}},
			"so are all the others":                    {app: app{On: "n1^ n2 n2 n2+"}},
			"the pod was withdrawn":                    {app: app{On: "n1^~ n2"}},
			"another replica has failed by itself":     {app: app{On: "n1^ n2? n2 n2+"}, edit: justFailed},
			"the Deployment has been scaled down":      {app: app{On: "n1^ n2 n2* n2*"}, edit: scaledToOne},
			"a damaged pod has a replacement":          {app: app{On: "n1^ n2"}, edit: damaged},
			"a damaged pod is not wanted by its owner": {app: app{On: "n1^"}, edit: damaged},
		},
		move.GiveBack: {
			"the replacement is starting":                           {app: app{On: "n1^ n2*"}},
			"only another plan's released pod would make up for it": {app: app{On: "n1^ n2^ n2 n2*"}, edit: ofAnotherPlan},
			"it has no node":                                        {app: app{On: "n1^ -"}},
			"it has not been made":                                  {app: app{On: "n1^", Deployment: "replicas: 1"}},
			"it is starting, beside other replicas":                 {app: app{On: "n1^ n2 n2 n2*"}},
			"it is starting, and another has failed":                {app: app{On: "n1^ n2? n2 n2*"}, edit: justFailed},
			"that of an earlier pod is stuck":                       {app: app{On: "n1^ n2? n2 n2+"}},
			"the Deployment wants no pod":                           {app: app{On: "n1^"}},
			"the Deployment is being deleted": {
				app: app{On: "n1^ n2"}, edit: editing(func(d *appsv1.Deployment) { d.DeletionTimestamp = new(metav1.NewTime(clustertest.Now())) }),
			},
		},
		move.Wait: {
			"the replacement is Ready, and not yet available": {app: app{On: "n1^ n2+", Deployment: slow}},
			"also beside other replicas":                      {app: app{On: "n1^ n2 n2 n2+", Deployment: slow}},
			"an update has emptied its ReplicaSet":            {app: app{On: "n1^", Deployment: "replicas: 1"}, edit: emptied},
			"a damaged pod has no replacement":                {app: app{On: "n1^ n2*"}, edit: damaged},
		},
	} {
		for name, c := range scenes {
			t.Run(name, func(t *testing.T) {
				s, pod := c.snapshot(t)
				if got := move.Settle(s, pod, clustertest.Now()); got != want {
					names := map[move.Settlement]string{move.Wait: "wait", move.Finish: "finish", move.GiveBack: "give back"}
					t.Errorf("got %s, want %s", names[got], names[want])
				}
			})
		}
	}
}
