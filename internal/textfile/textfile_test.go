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
		"UTF-16 LE marked": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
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

func TestAnEncodingWithNoMarkIsNotGuessed(t *testing.T) {
	for name, saved := range map[string]string{"Latin-1": "owner: \xc9quipe\n", "UTF-16": "a\x00:\x00"} {
		if got, err := io.ReadAll(NewReader(strings.NewReader(saved))); err != nil || string(got) != saved {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
