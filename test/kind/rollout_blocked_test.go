package kind_test

import (
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// expectRefusal checks a plan, shows that --yes does not get past the blockers, and returns the check's report.
func expectRefusal(t *testing.T, c *h.Cluster, plan string, blockers ...string) h.Report {
	t.Helper()
	report := c.Check(plan)
	h.Equal(t, "blockers", report.Codes("blocker"), blockers)
	result := c.Run("rollout", plan, "--yes").ExpectExit(3)
	for _, finding := range report.Findings {
		if finding.Severity == "blocker" {
			result.ExpectOutput(finding.Code, finding.Workload)
			if finding.Fix == "" {
				t.Errorf("%s comes without a fix", finding.Code)
			}
		}
	}
	c.ExpectNoWrites()
	return report
}

func TestNoExecuteIsRefusedWhereItWouldDeleteADaemonSet(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.DaemonSet("net/agent", h.Tolerates(":NoSchedule"))

	report := expectRefusal(t, c, reservePool(c.CLI, `
		steps:
		  - drain: {effect: NoExecute}`), "daemonset-evicted net/agent")

	report.Expect("blocker", "daemonset-evicted", "net/agent").Mentions("key: dedicated", "NoExecute")
}

func TestAllBlockersComeInOnePass(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/ledger", 1, h.On("n1"))
	c.PDB("shop/ledger", h.MinAvailable("100%"))
	c.Pod("shop/debug", h.On("n1"))
	c.Deployment("shop/cache", 2, h.On("n1", "n2"), h.EmptyDir("work"))
	c.Deployment("shop/api", 2, h.On("n1", "n2"))
	c.PDB("shop/api", h.MaxUnavailable("1"))
	c.PDB("shop/api-again", h.MaxUnavailable("1"), h.Covering("api"))

	report := expectRefusal(t, c, reservePool(c.CLI, `
		steps: [drain]`),
		"budget-blocks shop/ledger", "budget-overlap shop/api", "local-data shop/cache", "unmanaged-pod shop/debug")

	report.Expect("blocker", "local-data", "shop/cache").Mentions("emptyDir work")
	report.Expect("blocker", "budget-overlap", "shop/api").Mentions("api-again")
}

func TestOtherToolsMarksOnPodsAreObeyed(t *testing.T) {
	t.Parallel()
	const karpenter, autoscaler = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"))
	for name, mark := range map[string]string{"opted-out": karpenter + "=true", "for-a-day": karpenter + "=24h", "lapsed": karpenter + "=1ms", "unsafe": autoscaler + "=false"} {
		c.Deployment("shop/"+name, 1, h.PodAnnotations(mark))
	}
	for name, mark := range map[string]string{"safe": autoscaler + "=true", "listed": autoscaler + "-local-volumes=work", "unlisted": autoscaler + "-local-volumes=other"} {
		c.Deployment("shop/"+name, 1, h.PodAnnotations(mark), h.EmptyDir("work"))
	}
	c.AddNodes(1)

	expectRefusal(t, c, reservePool(c.CLI, `
		steps: [drain]`),
		"do-not-evict shop/for-a-day", "do-not-evict shop/opted-out", "do-not-evict shop/unsafe", "local-data shop/unlisted")
}

func TestGPUPoolWithACamperAndATrainerThatToleratesTheWrongValue(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=gpu"), h.Capacity("nvidia.com/gpu=4"))
	c.AddNodes(2)
	c.Deployment("shop/cache", 1, h.On("n1"), h.Tolerates(""))
	c.Deployment("ml/trainer", 1, h.NodeSelector("pool=gpu"), h.Requests("nvidia.com/gpu=1"), h.Tolerates("accelerator=v100:NoSchedule"))
	plan := c.Plan(`
		name: dedicate-gpu
		taint: accelerator=a100
		nodes: {selector: pool=gpu}
		intended: [ml/*]
		steps:
		  - taint: {effect: NoSchedule}`)

	report := c.Check(plan)
	report.Expect("warning", "camper", "shop/cache")
	report.Expect("blocker", "missing-toleration", "ml/trainer").Mentions("v100", "value: a100")
	c.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("camper", "missing-toleration", "v100")
	c.ExpectNoWrites()
}

func TestTaintingEveryNodeIsRefused(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3, h.Labelled("pool=batch"))

	expectRefusal(t, c, reservePool(c.CLI, `
		steps:
		  - taint: {effect: NoSchedule, batch: 1}`), "whole-cluster")
}

func TestRoleWithoutEvictionIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1"))
	limited := c.Role(
		h.Allow("get list watch", "*"),
		h.Allow("create update patch delete", "nodes configmaps leases events"))
	plan := reservePool(c.CLI, `
		steps: [drain]`)

	report := limited.Check(plan)
	h.Equal(t, "verdict of check", report.Verdict, "pass")
	report.Expect("warning", "forbidden", "").Mentions("pods/eviction")

	limited.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("forbidden", "pods/eviction")
	c.ExpectNoWrites()
}

func TestPreviewAloneWritesNothing(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/web", 2, h.On("n1"))
	plan := reservePool(c.CLI, `
		steps:
		  - drain: {effect: NoExecute}`)

	c.Run("rollout", plan, "--dry-run").ExpectExit(0).ExpectOutput("2 pods of 1 workload", "moves with no gap")
	c.WithStdin("y\n").Run("rollout", plan).ExpectExit(2).ExpectOutput("--yes")
	first := c.Run("check", plan, "-o", "json").ExpectExit(0)
	h.Equal(t, "output of a second check", c.Run("check", plan, "-o", "json").Stdout, first.Stdout)
	c.ExpectNoWrites()
}
