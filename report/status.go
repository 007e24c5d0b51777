package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// Runs gives a table of the latest run of each plan.
func Runs(runs []event.Status, now time.Time) []Line {
	rows := [][]string{{"NAME", "STATE", "WAVE", "NODES", "CHANGED", "UPDATED", "BY"}}
	for _, s := range runs {
		wave, targets, updated := "-", "-", "-"
		if s.Waves > 0 {
			wave, targets = fmt.Sprintf("%d/%d", s.Wave, s.Waves), strconv.Itoa(s.Targets)
		}
		if !s.Updated.IsZero() {
			updated = Duration(now.Sub(s.Updated).Truncate(time.Second)) + " ago"
		}
		rows = append(rows, []string{
			Clean(s.Name), Clean(string(s.State)), wave, targets, strconv.Itoa(changedNodes(s)), updated, Clean(cmp.Or(s.By, "-")),
		})
	}
	lines := indented("", columns(rows))
	for _, s := range runs {
		if len(s.Released) > 0 {
			text := fmt.Sprintf("%s has left %s. Resume it, or settle them with: taintctl rollback %[1]s", Clean(s.Name), releasedText(s.Released))
			lines = append(lines, Line{Head: GlyphWarn + " ", Text: text, Tone: Warn})
		}
	}
	return lines
}

// releasedText reads like "1 released pod: shop/web-1 on n1".
func releasedText(pods []event.ReleasedPod) string {
	var names []string
	for _, p := range pods {
		names = append(names, p.Pod+" on "+p.Node)
	}
	return words.Count(len(pods), "released pod") + ": " + Names(names, someNames)
}

// Status says who ran a plan, when, where it stands and why, and what can be done about it.
func Status(s event.Status, i Invocation, now time.Time) []Line {
	var lines []Line
	add := func(label, text string, known bool) {
		if known {
			lines = append(lines, labelled(label, Clean(text))...)
		}
	}
	add("Plan", s.Name, true)
	add("State", stateText(s.State), true)
	add("Cluster", s.Cluster, s.Cluster != "")
	add("Run", s.Run, s.Run != "")
	add("By", s.By, s.By != "")
	add("Started", moment(s.Started, now), !s.Started.IsZero())
	add("Updated", moment(s.Updated, now), !s.Updated.IsZero())
	add("Taint", strings.Join(s.Taints, ", "), len(s.Taints) > 0)
	add("Targets", words.Count(s.Targets, "node"), s.Targets > 0)
	add("Wave", strings.TrimSuffix(waveOf(s)+": "+s.Step, ": "), s.Waves > 0)
	if s.Waiting != nil {
		var texts []string
		for _, line := range Waiting(*s.Waiting, now) {
			texts = append(texts, line.Text)
		}
		lines = append(lines, labelled("Now", texts...)...)
	}
	lines = slices.Concat(lines, cause(s.Cause), labelled("Changed", changeTexts(s.Changed)...))
	add("Done", words.Count(len(s.Done), "node")+": "+Names(s.Done, someNames), len(s.Done) > 0)
	add("Hooks", "no recorded success on "+Names(s.UnfinishedHooks, someNames), len(s.UnfinishedHooks) > 0)
	add("Moved", words.Count(s.Moved, "pod"), s.Moved > 0)
	if len(s.Released) > 0 {
		lines = append(lines, labelled("Released", releasedText(s.Released), "a resume, a rollback or a restore of the node finishes each move, or gives the pod back")...)
	}
	lines = slices.Concat(lines, skips("Skipped", s.Skipped), history(s, now))
	return slices.Concat(i.Adapt(lines), statusNext(s, i), undoEarlier(s, i))
}

// waveOf reads like "5 of 12, in batch 2 of 3".
func waveOf(s event.Status) string {
	text := fmt.Sprintf("%d of %d", s.Wave, s.Waves)
	if s.Batches > 0 {
		text += fmt.Sprintf(", in batch %d of %d", s.Batch, s.Batches)
	}
	return text
}

// moment reads like "2026-03-06 22:00:00 CET (5m ago)".
func moment(t, now time.Time) string {
	return fmt.Sprintf("%s (%s ago)", t.In(now.Location()).Format("2006-01-02 15:04:05 MST"), Duration(now.Sub(t).Truncate(time.Second)))
}

// changedNodes counts those on which any of the plan's runs has changes in place.
func changedNodes(s event.Status) int {
	nodes := map[string]bool{}
	for _, run := range append([]event.RunSummary{{Changed: s.Changed}}, s.Runs...) {
		for _, c := range run.Changed {
			nodes[c.Node] = true
		}
	}
	return len(nodes)
}

// history lists the runs, and every node that each still holds.
func history(s event.Status, now time.Time) []Line {
	if len(s.Runs) < 2 {
		return nil
	}
	var rows [][]string
	for _, run := range s.Runs {
		var nodes []string
		for _, c := range run.Changed {
			nodes = append(nodes, c.Node)
		}
		holds := ""
		if len(nodes) > 0 {
			holds = "holds " + Names(nodes, len(nodes))
		}
		age := Duration(now.Sub(run.Started).Truncate(time.Second))
		rows = append(rows, []string{Clean(run.Run), Clean(string(run.State)), age + " ago", holds})
	}
	return labelled("Runs", columns(rows)...)
}

// undoEarlier offers the rollback of the latest run that a plain rollback would not reach.
func undoEarlier(s event.Status, i Invocation) []Line {
	at := slices.IndexFunc(s.Runs, func(r event.RunSummary) bool { return len(r.Changed) > 0 })
	if at < 0 || len(s.Changed) > 0 || !s.State.Finished() {
		return nil
	}
	return append([]Line{{}}, offer("To undo the run that holds nodes", i.Command("rollback", s.Name, "--run", s.Runs[at].Run))...)
}

func stateText(state event.State) string {
	switch state {
	case event.StateInterrupted:
		return "interrupted: the process that ran it is gone"
	case event.StateStopped:
		return "stopped, with changes in place"
	case event.StatePartial:
		return "partial: done, but for the nodes that were skipped"
	case event.StateBlocked:
		return "blocked: it did not start, and changed nothing"
	case event.StateUnknown:
		return "unknown: nodes carry its changes, but it has no readable record"
	default:
		return string(state)
	}
}

func statusNext(s event.Status, i Invocation) []Line {
	watch := offer("To watch it", i.Command("status", s.Name, "--watch"))
	abort := offer("To stop it and roll back", i.Command("abort", s.Name))
	as := event.Result{Name: s.Name, Changed: s.Changed, UnfinishedHooks: s.UnfinishedHooks, AdHoc: s.AdHoc}
	switch s.State {
	case event.StateRunning:
		return slices.Concat([]Line{{}}, watch, abort)
	case event.StatePaused:
		return slices.Concat([]Line{{}}, offer("To continue", i.Command("continue", s.Name)), abort)
	case event.StateRollingBack:
		return slices.Concat([]Line{{}}, watch)
	case event.StateInterrupted, event.StateStopped:
		as.Outcome, as.Resumable = event.Stopped, true
	case event.StateUnknown:
		as.Outcome = event.Stopped
	case event.StateSucceeded:
		as.Outcome = event.Succeeded
	case event.StatePartial:
		as.Outcome = event.Partial
	default:
	}
	return i.Next(as)
}
