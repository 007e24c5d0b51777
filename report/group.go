package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

// fewWarnings is how many workloads stand for a group of warnings.
const fewWarnings = 2

// group is the findings of one code and severity.
type group struct {
	// title follows the code. It is empty for a finding that stands alone.
	title string
	parts []groupPart
}

// groupPart is those findings of a group that have the same fix.
type groupPart struct {
	findings []checks.Finding
	fix      string
}

// groupsOf keeps the order of the findings, which has the blockers first.
func groupsOf(findings []checks.Finding, verbose bool) []group {
	type key struct {
		code     checks.Code
		severity checks.Severity
		// alone sets apart each finding that is about no workload.
		alone int
	}
	var order []key
	members := map[key][]checks.Finding{}
	for n, f := range findings {
		k := key{code: f.Code, severity: f.Severity}
		if f.Workload == "" {
			k.alone = n + 1
		}
		if members[k] == nil {
			order = append(order, k)
		}
		members[k] = append(members[k], f)
	}
	groups := make([]group, len(order))
	for n, k := range order {
		groups[n] = newGroup(members[k], verbose || k.severity == checks.Blocker)
	}
	return groups
}

func newGroup(findings []checks.Finding, whole bool) (g group) {
	slices.SortStableFunc(findings, func(a, b checks.Finding) int { return cmp.Compare(b.Reach, a.Reach) })
	if len(findings) > 1 {
		g.title = words.Count(len(findings), "workload")
	}
	if !whole && len(findings) > 1 {
		if len(findings) > fewWarnings+1 {
			g.title, findings = g.title+", such as these (--verbose lists all)", findings[:fewWarnings]
		}
		for n := range findings {
			findings[n].Message, _, _ = strings.Cut(findings[n].Message, "\n")
		}
		g.parts = []groupPart{{findings, fixOf(findings[0])}}
		return g
	}
	for _, f := range findings {
		fix := fixOf(f)
		n := slices.IndexFunc(g.parts, func(part groupPart) bool { return part.fix == fix })
		if n < 0 {
			n = len(g.parts)
			g.parts = append(g.parts, groupPart{fix: fix})
		}
		g.parts[n].findings = append(g.parts[n].findings, f)
	}
	return g
}

// fixOf leaves out the waiver, which Waivers gives with all the others.
func fixOf(f checks.Finding) string {
	if f.Severity == checks.Allowed {
		return ""
	}
	if f.Waivable && f.Remedy != nil {
		return f.Remedy.Brief()
	}
	return f.Fix
}

// Grouped gives each code's fix once, under the workloads that it is for. Unless verbose, a few stand for the warnings of a code.
func Grouped(findings []checks.Finding, verbose bool) []Line {
	return slices.Concat(Groups(findings, verbose)...)
}

// Groups has the lines of Grouped, group by group.
func Groups(findings []checks.Finding, verbose bool) [][]Line {
	var groups [][]Line
	for _, g := range groupsOf(findings, verbose) {
		groups = append(groups, g.lines())
	}
	return groups
}

func (g group) lines() []Line {
	first := g.parts[0].findings[0]
	if g.title == "" {
		first.Fix = g.parts[0].fix
		return Finding(first)
	}
	head, tone := findingHead(first)
	lines := []Line{{Head: head, Text: g.title, Tone: tone}}
	for _, part := range g.parts {
		for _, f := range part.findings {
			message := indented("      ", CleanLines(f.Message))
			if len(message) > 0 {
				message[0].Head = "    "
			}
			lines = append(lines, message...)
		}
		lines = append(lines, fixLines(part.fix)...)
	}
	return lines
}
