package eviction

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// The writes that an eviction can make.
const (
	dryRun   = "dry-run"
	withdraw = "withdraw"
	evict    = "evict"
	putBack  = "put-back"
)

// server is an API server with the two replicas of a StatefulSet, and a watch of it that never lags.
type server struct {
	t *testing.T
	// refuses has the answer to each write that is not granted. afterWithdrawal is what happens as soon as the pod is first withdrawn, or nil.
	refuses         map[string]*apierrors.StatusError
	afterWithdrawal func(*server)
	unlocked        bool
	interrupt       func()

	mu         sync.Mutex
	objects    []runtime.Object
	pod, other *corev1.Pod
	writes     []string
	// withdrawnFor is how long before the eviction the pod was last withdrawn.
	withdrawnAt  time.Time
	withdrawnFor time.Duration
	options      *metav1.DeleteOptions
}

func (s *server) evict(r Request) error {
	s.objects = clustertest.Sketch(s.t, []string{"n1", "n2"}, []clustertest.App{{Kind: "StatefulSet", On: "n1 n2"}})
	pods := s.objects[len(s.objects)-2:]
	s.pod, s.other = pods[0].(*corev1.Pod), pods[1].(*corev1.Pod)
	s.view(func(snapshot *cluster.Snapshot) { r.Pod = snapshot.Pod("shop", "web-0") })

	listener := httptest.NewServer(s)
	defer listener.Close()
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	s.interrupt = cancel
	api := kubernetes.NewForConfigOrDie(&rest.Config{Host: listener.URL, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}})
	return NewClient(api, s.view, nil, func() bool { return !s.unlocked }, 1).Evict(ctx, r)
}

func (s *server) view(read func(*cluster.Snapshot)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read(cluster.FromObjects(s.objects...))
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal *apierrors.StatusError
	switch r.Method {
	case http.MethodPost:
		refusal = s.serveEviction(r)
	case http.MethodPatch:
		refusal = s.serveStatus(r)
	}

	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if refusal == nil {
		_ = json.NewEncoder(w).Encode(s.pod)
		return
	}
	status := refusal.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func (s *server) serveEviction(r *http.Request) *apierrors.StatusError {
	var eviction policyv1.Eviction
	if err := json.NewDecoder(r.Body).Decode(&eviction); err != nil {
		s.t.Error(err)
	}
	s.options, s.withdrawnFor = eviction.DeleteOptions, time.Since(s.withdrawnAt)
	if r.URL.Query().Has("dryRun") && len(s.options.DryRun) > 0 {
		return s.note(dryRun)
	}
	return s.note(evict)
}

func (s *server) serveStatus(r *http.Request) *apierrors.StatusError {
	var patch corev1.Pod
	if err := json.NewDecoder(r.Body).Decode(&patch); err != nil || patch.UID != s.pod.UID {
		s.t.Errorf("a patch for the UID %q: %v", patch.UID, err)
	}
	write := putBack
	if cluster.MarkedWithdrawn(&patch) {
		write = withdraw
	}
	if refusal := s.note(write); refusal != nil {
		return refusal
	}
	s.pod.Status.Conditions = patch.Status.Conditions
	if write == withdraw {
		if s.withdrawnAt.IsZero() && s.afterWithdrawal != nil {
			s.afterWithdrawal(s)
		}
		s.withdrawnAt = time.Now()
	}
	return nil
}

func (s *server) note(write string) *apierrors.StatusError {
	s.writes = append(s.writes, write)
	return s.refuses[write]
}

func setReady(pod *corev1.Pod, status corev1.ConditionStatus) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.Now()}}
}

func TestEvict(t *testing.T) {
	type refusals = map[string]*apierrors.StatusError
	const delay = 100 * time.Millisecond
	budget := apierrors.NewTooManyRequests("the budget allows none", 0)
	denied := apierrors.NewBadRequest(`admission webhook "guard" denied the request: not yet`)
	forbidden := apierrors.NewForbidden(corev1.Resource("pods/status"), "web-0", errors.New("no"))
	for name, c := range map[string]struct {
		server *server
		writes string
		// fails is part of the error, if there is to be one.
		fails string
	}{
		"all is granted":                  {server: &server{}, writes: "dry-run withdraw evict"},
		"the budget refuses the dry run":  {server: &server{refuses: refusals{dryRun: budget}}, writes: "dry-run", fails: "the budget"},
		"it refuses only the eviction":    {server: &server{refuses: refusals{evict: budget}}, writes: "dry-run withdraw evict put-back", fails: "the budget"},
		"a webhook denies the dry run":    {server: &server{refuses: refusals{dryRun: denied}}, writes: "dry-run evict"},
		"and then the eviction":           {server: &server{refuses: refusals{dryRun: denied, evict: denied}}, writes: "dry-run evict", fails: "not yet"},
		"the status may not be written":   {server: &server{refuses: refusals{withdraw: forbidden}}, writes: "dry-run withdraw evict"},
		"the lock has lapsed":             {server: &server{unlocked: true}, fails: "the lock"},
		"the run is interrupted":          {server: &server{afterWithdrawal: func(s *server) { s.interrupt() }}, writes: "dry-run withdraw put-back", fails: "interrupted"},
		"the kubelet makes the pod Ready": {server: &server{afterWithdrawal: func(s *server) { setReady(s.pod, corev1.ConditionTrue) }}, writes: "dry-run withdraw withdraw evict"},
		"the other replica fails": {
			server: &server{afterWithdrawal: func(s *server) { setReady(s.other, corev1.ConditionFalse) }}, writes: "dry-run withdraw put-back", fails: "no longer available",
		},
		"a pod that its kubelet finds unready is not made Ready": {
			server: &server{refuses: refusals{evict: budget}, afterWithdrawal: func(s *server) { setReady(s.pod, corev1.ConditionFalse) }},
			writes: "dry-run withdraw evict", fails: "the budget",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.server
			s.t = t
			err := s.evict(Request{EndpointDelay: delay, Others: 1})

			if got := strings.Join(s.writes, " "); got != c.writes {
				t.Errorf("it wrote %q, want %q", got, c.writes)
			}
			if (err != nil) != (c.fails != "") || err != nil && !strings.Contains(err.Error(), c.fails) {
				t.Fatalf("got %v, want %s", err, cmp.Or(c.fails, "no error"))
			}
			if err == nil && s.withdrawnFor < delay/2 {
				t.Errorf("it was evicted %s after it was withdrawn", s.withdrawnFor)
			}
			_, saysWithdrawn := errors.AsType[*AfterWithdrawalError](err)
			if err != nil && (cluster.MarkedWithdrawn(s.pod) || saysWithdrawn == s.withdrawnAt.IsZero()) {
				t.Errorf("after %#v the pod has %v", err, s.pod.Status.Conditions)
			}
		})
	}
}

func TestAnEvictionWithNoDelayIsOneRequestThatForcesNothing(t *testing.T) {
	for grace, seconds := range map[time.Duration]int64{0: 1, 1500 * time.Millisecond: 2, time.Minute: 60} {
		s := &server{t: t}
		if err := s.evict(Request{GracePeriod: &grace}); err != nil {
			t.Fatal(err)
		}
		if strings.Join(s.writes, " ") != evict || *s.options.GracePeriodSeconds != seconds || *s.options.Preconditions.UID != s.pod.UID {
			t.Errorf("with %s it wrote %v, with %v", grace, s.writes, s.options)
		}
	}
}
