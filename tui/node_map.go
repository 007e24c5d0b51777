package tui

import (
	"slices"

	"github.com/taintctl/taintctl/report"
)

// nodeMap is how the targets are laid out: as tiles with their names while those fit, and otherwise a glyph each.
type nodeMap struct {
	rows []mapRow
	form mapForm
	// pitch is the width of one node.
	pitch int
	names spelling
	// labels is the width of the column that names the groups, or 0 where they are not shown.
	labels int
}

// mapForm is how much the map says of each node.
type mapForm int

const (
	glyphOnly mapForm = iota
	glyphAndName
	glyphNameAndState
)

// mapRow is a range of places in the list of nodes.
type mapRow struct {
	first, end int
	opensGroup bool
}

func (c canvas) nodeMap() nodeMap {
	mostRows, labels := max(2, c.height/4), c.labelColumn()
	width := c.inner(c.width) - labels
	of := func(form mapForm, pitch int, names spelling) nodeMap {
		m := nodeMap{form: form, pitch: pitch, names: names, labels: labels}
		for i, n := range c.nodes.list {
			opens := i == 0 || labels > 0 && n.group != c.nodes.list[i-1].group
			if opens || i-m.rows[len(m.rows)-1].first >= max(1, width/pitch) {
				m.rows = append(m.rows, mapRow{first: i, opensGroup: opens})
			}
			m.rows[len(m.rows)-1].end = i + 1
		}
		return m
	}
	for _, tile := range []struct {
		form   mapForm
		chrome int
	}{{glyphNameAndState, len("> x ") + len(" 99 pods left")}, {glyphAndName, len("> x ")}} {
		for _, names := range c.nodes.names.from(report.ShortName) {
			pitch := names.width + tile.chrome
			if len(c.nodes.list) > mostRows*(width/pitch) {
				continue
			}
			if m := of(tile.form, pitch, names); len(m.rows) <= mostRows {
				return m
			}
		}
	}
	if m := of(glyphOnly, 2, spelling{}); len(m.rows) <= mostRows {
		return m
	}
	return of(glyphOnly, 1, spelling{})
}

// labelColumn is 0 if there is only one group.
func (c canvas) labelColumn() (width int) {
	list := c.nodes.list
	if !slices.ContainsFunc(list, func(n *node) bool { return n.group != list[0].group }) {
		return 0
	}
	for i, n := range list {
		if i == 0 || n.group != list[i-1].group {
			width = max(width, cells(report.Clean(n.group)), len("none"))
		}
	}
	return min(width+1, c.width/5)
}

func (m nodeMap) rowOf(place int) int {
	return max(0, slices.IndexFunc(m.rows, func(r mapRow) bool { return place < r.end }))
}

// below returns the place that lies so many rows below this one, or the first or last place if there is no such row.
func (m nodeMap) below(place, rows int) int {
	if len(m.rows) == 0 {
		return 0
	}
	switch from, to := m.rowOf(place), m.rowOf(place)+rows; {
	case to < 0:
		return 0
	case to >= len(m.rows):
		return m.rows[len(m.rows)-1].end - 1
	default:
		return min(m.rows[to].first+place-m.rows[from].first, m.rows[to].end-1)
	}
}
