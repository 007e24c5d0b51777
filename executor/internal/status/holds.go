package status

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/mark"
)

// holdsOn adds to the holds that the nodes show who took each node out, and when.
func holdsOn(nodes []*corev1.Node, statuses []event.Status, records map[string]state.Stored, now time.Time) []event.Hold {
	latest, reports := map[string]event.Status{}, map[string]func() []event.RunReport{}
	for _, s := range statuses {
		latest[s.Name] = s
		reports[s.Name] = sync.OnceValue(func() []event.RunReport {
			if record := records[s.Name].Record; record != nil {
				return state.Reports(record)
			}
			return nil
		})
	}
	holds := []event.Hold{}
	for _, node := range nodes {
		for _, found := range mark.Holds(node) {
			hold := event.Hold{Node: node.Name, Plan: found.Plan, Run: found.Run, State: latest[found.Plan].State, Lasting: found.Purpose == mark.Lasting, Reason: found.Reason}
			hold.By, hold.Since = closedBy(reports[found.Plan](), found, node.Name)
			noteHook(&hold, latest[found.Plan], records[found.Plan].Record)
			hold.RebootDue, _ = mark.RebootDue(node, found.Plan, now)
			holds = append(holds, hold)
		}
		for _, found := range deviceHolds(node) {
			hold := event.Hold{Node: node.Name, Plan: found.Plan, Run: found.Run, State: latest[found.Plan].State, Reason: found.Reason}
			hold.Devices, hold.Since = device.Names(mark.DevicesOf(node, found.Plan)), found.Started
			noteHook(&hold, latest[found.Plan], records[found.Plan].Record)
			if reportsOf := reports[found.Plan]; reportsOf != nil {
				hold.By, hold.Since = closedBy(reportsOf(), found, node.Name)
			}
			holds = append(holds, hold)
		}
		if mark.OtherCordon(node) {
			holds = append(holds, event.Hold{Node: node.Name, Since: cordonedAt(node)})
		}
	}
	return holds
}

// noteHook adds how the plan's hook stands on the held node. The record may be nil.
func noteHook(hold *event.Hold, latest event.Status, record *state.Record) {
	hold.UnfinishedHook = slices.Contains(latest.UnfinishedHooks, hold.Node)
	live := latest.State == event.StateRunning || latest.State == event.StatePaused
	hold.InHook = live && record != nil && slices.Contains(record.UnfinishedHooks(), hold.Node)
}

// deviceHolds has one for each plan that has devices of the node out of service.
func deviceHolds(node *corev1.Node) (holds []mark.Hold) {
	for _, d := range mark.Devices(node) {
		if slices.ContainsFunc(holds, func(hold mark.Hold) bool { return hold.Plan == d.Plan }) {
			continue
		}
		hold := mark.Hold{Plan: d.Plan}
		if m, _ := mark.Read(node, d.Plan); m != nil && len(m.Runs) > 0 {
			hold.Reason, hold.Run, hold.Started = m.Description, m.Runs[0].ID, m.Runs[0].Started
		}
		holds = append(holds, hold)
	}
	return holds
}

// closedBy says who drove the hold's run, and when that closed the node. Of a run that no report has, only the start is known.
func closedBy(reports []event.RunReport, hold mark.Hold, node string) (by string, since time.Time) {
	at := slices.IndexFunc(reports, func(r event.RunReport) bool { return r.Run == hold.Run })
	if at < 0 {
		return "", hold.Started
	}
	for _, times := range reports[at].Nodes {
		if times.Node == node {
			since = times.Closed
		}
	}
	return reports[at].By, cmp.Or(since, hold.Started)
}

// cordonedAt goes by the taint that the node controller adds for a cordon. It is zero if that has no time.
func cordonedAt(node *corev1.Node) time.Time {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Time
		}
	}
	return time.Time{}
}
