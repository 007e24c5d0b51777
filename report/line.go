// Package report words what taintctl says, as text, JSON and Markdown. The TUI
// shares its wording. All that it returns is clean, and so safe to print.
package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// Each kind of line has one glyph, and a word beside it.
const (
	GlyphStart    = "►"
	GlyphChange   = "•"
	GlyphWait     = "◎"
	GlyphGood     = "✓"
	GlyphWarn     = "!"
	GlyphBad      = "✗"
	GlyphAllowed  = "~"
	GlyphQuote    = "│"
	GlyphRollback = "◄"
)

// Tone says how a display with colours should draw the head of a line.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Label
	Good
	Warn
	Bad
)

// Line is one line of clean text.
type Line struct {
	// Head is the indent, glyph or label, with its trailing space. Text that is wrapped hangs under its end.
	Head string
	Text string
	Tone Tone
	// Paste marks a line that is meant to be copied, and so should not be cut short.
	Paste bool
}

func (l Line) String() string { return strings.TrimRight(l.Head+l.Text, " ") }

// Write prints the lines without colour, in one write.
func Write(w io.Writer, lines []Line) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(plainText(lines), "\n")+"\n")
	return err
}

func plainText(lines []Line) []string {
	text := make([]string, len(lines))
	for i, line := range lines {
		text[i] = line.String()
	}
	return text
}

// margin is as wide as the longest label.
const margin = "          "

// labelled puts the label beside the first text, and the others under it.
func labelled(label string, texts ...string) []Line {
	lines := indented(margin, texts)
	if len(lines) > 0 {
		lines[0].Head, lines[0].Tone = label+margin[len(label):], Label
	}
	return lines
}

func indented(indent string, texts []string) []Line {
	lines := make([]Line, len(texts))
	for i, text := range texts {
		lines[i] = Line{Head: indent, Text: text}
	}
	return lines
}

// columns lines up rows of clean cells. A row's last cell takes no part in the widths.
func columns(rows [][]string) []string {
	const gap = 2
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, gap, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // A strings.Builder does not fail.
	texts := make([]string, 0, len(rows))
	for line := range strings.Lines(table.String()) {
		texts = append(texts, strings.TrimRight(line, " \n"))
	}
	return texts
}

// ShortName is the width up to which a node's name is easy to take in at a glance.
const ShortName = 24

// Names cleans and lists names, and reads like "n1, n2, n3 and 9 more" past the limit.
func Names(names []string, limit int) string {
	// One more name says more than "and 1 more" does.
	if len(names) <= limit+1 {
		return Clean(strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s and %d more", Clean(strings.Join(names[:limit], ", ")), len(names)-limit)
}

// Duration rounds a measured time to its two largest units, as in "45s", "4m30s", "2h" or "3d4h". A negative duration is "0s".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d < time.Second-time.Millisecond {
		return max(d.Round(time.Millisecond), time.Millisecond).String()
	}
	d = max(d.Round(time.Second), 0)
	switch {
	case d >= day:
		return twoUnits(int64(d/day), "d", int64(d%day/time.Hour), "h")
	case d >= time.Hour:
		return twoUnits(int64(d/time.Hour), "h", int64(d%time.Hour/time.Minute), "m")
	case d >= time.Minute:
		return twoUnits(int64(d/time.Minute), "m", int64(d%time.Minute/time.Second), "s")
	default:
		return fmt.Sprintf("%ds", int64(d/time.Second))
	}
}

func twoUnits(major int64, majorUnit string, minor int64, minorUnit string) string {
	if minor == 0 {
		return fmt.Sprintf("%d%s", major, majorUnit)
	}
	return fmt.Sprintf("%d%s%d%s", major, majorUnit, minor, minorUnit)
}
