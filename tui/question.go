package tui

import "slices"

// question is what the operator must confirm.
type question int

const (
	noQuestion question = iota
	rollBackQuestion
	closeQuestion
)

func (m *model) ask(q question) func() { return func() { m.question = q } }

func (m *model) answers() []action {
	if m.question == rollBackQuestion {
		// Whoever presses Ctrl-C twice means it.
		return []action{
			on("roll back", func() { m.question = noQuestion; m.run.Abort() }, "y", "ctrl+c"),
			on("keep going", m.ask(noQuestion), "n", "esc", "q"),
		}
	}
	answers := []action{on("close the screen", m.leave, "y"), on("stay", m.ask(noQuestion), "n", "esc", "q")}
	if m.steerable() {
		answers = append(answers, on("roll back instead", m.ask(rollBackQuestion), "r", "ctrl+c"))
	}
	return answers
}

// dialog puts the question in a frame, above its answers.
func (c canvas) dialog(q question, answers string) []string {
	in, title := c.bad, "Roll back "+c.name+"?"
	detail := "This stops the run and undoes its changes to the nodes. Pods that were evicted are not moved back."
	if q == closeQuestion {
		in, title = c.warn, "The rollout is not finished. Close the screen?"
		detail = "Closing does not stop it: it goes on here, in plain lines."
		if c.rollback != nil || c.undo != nil {
			title = "The rollback is not finished. Close the screen?"
		}
	}
	width := c.width - 4
	lines := slices.Concat([]string{in.bold().of(title)}, hang("", detail, c.plain, width), []string{answers})
	return c.frame(in, "", lines, c.width)
}
