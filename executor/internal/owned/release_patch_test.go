package owned

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// podServer is an API server with one pod of a Deployment, which also has an owner that is not its controller.
type podServer struct {
	t        *testing.T
	api      kubernetes.Interface
	handover Handover
	pod      *corev1.Pod
	// forbids is text that no patch may hold, or empty.
	forbids string
	patches int
}

func newPodServer(t *testing.T, more ...runtime.Object) *podServer {
	objects := clustertest.Sketch(t, []string{"n1"}, []clustertest.App{{On: "n1", Labels: map[string]string{hashLabel: "1"}, Annotations: map[string]string{"team": "shop"}}})
	s := &podServer{t: t, pod: objects[len(objects)-1].(*corev1.Pod)}
	s.pod.ResourceVersion = "7"
	s.pod.OwnerReferences[0].BlockOwnerDeletion = new(true)
	s.pod.OwnerReferences = append(s.pod.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "settings", UID: "settings"})
	snapshot := cluster.FromObjects(append(objects, more...)...)
	s.handover = HandoverOf(snapshot, snapshot.Pod("shop", "web-0"), cluster.Release{Plan: "test"})

	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.api = kubernetes.NewForConfigOrDie(&rest.Config{Host: listener.URL})
	return s
}

func (s *podServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	patch, _ := io.ReadAll(r.Body)
	if s.forbids != "" && strings.Contains(string(patch), s.forbids) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") {
		s.apply(patch)
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_ = json.NewEncoder(w).Encode(s.pod)
}

func (s *podServer) apply(patch []byte) {
	if !strings.Contains(string(patch), `"resourceVersion":`+strconv.Quote(s.pod.ResourceVersion)) {
		s.t.Errorf("a patch is not guarded by the pod's version: %s", patch)
	}
	before, _ := json.Marshal(s.pod)
	after, err := jsonpatch.MergePatch(before, patch)
	s.pod = &corev1.Pod{}
	if err := errors.Join(err, json.Unmarshal(after, s.pod)); err != nil {
		s.t.Error(err)
	}
	s.patches++
}

func (s *podServer) release() {
	s.t.Helper()
	if err := s.handover.send(s.t.Context(), s.api, nil); err != nil {
		s.t.Fatal(err)
	}
}

func (s *podServer) giveBack() {
	s.t.Helper()
	if err := giveBack(s.t.Context(), s.api, s.handover.Pod); err != nil {
		s.t.Fatal(err)
	}
}

func TestAPodThatIsGivenBackIsAsItWas(t *testing.T) {
	canary := &corev1.Service{ObjectMeta: clustertest.Meta("canary"), Spec: corev1.ServiceSpec{Selector: map[string]string{hashLabel: "1"}}}
	for name, c := range map[string]struct {
		more   []runtime.Object
		labels map[string]string
	}{
		"nothing selects on its hash": {nil, map[string]string{"app": "web"}},
		"a Service does":              {[]runtime.Object{canary}, map[string]string{"app": "web", hashLabel: "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPodServer(t, c.more...)
			before := s.pod.DeepCopy()

			// Each is repeated, as after a lost reply.
			s.release()
			s.release()
			owners := []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "web", Controller: new(true)}, before.OwnerReferences[1]}
			if diff := cmp.Diff(owners, s.pod.OwnerReferences) + cmp.Diff(c.labels, s.pod.Labels); diff != "" {
				t.Errorf("once released (-want +got):\n%s", diff)
			}
			s.giveBack()
			s.giveBack()
			if diff := cmp.Diff(before.ObjectMeta, s.pod.ObjectMeta); diff != "" || s.patches != 2 {
				t.Errorf("after %d patches (-before +after):\n%s", s.patches, diff)
			}
		})
	}
}

func TestAPodIsGivenBackWithoutARightToBlockItsOwnersDeletion(t *testing.T) {
	s := newPodServer(t)
	s.release()
	s.forbids = "blockOwnerDeletion"
	s.giveBack()
	if owner := metav1.GetControllerOf(s.pod); owner.UID != "web-1" || s.pod.Labels[hashLabel] != "1" {
		t.Errorf("it has the controller %v, and the labels %v", owner, s.pod.Labels)
	}
}

func TestAPodThatHasChangedIsNotReleased(t *testing.T) {
	for name, change := range map[string]func(*corev1.Pod){
		"its name is another's": func(pod *corev1.Pod) { pod.UID = "other" },
		"it is stopping":        func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) },
		"it has no controller":  func(pod *corev1.Pod) { pod.OwnerReferences = nil },
		"it has another":        func(pod *corev1.Pod) { pod.OwnerReferences[0].Name = "web-2" },
	} {
		s := newPodServer(t)
		change(s.pod)
		if err := s.handover.send(t.Context(), s.api, nil); !errors.Is(err, ErrChanged) || s.patches > 0 {
			t.Errorf("%s: got %v, after %d patches", name, err, s.patches)
		}
	}
}

func TestTheDryRunsChangeNothing(t *testing.T) {
	s := newPodServer(t)
	if err := errors.Join(s.handover.DryRun(t.Context(), s.api), s.handover.DryRunGiveBack(t.Context(), s.api)); err != nil || s.patches > 0 {
		t.Errorf("got %v, after %d patches", err, s.patches)
	}
}
