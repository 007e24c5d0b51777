package report

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestShellReadsBackWhatWasQuoted(t *testing.T) {
	argv := []string{"plain", "--context=a:b/c", "", "two words", "it's", `"$HOME" \ *`, "~", "=x", "#", "a;b", "line\nbreak'\\", "\x1b[2J1", "\u202eé\xff"}
	quoted := Shell(argv...)
	if Clean(quoted) != quoted {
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

func TestAdaptRewritesOnlyTheCommandsThatAreOffered(t *testing.T) {
	i := Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, Plan: "my plan.yaml"}
	for text, want := range map[string]string{
		"taintctl status patch --watch":               "kubectl taintctl status patch --watch --context=prod",
		"taintctl rbac PLAN":                          "kubectl taintctl rbac 'my plan.yaml' --context=prod",
		"or undo it with: taintctl rollback patch":    "or undo it with: kubectl taintctl rollback patch --context=prod",
		"`taintctl status` lists the runs":            "`kubectl taintctl status --context=prod` lists the runs",
		"to go on: taintctl continue patch (1h left)": "to go on: kubectl taintctl continue patch --context=prod (1h left)",
		"taintctl runs in a pod":                      "taintctl runs in a pod",
		"smoke: runs taintctl status other":           "smoke: runs taintctl status other",
	} {
		if got := i.Adapt([]Line{{Text: text}})[0].Text; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
