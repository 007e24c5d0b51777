package tui

import (
	"strings"

	"github.com/taintctl/taintctl/executor/event"
)

func (c canvas) helpPage() []string {
	rollBack, leave := "r ctrl+c", "close the screen; asks first while a run is going"
	if c.following {
		rollBack, leave = "r", "stop watching; the run goes on"
	}
	keys := [][2]string{
		{"y n", "start what the preview shows, or decline it"},
		{"p", "pause at the next safe point; the gates keep watching"},
		{"c", "continue, also past a pause step"},
		{rollBack, "roll back this run's changes; asks first"},
		{"← ↓ ↑ →", "choose a node, or scroll; also pgup, pgdown, home, end"},
		{"enter", "the chosen node's pods, changes and hook output"},
		{"l v", "the log and all that holds the run; the preview again"},
		{"esc", "back, and let the cursor follow the run again"},
		{"q", leave},
	}
	meanings := map[event.NodeState]string{
		event.NodeUntouched: "not changed yet",
		event.NodeSoft:      "PreferNoSchedule",
		event.NodeHard:      "NoSchedule",
		event.NodeDraining:  "pods are leaving",
		event.NodeDrained:   "pods have left",
		event.NodeHook:      "running a command",
		event.NodeRebooting: "not back yet",
		event.NodeDone:      "back in service",
		event.NodeRestored:  "rolled back",
		event.NodeKept:      "not rolled back",
		event.NodeGone:      "deleted",
		nodeChanged:         "to be rolled back",
	}

	var keyLines, glyphLines []string
	for _, k := range keys {
		keyLines = append(keyLines, hang(fit(c.accent.bold().of(k[0]), labelWidth), k[1], c.plain, c.inner(c.width))...)
	}
	const pitch = 36
	looks, columns := c.nodeLooks(), max(1, min(3, c.inner(c.width)/pitch))
	rows := (len(looks) + columns - 1) / columns
	glyphLines = make([]string, rows)
	for i := range looks {
		look := looks[len(looks)-1-i]
		glyphLines[i%rows] += fit(fit(look.ink.of(look.glyph+" "+string(look.state)), 13)+c.plain.of(meanings[look.state]), pitch)
	}
	for i, line := range glyphLines {
		glyphLines[i] = strings.TrimRight(line, " ")
	}
	return c.sections(c.section("Keys", "", keyLines, c.width), c.section("Nodes", "", glyphLines, c.width))
}
