package report

import (
	"slices"

	"github.com/taintctl/taintctl/executor/event"
)

// next gives the commands that can follow a run.
func next(r event.Result, i Invocation) []Line {
	var lines []Line
	switch {
	case r.Outcome == event.Succeeded && len(r.Changed) > 0 && len(r.Restored) == 0:
		lines = offer("To undo it", i.Command("rollback", r.Name))
	case r.Outcome == event.RolledBack && i.Plan != "":
		lines = offer("To try again", i.resume())
	case r.Outcome == event.Stopped && !undoneAsFarAsIsSafe(r):
		if len(r.UnfinishedHooks) > 0 {
			lines = offer("To resume, and run the unfinished hooks again", i.resume("--retry-hooks"))
		} else if r.Resumable {
			lines = offer("To resume", i.resume())
		}
		var byHand []string
		for _, node := range r.Changed {
			for _, args := range node.Undo {
				byHand = append(byHand, i.kubectl(args))
			}
		}
		lines = slices.Concat(lines, offer("To roll back", i.Command("rollback", r.Name)), offer("To undo by hand what is left", byHand...))
	default:
		return nil
	}
	return append([]Line{{}}, lines...)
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
