package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
)

const standardPlan = `
apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes: {selector: pool=batch}
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 25%}
  - drain: {effect: NoExecute}
`

const maintenancePlan = `
apiVersion: taintctl/v1
kind: Plan
name: patch
taint: maintenance
nodes: {selector: pool=batch}
labels: {patching: "yes"}
window: {days: [Sat, Sun], from: "22:00", to: "04:00", timeZone: Europe/Berlin}
onFailure: halt
gates:
  commands: [{name: smoke, command: [sh, -c, "./smoke.sh | grep ok"]}]
  prometheus: [{name: errors, url: "https://prometheus.example.com", query: "rate(errors[5m]) > 1"}]
steps:
  - pause
  - each:
      batch: 3
      steps:
        - drain: {evict: all}
        - run: {command: [./patch.sh, --kernel, "6.12 lts"], reboot: true}
        - untaint: {soak: 2m}
`

func sampleTime() time.Time { return time.Date(2027, time.March, 6, 3, 0, 0, 0, time.UTC) }

func nodeNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("n%d", i+1)
	}
	return names
}

func samplePreview(t *testing.T, source string, targets int) event.Preview {
	t.Helper()
	p, err := plan.Parse("plan.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	nodes := nodeNames(targets)
	waves := p.Waves(nodes)
	r := &checks.Report{
		Verdict: checks.Pass, Nodes: nodes, Waves: waves, Findings: []checks.Finding{},
		Landings: []checks.Landing{{Pool: "general", Zone: "a", Pods: 2}},
		Room: []checks.Room{
			{Resource: "cpu", Nodes: 8, Allocatable: 64_000, Before: 26_000, After: 40_000},
			{Resource: "memory", Nodes: 8, Allocatable: 256 << 30, Before: 20 << 30, After: 64 << 30},
		},
	}
	for i, node := range nodes {
		workload := fmt.Sprintf("shop/app%d", i/3)
		r.Moves = append(r.Moves, checks.Move{Pod: workload + "-" + node, Workload: workload, Kind: "Deployment", From: node, Wave: len(waves) - 1, Method: "surge"})
	}
	return event.Preview{
		Report: r, Plan: p, Total: len(waves),
		Cluster: event.Cluster{Context: "prod-eu", Server: "https://k8s.example.com", Version: "v1.34.3", Nodes: targets + 8},
	}
}

func sampleFindings(foreign string) []checks.Finding {
	return []checks.Finding{{
		Code: checks.Stranded, Severity: checks.Blocker, Workload: "shop/checkout", Kind: "Deployment", Nodes: []string{"n1"},
		Message: "Deployment shop/checkout" + foreign + " (3 pods) would have no node to run on\n" +
			"4 nodes  match its selector pool=batch, but this plan taints them dedicated=batch:NoSchedule\n8 nodes  do not match pool=batch" + foreign,
		Fix: "add this toleration and roll it out first, or change its nodeSelector." + foreign +
			"\n- {key: dedicated, value: batch, effect: NoSchedule}" + foreign,
	}, {
		Code: checks.Downtime, Severity: checks.Warning, Workload: "shop/admin", Kind: "Deployment", Nodes: []string{"n2"},
		Message: "Deployment shop/admin has one replica, which will move", Fix: "run two replicas, or take surge: false out of the drain.",
	}, {
		Code: checks.LocalData, Severity: checks.Allowed, Workload: "shop/cache", Kind: "StatefulSet", Nodes: []string{"n2"},
		Message: "StatefulSet shop/cache loses its emptyDir scratch", Fix: "allow it.",
	}}
}

// sampleRun has every type of event, with foreign added to each text that comes from outside.
func sampleRun(t *testing.T, foreign string) []event.Event {
	t.Helper()
	preview := samplePreview(t, standardPlan, 4)
	preview.Cluster.Context += foreign
	preview.Moves[0].Kind += foreign
	preview.Findings = sampleFindings(foreign)[1:]
	n1, start := "n1"+foreign, sampleTime()
	changed := []event.NodeChanges{{
		Node: n1, Changes: []string{"+dedicated=batch:NoSchedule" + foreign}, Kept: "admission denied the patch" + foreign,
		SafeToUndo: true, Undo: [][]string{{"taint", "node", "n1", "dedicated=batch:NoSchedule-"}},
	}}
	cause := event.Cause{Reason: event.ReasonGate, Message: "shop/web-3 stayed Pending" + foreign + "\n0/12 nodes are available" + foreign}

	var events []event.Event
	for i, data := range []event.Data{
		event.Loading{Resource: "pods" + foreign, Count: 12000},
		preview,
		event.Started{Run: "k7x2" + foreign, At: start},
		event.WaveStarted{Wave: preview.Waves[2]},
		event.NodeChanged{Node: n1, State: event.NodeHard, Changes: changed[0].Changes},
		event.Waiting{Waits: []event.Wait{{Reason: event.ReasonSoak, Message: "the soak"}}, Since: start, Deadline: start.Add(35 * time.Second)},
		event.Waiting{Waits: []event.Wait{}},
		event.WaveFinished{Index: 2},
		event.WaveStarted{Wave: preview.Waves[3]},
		event.WaveFinished{Index: 3, Skipped: true},
		event.PauseChanged{State: event.PauseRequested},
		event.PauseChanged{State: event.PauseHolding},
		event.PauseChanged{State: event.PauseOver},
		event.WaveStarted{Wave: preview.Waves[7]},
		event.NodeChanged{Node: n1, State: event.NodeDraining, PodsLeft: 2},
		event.PodChanged{Pod: "shop/web-1" + foreign, Node: n1, Workload: "shop/web", State: event.PodEvicted},
		event.PodChanged{Pod: "shop/admin-1", Node: n1, Workload: "shop/admin" + foreign, State: event.PodSurging},
		event.PodChanged{Pod: "shop/web-1", Node: n1, Workload: "shop/web", State: event.PodGone},
		event.PodChanged{Pod: "shop/admin-1", Node: n1, Workload: "shop/admin", State: event.PodLeaving},
		event.PodChanged{Pod: "shop/admin-1", Node: n1, Workload: "shop/admin", State: event.PodReturned},
		event.Waiting{Since: start, Deadline: start.Add(15 * time.Minute), Waits: []event.Wait{
			{Reason: event.ReasonBudget, Message: "PDB shop/web, which allows 0 disruptions" + foreign},
			{Reason: event.ReasonReplacement, Message: "a replacement of shop/web-1" + foreign},
		}},
		event.HookOutput{Node: n1, Line: "installing updates" + foreign},
		event.NodeChanged{Node: n1, State: event.NodeDrained, HookSucceeded: true},
		event.Notice{Reason: event.ReasonAPI, Message: "the API server is not answering; retrying" + foreign},
		event.ClusterEvent{Object: "Pod shop/web-3", Reason: "FailedScheduling" + foreign, Message: "0/12 nodes are available" + foreign},
		event.GatesChanged{
			Gates: []checks.Gate{
				{Name: "pending pods", State: checks.GateFailed, Detail: "shop/web-3 has no node" + foreign},
				{Name: "nodes", State: checks.GateClean},
				{Name: "smoke" + foreign, State: checks.GateUnknown, Detail: "timed out"},
			},
			Pending: []checks.PendingPod{
				{Pod: "shop/web-3", Workload: "shop/web", Reason: "untolerated taint" + foreign, Counts: true},
				{Pod: "ml/train-0" + foreign, Workload: "ml/train", Reason: "insufficient GPUs"},
			},
		},
		event.RollbackPreview{Name: "reserve-batch", Run: "k7x2" + foreign, Cluster: preview.Cluster, Nodes: changed, UnfinishedHooks: []string{n1}},
		event.RollbackStarted{Cause: cause, Nodes: []string{n1, "n2"}},
		event.NodeChanged{Node: "n2", State: event.NodeRestored, Changes: []string{"-dedicated=batch:PreferNoSchedule"}},
		event.Result{
			Outcome: event.Stopped, Name: "reserve-batch", Run: "k7x2", Cause: &cause, Findings: sampleFindings(foreign)[:1],
			Changed: changed, Restored: []string{"n2" + foreign}, Moved: 1, StillPending: []string{"shop/web-3" + foreign}, Resumable: true,
			Downtime: []event.Downtime{
				{Kind: "Deployment", Workload: "shop/admin" + foreign, Seconds: 4},
				{Kind: "StatefulSet", Workload: "shop/db", Seconds: 95, StillDownAt: start},
			},
		},
	} {
		events = append(events, event.Event{Time: start.Add(time.Duration(i) * time.Second), Data: data})
	}
	return events
}
