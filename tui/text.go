package tui

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/taintctl/taintctl/report"
)

const ellipsis = "…"

// cells is how wide text is. Terminals disagree about emoji, so this is the wider of their two answers.
func cells(text string) int {
	return max(ansi.StringWidth(text), ansi.StringWidthWc(text))
}

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// clip cuts the end off a line that is wider than width.
func clip(line string, width int) string {
	if width <= 0 {
		return ""
	}
	if cells(line) <= width {
		return line
	}
	cut := ansi.TruncateWc(ansi.Truncate(line, width-1, ""), width-1, "")
	if strings.HasSuffix(ansi.Strip(cut), ellipsis) {
		return cut
	}
	return ansi.TruncateWc(ansi.Truncate(line, width, ellipsis), width, ellipsis)
}

// fit makes a line exactly so wide.
func fit(line string, width int) string {
	used := cells(line)
	if used > width {
		line = clip(line, width)
		used = cells(line)
	}
	return line + spaces(width-used)
}

// shorten cuts the middle out of a name: those in a fleet tend to differ only at their ends.
func shorten(name string, width int) string {
	name = report.Clean(name)
	if cells(name) <= width || width < 5 {
		return clip(name, width)
	}
	head := (width - 1) / 3
	tail := ansi.TruncateLeft(name, ansi.StringWidth(name)-(width-1-head), "")
	if cells(tail) > width-1-head {
		// The cut fell inside a wide character.
		head--
	}
	return clip(ansi.Truncate(name, head, "")+ellipsis+tail, width)
}

// squeeze fits a sentence by shortening its long names, before it has to lose its end.
func squeeze(text string, width int) string {
	const shortest = 20
	text = report.Clean(text)
	words := strings.Split(text, " ")
	over := cells(text) - width
	for i, word := range words {
		if over > 0 && cells(word) > 2*shortest {
			words[i] = shorten(word, max(shortest, cells(word)-over))
			over -= cells(word) - cells(words[i])
		}
	}
	return clip(strings.Join(words, " "), width)
}

// apart puts left and right at the two ends of a line. Left gives way, unless it would lose more than half the line.
func apart(left, right string, width int) string {
	rest := width - cells(right) - 2
	if right == "" || (rest < cells(left) && rest < width/2) {
		return clip(left, width)
	}
	return fit(left, rest) + "  " + right
}

// hang wraps text under the end of its head, which is drawn already.
func hang(head, text string, in ink, width int) []string {
	indent := cells(head)
	if indent > width/4 {
		indent = 4
	}
	return hangAt(indent, head, text, in, width)
}

// hangAt wraps text at its spaces only, as names are full of hyphens. ansi.Wrap always breaks at a hyphen.
func hangAt(indent int, head, text string, in ink, width int) []string {
	text = report.Clean(text)
	indent = min(indent, width/3)
	var lines []string
	for room := width - cells(head); ; room = width - indent {
		line, rest := breakLine(text, max(2, room))
		lines = append(lines, clip(head+in.of(line), width))
		text = rest
		head = spaces(indent)
		if text == "" {
			return lines
		}
	}
}

func breakLine(text string, width int) (line, rest string) {
	// Measuring all of a huge line for each of its rows would take the square of its length.
	const bytesPerCell = 16
	start := strings.ToValidUTF8(text[:min(len(text), bytesPerCell*width)], "")
	line = ansi.TruncateWc(ansi.Truncate(start, width, ""), width, "")
	if line == text {
		return text, ""
	}
	if line == "" || !strings.HasPrefix(text, line) {
		return text, ""
	}
	if space := strings.LastIndexByte(text[:min(len(line)+1, len(text))], ' '); space > 0 && strings.TrimSpace(text[:space]) != "" {
		line = text[:space]
	}
	return line, strings.TrimLeft(text[len(line):], " ")
}

// atMost keeps the first lines, and marks the last of them if more would follow.
func atMost(lines []string, height, width int) []string {
	if len(lines) <= height {
		return lines
	}
	if height <= 0 {
		return nil
	}
	return append(lines[:height-1:height-1], clip(lines[height-1]+" "+ellipsis, width))
}

// around gives the bounds of so many rows, out of total, that have the focus near their middle.
func around(focus, height, total int) (from, to int) {
	from = max(0, min(focus-(height-1)/2, total-height))
	return from, min(total, from+max(0, height))
}

// seconds words a running clock.
func seconds(d time.Duration) string { return report.Duration(d.Truncate(time.Second)) }

// bar differs in weight as well as in colour. It rounds down, where bubbles' progress bar would be full before the work is done.
func (t *theme) bar(in ink, share float64, width int) string {
	width = max(0, width)
	full := max(0, min(width, int(share*float64(width))))
	return in.of(strings.Repeat("━", full)) + t.rule.of(strings.Repeat("─", width-full))
}

func share[N int | time.Duration](part, whole N) float64 {
	if whole <= 0 {
		return 1
	}
	return float64(part) / float64(whole)
}

// prose draws the lines that the plain output prints, wrapped to the width.
func (t *theme) prose(lines []report.Line, width int) []string {
	var out []string
	for _, l := range lines {
		head, body := t.tone(l.Tone), t.plain
		if l.Tone != report.Label {
			head = head.bold()
		}
		if l.Paste {
			body = t.accent
		}
		if l.Head != "" && strings.TrimSpace(l.Head) == "" {
			// A line of detail hangs further in, so that its rest is not taken for the next.
			indent := len(l.Head) + len(l.Text) - len(strings.TrimLeft(l.Text, " "))
			out = append(out, hangAt(indent+2, l.Head, l.Text, body, width)...)
		} else {
			out = append(out, hang(head.of(l.Head), l.Text, body, width)...)
		}
	}
	return out
}
