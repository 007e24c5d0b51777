package tui

import (
	"fmt"
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/taintctl/taintctl/internal/words"
)

const pageFooterHeight = 2

func (m *model) bottom(c canvas) []string {
	keys := m.footer(c)
	switch {
	case m.question != noQuestion:
		return c.dialog(m.question, m.keyHints(c, lipgloss.NoColor{}))
	case m.page == dashboard || m.page == loadingPage:
		return []string{keys}
	}
	left, right := "", m.scrollHint(c)
	if m.page == previewPage && m.home() == previewPage {
		left = clip(c.verdict(), c.width-cells(right)-2) + " "
	}
	return []string{left + c.rule.of(strings.Repeat("─", max(0, c.width-cells(left)-cells(right)))) + right, keys}
}

func (m *model) scrollHint(c canvas) string {
	above := m.pager.YOffset()
	switch below := m.pager.TotalLineCount() - above - m.pager.Height(); {
	case below > 0:
		return " " + c.accent.of(fmt.Sprintf("↓ %s", words.Count(below, "more line")))
	case above > 0:
		return " " + c.dim.of(fmt.Sprintf("↑ %s", words.Count(above, "more line")))
	default:
		return ""
	}
}

// keyHints lists the keys that work now, on a background.
func (m *model) keyHints(c canvas, background color.Color) string {
	name, plain := c.accent.bold().on(background), c.plain.on(background)
	var hints []string
	for _, a := range m.actions() {
		if help := a.Help(); help.Desc != "" {
			hints = append(hints, name.of(help.Key)+plain.of(" "+help.Desc))
		}
	}
	return strings.Join(hints, plain.of("   "))
}

func (m *model) footer(c canvas) string {
	band := c.dim.on(c.band)
	keys, note := band.of(" ")+m.keyHints(c, c.band), m.footnote()+" "
	if cells(keys+note)+2 > c.width {
		note = ""
	}
	return keys + band.of(spaces(c.width-cells(keys+note))+note)
}

func (m *model) footnote() string {
	switch {
	case m.blocked():
		return "nothing has been changed"
	case m.phase <= asking && !m.following:
		return "nothing is written before y"
	case m.phase == ended:
		return "q prints the summary"
	case m.following:
		return "watching"
	default:
		return ""
	}
}
