package kind_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// stateName is that of the Lease and the ConfigMap of the plans from reservePool.
const stateName = "taintctl-reserve-batch"

// shortenLease spares a test the 15 seconds for which a dead holder's lock stands.
func shortenLease(t *testing.T, c *h.Cluster) {
	t.Helper()
	_, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Patch(
		t.Context(), stateName, types.MergePatchType, []byte(`{"spec":{"leaseDurationSeconds":1}}`), metav1.PatchOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		t.Fatal(err)
	}
}

// killPoint is the nth write of a sort, such as "PATCH nodes". Counting by sort
// keeps it the same write in every run, though Events and renewals go out in the background.
type killPoint struct {
	sort   string
	n      int
	landed bool
}

const (
	renewal        = "PUT leases"
	dryRunEviction = "POST pods/eviction dry-run"
)

func sortOf(call h.Call) string {
	if call.Query.Has("dryRun") {
		return call.Method + " " + call.Resource + " dry-run"
	}
	return call.Method + " " + call.Resource
}

func (p killPoint) String() string {
	when := "before"
	if p.landed {
		when = "after"
	}
	return fmt.Sprintf("%s %s %d", when, strings.ReplaceAll(p.sort, "/", " "), p.n)
}

// killAt runs taintctl and kills it at that write. It reports false if the run ended without making it.
func killAt(t *testing.T, c *h.Cluster, point killPoint, args ...string) bool {
	t.Helper()
	return killAmidFaults(c, point, func(h.Call) h.Fault { return nil }, args...)
}

// killAmidFaults is killAt for a run whose earlier requests meet these faults.
func killAmidFaults(c *h.Cluster, point killPoint, faults func(h.Call) h.Fault, args ...string) bool {
	proxy, count := c.Proxy(), 0
	reached, dead := make(chan struct{}), make(chan struct{})
	untilDead := func() { <-dead }
	proxy.Intercept(func(call h.Call) h.Fault {
		if count >= point.n {
			return h.Drop(untilDead)
		}
		if sortOf(call) == point.sort {
			count++
		}
		switch stop := func() { close(reached); untilDead() }; {
		case count == point.n && point.landed:
			return h.LoseReply(stop)
		case count == point.n:
			return h.Drop(stop)
		case point.sort == renewal && sortOf(call) == "POST pods/eviction":
			return h.Drop(untilDead) // Keeps the run from ending before its first renewal.
		}
		return faults(call)
	})
	run, killed := proxy.Start(args...), false
	c.Eventually("the write "+point.String(), func() bool {
		select {
		case <-reached:
			killed = true
		default:
		}
		return killed || run.Exited()
	})
	run.Kill()
	close(dead)
	proxy.AwaitWrites()
	return killed
}

// withoutRunIDs blanks what differs between two runs of one plan.
func withoutRunIDs(states map[string]h.NodeState) map[string]h.NodeState {
	identity := regexp.MustCompile(`"(id|started)":"[^"]*"`)
	for _, state := range states {
		for key, value := range state.Annotations {
			state.Annotations[key] = identity.ReplaceAllString(value, "")
		}
	}
	return states
}

func everyKillPoint(writes []h.Call) []killPoint {
	counts := map[string]int{}
	for _, call := range writes {
		counts[sortOf(call)]++
	}
	counts[renewal] = 1 // They are all alike, and how many there are depends on the machine.
	var points []killPoint
	for _, sort := range slices.Sorted(maps.Keys(counts)) {
		for n := 1; n <= counts[sort]; n++ {
			points = append(points, killPoint{sort, n, false}, killPoint{sort, n, true})
		}
	}
	return points
}

// With TAINTCTL_TEST_KILLS=all (make test-kills) this tries every write, and otherwise a sample.
func TestKilledRunIsResumedOrRolledBack(t *testing.T) {
	t.Parallel()
	var unbroken map[string]h.NodeState
	var writes []h.Call
	if !t.Run("unbroken", func(t *testing.T) {
		s := newStandardScene(t)
		proxy := s.Proxy()
		proxy.Run("rollout", s.plan, "--yes").ExpectExit(0)
		s.expectFinished()
		unbroken, writes = withoutRunIDs(s.NodeStates()), proxy.Calls(h.Call.Write)
	}) {
		return
	}

	resumed := []killPoint{{"POST configmaps", 1, true}, {"POST pods/eviction", 1, true}, {"PATCH nodes", 4, false}}
	undone := []killPoint{{"PATCH nodes", 2, true}, {"PATCH nodes", 5, true}}
	if os.Getenv("TAINTCTL_TEST_KILLS") == "all" {
		resumed, undone = everyKillPoint(writes), everyKillPoint(writes)
	}
	killed := func(t *testing.T, point killPoint) standardScene {
		t.Parallel()
		s := newStandardScene(t)
		if !killAt(t, s.Cluster, point, "rollout", s.plan, "--yes") {
			t.Fatal("the run ended without making that write")
		}
		shortenLease(t, s.Cluster)
		return s
	}
	for _, point := range resumed {
		t.Run("resume "+point.String(), func(t *testing.T) {
			s := killed(t, point)
			s.Run("rollout", s.plan, "--yes").ExpectExit(0)
			s.expectFinished()
			h.Equal(t, "nodes", withoutRunIDs(s.NodeStates()), unbroken)
		})
	}
	for _, point := range undone {
		t.Run("rollback "+point.String(), func(t *testing.T) {
			s := killed(t, point)
			if point.sort == "POST leases" || point == (killPoint{"POST configmaps", 1, false}) {
				s.Run("rollback", "reserve-batch", "--yes").ExpectExit(2).ExpectOutput("there is no run")
			} else {
				s.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
				h.Equal(t, "state", statusOf(s.CLI).State, "rolled-back")
			}
			s.ExpectNodeStates(s.before)
			s.expectUnharmed()
		})
	}
}

func TestResumeWaitsOutTheLockOfADeadHolder(t *testing.T) {
	t.Parallel()
	s := newStandardScene(t)
	if !killAt(t, s.Cluster, killPoint{"PATCH nodes", 2, true}, "rollout", s.plan, "--yes") {
		t.Fatal("the run ended early")
	}
	lease, err := s.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), stateName, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	first := statusOf(s.CLI)
	s.ForgetRequests()

	s.Run("rollout", s.plan, "--yes").ExpectExit(0).ExpectOutput(*lease.Spec.HolderIdentity)
	if waited := s.Requests().Writes()[0].Time.Sub(lease.Spec.RenewTime.Time); waited < 15*time.Second {
		t.Errorf("the first write came %s after the last renewal", waited)
	}
	h.Equal(t, "run", statusOf(s.CLI).Run, first.Run)
	s.expectFinished()
}

func TestKilledRollbackIsFinishedByAnother(t *testing.T) {
	t.Parallel()
	s := newStandardScene(t)
	s.Run("rollout", s.plan, "--yes").ExpectExit(0)
	if !killAt(t, s.Cluster, killPoint{"PATCH nodes", 1, true}, "rollback", "reserve-batch", "--yes") {
		t.Fatal("the rollback ended early")
	}
	shortenLease(t, s.Cluster)
	s.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	s.ExpectNodeStates(s.before)
}
