package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// commentBudget keeps the findings within the 65,536 characters of a GitHub comment, with room for the rest.
const commentBudget = 50_000

// PreviewMarkdown gives the preview for a pull request: the verdict and findings first, then the work.
func (i Invocation) PreviewMarkdown(p event.Preview) string {
	var b strings.Builder
	verdict := Verdict(p.Report)
	fmt.Fprintf(&b, "## %s%s\n\n", verdict.Head, markdown(p.Plan.Name))
	fmt.Fprintf(&b, "%s, %s, %s to move; %s.\n\n",
		words.Count(len(p.Nodes), "node"), words.Count(len(p.Waves), "wave"), words.Count(len(p.Moves), "pod"), verdict.Text)
	b.WriteString(groupsMarkdown(p.Findings, i.Verbose, "`check -o json` lists them all."))
	if waivers := plainText(i.Waivers(p.Plan, p.Findings)); len(waivers) > 0 && b.Len()+len(strings.Join(waivers, "")) < commentBudget+5000 {
		fmt.Fprintf(&b, "%s\n\n%s\n", waivers[0], markdownBlock(waivers[1:]))
	}
	const mostMoves = 25
	b.WriteString("### The work\n\n")
	b.WriteString(markdownBlock(plainText(slices.Concat(outline(p), Time(p), Moves(p.Report, mostMoves), Landings(p.Report), Room(p.Report)))))
	return b.String()
}

// groupsMarkdown is Grouped in Markdown. It stops at the budget, and then says what is left out and where to find it.
func groupsMarkdown(findings []checks.Finding, verbose bool, where string) string {
	var b strings.Builder
	for _, g := range groupsOf(findings, verbose) {
		first := g.parts[0].findings[0]
		if b.Len() > commentBudget {
			at := slices.IndexFunc(findings, func(f checks.Finding) bool { return f.Code == first.Code && f.Severity == first.Severity })
			fmt.Fprintf(&b, "Left out for length: %s. %s\n\n", Tally(findings[at:]), where)
			break
		}
		if g.title == "" {
			first.Fix = g.parts[0].fix
			b.WriteString(findingMarkdown(first))
			continue
		}
		b.WriteString(paragraphMarkdown(headMarkdown(first), g.title))
		left := 0
		for _, part := range g.parts {
			left += partMarkdown(&b, part)
		}
		if left > 0 {
			fmt.Fprintf(&b, "Left out for length: %d more of these. %s\n\n", left, where)
		}
	}
	return b.String()
}

// partMarkdown returns how many of the findings the budget leaves out.
func partMarkdown(b *strings.Builder, part groupPart) (left int) {
	if b.Len() > commentBudget {
		return len(part.findings)
	}
	for _, f := range part.findings {
		if b.Len() > commentBudget {
			left++
			continue
		}
		indent := ""
		for _, text := range CleanLines(f.Message) {
			b.WriteString(indent + "- " + markdown(text) + "\n")
			indent = "  "
		}
	}
	b.WriteString("\n" + paragraphMarkdown("Fix:", part.fix))
	return left
}

// findingMarkdown gives a finding as paragraphs, with its detail and the lines to paste in code blocks.
func findingMarkdown(f checks.Finding) string {
	if f.Severity == checks.Allowed {
		f.Fix = ""
	}
	return paragraphMarkdown(headMarkdown(f), f.Message) + paragraphMarkdown("Fix:", f.Fix)
}

func headMarkdown(f checks.Finding) string {
	head, _ := findingHead(f)
	return markdown(strings.TrimSpace(head))
}

func paragraphMarkdown(lead, text string) string {
	lines := CleanLines(text)
	if len(lines) == 0 {
		return ""
	}
	paragraph := fmt.Sprintf("**%s** %s\n\n", lead, markdown(lines[0]))
	if len(lines) > 1 {
		paragraph += markdownBlock(lines[1:]) + "\n"
	}
	return paragraph
}

// markdown cleans text and escapes it for a paragraph or a table cell, where
// it can then make no markup, HTML, link or mention.
func markdown(text string) string {
	var b strings.Builder
	text = Clean(text)
	for i, r := range text {
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&':
			b.WriteString("&amp;")
		case r == '@':
			// Forges find mentions after unescaping, so only a break in the word stops one.
			b.WriteString("@&#8203;")
		case strings.ContainsRune("\\`*_[]|~#$", r),
			i == 0 && strings.ContainsRune("+-=", r),
			r == ':' && strings.HasPrefix(text[i:], "://"):
			b.WriteByte('\\')
			b.WriteRune(r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// markdownBlock fences clean lines, with a fence that none of them can close.
func markdownBlock(lines []string) string {
	body := strings.Join(lines, "\n")
	fence := "```"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return fence + "text\n" + body + "\n" + fence + "\n"
}
