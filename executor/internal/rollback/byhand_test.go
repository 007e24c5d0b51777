package rollback

import (
	"errors"
	"fmt"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
)

func TestAFailedWriteDoesNotMakeAClosedNodeSafeToOpen(t *testing.T) {
	c, refused := Changes{Record: &state.Record{Unwell: map[string]string{"n1": "it is not Ready"}}}, errors.New("refused")
	if left := c.notWritten("n1", nil, true, refused); left.SafeToUndo || left.Kept != "it may not be fit to run pods: it is not Ready; refused" {
		t.Errorf("a node that was to stay closed is left as %+v", left)
	}
	if left := c.notWritten("n2", nil, false, refused); !left.SafeToUndo || left.Kept != "refused" {
		t.Errorf("a node that was to be opened is left as %+v", left)
	}
	inUse := failure.BlockedBy(checks.NodeClaimed, nil, "the plan patch relies on n2", "wait.")
	for _, err := range []error{fmt.Errorf("writing n2: %w", inUse), failure.Stop(event.ReasonAPI, "the lock was lost")} {
		if left := c.notWritten("n2", nil, false, err); left.SafeToUndo {
			t.Errorf("a node that another run may need is left as %+v", left)
		}
	}
}
