package plan_test

import (
	"fmt"

	"github.com/taintctl/taintctl/plan"
)

func ExamplePlan_Waves() {
	p, err := plan.Parse("reserve.yaml", []byte(`
apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes: {selector: pool=batch}
steps:
  - taint: {effect: NoSchedule, nodes: 1}
  - drain: {effect: NoExecute, batch: 50%}
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, wave := range p.Waves([]string{"n1", "n2", "n3", "n4"}) {
		fmt.Println(wave.Action, wave.Nodes)
	}
	// Output:
	// taint (NoSchedule) [n1]
	// drain (NoExecute) [n1 n2]
	// drain (NoExecute) [n3 n4]
}
