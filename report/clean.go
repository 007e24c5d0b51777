package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/taintctl/taintctl/internal/words"
)

// escapeSequence matches what a terminal would act on: a control sequence, a
// terminated control string, or any other escape. An unterminated string loses
// only its introducer, so that it cannot hide the text after it.
// ansi.Strip would drop that text.
var escapeSequence = regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]` +
	`|(?:\x1b[\]PX^_]|[\x{90}\x{98}\x{9d}-\x{9f}])[^\x07\x1b\x{9c}\n]*(?:\x07|\x1b\\|\x{9c})` +
	`|\x1b[ -/]*[0-~]`)

// Clean makes text from the cluster, a plan or a hook safe to show on one line. Escape
// sequences, controls and bidirectional or invisible marks go; tabs and line breaks become spaces.
func Clean(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	text = escapeSequence.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	return strings.Map(func(r rune) rune {
		switch {
		case !words.Invisible(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		default:
			return -1
		}
	}, text)
}

// CleanLines splits text into lines and cleans each. Empty text has no lines.
func CleanLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		lines = append(lines, strings.TrimRight(Clean(line), " "))
	}
	return lines
}

// JSON prints one indented value.
func JSON(w io.Writer, value any) error {
	return writeJSON(w, value, "  ")
}

// JSONLine prints a value on one line, in one write.
func JSONLine(w io.Writer, value any) error {
	return writeJSON(w, value, "")
}

// writeJSON keeps text exact for programs, but escapes what encoding/json would
// pass to a terminal as it is: the C1 controls and the bidirectional marks.
func writeJSON(w io.Writer, value any, indent string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding JSON: %w", err)
	}
	var safe bytes.Buffer
	safe.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r <= '~' || !words.Invisible(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}
