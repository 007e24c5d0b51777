package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

// Finding gives a finding's headline, its detail and its fix.
func Finding(f checks.Finding) []Line {
	lines := indented("    ", CleanLines(f.Message))
	if len(lines) == 0 {
		lines = []Line{{}}
	}
	lines[0].Head, lines[0].Tone = findingHead(f)
	// A waived finding needs no fix.
	if f.Severity == checks.Allowed {
		return lines
	}
	return append(lines, fixLines(f.Fix)...)
}

func fixLines(fix string) (lines []Line) {
	for i, text := range CleanLines(fix) {
		if i == 0 {
			lines = append(lines, Line{Head: "  Fix: ", Text: text, Tone: Label})
		} else {
			lines = append(lines, Line{Head: "    ", Text: text, Paste: true})
		}
	}
	return lines
}

func findingHead(f checks.Finding) (string, Tone) {
	code := Clean(string(f.Code))
	switch f.Severity {
	case checks.Blocker:
		return GlyphBad + " " + code + "  ", Bad
	case checks.Allowed:
		return GlyphAllowed + " " + code + " (allowed)  ", Plain
	default:
		return GlyphWarn + " " + code + "  ", Warn
	}
}

// Findings gives every blocker in full. Of the other findings it gives so many
// of each code in full, and the rest by their headline. A limit of 0 is none.
func Findings(findings []checks.Finding, limit int) []Line {
	type group struct {
		code     checks.Code
		severity checks.Severity
	}
	var lines []Line
	seen := map[group]int{}
	for _, f := range findings {
		full := Finding(f)
		seen[group{f.Code, f.Severity}]++
		if limit > 0 && f.Severity != checks.Blocker && seen[group{f.Code, f.Severity}] > limit {
			full = full[:1]
		}
		lines = append(lines, full...)
	}
	return lines
}

// Tally reads like "2 blockers, 1 warning, 1 allowed", or "no findings".
func Tally(findings []checks.Finding) string {
	count := map[checks.Severity]int{}
	for _, f := range findings {
		count[f.Severity]++
	}
	var parts []string
	for _, severity := range []checks.Severity{checks.Blocker, checks.Warning} {
		if n := count[severity]; n > 0 {
			parts = append(parts, words.Count(n, string(severity)))
		}
	}
	if n := count[checks.Allowed]; n > 0 {
		parts = append(parts, fmt.Sprintf("%d allowed", n))
	}
	if len(parts) == 0 {
		return "no findings"
	}
	return strings.Join(parts, ", ")
}

// Verdict says in one line whether the plan may start.
func Verdict(r *checks.Report) Line {
	if r.Verdict == checks.Blocked {
		return Line{Head: GlyphBad + " Blocked: ", Text: Tally(r.Findings), Tone: Bad}
	}
	line := Line{Head: GlyphGood + " Check passed: ", Text: Tally(r.Findings), Tone: Good}
	if slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Code == checks.Unchecked }) {
		line.Text += "; some things could not be checked"
	}
	return line
}
