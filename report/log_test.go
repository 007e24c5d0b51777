package report

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
)

// timeline builds a stream of events.
type timeline struct {
	events []event.Event
	now    time.Time
}

func (l *timeline) after(d time.Duration, data event.Data) {
	l.now = l.now.Add(d)
	l.events = append(l.events, event.Event{Time: l.now, Data: data})
}

func TestLogFoldsAThousandNodes(t *testing.T) {
	l, waves := timeline{now: sampleTime()}, samplePreview(t, standardPlan, 4000).Waves
	l.after(0, event.WaveStarted{Wave: waves[3]})
	for _, node := range waves[3].Nodes {
		l.after(3*time.Millisecond, event.NodeChanged{Node: node, State: event.NodeHard, Changes: []string{"+dedicated=batch:NoSchedule"}})
	}
	l.after(0, event.WaveFinished{Index: 3})
	for _, wave := range waves[4:] {
		l.after(0, event.WaveStarted{Wave: wave})
		l.after(0, event.WaveFinished{Index: wave.Index, Skipped: true})
	}
	l.after(0, event.Result{Outcome: event.Succeeded, Name: "reserve-batch", Elapsed: 3 * time.Second})
	matchGolden(t, "thousand-nodes.txt", logged(l.events))
}

func waitingFor(message string, since time.Time) event.Waiting {
	return event.Waiting{Waits: []event.Wait{{Reason: event.ReasonBudget, Message: message}}, Since: since, Deadline: since.Add(5 * time.Minute)}
}

func TestLongWaitKeepsSayingWhatForAndHowLong(t *testing.T) {
	l := timeline{now: sampleTime()}
	l.after(0, waitingFor("PDB shop/web", sampleTime()))
	for range 29 {
		l.after(10*time.Second, waitingFor("PDB shop/web", sampleTime()))
	}
	matchGolden(t, "long-wait.txt", logged(l.events))
}

func TestQuicklyChangingWaitDoesNotFlood(t *testing.T) {
	l := timeline{now: sampleTime()}
	for i := range 1000 {
		l.after(10*time.Millisecond, waitingFor(fmt.Sprintf("%d pods", 1000-i), sampleTime()))
		l.after(0, event.Waiting{})
	}
	l.after(10*time.Second, waitingFor("the last pod", sampleTime()))
	if got := logged(l.events); strings.Count(got, "\n") != 2 || !strings.Contains(got, "the last pod") {
		t.Errorf("want a line after 10s and the last, got:\n%s", got)
	}
}

func TestAWaitIsSaidOnceItHasLastedAndWhenItsCauseChanges(t *testing.T) {
	var out strings.Builder
	log, start := NewLog(&out, &out, Invocation{}), sampleTime()
	at := func(seconds float64, reason event.Reason) {
		now := start.Add(time.Duration(seconds * float64(time.Second)))
		if reason == "" {
			log.Tick(now)
			return
		}
		log.Print(event.Event{Time: now, Data: event.Waiting{Waits: []event.Wait{{Reason: reason, Message: string(reason)}}, Since: start}})
	}
	at(0, event.ReasonAPI)
	at(0.5, event.ReasonBudget)
	at(2, "")
	at(3, "")
	at(4, event.ReasonTerminating)
	at(4.5, event.ReasonReplacement)
	at(7, "")
	at(8, "")
	if got, want := out.String(), "03:00:03 ◎ waiting for budget\n03:00:07 ◎ waiting for replacement\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestARequestInFlightIsNotSaidBesideAnotherWait(t *testing.T) {
	var out strings.Builder
	log, start := NewLog(&out, &out, Invocation{}), sampleTime()
	waits := []event.Wait{{Reason: event.ReasonPace, Message: "its pace"}, {Reason: event.ReasonDrain, Message: "an answer"}}
	log.Print(event.Event{Time: start, Data: event.Waiting{Waits: waits, Since: start}})
	log.Tick(start.Add(3 * time.Second))
	if got, want := out.String(), "03:00:03 ◎ waiting for its pace\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestLogSendsResultsAndProgressApart(t *testing.T) {
	var results, progress strings.Builder
	log := NewLog(&results, &progress, Invocation{})
	for _, e := range sampleRun(t, "") {
		log.Print(e)
	}
	for line := range strings.Lines(progress.String()) {
		if !strings.HasPrefix(line, "03:00:") {
			t.Errorf("progress has a line without a time: %q", line)
		}
	}
	if got := results.String(); strings.Contains(got, "03:00:") || !strings.Contains(got, "Check passed") || !strings.Contains(got, "Stopped") {
		t.Errorf("results should be the preview and the summary, got:\n%s", got)
	}
}

func TestFollowerClaimsNoCheckAndReplaysNoWaves(t *testing.T) {
	l, preview := timeline{now: sampleTime()}, samplePreview(t, standardPlan, 4)
	l.after(0, preview)
	l.after(0, event.WaveFinished{Index: 0})
	l.after(0, event.WaveStarted{Wave: preview.Waves[1]})
	l.after(0, event.WaveFinished{Index: 1})
	var out strings.Builder
	log := NewLog(&out, &out, Invocation{})
	log.Following = true
	for _, e := range l.events {
		log.Print(e)
	}
	for text, want := range map[string]bool{"Steps": true, "wave 2/11 done": true, "wave 1/11": false, "Check passed": false, "Moves": false} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("%q is shown: %v, want %v:\n%s", text, !want, want, &out)
		}
	}
}

func TestLogSkipsADrainThatHadNothingToDoAndKeepsTimeInOrder(t *testing.T) {
	var progress strings.Builder
	log := NewLog(io.Discard, &progress, Invocation{})
	drain := plan.Step{Kind: plan.StepDrain, Effect: corev1.TaintEffectNoSchedule}
	for second, data := range []event.Data{
		event.WaveStarted{Wave: plan.Wave{Action: drain, Nodes: []string{"n1"}}},
		event.GatesChanged{Gates: []checks.Gate{{Name: checks.GateNodes, State: checks.GateClean}}},
		event.NodeChanged{Node: "n1", State: event.NodeDrained},
		event.WaveFinished{Skipped: true},
		event.WaveStarted{Wave: plan.Wave{Index: 1, Action: drain, Nodes: []string{"n2"}}},
		event.NodeChanged{Node: "n2", State: event.NodeHard, Changes: []string{"+a:NoSchedule"}},
	} {
		log.Print(event.Event{Time: sampleTime().Add(time.Duration(second) * time.Second), Data: data})
	}
	const want = "03:00:04 ✓ 1 wave skipped: nothing to change\n03:00:04 ► wave 2: drain (NoSchedule): n2\n03:00:05 • n2 tainted: +a:NoSchedule\n"
	if progress.String() != want {
		t.Errorf("got:\n%swant:\n%s", &progress, want)
	}
}

func TestALogThatTakesOverSaysWhereTheRunStands(t *testing.T) {
	var out strings.Builder
	log, now, preview := NewLog(&out, &out, Invocation{}), sampleTime(), samplePreview(t, standardPlan, 4)
	for _, data := range []event.Data{preview, event.WaveStarted{Wave: preview.Waves[1]}, waitingFor("PDB shop/web", now)} {
		log.Overhear(event.Event{Time: now, Data: data})
	}
	if out.Len() > 0 {
		t.Fatalf("printed over the other display:\n%s", &out)
	}
	log.TakeOver("reserve-batch", now)
	for _, want := range []string{"reserve-batch goes on here", "wave 2/11: taint (PreferNoSchedule): n1", "waiting for PDB shop/web"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestEveryMoveIsShownWholeOrCountedOnce(t *testing.T) {
	const pods = 40
	phases := []event.PodState{event.PodSurging, event.PodLeaving, event.PodEvicted, event.PodGone}
	l := timeline{now: sampleTime()}
	for _, phase := range phases {
		for i := range pods {
			l.after(time.Millisecond, event.PodChanged{Pod: fmt.Sprint("shop/web-", i), Node: "n1", State: phase})
		}
	}
	l.after(0, event.Result{Outcome: event.Succeeded})

	text := logged(l.events)
	for _, phase := range phases {
		if got := strings.Count(text, " "+string(phase)); got != 12 {
			t.Errorf("%d pods are shown as %s, want 12", got, phase)
		}
	}
	if strings.Count(text, "more pod move") != 1 || !strings.Contains(text, "and 28 more pod moves") {
		t.Errorf("the other 28 are not counted once:\n%s", text)
	}
}
