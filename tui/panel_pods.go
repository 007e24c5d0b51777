package tui

import (
	"strings"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/report"
)

// nodePanel keeps the selected node's pods in sight where there is room.
func (c canvas) nodePanel(width int) box {
	n := c.selected()
	b := c.list(c.nodeTitle(n, c.inner(width)), c.nodeNote(n), width, c.pods(n, c.inner(width)))
	b.most = min(b.most, c.height/4)
	return filling(b)
}

// outputPanel has the last lines that a node's hook printed.
func (c canvas) outputPanel(n *node, width int) box {
	return c.panel("Hook output", c.dim.of(c.nodes.names.fit(n.name, width/2)), width, min(len(n.output), c.height/4), func(rows int) []string {
		var lines []string
		for _, line := range n.output[max(0, len(n.output)-rows):] {
			lines = append(lines, c.plain.of(line))
		}
		return lines
	})
}

func (c canvas) selected() *node {
	if c.cursor >= len(c.nodes.list) {
		return &node{name: "No node"}
	}
	return c.nodes.list[c.cursor]
}

// nodeTitle leaves room in a heading for the node's note.
func (c canvas) nodeTitle(n *node, width int) string {
	return c.nodes.names.fit(n.name, max(width/2, width-cells(c.nodeNote(n))-4))
}

func (c canvas) nodeNote(n *node) string {
	look := c.nodeLook(n.state)
	return look.ink.of(look.glyph + " " + n.standing())
}

// nodePage tells all that is known of the selected node.
func (c canvas) nodePage() []string {
	n := c.selected()
	lines := append([]string{c.heading(c.nodeTitle(n, c.width), c.nodeNote(n), c.width)}, c.pods(n, c.width)...)
	if len(n.changes) > 0 {
		lines = append(lines, "", c.heading("Changes", "", c.width))
		lines = append(lines, hang("", strings.Join(n.changes, "  "), c.plain, c.width)...)
	}
	if len(n.output) > 0 {
		lines = append(lines, "", c.heading("Hook output", "", c.width))
		for _, line := range n.output {
			lines = append(lines, hang(c.dim.of(report.GlyphQuote+" "), line, c.plain, c.width)...)
		}
	}
	return lines
}

// pods lists a node's pods and what becomes of each.
func (c canvas) pods(n *node, width int) []string {
	type row struct {
		in               ink
		glyph, pod, fate string
	}
	var rows []row
	for _, p := range n.leaving {
		in, glyph, fate := c.fate(n, p)
		rows = append(rows, row{in, glyph, p.name, fate})
	}
	for _, p := range n.staying {
		rows = append(rows, row{c.dim, "·", p.name, "stays: " + p.why})
	}
	switch {
	case len(rows) > 0:
	case c.following:
		return []string{c.dim.of("no pod has been seen to leave it")}
	case c.undo != nil:
		return []string{c.dim.of("a rollback moves no pods")}
	default:
		return []string{c.dim.of("no pods")}
	}
	names, fates := 0, 0
	for _, r := range rows {
		names = max(names, cells(report.Clean(r.pod)))
		fates = max(fates, cells(report.Clean(r.fate)))
	}
	// A fate may end in a node's name, so the pods' names give way first.
	names = min(names, max(width/4, width-fates-4), width/2)
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = clip(r.in.of(r.glyph)+" "+fit(c.plain.of(shorten(r.pod, names)), names)+"  "+r.in.of(r.fate), width)
	}
	return lines
}

func (c canvas) fate(n *node, p leavingPod) (in ink, glyph, fate string) {
	destinations := c.nodes.destinations.within(report.ShortName)
	switch {
	case p.replacedOn != "":
		return c.good, report.GlyphGood, replacement(n.name, p.replacedOn, destinations.of(p.replacedOn))
	case p.state == event.PodGone && c.following:
		// A follower may have missed the replacement.
		return c.plain, "·", "moved off"
	case p.state == event.PodGone && c.phase == running && n.state == event.NodeDraining:
		return c.warn, report.GlyphWait, "gone; no replacement is available yet"
	case p.state == event.PodGone:
		return c.plain, "·", "moved off; no replacement was seen"
	case p.state == event.PodEvicted:
		return c.warn, "▼", "evicted, shutting down"
	case p.state == event.PodSurging:
		return c.warn, "▲", "surging: its replacement starts first"
	case p.state == event.PodLeaving:
		return c.warn, "▼", "leaving its Services"
	case p.state == event.PodReturned:
		return c.dim, "·", "returned to its ReplicaSet"
	case c.begun() && c.phase > running:
		return c.dim, "·", "was not evicted"
	case p.to != "":
		return c.plain, "→", "will move; there is room on " + destinations.of(p.to)
	default:
		return c.plain, "→", "will be evicted"
	}
}

// replacement says where a pod went, and calls that node by the label. One that leaves a device may stay on its node.
func replacement(from, to, label string) string {
	if from == to {
		return "replaced on the same node"
	}
	return "moved to " + label
}
