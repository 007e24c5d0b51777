package report

import "strings"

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
