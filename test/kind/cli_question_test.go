package kind_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

func TestTheQuestionIsNeverPutOutOfSight(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	log := filepath.Join(t.TempDir(), "log")
	redirected := func(redirection string) *screen {
		cmd := c.Command("rollout", c.Plan(holdingPlan))
		shell := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `exec "$@" ` + redirection, "sh"}, cmd.Args...)...)
		shell.Env = append(cmd.Environ(), "LOG="+log)
		return startScreen(t, shell, 100, 50)
	}

	redirected(`>"$LOG"`).sees("Targets", "Check passed", "[y/N]").types("n\r").ends(3)

	redirected(`>"$LOG" 2>&1`).ends(2)
	if text, err := os.ReadFile(log); err != nil || !strings.Contains(string(text), "nobody would see the question") {
		t.Errorf("the log has %q (%v), want the reason for the refusal", text, err)
	}
	c.ExpectNoWrites()
}
