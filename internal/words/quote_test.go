package words

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestShellReadsBackWhatWasQuoted(t *testing.T) {
	argv := []string{"plain", "--context=a:b/c", "", "two words", "it's", `"$HOME" \ *`, "~", "=x", "#", "a;b", "line\nbreak'\\", "\x1b[2J1", "\u202eé\xff"}
	quoted := Shell(argv...)
	if !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, Invisible) {
		t.Errorf("%q is not safe to print", quoted)
	}
	if !strings.HasPrefix(quoted, "plain --context=a:b/c '' ") {
		t.Errorf("%q quotes more than it must", quoted)
	}
	out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+quoted).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, argv) {
		t.Errorf("bash read %s as %q, want %q", quoted, got, argv)
	}
}
