package report

import (
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func tainted(count int) []event.NodeChanges {
	var changed []event.NodeChanges
	for _, node := range nodeNames(count) {
		changed = append(changed, event.NodeChanges{Node: node, Changes: []string{"+maintenance:NoSchedule"}})
	}
	return changed
}

func TestSummaries(t *testing.T) {
	i := Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod eu"}, StateNamespace: "ops", Plan: "my plans/patch.yaml"}
	because := func(message string) *event.Cause { return &event.Cause{Message: message} }
	kept := tainted(1)
	kept[0].Kept, kept[0].Undo = "its hook failed", [][]string{{"taint", "node", "n1", "maintenance:NoSchedule-"}, {"uncordon", "n1"}}

	var summaries []string
	for _, r := range []event.Result{
		{Outcome: event.Succeeded, Changed: tainted(1000), Moved: 60, Gone: []string{"n7"}, Joined: []string{"m1", "m2"}},
		{Outcome: event.Succeeded, Done: nodeNames(3), Moved: 1},
		{Outcome: event.Succeeded, Restored: nodeNames(2)},
		{Outcome: event.Failed, Cause: because("the cluster cannot be reached")},
		{Outcome: event.Refused, Cause: because("the plan is for context staging")},
		{Outcome: event.Blocked},
		{Outcome: event.Declined},
		{Outcome: event.RolledBack, Cause: because("aborted"), Restored: nodeNames(2), Moved: 3, Rescheduled: 1},
		{Outcome: event.Stopped, Cause: because("the window closed"), Done: nodeNames(1), Resumable: true},
		{Outcome: event.Stopped, Cause: because("./patch.sh exited 1 on n1"), Changed: kept, UnfinishedHooks: nodeNames(1), Resumable: true},
	} {
		r.Name, r.Elapsed = "patch", 95*time.Second
		summaries = append(summaries, printed(Summary(r, i)))
	}
	matchGolden(t, "summaries.txt", strings.Join(summaries, "----\n"))
}

func TestARunThatIsOverIsNotCalledUnfinished(t *testing.T) {
	weakened := tainted(1)
	weakened[0].Kept = "maintenance:NoExecute came back as NoSchedule"
	for want, r := range map[string]event.Result{
		"patch is rolled back as far as is safe": {Outcome: event.Stopped, Changed: weakened},
		"the changes of patch are undone":        {Outcome: event.RolledBack, Cause: &event.Cause{Reason: event.ReasonOperator}},
	} {
		r.Name = "patch"
		if got := printed(Summary(r, Invocation{})); !strings.Contains(got, want) || strings.Contains(got, "To roll back") {
			t.Errorf("want %q and no offer to roll back, got:\n%s", want, got)
		}
	}
}

func TestStatus(t *testing.T) {
	now := sampleTime()
	waiting := waitingFor("PDB shop/web"+hostile, now.Add(-time.Minute))
	runs := []event.Status{
		{Name: "reserve-batch", State: event.StateRunning, Waiting: &waiting, Moved: 4},
		{Name: "reserve-gpu", State: event.StatePaused},
		{Name: "patch", State: event.StateStopped, Cause: &event.Cause{Message: "./patch.sh exited 1 on n2"}, Done: []string{"n3"}, UnfinishedHooks: []string{"n2"}},
		{Name: "retire", State: event.StateInterrupted},
		{Name: "drain-fa8d9fe2", State: event.StateStopped, AdHoc: true},
		{Name: "upgrade", State: event.StateRunning, Batch: 2, Batches: 3},
		{Name: "spot", State: event.StateSucceeded},
	}
	for i := range runs {
		s := &runs[i]
		s.Run, s.By, s.Started, s.Updated = "k7x2", "deployer on runner-3"+hostile, now.Add(-2*time.Hour), now.Add(-90*time.Second)
		s.Taints, s.Targets, s.Wave, s.Waves, s.Step, s.Changed = []string{"maintenance"}, 4, 3, 11, "drain"+hostile, tainted(2)
	}
	runs = append(runs, event.Status{Name: "lost", State: event.StateUnknown, Changed: tainted(1)})

	texts := []string{printed(Runs(runs, now))}
	for _, s := range runs {
		texts = append(texts, printed(Status(s, Invocation{}, now)))
	}
	matchGolden(t, "status.txt", strings.Join(texts, "----\n"))
}

func TestASummarySaysEachThingOnce(t *testing.T) {
	claimed := checks.Finding{Code: checks.NodeClaimed, Severity: checks.Blocker, Message: "Plan patch is being run by ci"}
	for once, result := range map[string]event.Result{
		"is being run by": {
			Outcome: event.Blocked, Findings: []checks.Finding{claimed},
			Cause: &event.Cause{Reason: event.ReasonFinding, Message: "node-claimed: " + claimed.Message},
		},
		"+cordon": {Outcome: event.Succeeded, Changed: []event.NodeChanges{
			{Node: "n1", Changes: []string{"+cordon", "+a:NoSchedule"}}, {Node: "n2", Changes: []string{"+a:NoSchedule", "+cordon"}},
		}},
		"left nothing to undo": {Outcome: event.RolledBack},
	} {
		if got := printed(Summary(result, Invocation{})); strings.Count(got, once) != 1 {
			t.Errorf("want %q once in:\n%s", once, got)
		}
	}
}
