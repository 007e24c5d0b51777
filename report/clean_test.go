package report

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/taintctl/taintctl/internal/words"
)

// TestMain fixes the seed of the property tests; -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"plain":                  {"0/3 nodes are available", "0/3 nodes are available"},
		"other scripts":          {"größe 节点 ✓ שלום", "größe 节点 ✓ שלום"},
		"colour":                 {"\x1b[1;31mred\x1b[0m", "red"},
		"clear screen":           {"a\x1b[2J\x1b[Hb", "ab"},
		"reset":                  {"a\x1bcb", "ab"},
		"title":                  {"a\x1b]0;title\x07b", "ab"},
		"hyperlink":              {"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"},
		"device control":         {"a\x1bP$qm\x1b\\b", "ab"},
		"unterminated string":    {"a\x1b]the rest", "athe rest"},
		"eight-bit sequence":     {"a\u009b31mb", "ab"},
		"split sequence":         {"a\x1b\x1b[0m[31mb", "a[31mb"},
		"lone escape":            {"a\x1b", "a"},
		"controls":               {"a\x00\x07\x08\x7fb", "ab"},
		"white space":            {"a\tb\rc\nd\u2028e", "a b c d e"},
		"bidirectional":          {"a\u202eb\u2066c\u2069\u200f\u061c", "abc"},
		"zero width":             {"a\u200b\ufeffb", "ab"},
		"bytes that are no text": {"a\x9b\xffb", "a\uFFFDb"},
	} {
		if got := Clean(c.text); got != c.want {
			t.Errorf("%s: Clean(%q) = %q, want %q", name, c.text, got, c.want)
		}
	}
}

func TestCleanLeavesNothingForATerminalToActOn(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x1b", "[", "]", "P", "\\", "\x07", "31m", "\xc2", "\x9b", "\u202e", "\n"}))
	rapid.Check(t, func(t *rapid.T) {
		got := Clean(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, words.Invisible) || Clean(got) != got {
			t.Fatalf("not clean: %q", got)
		}
	})
}

func TestCleanLines(t *testing.T) {
	for text, want := range map[string][]string{
		"":                        nil,
		"\n":                      nil,
		"a\r\n  b\x1b[0m \n\nc\n": {"a", "  b", "", "c"},
	} {
		if got := CleanLines(text); !slices.Equal(got, want) {
			t.Errorf("CleanLines(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMarkdownMakesNoMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"shop/web (3 pods)":         "shop/web (3 pods)",
		"a|b *c* _d_ `e`":           "a\\|b \\*c\\* \\_d\\_ \\`e\\`",
		"<img src=x> &amp;":         "&lt;img src=x&gt; &amp;amp;",
		"![a](https://example.com)": `!\[a\](https\://example.com)`,
		"- @team\n# title":          `\- @&#8203;team \# title`,
	} {
		if got := markdown(text); got != want {
			t.Errorf("markdown(%q) = %q, want %q", text, got, want)
		}
	}
	if got, want := markdownBlock([]string{"a", "````"}), "`````text\na\n````\n`````\n"; got != want {
		t.Errorf("a block that holds a fence is %q, want %q", got, want)
	}
}
