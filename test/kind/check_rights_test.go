package kind_test

import (
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const pinnedAndIntended = `
	intended: [etl/*]
	steps: [{taint: {effect: NoSchedule}}]`

func TestARoleThatMayListButNotWatchIsToldJustThat(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("etl/worker", 2, h.NodeSelector("pool=batch"), h.Tolerates(batchHard))
	reader := c.Role(h.Allow("get list", "*"))

	result := reader.Run("rollout", reservePool(c.CLI, pinnedAndIntended), "--yes").ExpectExit(3)
	result.ExpectOutput("1 node with pool=batch: n1", "cannot watch cronjobs, csinodes, ", "Blocked: 1 blocker\n")
	h.Equal(t, "times that it says Blocked", strings.Count(result.Output(), "Blocked"), 1)
	reader.Run("rollback", "reserve-batch", "--yes").ExpectExit(1).ExpectOutput("may not list and watch nodes")
	c.ExpectNoWrites()
}

func TestWhatARoleMayNotSeeGivesNoFalseFinding(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("etl/worker", 2, h.NodeSelector("pool=batch"), h.Tolerates(batchHard))
	plan := reservePool(c.CLI, pinnedAndIntended)

	blind := c.Role(h.Allow("get list", "deployments replicasets pods"))
	blind.Run("check", plan).ExpectExit(3).ExpectOutput("unknown nodes with pool=batch")
	for _, role := range []h.CLI{blind, c.Role(h.Allow("get list", "nodes"))} {
		report := role.Check(plan)
		h.Equal(t, "blockers", report.Codes("blocker"), []string{"forbidden"})
		h.Equal(t, "warnings", report.Codes("warning"), []string{"forbidden"})
	}
}

func TestAMissingStateNamespaceIsRefusedBeforeThePreview(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	plan := firstNodePlan(c)
	for _, verb := range [][]string{{"check"}, {"rollout", "--yes"}} {
		result := c.Run(append(verb, plan, "--state-namespace", "nowhere")...).ExpectExit(2).ExpectOutput("namespace nowhere does not exist")
		if strings.Contains(result.Output(), "Check passed") {
			t.Errorf("%s says that the check passed", verb[0])
		}
	}
	c.ExpectNoWrites()
}

func TestAResourceThatMayNotBeListedIsBlamedForNothingElse(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	plan := firstNodePlan(c)
	listed := "nodes pods events replicasets deployments statefulsets daemonsets replicationcontrollers jobs cronjobs poddisruptionbudgets " +
		"persistentvolumeclaims persistentvolumes storageclasses csinodes volumeattachments configmaps leases"
	role := c.Role(h.Allow("get watch create update patch delete", "*"), h.Allow("list", listed))

	role.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("You may not list namespaces", "Blocked: 1 blocker\n")
	// The manifests' namespace is then the only one in sight, which does not make it the only one.
	manifest := c.File("shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	role.Check(plan, "--manifests", manifest).Expect("blocker", "forbidden", "").Mentions("namespaces")
	c.ExpectNoWrites()
}
