package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8":            unicode.UTF8,
		"UTF-8 marked":     unicode.UTF8BOM,
		"UTF-16 LE":        unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 LE marked": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":        unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16 BE marked": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	texts := []string{"", "a", "\n", "a\n\nb", strings.Repeat("owner: Équipe 🚀\n", 2000)}
	for name, enc := range encodings {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			for _, want := range texts {
				saved, err := enc.NewEncoder().String(strings.ReplaceAll(want, "\n", lineEnd))
				if err != nil {
					t.Fatal(err)
				}
				for _, r := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
					if got, err := io.ReadAll(NewReader(r)); err != nil || string(got) != want {
						t.Errorf("%s with %q: got %.40q, %v; want %.40q", name, lineEnd, got, err, want)
					}
				}
			}
		}
	}
}

func TestInvalidUTF8PassesThrough(t *testing.T) {
	const latin1 = "owner: \xc9quipe\n"
	if got, err := io.ReadAll(NewReader(strings.NewReader(latin1))); err != nil || string(got) != latin1 {
		t.Errorf("got %q, %v", got, err)
	}
}
