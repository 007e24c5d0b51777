package kind_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestADamagedRecordStopsNoOtherPlan(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Run("rollout", reservePool(c.CLI, "\ngates: {soak: 0s}\nsteps: [{taint: {effect: PreferNoSchedule}}, {pause: {timeout: 1s}}]"), "--yes").ExpectExit(5)
	records := c.Client.CoreV1().ConfigMaps("kube-system")
	record, err := records.Get(t.Context(), stateName, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	record.BinaryData["record.json.zst"] = encoder.EncodeAll([]byte(`{"run":"r","hooks":[`+strings.Repeat("{},", 50<<20)+"{}]}"), nil)
	if _, err := records.Update(t.Context(), record, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}

	other := c.Plan("name: other\ntaint: retired\nnodes: {names: [n1]}\ngates: {soak: 0s}\nsteps: [taint: {effect: NoSchedule}]")
	c.Check(other).Expect("warning", "unchecked", "").Mentions("reserve-batch", "damaged")
	c.Run("rollout", other, "--yes").ExpectExit(0)
	c.Run("status", "reserve-batch").ExpectExit(0).ExpectOutput("damaged")
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	c.ExpectTaints("n1", "retired:NoSchedule")
}

// withWrongClock returns a taintctl to which the API server's clock seems that far ahead of its own.
func withWrongClock(c *h.Cluster, skew time.Duration) h.CLI {
	proxy := c.Proxy()
	proxy.Intercept(func(call h.Call) h.Fault {
		if call.Resource != "" {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			reply := httptest.NewRecorder()
			server.ServeHTTP(reply, r)
			maps.Copy(w.Header(), reply.Header())
			w.Header().Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w)
		}
	})
	return proxy.CLI
}

func TestARunIsLiveWhateverItsClockSays(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{-30 * time.Second, -15 * time.Minute} {
		t.Run(skew.String(), func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			plan := heldPlan(c, "")
			run := startHeld(withWrongClock(c, skew), plan)
			lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), stateName, metav1.GetOptions{})
			if err != nil || time.Since(lease.Spec.RenewTime.Time) < -skew {
				t.Fatalf("the Lease should look old: %v (%v)", lease, err)
			}

			c.Eventually("the pause to show", func() bool {
				state := statusOf(c.CLI).State
				if state == "interrupted" {
					t.Fatal("the live run is called dead")
				}
				return state == "paused"
			})
			c.Check(plan).Expect("blocker", "node-claimed", "")
			c.Run("rollout", plan, "--yes").ExpectExit(3)
			c.Run("rollback", "reserve-batch", "--yes").ExpectExit(3)
			watch := c.Start("status", "reserve-batch", "--watch", "-o", "json")
			watch.AwaitEvent("pause", "holding")
			c.Run("continue", "reserve-batch").ExpectExit(0)

			run.Wait().ExpectExit(0)
			watch.Wait().ExpectExit(0)
			c.ExpectTaints("n1", batchHard)
		})
	}
}

func TestTheWindowGoesByTheAPIServersClock(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	in := func(d time.Duration) string { return time.Now().UTC().Add(d).Format("15:04") }
	plan := reservePool(c.CLI, fmt.Sprintf("\nwindow: {from: %q, to: %q}\ngates: {soak: 0s}\nsteps: [{taint: {effect: NoSchedule}}]", in(5*time.Hour), in(7*time.Hour)))

	c.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("outside-window")
	withWrongClock(c, 6*time.Hour).Run("rollout", plan, "--yes").ExpectExit(0)
	c.ExpectTaints("n1", batchHard)
}

func TestAPrometheusGateIsReadBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	found := c.NodeStates()
	var asked, wholeAnswers atomic.Int64
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if r.Header.Get("X-Scope-OrgID") != "tenant-7" {
			http.Error(w, "no org id", http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"status":"success","isPartial":%t,"data":{"resultType":"vector","result":[]}}`, wholeAnswers.Add(-1) < 0)
	}))
	defer store.Close()
	plan := func(headers string) string {
		return gatedPlan(c, fmt.Sprintf("soak: 0s, timeout: 3s, prometheus: [{name: errors, url: %q, query: up == 0, headers: [%s]}]", store.URL, headers))
	}

	c.Run("check", plan("")).ExpectExit(0)
	h.Equal(t, "queries by check", asked.Load(), 0)
	c.Run("rollout", plan(""), "--yes").ExpectExit(3).ExpectOutput("gate-unreadable", "no org id")
	c.ExpectNoWrites()

	tenant, withHeader := c.WithEnv("TENANT=tenant-7"), plan("{name: X-Scope-OrgID, valueEnv: TENANT}")
	wholeAnswers.Store(1)
	tenant.Run("rollout", withHeader, "--yes").ExpectExit(4).ExpectOutput("may be partial")
	c.ExpectNodeStates(found)

	wholeAnswers.Store(1000)
	printed := tenant.Run("rollout", withHeader, "--yes").ExpectExit(0).Output()
	c.ExpectTaints("n2", maintenanceTaint)
	if strings.Contains(printed, "tenant-7") || slices.ContainsFunc(c.Requests(), func(r h.Request) bool { return strings.Contains(r.Body, "tenant-7") }) {
		t.Error("the header's value was printed or stored")
	}
}

func TestAClosedStateNamespaceIsQuotedWithTheWayOut(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"leases.coordination.k8s.io", "configmaps"} {
		t.Run(resource, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			plan := firstNodePlan(c)
			c.Namespace("closed")
			c.Kubectl("create", "quota", "nothing", "--namespace=closed", "--hard=count/"+resource+"=0")

			c.Run("rollout", plan, "--yes", "--state-namespace=closed").ExpectExit(1).ExpectOutput("quota: nothing", "choose another with --state-namespace")
			c.ExpectTaints("n1")
		})
	}
}
