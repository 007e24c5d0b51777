package hook

import (
	"context"
	"fmt"
	"os/exec"
	"testing"

	"github.com/taintctl/taintctl/executor/internal/hookpod"
)

func TestOnlyExitOnePassesANodeOver(t *testing.T) {
	for name, c := range map[string]struct {
		result             error
		declined, answered bool
	}{
		"exit 0":               {nil, false, true},
		"exit 1":               {&hookpod.ExitError{Code: 1}, true, true},
		"exit 1, wrapped":      {fmt.Errorf("running: %w", &hookpod.ExitError{Code: 1}), true, true},
		"exit 2":               {&hookpod.ExitError{Code: 2}, false, false},
		"no such program":      {exec.ErrNotFound, false, false},
		"a run that has ended": {context.Canceled, false, false},
	} {
		if declined, answered := declines(c.result); declined != c.declined || answered != c.answered {
			t.Errorf("%s: declined is %t, and answered is %t", name, declined, answered)
		}
	}
}
