package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// page is what fills the screen between its header and its footer.
type page int

const (
	loadingPage page = iota
	previewPage
	dashboard
	nodePage
	logPage
	helpPage
)

// key opens the page, and closes it again.
func (p page) key() string {
	return map[page]string{previewPage: "v", nodePage: "enter", logPage: "l", helpPage: "?"}[p]
}

// home is the page that the run's phase calls for.
func (m *model) home() page {
	switch {
	case !m.previewed():
		return loadingPage
	case m.phase == asking || m.blocked():
		return previewPage
	default:
		return dashboard
	}
}

func (m *model) goHome() { m.open(m.home()) }

func (m *model) open(p page) {
	m.page = p
	m.fillPager()
	m.pager.GotoTop()
	if p == logPage {
		m.pager.GotoBottom()
	}
}

// margin is kept clear at each side.
const margin = 1

func (m *model) canvas() canvas {
	return canvas{
		state: &m.state, theme: m.theme, now: m.now, following: m.following, cursor: m.cursor,
		width: max(1, m.width-2*margin), height: m.height,
	}
}

// fillPager lays out a page that scrolls. A page can be long, so this is done when it changes and not for every frame.
func (m *model) fillPager() {
	c := m.canvas()
	var lines []string
	switch m.page {
	case previewPage:
		lines = c.previewPage()
	case nodePage:
		lines = c.nodePage()
	case logPage:
		lines = c.logPage()
	case helpPage:
		lines = c.helpPage()
	case loadingPage, dashboard:
	}
	follow := m.page == logPage && m.pager.AtBottom()
	m.pager.SetWidth(c.width)
	m.pager.SetHeight(max(1, m.height-len(m.top(c))-pageFooterHeight))
	m.pager.SetContentLines(block(lines, c.width, len(lines)))
	if follow || m.pager.PastBottom() {
		m.pager.GotoBottom()
	}
}

func (m *model) View() tea.View {
	v := tea.NewView(strings.Join(m.lines(), "\n"))
	v.AltScreen = true
	return v
}

// lines draws the screen, no wider and no taller than the terminal. The keys are the last thing to give way.
func (m *model) lines() []string {
	c := m.canvas()
	top, bottom := m.top(c), m.bottom(c)
	var body []string
	switch m.page {
	case loadingPage:
		body = c.loadingPage()
	case dashboard:
		// A question covers the foot of the dashboard, and moves nothing.
		body = c.dashboard(m.height - len(top) - 1)
	default:
		body = strings.Split(m.pager.View(), "\n")
	}
	height := m.height - len(bottom)
	if m.page == previewPage && m.home() == previewPage {
		// On a tall terminal the question belongs under the preview, not far below it.
		height = min(height, len(top)+m.pager.TotalLineCount()+1)
	}
	width := min(c.width, m.width-margin)
	lines := slices.Concat(block(slices.Concat(top, body), width, height), block(bottom, width, len(bottom)))
	lines = lines[len(lines)-min(len(lines), max(0, m.height)):]
	for i, line := range lines {
		lines[i] = strings.TrimRight(spaces(margin)+line, " ")
	}
	return lines
}

// top keeps the run's standing in sight on the pages that hide the dashboard.
func (m *model) top(c canvas) []string {
	if m.page != dashboard && m.home() == dashboard {
		return []string{c.header(), "", c.headline(), ""}
	}
	return []string{c.header(), ""}
}
