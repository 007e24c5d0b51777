package kind_test

import (
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestTheFixesOfACommandNameNoFieldOfAPlan(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("eks.amazonaws.com/nodegroup=general"))
	c.Pod("camper", h.Tolerates(""))
	c.AddNodes(1, h.Labelled("eks.amazonaws.com/nodegroup=general"))

	for _, result := range []h.Result{
		c.Run("taint", "n1", "dedicated=batch:NoSchedule", "--dry-run").ExpectExit(0).ExpectOutput("camper", "autoscaler"),
		c.Run("taint", "n1", "dedicated=batch:NoSchedule", "--dry-run", "-o", "json").ExpectExit(0).ExpectOutput("camper", "autoscaler"),
		c.Run("restore", "--selector=pool=none", "--dry-run").ExpectExit(3).ExpectOutput("no-nodes", "correct --selector"),
	} {
		for _, field := range []string{"to intended", "to exceptions", "cordon: true", "nodes.selector"} {
			if strings.Contains(result.Output(), field) {
				t.Errorf("%q is in:\n%s", field, result.Output())
			}
		}
	}
}
