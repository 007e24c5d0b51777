package kind_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/test/kind/harness"
)

func clientAs(t *testing.T, cli harness.CLI) kubernetes.Interface {
	t.Helper()
	config := cli.RESTConfig()
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func watchAs(t *testing.T, cli harness.CLI) *live.Watcher {
	t.Helper()
	watcher, err := live.Watch(t.Context(), clientAs(t, cli), live.Options{Events: true})
	if err != nil {
		t.Fatal(err)
	}
	return watcher
}

func watchedOnN1(watcher *live.Watcher) (names []string) {
	watcher.View(func(s *cluster.Snapshot) {
		for _, pod := range s.PodsOn("n1") {
			names = append(names, pod.Name)
		}
	})
	return names
}

func mustSync(t *testing.T, watcher *live.Watcher, scope live.Scope) {
	t.Helper()
	if err := watcher.Sync(t.Context(), scope); err != nil {
		t.Fatal(err)
	}
}

func TestSyncSeesArrivalsAndDeletionsWithOneRequest(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(2)
	proxy := c.Proxy()
	watcher := watchAs(t, proxy.CLI)
	// A list and a watch of each kind, and a list of the DeviceClasses.
	toLoad := 2*len(live.Reads(live.Options{Events: true})) + 1
	all := func(harness.Call) bool { return true }
	harness.Equal(t, "requests to list and watch", len(proxy.Calls(all)), toLoad)

	const rounds = 10
	for i := range rounds {
		name := fmt.Sprint("p", i)
		c.Pod("shop/"+name, harness.On("n1"), harness.NoWait())
		mustSync(t, watcher, live.Scope{PodsOn: []string{"n1"}})
		harness.Equal(t, "pods after a creation", watchedOnN1(watcher), []string{name})
		c.DeletePod("shop/" + name)
		mustSync(t, watcher, live.Scope{PodsIn: []string{"shop"}})
		harness.Equal(t, "pods after a deletion", watchedOnN1(watcher), nil)
	}
	harness.Equal(t, "requests in all", len(proxy.Calls(all)), toLoad+2*rounds)

	c.EditNode("n2", harness.Labelled("pool=batch"), harness.Tainted("a=b:NoSchedule"))
	mustSync(t, watcher, live.Scope{Nodes: true, NodeSelector: "pool=batch", Pending: true})
	watcher.View(func(s *cluster.Snapshot) {
		harness.Equal(t, "taints", harness.TaintsOf(s.Node("n2")), []string{"a=b:NoSchedule"})
	})
}

func TestWatchRecoversFromBrokenConnections(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1)
	c.Pod("shop/p0", harness.On("n1"))
	proxy := c.Proxy()
	watcher := watchAs(t, proxy.CLI)
	podLists := func() int {
		return len(proxy.Calls(func(c harness.Call) bool { return c.List() && c.Resource == "pods" && c.Query.Get("limit") != "1" }))
	}

	for i, outage := range []struct {
		name  string
		cut   func()
		fault harness.Fault
		lists int
	}{
		{"cut", proxy.CutWatches, harness.Drop(nil), 0},
		{"throttled", proxy.CutWatches, harness.Refuse(apierrors.NewTooManyRequests("busy", 1)), 0},
		{"expired", func() { proxy.ExpireWatches("pods") }, harness.Drop(nil), 1},
	} {
		before, changed := podLists(), watcher.Changed()
		proxy.Intercept(func(harness.Call) harness.Fault { return outage.fault })
		outage.cut()
		c.Eventually("Err to report the outage", func() bool { return watcher.Err() != nil })
		select {
		case <-changed:
		case <-time.After(harness.Patience):
			t.Fatalf("%s: the outage was not announced as a change", outage.name)
		}
		next := fmt.Sprint("p", i+1)
		c.DeletePod(fmt.Sprint("shop/p", i))
		c.Pod("shop/"+next, harness.On("n1"))

		proxy.Intercept(nil)
		c.Eventually("the watches to catch up", func() bool { return watcher.Err() == nil })
		mustSync(t, watcher, live.Scope{PodsOn: []string{"n1"}})
		harness.Equal(t, outage.name+": pods", watchedOnN1(watcher), []string{next})
		harness.Equal(t, outage.name+": new lists, but for that of Sync", podLists()-before-1, outage.lists)
	}
}

func TestSyncReadsOnlyOnceARenewalIsSettled(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]harness.Fault{
		"refused":    harness.Refuse(apierrors.NewServiceUnavailable("out of order")),
		"unanswered": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.AddNodes(1)
			proxy := c.Proxy()
			proxy.Intercept(func(call harness.Call) harness.Fault {
				if call.Watch() && call.Resource == "poddisruptionbudgets" {
					return endsAfter("5")
				}
				return nil
			})
			watcher := watchAs(t, proxy.CLI)
			var renewing, readInDoubt atomic.Bool
			proxy.Intercept(func(call harness.Call) harness.Fault {
				if call.Resource == "poddisruptionbudgets" {
					renewing.Store(true)
					return trouble
				}
				if call.List() && watcher.Err() == nil {
					readInDoubt.Store(true)
				}
				return nil
			})
			c.Eventually("a renewal", renewing.Load)

			mustSync(t, watcher, live.Scope{Nodes: true})
			if err := watcher.Err(); err == nil || !strings.Contains(err.Error(), "poddisruptionbudgets") {
				t.Errorf("after Sync, Err is %v", err)
			}
			harness.Equal(t, "Sync read before the renewal was given up", readInDoubt.Load(), false)
		})
	}
}

func TestWatchThatAGatewayAnswersWithAPageIsBehind(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	proxy := c.Proxy()
	proxy.Intercept(func(call harness.Call) harness.Fault {
		if !call.Watch() || call.Resource != "pods" {
			return nil
		}
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_ = http.NewResponseController(w).Flush()
			time.Sleep(1500 * time.Millisecond) // Long enough to pass for a watch that worked.
			fmt.Fprint(w, "<html>Please sign in</html>")
		}
	})
	watcher := watchAs(t, proxy.CLI)
	c.Eventually("Err to report the watch", func() bool {
		err := watcher.Err()
		return err != nil && strings.Contains(err.Error(), "watching pods")
	})
}

func TestSyncFindsAStalledWatchAndRestartsIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1)
	c.Pod("shop/gone", harness.On("n1"))
	proxy := c.Proxy()
	watcher := watchAs(t, proxy.CLI)
	proxy.StallWatches("pods")
	proxy.StallWatches()
	c.DeletePod("shop/gone")

	scope := live.Scope{PodsOn: []string{"n1"}}
	if err := watcher.Sync(t.Context(), scope); err == nil || !strings.Contains(err.Error(), "stalled") {
		t.Fatalf("Sync with a stalled watch: %v", err)
	}
	c.Eventually("the watches to catch up", func() bool { return watcher.Err() == nil })
	harness.Equal(t, "pods", watchedOnN1(watcher), nil)
	mustSync(t, watcher, scope)
}

func TestWatchOutlivesAnAPIServerRestart(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watcher, err := live.Watch(ctx, clientAs(t, c.CLI), live.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c.StopAPIServer()
	c.Eventually("Err to report the outage", func() bool { return watcher.Err() != nil })
	c.StartAPIServer()
	c.Pod("shop/after", harness.On("n1"), harness.NoWait())
	c.Eventually("the new pod to be seen", func() bool { return watcher.Err() == nil && len(watchedOnN1(watcher)) == 1 })

	stop()
	c.Eventually("Err to report the end", func() bool { return watcher.Err() != nil })
}

func TestWatchReadsJSONFromAProxyThatInsists(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1)
	c.Pod("shop/listed", harness.On("n1"))
	proxy := c.Proxy()
	proxy.Intercept(func(harness.Call) harness.Fault {
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.Header.Set("Accept", "application/json")
			server.ServeHTTP(w, r)
		}
	})
	watcher := watchAs(t, proxy.CLI)
	c.Pod("shop/watched", harness.On("n1"))
	mustSync(t, watcher, live.Scope{PodsOn: []string{"n1"}})
	harness.Equal(t, "pods", watchedOnN1(watcher), []string{"listed", "watched"})
}

func TestWhatRBACRefusesIsAGap(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	var granted []string
	for _, r := range live.Reads(live.Options{Events: true}) {
		if r.Resource != "poddisruptionbudgets" && r.Resource != "cronjobs" {
			granted = append(granted, r.Resource)
		}
	}
	limited := c.Role(harness.Allow("list watch", strings.Join(granted, " ")), harness.Allow("list", "cronjobs"))

	s, err := live.Load(t.Context(), clientAs(t, limited), live.Options{})
	if err != nil {
		t.Fatal(err)
	}
	budgets := cluster.Gap{Resource: cluster.Budgets, Forbidden: true}
	harness.Equal(t, "gaps of a list", s.Gaps(), []cluster.Gap{budgets})
	watcher := watchAs(t, limited)
	watcher.View(func(s *cluster.Snapshot) {
		harness.Equal(t, "gaps of a watch", s.Gaps(), []cluster.Gap{budgets})
	})
	harness.Equal(t, "what is not followed", fmt.Sprint(watcher.Unwatched()), "[cronjobs.batch]")
	if err := watcher.Err(); err != nil {
		t.Errorf("a gap is no outage: %v", err)
	}
}

func TestWatchKeepsTheEventsThatExplainAMissingPod(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1)
	watcher := watchAs(t, c.CLI)
	c.Deployment("shop/picky", 1, harness.NodeSelector("pool=none"), harness.NoWait())
	c.Deployment("shop/refused", 1, harness.Spec(func(s *corev1.PodSpec) { s.ServiceAccountName = "absent" }), harness.NoWait())
	pod := c.AwaitUnschedulable("shop/picky")

	for ref, reason := range map[cluster.Ref]string{
		{Kind: "Pod", Namespace: "shop", Name: pod.Name}:         "FailedScheduling",
		{Kind: "Deployment", Namespace: "shop", Name: "refused"}: "FailedCreate",
	} {
		var events []cluster.Event
		c.Eventually("an event about "+ref.String(), func() bool {
			watcher.View(func(s *cluster.Snapshot) { events = s.EventsAbout(ref) })
			return len(events) > 0
		})
		if e := events[0]; e.Reason != reason || e.Time.IsZero() || e.Message == "" {
			t.Errorf("the event about %s is %+v", ref, e)
		}
	}
}
