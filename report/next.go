package report

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/executor/event"
)

// Next gives the commands that can follow a run, after an empty line.
func (i Invocation) Next(r event.Result) []Line {
	var lines []Line
	undo := i.undo(r)
	switch {
	case r.Outcome == event.Succeeded && len(r.Changed) > 0 && len(r.Restored) == 0:
		lines = offer("To undo it", undo...)
	case r.Outcome == event.Partial:
		lines = i.again(r, "To try the skipped nodes again")
		if len(r.Changed) > 0 {
			lines = append(lines, offer("To undo it", undo...)...)
		}
	case r.Outcome == event.RolledBack && (i.Plan != "" || i.flagsOnly()):
		lines = i.again(r, "To try again")
	case r.Outcome == event.Stopped && !undoneAsFarAsIsSafe(r):
		if len(r.UnfinishedHooks) > 0 {
			lines = i.again(r, "To resume, and run the unfinished hooks again", "--retry-hooks")
		} else if r.Resumable {
			lines = i.again(r, "To resume")
		}
		lines = slices.Concat(lines, offer("To roll back", undo...), offer("To undo by hand what is left", i.byHand(r.Changed)...))
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]Line{{}}, lines...)
}

// again offers to run the plan once more. A watcher cannot know the command of a plan that has no file.
func (i Invocation) again(r event.Result, purpose string, flags ...string) []Line {
	if !r.AdHoc || i.Again != nil {
		return offer(purpose, i.resume(flags...))
	}
	text := purpose + ", repeat the command that began it"
	if len(flags) > 0 {
		text += ", with " + strings.Join(flags, " ")
	}
	return []Line{{Text: text + "."}}
}

// undo gives the command that takes back this run and no other, if there is one.
// A restore lifts every plan's hold on a node, so it is offered only for nodes that this run alone took out.
func (i Invocation) undo(r event.Result) []string {
	switch {
	case i.Undo == ByNothing:
		return nil
	case i.Undo == ByRollback, len(r.Holders) > 0, len(r.Changed) == 0:
		return []string{i.Command("rollback", r.Name)}
	}
	args := []string{"restore"}
	for _, node := range r.Changed {
		args = append(args, node.Node)
	}
	if len(i.Devices) > 0 {
		args = append(args, "--device", strings.Join(i.Devices, ","))
	}
	return []string{i.Command(args...)}
}

// byHand leaves out the nodes that are kept closed on purpose: kubectl would open one whose reboot is still due.
func (i Invocation) byHand(nodes []event.NodeChanges) (commands []string) {
	for _, node := range nodes {
		if !node.SafeToUndo {
			continue
		}
		for _, args := range node.Undo {
			commands = append(commands, i.kubectl(args))
		}
	}
	return commands
}

func offer(purpose string, commands ...string) []Line {
	if len(commands) == 0 {
		return nil
	}
	lines := []Line{{Head: purpose + ":", Tone: Label}}
	for _, command := range commands {
		lines = append(lines, Line{Head: "  ", Text: command, Paste: true})
	}
	return lines
}
