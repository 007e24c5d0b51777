package rollback

import (
	"errors"
	"testing"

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
}
