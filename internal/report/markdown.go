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
func PreviewMarkdown(p event.Preview) string {
	var b strings.Builder
	verdict := Verdict(p.Report)
	fmt.Fprintf(&b, "## %s%s\n\n", verdict.Head, markdown(p.Plan.Name))
	fmt.Fprintf(&b, "%s, %s, %s to move; %s.\n\n",
		words.Count(len(p.Nodes), "node"), words.Count(len(p.Waves), "wave"), words.Count(len(p.Moves), "pod"), verdict.Text)
	for i, f := range p.Findings {
		if b.Len() > commentBudget {
			fmt.Fprintf(&b, "Left out for length: %s. `check -o json` lists them all.\n\n", Tally(p.Findings[i:]))
			break
		}
		b.WriteString(findingMarkdown(f))
	}
	const mostMoves = 25
	b.WriteString("### The work\n\n")
	b.WriteString(markdownBlock(plainText(slices.Concat(outline(p), Moves(p.Report, mostMoves), Room(p.Report)))))
	return b.String()
}

// findingMarkdown gives a finding as paragraphs, with its detail and the lines to paste in code blocks.
func findingMarkdown(f checks.Finding) string {
	var b strings.Builder
	paragraph := func(lead, text string) {
		lines := CleanLines(text)
		if len(lines) == 0 {
			return
		}
		fmt.Fprintf(&b, "**%s** %s\n\n", lead, markdown(lines[0]))
		if len(lines) > 1 {
			b.WriteString(markdownBlock(lines[1:]) + "\n")
		}
	}
	head, _ := findingHead(f)
	paragraph(markdown(strings.TrimSpace(head)), f.Message)
	if f.Severity != checks.Allowed {
		paragraph("Fix:", f.Fix)
	}
	return b.String()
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
