package kind_test

import (
	"fmt"
	"strings"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const (
	batchSoft = "dedicated=batch:PreferNoSchedule"
	batchHard = "dedicated=batch:NoSchedule"
	batchExec = "dedicated=batch:NoExecute"

	maintenanceTaint = "maintenance:NoSchedule"
)

// standardSteps ends a plan with the steps of the standard one.
const standardSteps = `
	steps:
	  - precheck
	  - taint: {effect: PreferNoSchedule, nodes: 1}
	  - taint: {effect: NoSchedule, nodes: 1}
	  - taint: {effect: NoSchedule, batch: 25%}
	  - drain: {effect: NoExecute}`

// reservePool writes a plan that taints the nodes labelled pool=batch. rest has its gates and steps.
func reservePool(cli h.CLI, rest string) string {
	return cli.Plan(`
		name: reserve-batch
		taint: dedicated=batch
		nodes: {selector: pool=batch}` + rest)
}

// poolOfOne adds three nodes, of which n1 is labelled pool=batch.
func poolOfOne(c *h.Cluster) {
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(2)
}

// poolOfTwo adds n1 and n2 in the pool, and n3 outside it.
func poolOfTwo(c *h.Cluster) {
	c.AddNodes(2, h.Labelled("pool=batch"))
	c.AddNodes(1)
}

// firstNodePlan adds two nodes, and returns a plan named reserve that taints n1 at once.
func firstNodePlan(c *h.Cluster, more ...string) string {
	c.AddNodes(2)
	return c.Plan(`
		name: reserve
		taint: dedicated=batch
		nodes: {names: [n1]}
		gates: {soak: 0s}
		steps:
		  - taint: {effect: NoSchedule}
		` + strings.Join(more, "\n"))
}

// planForN1 is a plan for n1 alone with these steps. more holds other fields of the plan.
func planForN1(c *h.Cluster, steps string, more ...string) string {
	return c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [n1]}\ngates: {soak: 0s}\nsteps: [" + steps + "]\n" + strings.Join(more, "\n"))
}

// planForTwo is [planForN1] for n1 and n2.
func planForTwo(c *h.Cluster, steps, more string) string {
	return c.Plan("\nname: patch\ntaint: maintenance\nnodes: {names: [n1, n2]}\ngates: {soak: 0s}\nsteps: [" + steps + "]\n" + more)
}

// maintenancePlan takes every node through drain, hook.sh and untaint. more holds other fields of the plan.
func maintenancePlan(c *h.Cluster, batch int, run string, more ...string) string {
	return c.Plan(fmt.Sprintf(`
		name: patch
		taint: maintenance
		nodes: {selector: kubernetes.io/os=linux}
		gates: {soak: 0s}
		steps:
		  - each:
		      batch: %d
		      steps:
		        - drain: {evict: all}
		        - run: {command: [./hook.sh], %s}
		        - untaint
		%s`, batch, run, strings.Join(more, "\n")))
}

// heldPlan taints n1 softly, waits for the operator, and then taints it hard.
func heldPlan(c *h.Cluster, more string) string {
	return reservePool(c.CLI, more+`
		gates: {soak: 0s}
		steps: [{taint: {effect: PreferNoSchedule}}, pause, {taint: {effect: NoSchedule}}]`)
}

// startHeld returns once the plan has reached its pause.
func startHeld(cli h.CLI, plan string) *h.Process {
	run := cli.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	return run
}
