package tui

import (
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/taintctl/taintctl/executor/event"
)

// action is a key that does something now. The footer and the keyboard both go
// by the list of actions, so the footer offers just what works.
type action struct {
	key.Binding
	do func()
}

// on binds keys. The first names them in the footer, unless there is no label.
func on(label string, do func(), keys ...string) action {
	return action{key.NewBinding(key.WithKeys(keys...), key.WithHelp(keys[0], label)), do}
}

func (m *model) press(k tea.KeyPressMsg) {
	for _, a := range m.actions() {
		if key.Matches(k, a.Binding) {
			a.do()
			return
		}
	}
	switch {
	case m.question != noQuestion:
	case m.page == dashboard:
		m.moveCursor(k.String())
	case k.String() == "home" || k.String() == "g":
		m.pager.GotoTop()
	case k.String() == "end" || k.String() == "G":
		m.pager.GotoBottom()
	default:
		m.pager, _ = m.pager.Update(k)
	}
}

func (m *model) actions() []action {
	switch {
	case m.question != noQuestion:
		return m.answers()
	case m.page == m.home() && m.page != dashboard:
		return m.beforeStart()
	}
	var actions []action
	if m.page != m.home() {
		actions = append(actions, on("back", m.goHome, "esc", "q", m.page.key()))
	}
	actions = append(actions, m.steering()...)
	if m.page != dashboard {
		return actions
	}
	if m.phase == ended {
		actions = append(actions, on("leave", m.leave, "q"))
	}
	actions = append(actions, on("", func() { m.chosen, m.cursor = false, m.focus(m.cursor) }, "esc"))
	actions = append(actions, m.opens("pods", nodePage), m.opens("log", logPage), m.opens("preview", previewPage), m.opens("help", helpPage))
	switch {
	case m.phase == ended:
		return actions
	case m.following:
		return append(actions, on("leave", m.leave, "q"))
	default:
		return append(actions, on("close", m.ask(closeQuestion), "q"))
	}
}

// beforeStart has no way to start but y on a preview that passed.
func (m *model) beforeStart() []action {
	help := m.opens("help", helpPage)
	switch {
	case m.following || m.phase == ended:
		return []action{on("leave", m.leave, "q", "n", "ctrl+c"), help}
	case m.phase == loading || m.leaving:
		return []action{on("cancel", m.decline, "q", "n", "ctrl+c")}
	case m.blocked():
		return []action{on("leave", m.decline, "q", "n", "ctrl+c"), help}
	case m.undo != nil:
		return []action{on("roll back", m.confirm, "y"), on("decline", m.decline, "n", "q", "ctrl+c"), help}
	default:
		return []action{on("start", m.confirm, "y"), on("decline", m.decline, "n", "q", "ctrl+c"), help}
	}
}

// steering works on every page: nobody should have to find their way back to stop a rollout.
func (m *model) steering() []action {
	var actions []action
	switch {
	case m.phase == running && m.paused():
		actions = append(actions, on("continue", m.run.Continue, "c"))
	case m.phase == running && m.undo == nil:
		actions = append(actions, on("pause", m.run.Pause, "p"))
	}
	interrupt := m.ask(closeQuestion)
	switch {
	case m.steerable():
		actions = append(actions, on("roll back", m.ask(rollBackQuestion), "r"))
		interrupt = m.ask(rollBackQuestion)
	case m.phase == asking:
		interrupt = m.decline
	}
	if m.following || m.phase == ended {
		interrupt = m.leave
	}
	return append(actions, on("", interrupt, "ctrl+c"))
}

func (m *model) opens(label string, p page) action {
	return on(label, func() { m.open(p) }, p.key())
}

func (m *model) moveCursor(k string) {
	c := m.canvas()
	layout, last := c.nodeMap(), len(m.nodes.list)-1
	to := c.cursor
	switch k {
	case "left":
		to--
	case "right":
		to++
	case "up", "k":
		to = layout.below(to, -1)
	case "down", "j":
		to = layout.below(to, 1)
	case "pgup":
		to = layout.below(to, -5)
	case "pgdown":
		to = layout.below(to, 5)
	case "home", "g":
		to = 0
	case "end", "G":
		to = last
	default:
		return
	}
	m.cursor, m.chosen = max(0, min(to, last)), true
}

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
		event.NodeUntouched:  "not changed yet",
		event.NodeSoft:       "PreferNoSchedule",
		event.NodeHard:       "NoSchedule",
		event.NodeDraining:   "pods are leaving",
		event.NodeDrained:    "pods have left",
		event.NodeHook:       "running a command",
		event.NodeRebooting:  "not back yet",
		event.NodeDone:       "back in service",
		event.NodeRestored:   "rolled back",
		event.NodeKept:       "not rolled back",
		event.NodeGone:       "deleted",
		event.NodeSkipped:    "stuck, and set aside",
		event.NodePassedOver: "did not need it",
		nodeChanged:          "to be rolled back",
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
		glyphLines[i%rows] += fit(fit(look.ink.of(look.glyph+" "+string(look.state)), 14)+c.plain.of(meanings[look.state]), pitch)
	}
	for i, line := range glyphLines {
		glyphLines[i] = strings.TrimRight(line, " ")
	}
	return c.sections(c.section("Keys", "", keyLines, c.width), c.section("Nodes", "", glyphLines, c.width))
}
