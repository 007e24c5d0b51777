package kind_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// startSoak starts a run that taints n1 and soaks.
func startSoak(c *h.Cluster, cli h.CLI, soak string) *h.Process {
	plan := reservePool(c.CLI, `
		gates: {soak: `+soak+`, timeout: 10s, pendingGrace: 1s}
		steps: [{taint: {effect: NoSchedule}}]`)
	return cli.Start("rollout", plan, "--yes", "-o", "json")
}

// expectUnbrokenSoak fails if the gates lose sight of the cluster, which starts the soak again.
func expectUnbrokenSoak(t *testing.T, c *h.Cluster, run *h.Process) {
	t.Helper()
	result := run.Wait().ExpectExit(0)
	if strings.Contains(result.Stdout, `"state":"unknown"`) {
		t.Error("the gates were unknown, though the cluster answered throughout")
	}
	c.ExpectTaints("n1", batchHard)
}

// The API server sends no bookmarks for events. The soak is longer than a watch may be silent.
func TestLongSoakEndsOnAClusterWhereNothingHappens(t *testing.T) {
	c := h.New(t)
	poolOfOne(c)
	run := startSoak(c, c.CLI, "160s")
	run.AwaitEvent("waiting", `"soak"`)
	// The soak runs while this test queues for its turn, so that the suite does not end by waiting for it.
	t.Parallel()
	expectUnbrokenSoak(t, c, run)
}

// endsAfter has the server end a watch after so many seconds.
func endsAfter(seconds string) h.Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		query.Set("timeoutSeconds", seconds)
		r.URL.RawQuery = query.Encode()
		server.ServeHTTP(w, r)
	}
}

func TestSoakOutlastsItsWatches(t *testing.T) {
	t.Parallel()
	endedByServer := endsAfter("5")
	cutByProxy := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		server.ServeHTTP(w, r.WithContext(ctx))
	}
	for name, scene := range map[string]struct {
		end h.Fault
		// renewal, if set, answers the first try to renew each watch of events.
		renewal h.Fault
	}{
		"the server ends them":   {end: endedByServer},
		"a proxy cuts them":      {end: cutByProxy},
		"their history is gone":  {endedByServer, h.TooOld},
		"a renewal is throttled": {endedByServer, h.Refuse(apierrors.NewTooManyRequests("busy", 1))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			proxy, tries := c.Proxy(), 0
			proxy.Intercept(func(call h.Call) h.Fault {
				if !call.Watch() {
					return nil
				}
				if call.Resource == "events" && scene.renewal != nil {
					tries++
					if tries%2 == 0 {
						return scene.renewal
					}
				}
				return scene.end
			})
			expectUnbrokenSoak(t, c, startSoak(c, proxy.CLI, "12s"))
			if watches := c.Requests().Verb("watch").To("events"); len(watches) < 2 {
				t.Errorf("the server saw %d watches of events, so none was renewed", len(watches))
			}
		})
	}
}
