package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/test/plantest"
)

// fleetLog is that of a run that took every node through a reboot, with as many moves as a log keeps.
func fleetLog(random *rand.Rand, targets []string, at time.Time) (log event.RunLog) {
	later := func() time.Time {
		at = at.Add(time.Duration(random.IntN(90)) * time.Second)
		return at
	}
	some := func() (nodes []string) {
		for range 20 {
			nodes = append(nodes, targets[random.IntN(len(targets))])
		}
		return nodes
	}
	log.Actions = []event.Action{{Time: at, Action: "start", By: "alice"}}
	for _, name := range targets {
		log.Nodes = append(log.Nodes, event.NodeTimes{Node: name, State: event.NodeDone, Closed: later(), Drained: later(), HookStarted: later(), HookEnded: later(), Opened: later()})
	}
	for range 2000 {
		log.Moves = append(log.Moves, event.WorkloadMoves{Kind: "Deployment", Workload: fmt.Sprintf("team-%d/app-%x", random.IntN(200), random.Uint32()), Pods: 20, From: some(), To: some()})
	}
	return log
}

func roundTrip(t *testing.T, r *Record) *Record {
	t.Helper()
	cm, err := encode(r, "kube-system", "test", "us")
	if err != nil {
		t.Fatal(err)
	}
	if size := len(cm.BinaryData[recordKey]) + len(cm.BinaryData[historyKey]); size > maxRecord {
		t.Fatalf("the ConfigMap holds %d bytes", size)
	}
	r, err = decode(cm)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func runs(t *testing.T, count int, targets []string, log func(time.Time) event.RunLog) (r *Record, ids []string) {
	t.Helper()
	for i := range count {
		at := time.Date(2027, 3, 1+i, 22, 0, 0, 0, time.UTC)
		next, err := New(plantest.Parse(t, rolling), targets, r, at)
		if err != nil {
			t.Fatal(err)
		}
		next.Baseline, next.Log, next.Moved = &gates.Baseline{}, log(at), i
		next.End(event.StateSucceeded, nil)
		r, ids = roundTrip(t, next), append(ids, next.Run)
	}
	return r, ids
}

func oneNode(at time.Time) event.RunLog {
	return event.RunLog{Nodes: []event.NodeTimes{{Node: "a", Closed: at}}}
}

func idsOf(reports []event.RunReport) (ids []string) {
	for _, r := range reports {
		ids = append(ids, r.Run)
	}
	return ids
}

func TestTheLastTenRunsAreKeptWhole(t *testing.T) {
	r, ids := runs(t, 12, []string{"a"}, oneNode)
	reports := Reports(r)
	if !slices.Equal(idsOf(reports), ids[2:]) || slices.ContainsFunc(reports, func(r event.RunReport) bool { return r.Trimmed || len(r.Nodes) != 1 || r.Plan == nil }) {
		t.Errorf("got %+v", reports)
	}
}

func TestTheHistoryOfFiveThousandTargetsFitsItsConfigMap(t *testing.T) {
	t.Parallel()
	random, targets := rand.New(rand.NewPCG(1, 1)), make([]string, 5000)
	for i := range targets {
		targets[i] = fmt.Sprintf("gke-production-general-%08x-%04x", random.Uint32(), i)
	}
	r, ids := runs(t, 3, targets, func(at time.Time) event.RunLog { return fleetLog(random, targets, at) })
	reports := Reports(r)
	if latest := reports[len(reports)-1]; !slices.Equal(idsOf(reports), ids) || latest.Trimmed || len(latest.Nodes) != 5000 || len(latest.Moves) != 2000 {
		t.Errorf("the runs are %v, and the latest has %d nodes and %d moves", idsOf(reports), len(latest.Nodes), len(latest.Moves))
	}
	if oldest := reports[0]; !oldest.Trimmed || oldest.Actions[0].By != "alice" || oldest.Targets != 5000 {
		t.Errorf("the oldest run is not a summary: trimmed is %t, with %d nodes", oldest.Trimmed, len(oldest.Nodes))
	}
}

func TestADamagedHistoryCostsOnlyItself(t *testing.T) {
	r, ids := runs(t, 2, []string{"a"}, oneNode)
	r.history = r.history[:len(r.history)/2]
	if got := idsOf(Reports(roundTrip(t, r))); !slices.Equal(got, ids[1:]) {
		t.Errorf("got %v, want %v", got, ids[1:])
	}
}

func TestUndoingAnEarlierRunKeepsBothReports(t *testing.T) {
	r, ids := runs(t, 2, []string{"a"}, oneNode)
	first := Reports(r)[0]
	r.TakeOverToUndo("bob", mark.Run{ID: ids[0], Started: first.Started})
	r.End(event.StateRolledBack, nil)
	reports := Reports(roundTrip(t, r))
	if got := fmt.Sprint(reports[0].State, reports[0].Moved, reports[0].Nodes[0].Closed.Day(), reports[1].State, reports[1].Moved); got != "rolled-back0 1succeeded1" || !slices.Equal(idsOf(reports), ids) {
		t.Errorf("got %s in %v", got, idsOf(reports))
	}
}

func TestTheRunAfterAPartialOneDoesOnlyWhatWasSkipped(t *testing.T) {
	const steps = "steps: [drain, run: {command: [patch]}]"
	for _, c := range []struct{ name, plan, want string }{
		{"the same plan", steps, "[b] [joined] [b] [joined]"},
		{"a longer timeout", strings.Replace(steps, "drain", "drain: {timeout: 1h}", 1), "[b] [joined] [b] [joined]"},
		{"another command", strings.Replace(steps, "patch", "upgrade", 1), "[a] [b] [joined] [a] [b] [joined]"},
	} {
		partial, _ := New(plantest.Parse(t, steps), []string{"a", "b"}, nil, time.Now())
		partial.Skip([]checks.Skip{{Node: "b"}})
		partial.End(event.StatePartial, nil)
		p := plantest.Parse(t, c.plan)
		r, _ := New(p, []string{"a", "b", "joined"}, partial, time.Now())
		var got []string
		for _, w := range r.RemainingWaves(p) {
			got = append(got, fmt.Sprint(w.Nodes))
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWhatAResumeAccepts(t *testing.T) {
	for edited, want := range map[string]string{
		rolling: "",
		strings.Replace(rolling, "[drain,", "[drain: {timeout: 1h, soak: 0s},", 1): "step 1, drain timeout: 1h, was 15m; step 1, drain soak: 0s, was 30s",
		rolling + "\ngates: {soak: 1m, commands: [{name: smoke, command: [x]}]}":   "gates.soak: 1m, was 30s; gates.commands: changed",
		rolling + "\nlimits: {maxSkipped: 10%}\nwindow: {days: Sat}":               "limits.maxSkipped: 10%, was not set; window: Sat 00:00-24:00 UTC, was always",
		rolling + "\nallow: [{finding: downtime}]\nnotify: [{urlEnv: HOOK}]":       "allow: downtime, was none; notify: changed",
		strings.Replace(rolling, "[patch]", "[patch], image: tools", 1):            "refused",
		strings.Replace(rolling, "batch: 2", "batch: auto", 1):                     "refused",
	} {
		r, _ := New(plantest.Parse(t, rolling), []string{"a"}, nil, time.Now())
		p, got := plantest.Parse(t, edited), "refused"
		if before, ok := r.TakeUp(p, false); ok {
			got = strings.Join(Differences(before, p), "; ")
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", edited, got, want)
		}
	}
}
