package kind_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// surgeCourse is one way that the surge of a pod on n1 can go. Between them they make every write of a surge.
type surgeCourse struct {
	name string
	// nodes has that of each replica.
	nodes                    []string
	refusedOnce, neverStarts bool
	// writes are those of an unbroken run to pods.
	writes []string
	// resumed and undone are the sample that is always tried.
	resumed, undone []killPoint
}

func surgeCourses() []surgeCourse {
	const patch, status, eviction = "PATCH pods", "PATCH pods/status", "POST pods/eviction"
	return []surgeCourse{
		{
			name: "only replica", nodes: []string{"n1"},
			writes:  []string{dryRunEviction, patch, dryRunEviction, status, eviction},
			resumed: []killPoint{{status, 1, true}},
		},
		{
			name: "eviction refused once", nodes: []string{"n1", "n2", "n2"}, refusedOnce: true,
			writes: []string{dryRunEviction, patch, dryRunEviction, status, eviction, status, eviction},
		},
		{
			name: "replacement never starts", nodes: []string{"n1"}, neverStarts: true,
			writes: []string{dryRunEviction, patch, patch},
			undone: []killPoint{{patch, 1, true}},
		},
	}
}

func (course surgeCourse) faults() func(h.Call) h.Fault {
	refuses := course.refusedOnce
	return func(call h.Call) h.Fault {
		if !refuses || sortOf(call) != "POST pods/eviction" {
			return nil
		}
		refuses = false
		return h.Refuse(apierrors.NewTooManyRequests("not yet", 0))
	}
}

// exitCode is that of a run which goes on to its end.
func (course surgeCourse) exitCode() int {
	if course.neverStarts {
		return 4
	}
	return 0
}

// surgeKillScene is shop/web, behind a Service and under a budget.
type surgeKillScene struct {
	*h.Cluster
	t      *testing.T
	course surgeCourse
	plan   string
	// old is the pod on n1, as it was.
	old  corev1.Pod
	seen *h.Observer
}

func newSurgeKillScene(t *testing.T, course surgeCourse) surgeKillScene {
	t.Helper()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(2)
	options, timeout := []h.Option{h.On(course.nodes...), h.StartsIn(500 * time.Millisecond)}, "1m"
	if course.neverStarts {
		options, timeout = append(options, h.ReadyOnlyOn("n1")), "3s"
	}
	c.Deployment("shop/web", len(course.nodes), options...)
	c.Service("shop/web")
	c.PDB("shop/web", h.MinAvailable(strconv.Itoa(max(1, len(course.nodes)-1))))
	plan := reservePool(c.CLI, `
		gates: {soak: 0s, timeout: `+timeout+`}
		steps: [drain: {endpointDelay: 300ms}]`)
	return surgeKillScene{Cluster: c, t: t, course: course, plan: plan, old: c.PodsOn("n1")[0], seen: c.Observe()}
}

// expectSettled checks what must hold however the run went: the old pod has moved or is as it was, and no other has suffered.
func (s surgeKillScene) expectSettled() {
	s.t.Helper()
	s.ExpectNoneReleased()
	replicas := len(s.course.nodes)
	for _, pod := range s.Pods("shop/web") {
		if pod.UID == s.old.UID && pod.DeletionTimestamp == nil {
			identity := func(p corev1.Pod) metav1.ObjectMeta {
				return metav1.ObjectMeta{Labels: p.Labels, Annotations: p.Annotations, OwnerReferences: p.OwnerReferences}
			}
			h.Equal(s.t, "the pod that stayed", identity(pod), identity(s.old))
			h.Equal(s.t, "it is Ready", h.PodReady(&pod), true)
		}
	}
	s.Eventually("the extra pod to go", func() bool { return len(s.Pods("shop/web")) == replicas })
	h.Equal(s.t, "fewest Ready pods", s.seen.LowestReady("shop/web"), replicas)
	for _, left := range s.seen.Departures() {
		mayMove := left.Pod == s.old.Name && left.Evicted && !s.course.neverStarts
		if !left.Newcomer && !mayMove {
			s.t.Errorf("a pod was stopped that should not have been: %+v", left)
		}
	}
}

// unbrokenSurgeWrites returns the writes to pods, and the dry runs of evictions.
func unbrokenSurgeWrites(t *testing.T, course surgeCourse) []h.Call {
	s := newSurgeKillScene(t, course)
	proxy := s.Proxy()
	proxy.Intercept(course.faults())
	proxy.Run("rollout", s.plan, "--yes").ExpectExit(course.exitCode())
	s.expectSettled()

	writes := proxy.Calls(func(call h.Call) bool {
		return call.Write() && strings.HasPrefix(call.Resource, "pods") || sortOf(call) == dryRunEviction
	})
	var sorts []string
	for _, call := range writes {
		sorts = append(sorts, sortOf(call))
	}
	h.Equal(t, "writes", sorts, course.writes)
	return writes
}

func killedSurge(t *testing.T, course surgeCourse, point killPoint) (s surgeKillScene, before map[string]h.NodeState) {
	s = newSurgeKillScene(t, course)
	before = s.NodeStates()
	if !killAmidFaults(s.Cluster, point, course.faults(), "rollout", s.plan, "--yes") {
		t.Fatal("the run ended without making that write")
	}
	shortenLease(t, s.Cluster)
	return s, before
}

// With TAINTCTL_TEST_KILLS=all (make test-kills) this tries every write, and otherwise a sample.
func TestKilledSurgeIsResumedOrRolledBack(t *testing.T) {
	t.Parallel()
	for _, course := range surgeCourses() {
		if os.Getenv("TAINTCTL_TEST_KILLS") == "all" {
			var writes []h.Call
			if !t.Run(course.name+"/unbroken", func(t *testing.T) { writes = unbrokenSurgeWrites(t, course) }) {
				continue
			}
			points := slices.DeleteFunc(everyKillPoint(writes), func(p killPoint) bool { return p.sort == renewal })
			course.resumed, course.undone = points, points
		}
		for _, point := range course.resumed {
			t.Run(course.name+"/resume "+point.String(), func(t *testing.T) {
				t.Parallel()
				s, _ := killedSurge(t, course, point)
				s.Run("rollout", s.plan, "--yes").ExpectExit(course.exitCode())
				if !course.neverStarts {
					h.Equal(t, "pods left on n1", len(s.PodsOn("n1")), 0)
					h.Equal(t, "moves", len(s.seen.Departures()), 1)
				}
				s.expectSettled()
			})
		}
		for _, point := range course.undone {
			t.Run(course.name+"/rollback "+point.String(), func(t *testing.T) {
				t.Parallel()
				s, before := killedSurge(t, course, point)
				s.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
				s.ExpectNodeStates(before)
				s.expectSettled()
			})
		}
	}
}
