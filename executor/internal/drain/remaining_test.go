package drain

import (
	"testing"

	"github.com/taintctl/taintctl/executor/internal/failure"
)

func TestTheLastLook(t *testing.T) {
	const (
		noExecute = "steps: [drain: {effect: NoExecute}]"
		reboot    = "steps: [run: {command: [patch], reboot: true}]"
		waived    = "allow: [{finding: pods-remain}]\n"
	)
	tolerant := app{On: "n1", Spec: "tolerations: [{operator: Exists}]"}
	for name, c := range map[string]struct {
		plan   string
		app    app
		blocks bool
	}{
		"NoExecute would delete a pod":          {noExecute, app{On: "n1"}, true},
		"or one that is still stopping":         {noExecute, app{On: "n1!"}, true},
		"and no waiver lets it":                 {waived + noExecute, app{On: "n1"}, true},
		"a pod that tolerates it is safe":       {noExecute, tolerant, false},
		"but not from a reboot":                 {reboot, tolerant, true},
		"unless that is waived":                 {waived + reboot, tolerant, false},
		"a DaemonSet's pod is the node's own":   {reboot, app{Kind: "DaemonSet", On: "n1"}, false},
		"so is a static pod":                    {reboot, app{Kind: "Node", On: "n1"}, false},
		"and an operator's pod for that node":   {reboot, app{Kind: "Agent", On: "n1", Spec: "nodeSelector: {kubernetes.io/hostname: n1}"}, false},
		"the pods of other nodes do not matter": {reboot, app{On: "n2"}, false},
	} {
		s := newScene(t, c.plan, c.app)
		err := RequireEmpty(s.snapshot, s.pods.rules.Plan, s.pods.rules.Wave.Action, "n1")
		if blocks := len(failure.Findings(err)) == 1; blocks != c.blocks {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
