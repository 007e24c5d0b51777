package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/report"
)

// loadingPage fills the time before the preview.
func (c canvas) loadingPage() []string {
	if len(c.waiting.Waits) > 0 {
		return slices.Concat(c.waits(3), c.noticeLines())
	}
	line := c.label("Reading") + c.plain.of("the cluster")
	if c.loading.Resource != "" {
		line += c.dim.of(fmt.Sprintf("  %s: %d", c.loading.Resource, c.loading.Count))
	}
	return append([]string{line, ""}, c.noticeLines()...)
}

func (c canvas) noticeLines() []string {
	var lines []string
	for _, notice := range c.notices {
		lines = append(lines, c.prose(report.Event(notice), c.width)...)
	}
	return lines
}

// previewPage says all that the run is about to do. What stops it comes first.
func (c canvas) previewPage() []string { return c.sections(c.noticeLines(), c.previewSections()) }

func (c canvas) previewSections() []string {
	switch {
	case c.undo != nil:
		return c.section("Rollback", "", c.prose(report.RollbackPreview(*c.undo), c.inner(c.width)), c.width)
	case c.following:
		// A follower's preview has no findings or moves, which is not to say that there were none.
		return c.sections(c.planSection("Preview", c.width, c.planParts(nil)), c.targetsSection(c.width))
	case c.roomy() && c.width >= twoColumns:
		return c.previewInTwoColumns()
	default:
		return c.previewInOneColumn()
	}
}

// previewRoom is how many lines of the preview are in sight before any scrolling.
func (c canvas) previewRoom() int {
	const header = 2
	return c.height - header - pageFooterHeight - len(c.noticeLines())
}

// previewInTwoColumns gives the findings the whole width if they block the run, or would not fit in half of it.
func (c canvas) previewInTwoColumns() []string {
	left := c.width / 2
	right := c.width - left - 1
	var above []string
	findings := c.findingsSection(right)
	if c.preview.Verdict == checks.Blocked || len(findings) > c.previewRoom() {
		above, findings = c.findingsSection(c.width), nil
	}
	return slices.Concat(above, sideBySide(
		slices.Concat(c.planSection("Preview", left, c.planParts(nil)), c.targetsSection(left)),
		slices.Concat(findings, c.movesSection(right), c.podsSection(right)), left, 1))
}

// previewInOneColumn lets nothing but the cluster, the plan's name and the targets push a finding out of sight.
func (c canvas) previewInOneColumn() []string {
	parts, moves := c.planParts(nil), c.movesSection(c.width)
	if few := report.Moves(c.preview.Report, 0); len(few) <= fewMoves {
		parts, moves = c.planParts(few), nil
	}
	plan, findings := c.planSection("Preview", c.width, parts), c.findingsSection(c.width)
	top := c.sections(plan, findings)
	switch {
	case c.preview.Verdict == checks.Blocked:
		top = c.sections(findings, plan)
	case len(findings) > 0 && len(top) > c.previewRoom():
		top = c.sections(c.planSection("Preview", c.width, parts[:1]), findings, c.planSection("Work", c.width, parts[1:]))
	}
	return c.sections(top, moves, c.targetsSection(c.width))
}

// twoColumns is the width at which half a screen holds the lines of a preview.
const twoColumns = 160

// A longer list of moves goes below the findings, and a longer list of targets gets a section.
const fewMoves, fewTargets = 7, 7

func (c canvas) section(title, note string, lines []string, width int) []string {
	b := c.list(title, note, width, lines)
	return b.draw(b.most)
}

func (c canvas) sections(all ...[]string) []string {
	var lines []string
	for _, section := range all {
		if len(lines) > 0 && len(section) > 0 && !c.roomy() {
			lines = append(lines, "")
		}
		lines = append(lines, section...)
	}
	return lines
}

// planParts has the paragraphs of the preview. The first says what runs where.
func (c canvas) planParts(moves []report.Line) [][]report.Line {
	p := *c.preview
	brief := p
	if !c.roomy() {
		brief = withNames(p, c.nodes.names.within(report.ShortName))
	}
	return [][]report.Line{
		slices.Concat(report.Cluster(p.Cluster), report.Plan(p), report.Targets(brief)),
		append(report.Waves(brief), report.Time(p)...), append(report.Gates(p.Plan), report.Notify(p.Plan)...),
		slices.Concat(moves, report.Landings(p.Report)), report.Room(p.Report),
	}
}

// withNames returns the preview with its lists of targets in that spelling.
func withNames(p event.Preview, names spelling) event.Preview {
	spelled := *p.Report
	spelled.Nodes, spelled.Waves = names.ofAll(p.Nodes), slices.Clone(p.Waves)
	for i, w := range spelled.Waves {
		spelled.Waves[i].Nodes = names.ofAll(w.Nodes)
	}
	p.Report, p.Done, p.PassedOver = &spelled, names.ofAll(p.Done), names.ofAll(p.PassedOver)
	return p
}

func (c canvas) planSection(title string, width int, parts [][]report.Line) []string {
	var lines []string
	for _, part := range parts {
		if c.roomy() && len(lines) > 0 && len(part) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, c.prose(part, c.inner(width))...)
	}
	// The room's bars come as text.
	paint := strings.NewReplacer("█", c.accent.of("█"), "▒", c.warn.of("▒"))
	for i, line := range lines {
		lines[i] = paint.Replace(line)
	}
	return c.section(title, "", lines, width)
}

func (c canvas) findingsSection(width int) []string {
	findings := c.preview.Findings
	if len(findings) == 0 {
		return nil
	}
	var lines []string
	for i, group := range report.Groups(findings, c.invocation.Verbose) {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, c.prose(group, c.inner(width))...)
	}
	lines = c.withWaivers(lines, c.prose(append(c.invocation.Waivers(c.preview.Plan, findings), c.invocation.Annotations(findings)...), c.inner(width)))
	return c.section("Findings", c.dim.of(report.Tally(findings)), lines, width)
}

// withWaivers puts the way on in sight without scrolling: under the findings if all fits, and else above them.
// Waivers that would push the first finding off the screen stay below, and a line says so.
func (c canvas) withWaivers(findings, waivers []string) []string {
	// The section's title takes a line.
	room := c.previewRoom() - 1
	switch {
	case len(waivers) == 0:
		return findings
	case len(findings)+1+len(waivers) <= room:
		return slices.Concat(findings, []string{""}, waivers)
	case len(waivers) <= room/2:
		return slices.Concat(waivers, []string{""}, findings)
	}
	return slices.Concat([]string{c.dim.of("The waivers follow the findings; q prints them to paste."), ""}, findings, []string{""}, waivers)
}

func (c canvas) movesSection(width int) []string {
	moves := report.Moves(c.preview.Report, 0)
	for i := range moves {
		// The section's title is their label.
		moves[i].Head = ""
	}
	return c.section("Moves", "", c.prose(moves, c.inner(width)), width)
}

// podsSection says, target by target, what becomes of each pod, for as many as anyone would read.
func (c canvas) podsSection(width int) []string {
	const most = 200
	var lines []string
	for i, n := range c.nodes.list {
		if len(lines) >= most {
			lines = append(lines, c.dim.of("and the pods of "+words.Count(len(c.nodes.list)-i, "more node")))
			break
		}
		lines = append(lines, c.plain.bold().of(c.nodes.names.fit(n.name, c.inner(width))))
		for _, pod := range c.pods(n, c.inner(width)-2) {
			lines = append(lines, "  "+pod)
		}
	}
	return c.section("Pods", "", lines, width)
}

func (c canvas) targetsSection(width int) []string {
	if len(c.preview.Nodes) <= fewTargets {
		return nil
	}
	names := c.nodes.names.within(c.inner(width))
	longest := names.width
	var lines []string
	for row := range slices.Chunk(c.preview.Nodes, max(1, (c.inner(width)+2)/(longest+2))) {
		var b strings.Builder
		for _, name := range row {
			b.WriteString(fit(c.plain.of(shorten(names.of(name), c.inner(width))), longest+2))
		}
		lines = append(lines, strings.TrimRight(b.String(), " "))
	}
	return c.section("Targets", c.dim.of("in rollout order"), lines, width)
}

// verdict is pinned under the preview, however far that is scrolled.
func (c canvas) verdict() string {
	if c.undo != nil {
		return c.warn.bold().of(report.GlyphRollback+" Roll back ") + c.plain.of(words.Count(len(c.undo.Nodes), "node")+"?")
	}
	l := report.Verdict(c.preview.Report)
	return c.tone(l.Tone).bold().of(l.Head) + c.plain.of(l.Text)
}
