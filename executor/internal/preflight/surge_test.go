package preflight

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/retry"
)

func TestOnWhichPodsASurgeIsTried(t *testing.T) {
	service := &corev1.Service{ObjectMeta: clustertest.Meta("web"), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}}}
	for name, c := range map[string]struct {
		app                 clustertest.App
		released, withdrawn string
	}{
		"the first that would surge":       {clustertest.App{On: "n2 n1? n1 n1"}, "web-2", "web-2"},
		"no status without a Service":      {clustertest.App{Name: "worker", On: "n1"}, "worker-0", ""},
		"only the status of a StatefulSet": {clustertest.App{Kind: "StatefulSet", On: "n1 n2"}, "", "web-0"},
		"none off the targets":             {clustertest.App{On: "n2"}, "", ""},
		"none that stays":                  {clustertest.App{On: "n1", Spec: "tolerations: [{operator: Exists}]"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := cluster.FromObjects(append(clustertest.Sketch(t, []string{"n1", "n2"}, []clustertest.App{c.app}), service)...)
			p := planWith(t, "steps: [drain]")

			sample := surgeSamples(snapshot, p, p.Waves([]string{"n1"}), cluster.Release{})["shop"]

			var released, withdrawn string
			if sample.handover != nil {
				released = sample.handover.Pod.Name
			}
			if sample.withdrawn != nil {
				withdrawn = sample.withdrawn.Name
			}
			if released != c.released || withdrawn != c.withdrawn {
				t.Errorf("tried to release %q and withdraw %q, want %q and %q", released, withdrawn, c.released, c.withdrawn)
			}
		})
	}
}

func TestACheckTriesEveryNamespaceWhereARefusalWouldBlock(t *testing.T) {
	samples := map[string]surgeSample{"a": {}, "b": {}, "c": {onlyReplica: true}}
	thinOut(samples, 1)
	if got, want := slices.Sorted(maps.Keys(samples)), []string{"a", "c"}; !slices.Equal(got, want) {
		t.Errorf("it tries %v, want %v", got, want)
	}
}

func TestWhichFailedDryRunsAreRefusals(t *testing.T) {
	pods := corev1.Resource("pods")
	denied := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: `admission webhook "owners" denied the request`}}
	}
	for name, c := range map[string]struct {
		err     error
		refusal bool
	}{
		"forbidden":                     {apierrors.NewForbidden(pods, "web", errors.New("no")), true},
		"denied":                        {denied(http.StatusBadRequest), true},
		"denied with a conflict's code": {denied(http.StatusConflict), true},
		"the pod has gone":              {apierrors.NewNotFound(pods, "web"), false},
		"the pod has changed":           {owned.ErrChanged, false},
		"a webhook is down":             {apierrors.NewInternalError(errors.New("failed calling webhook")), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := &Server{Store: state.Store{Retry: &retry.Policy{}}}
			got := server.refusalOf(t.Context(), func(context.Context) error { return c.err })
			if (got != nil) != c.refusal {
				t.Errorf("got %v, want a refusal: %t", got, c.refusal)
			}
		})
	}
}
