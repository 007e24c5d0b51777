package kind_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// runReport is what `report -o json` prints.
type runReport struct {
	Run, State string
	Moved      int
	Actions    []struct{ Action, By string }
	Nodes      []struct {
		Node                                            string
		Closed, Drained, HookStarted, HookEnded, Opened time.Time
	}
	Moves []workloadMoves
}

type workloadMoves struct {
	Workload string
	Pods     int
	From, To []string
}

func reportOf(cli h.CLI, args ...string) (report runReport) {
	cli.Run(append([]string{"report", "patch", "-o", "json"}, args...)...).ExpectExit(0).JSON(&report)
	return report
}

func TestTheReportSaysWhoDidWhatAndWhereThePodsWent(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1"), h.StartsIn(time.Second))
	c.Kubectl("create", "clusterrolebinding", "alice", "--clusterrole", "cluster-admin", "--user", "alice")
	newHook(t, c)
	plan := planForN1(c, "pause, drain, {run: {command: [./hook.sh]}}, untaint, pause", "description: <b>@all</b> ```")

	run := c.Start("rollout", plan, "--yes", "-o", "json", "--allow", "local-data=shop/web")
	run.AwaitEvent("pause", "holding")
	watch := c.Start("status", "patch", "--watch")
	watch.AwaitOutput("paused")
	c.Run("continue", "patch").ExpectExit(0)
	watch.AwaitOutput("evicted from n1")
	run.Await("the second pause", func() bool {
		return strings.Count(run.Stdout(), `"holding"}`) >= 2 && strings.Contains(run.Stdout(), `"state":"done"`)
	})
	c.Run("abort", "patch", "--as", "alice").ExpectExit(0)
	run.Wait().ExpectExit(4).ExpectOutput("aborted by alice (")

	report := reportOf(c.CLI)
	var actions []string
	for _, a := range report.Actions {
		actions = append(actions, a.Action)
		h.Equal(t, "alice did "+a.Action, strings.HasPrefix(a.By, "alice ("), a.Action == "abort")
	}
	h.Equal(t, "actions", actions, []string{"start", "continue", "abort"})
	h.Equal(t, "moves", report.Moves, []workloadMoves{{"shop/web", 2, []string{"n1"}, []string{"n2"}}})
	if n := report.Nodes[0]; n.Closed.IsZero() || !n.Closed.Before(n.Drained) || n.HookStarted.Before(n.Drained) || n.HookEnded.Before(n.HookStarted) || n.Opened.Before(n.HookEnded) {
		t.Errorf("the times of n1 are out of order: %+v", n)
	}
	c.Run("report", "patch").ExpectExit(0).ExpectOutput("# patch: rolled-back", "| abort | alice (", "| Deployment shop/web | 2 | n1 | n2 |", "| local-data | shop/web |", "````text")
	c.Run("report", "patch", "--run", "none").ExpectExit(2).ExpectOutput("status patch")
}

func TestStatusNamesTheNodeThatAnEarlierRunStillHolds(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	found := c.NodeStates()
	takeOut := func(node string) string {
		c.Run("rollout", "--yes", c.Plan("name: patch\nnodes: {names: ["+node+"]}\ngates: {soak: 0s}\nsteps: [{drain: {evict: all}}]")).ExpectExit(0)
		return reportOf(c.CLI).Run
	}
	first, second := takeOut("n1"), takeOut("n2")
	c.Run("rollback", "patch", "--yes").ExpectExit(0)

	c.Run("status", "patch").ExpectExit(0).ExpectOutput("holds n1", second, "rollback patch --run "+first)
	h.Equal(t, "the first run", reportOf(c.CLI, "--run", first).Nodes[0].Node, "n1")

	c.Run("rollback", "patch", "--run", first, "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
	for _, run := range []string{first, second} {
		report := reportOf(c.CLI, "--run", run)
		h.Equal(t, "the end of "+run, []string{report.State, report.Actions[0].Action, report.Actions[1].Action}, []string{"rolled-back", "start", "rollback"})
	}
}

func TestNoReceiverHoldsARunUpOrGivesItsURLAway(t *testing.T) {
	t.Parallel()
	const secret = "/T0K3N"
	c := h.New(t)
	c.AddNodes(2)
	serve := func(handle http.HandlerFunc) *httptest.Server {
		server := httptest.NewServer(handle)
		t.Cleanup(server.Close)
		return server
	}
	type message struct{ Text, Event string }
	decode := func(r *http.Request) (m message) {
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.Method != http.MethodPost || r.URL.Path != secret {
			t.Errorf("%s %s: %v", r.Method, r.URL, err)
		}
		return m
	}
	got := make(chan message, 10)
	good := serve(func(_ http.ResponseWriter, r *http.Request) { got <- decode(r) })
	slow := serve(func(_ http.ResponseWriter, r *http.Request) { decode(r); <-r.Context().Done() })
	failing := serve(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no hook at "+r.URL.Path, http.StatusNotFound)
	})
	absent := serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	cli := c.WithEnv("GOOD="+good.URL+secret, "SLOW="+slow.URL+secret, "FAILING="+failing.URL+secret, "ABSENT="+absent.URL+secret)
	plan := planForN1(c, "pause, {taint: {effect: NoSchedule}}",
		"notify: [{urlEnv: GOOD}, {urlEnv: SLOW}, {urlEnv: FAILING, events: finished}, {urlEnv: ABSENT}, {urlEnv: UNSET}]")

	run := startHeld(cli, plan)
	c.Run("continue", "patch").ExpectExit(0)
	result := run.Wait().ExpectExit(0).ExpectOutput(`$SLOW: \"finished\" was not delivered: the receiver did not answer`, "$FAILING", "404 Not Found", "could not be reached", "$UNSET: it is not set")

	close(got)
	var messages []message
	for m := range got {
		messages = append(messages, m)
	}
	h.Equal(t, "messages", messages, []message{
		{"taintctl: patch in sandbox started on 1 node", "started"},
		{"taintctl: patch in sandbox is paused, and waits for an operator: taintctl continue patch", "waiting"},
		{"taintctl: patch in sandbox finished: succeeded", "finished"},
	})
	h.Equal(t, "notices of the receiver that wants one event", strings.Count(result.Stdout, "$FAILING"), 1)
	said := result.Output() + c.Run("report", "patch", "-o", "json").ExpectExit(0).Stdout
	for _, server := range []*httptest.Server{good, slow, failing, absent} {
		if strings.Contains(said, secret) || strings.Contains(said, server.Listener.Addr().String()) {
			t.Fatalf("a URL was given away:\n%s", said)
		}
	}
}
