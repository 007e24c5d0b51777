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

// expectUnbrokenSoak taints n1, and fails if the gates lose sight of the cluster, which starts the soak again.
func expectUnbrokenSoak(t *testing.T, c *h.Cluster, cli h.CLI, soak string) {
	t.Helper()
	plan := reservePool(c.CLI, `
		gates: {soak: `+soak+`, timeout: 10s, pendingGrace: 1s}
		steps: [{taint: {effect: NoSchedule}}]`)
	result := cli.Run("rollout", plan, "--yes", "-o", "json").ExpectExit(0)
	if strings.Contains(result.Stdout, `"state":"unknown"`) {
		t.Error("the gates were unknown, though the cluster answered throughout")
	}
	c.ExpectTaints("n1", batchHard)
}

// The API server sends no bookmarks for events. The soak is longer than a watch may be silent.
func TestLongSoakEndsOnAClusterWhereNothingHappens(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	expectUnbrokenSoak(t, c, c.CLI, "160s")
}

func TestSoakOutlastsItsWatches(t *testing.T) {
	t.Parallel()
	endedByServer := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		query.Set("timeoutSeconds", "5")
		r.URL.RawQuery = query.Encode()
		server.ServeHTTP(w, r)
	}
	cutByProxy := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		server.ServeHTTP(w, r.WithContext(ctx))
	}
	for name, scene := range map[string]struct {
		end h.Fault
		// compacted has the server keep no history of events, so that a watch can start only from a new list.
		compacted bool
	}{
		"the server ends them":      {end: endedByServer},
		"a proxy cuts them":         {end: cutByProxy},
		"their history is all gone": {end: endedByServer, compacted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			proxy, listed := c.Proxy(), false
			proxy.Intercept(func(call h.Call) h.Fault {
				switch events := call.Resource == "events"; {
				case !call.Watch():
					listed = listed || events && call.List() && call.Query.Get("limit") != "1"
					return nil
				case events && scene.compacted && !listed:
					return h.Refuse(apierrors.NewResourceExpired("too old resource version"))
				case events:
					listed = false
				}
				return scene.end
			})
			expectUnbrokenSoak(t, c, proxy.CLI, "12s")
			if watches := c.Requests().Verb("watch").To("events"); len(watches) < 2 {
				t.Errorf("the server saw %d watches of events, so none was renewed", len(watches))
			}
		})
	}
}
