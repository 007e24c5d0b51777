package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// Summary closes a run: how it ended, what is changed, and what to type next.
func Summary(r event.Result, i Invocation) []Line {
	r.Findings = i.AdaptFindings(r.Findings)
	outcome := i.outcome(r)
	var earlier []Line
	if len(i.Earlier) > 0 && r.Outcome != event.Succeeded {
		outcome[0] = headline(r, "this plan changed nothing")
		outcome = append(outcome, labelled("Earlier", "this command has run "+words.Some(i.Earlier)+", whose changes are in place")...)
		var commands []string
		for _, name := range slices.Backward(i.Earlier) {
			commands = append(commands, i.Command("rollback", name))
		}
		earlier = append([]Line{{}}, offer("To undo those", commands...)...)
	}
	return slices.Concat(paragraphs(outcome, i.Waivers(nil, r.Findings), i.Annotations(r.Findings)), i.Next(r), earlier)
}

// Outcome says how a run ended, why, and what it left behind.
func Outcome(r event.Result) []Line { return Invocation{}.outcome(r) }

func (i Invocation) outcome(r event.Result) []Line {
	why := i.Adapt(cause(r.Cause))
	if len(r.Findings) > 0 && r.Cause != nil && r.Cause.Reason == event.ReasonFinding {
		why = nil // It is the headline of the first finding.
	}
	lines := slices.Concat([]Line{Headline(r)}, why, Grouped(r.Findings, true), i.Adapt(labelled("Changed", changeTexts(r.Changed)...)))
	list := func(label string, names []string, noun, remark string) {
		if len(names) > 0 {
			lines = append(lines, labelled(label, words.Count(len(names), noun)+remark+": "+Names(names, someNames))...)
		}
	}
	list("Done", r.Done, "node", "")
	lines = append(lines, i.Adapt(skips("Skipped", r.Skipped))...)
	list("Untouched", r.PassedOver, "node", " that did not need it")
	list("Left out", r.DoneEarlier, "node", " that an earlier run had finished")
	list("Restored", r.Restored, "node", "")
	lines = append(lines, holders("Held", "also kept out by", r.Holders)...)
	list("Hooks", r.UnfinishedHooks, "node", " with a hook that did not succeed")
	list("Gone", r.Gone, "node", " deleted during the run")
	lines = append(lines, unprotected(r.Unprotected)...)
	list("Joined", r.Joined, "node", " that came to match the selector, left untouched")
	switch {
	case r.Moved > 0 && len(r.Restored) > 0:
		lines = append(lines, labelled("Moved", words.Count(r.Moved, "pod")+"; a rollback does not move pods back")...)
	case r.Moved > 0:
		lines = append(lines, labelled("Moved", words.Count(r.Moved, "pod"))...)
	}
	lines = append(lines, downtime(r.Downtime)...)
	if r.Rescheduled > 0 {
		lines = append(lines, labelled("Placed", words.Count(r.Rescheduled, "pod")+" that the run had left Pending")...)
	}
	list("Pending", r.StillPending, "pod", " still without a node")
	return lines
}

// Headline says in one line how a run ended.
func Headline(r event.Result) Line { return headline(r, "nothing was changed") }

func headline(r event.Result, nothingChanged string) Line {
	name, took := Clean(r.Name), Duration(r.Elapsed)
	line := func(tone Tone, glyph, word, text string) Line {
		return Line{Head: glyph + " " + word + ": ", Text: text, Tone: tone}
	}
	switch r.Outcome {
	case event.Succeeded:
		if r.Idle {
			return line(Good, GlyphGood, "Nothing to do", "no node needs "+name)
		}
		if len(r.Restored) > 0 {
			return line(Good, GlyphGood, "Rolled back", name+" in "+took)
		}
		return line(Good, GlyphGood, "Done", name+" in "+took)
	case event.Partial:
		return line(Warn, GlyphWarn, "Partial", name+" in "+took+", with "+words.Count(len(r.Skipped), "node")+" skipped")
	case event.Blocked:
		// With no cause of its own, it follows the preview's verdict.
		if r.Cause == nil {
			return line(Bad, GlyphBad, "Not started", name+" is blocked; "+nothingChanged)
		}
		return line(Bad, GlyphBad, "Blocked", nothingChanged)
	case event.Declined:
		return line(Warn, GlyphWarn, "Declined", nothingChanged)
	case event.RolledBack:
		// A watcher may find a run that had finished before the rollback command undid it.
		if r.Cause != nil && r.Cause.Reason == event.ReasonOperator {
			return line(Bad, GlyphRollback, "Rolled back", "the changes of "+name+" are undone")
		}
		if len(r.Restored) == 0 {
			return line(Bad, GlyphRollback, "Rolled back", name+" did not finish, and left nothing to undo")
		}
		return line(Bad, GlyphRollback, "Rolled back", name+" did not finish, and its changes are undone")
	case event.Stopped:
		if undoneAsFarAsIsSafe(r) {
			return line(Bad, GlyphBad, "Stopped", name+" is rolled back as far as is safe")
		}
		if r.Unchanged {
			return line(Bad, GlyphBad, "Stopped", name+" is unfinished, and has changed nothing")
		}
		return line(Bad, GlyphBad, "Stopped", name+" is unfinished, with its changes in place")
	case event.Suspended:
		return line(Warn, GlyphWarn, "Suspended", "the next pod of this Job goes on with "+name)
	case event.Refused:
		return line(Bad, GlyphBad, "Refused", nothingChanged)
	default:
		return line(Bad, GlyphBad, "Error", nothingChanged)
	}
}

// undoneAsFarAsIsSafe tells a rollback that left only what it chose to, such as a NoExecute
// that came back as NoSchedule. That run is over, and another rollback would do nothing.
func undoneAsFarAsIsSafe(r event.Result) bool {
	undoable := func(n event.NodeChanges) bool { return n.Kept == "" || len(n.Changes) == 0 || len(n.Undo) > 0 }
	return !r.Resumable && len(r.UnfinishedHooks) == 0 && len(r.Changed) > 0 && !slices.ContainsFunc(r.Changed, undoable)
}

func cause(c *event.Cause) []Line {
	if c == nil {
		return nil
	}
	return labelled("Cause", CleanLines(c.Message)...)
}

// changeTexts groups the nodes that have the same changes, in whatever order they were made.
func changeTexts(nodes []event.NodeChanges) []string {
	type group struct{ changes, kept string }
	var order []group
	names, shown := map[group][]string{}, map[group]string{}
	for _, node := range nodes {
		g := group{strings.Join(slices.Sorted(slices.Values(node.Changes)), " "), node.Kept}
		if names[g] == nil {
			order = append(order, g)
			shown[g] = strings.Join(node.Changes, " ")
		}
		names[g] = append(names[g], node.Node)
	}
	var texts []string
	for _, g := range order {
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s on %s", Clean(shown[g]), Names(names[g], someNames))))
		if g.kept != "" {
			texts = append(texts, "  kept: "+Clean(g.kept))
		}
	}
	return texts
}

// unprotected warns of the nodes that an autoscaler may delete.
func unprotected(nodes []string) []Line {
	if len(nodes) == 0 {
		return nil
	}
	return labelled("Empty", "the autoscaler may delete "+Names(nodes, someNames)+" once no pod is left there")
}

// holders reads like "n1, also kept out by plan drain-1: failed disk".
func holders(label, relation string, all []event.Holder) []Line {
	var texts []string
	for _, h := range all {
		text := Names(h.Nodes, someNames) + ", " + relation + " plan " + Clean(h.Plan)
		if h.Reason != "" {
			text += ": " + Clean(h.Reason)
		}
		texts = append(texts, text)
	}
	return labelled(label, texts...)
}
