package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"

	"github.com/taintctl/taintctl/internal/words"
)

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
