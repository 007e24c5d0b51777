package kind_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// Roles stay in a cluster when taintctl is upgraded, so those of the last release must still run their plans.
func TestReleasedRolesRunTheirPlans(t *testing.T) {
	t.Parallel()
	if *recordRelease != "" {
		recordRoles(t)
	}
	forEachReleased(t, "roles/*", func(t *testing.T, dir string) {
		c := h.New(t)
		poolOfOne(c)
		c.Deployment("shop/web", 2, h.On("n1", "n2"))
		c.PDB("shop/web", h.MaxUnavailable("1"))
		c.DaemonSet("shop/agent", h.Tolerates(""))
		c.Script("reboot", c.RebootCommand(500*time.Millisecond))
		plan, before := c.File("plan.yaml", readFixture(t, dir, "plan.yaml")), c.NodeStates()

		readOnly := readFixture(t, dir, "read-only.yaml")
		cli := underRoles(t, c, readOnly)
		report := cli.Check(plan)
		h.Equal(t, "verdict under the read-only roles", report.Verdict, "pass")
		expectOnlyTheReturnUnchecked(t, report)
		c.ExpectNoWrites()
		c.Kubectl("delete", "-f", c.File("read-only.yaml", readOnly))
		c.Eventually("the read-only roles to be withdrawn", func() bool { return cli.Run("status").Code != 0 })

		cli = underRoles(t, c, readFixture(t, dir, "roles.yaml"))
		report = cli.Check(plan)
		expectOnlyTheReturnUnchecked(t, report)
		// The roles may not release a pod, so several replicas are evicted first, and an only one blocks.
		h.Equal(t, "warnings", report.Codes("warning"), []string{"forbidden", "unchecked"})
		report.Expect("warning", "forbidden", "").Mentions("1 Deployment will be short of a replica")
		c.Deployment("shop/admin", 1, h.On("n1"))
		cli.Check(plan).Expect("blocker", "downtime", "shop/admin").Mentions("patch pods in shop")
		c.Scale("shop/admin", 0)
		c.Eventually("the only replica to go", func() bool { return len(c.Pods("shop/admin")) == 0 })

		cli.Run("rollout", plan, "--yes").ExpectExit(0)
		h.Equal(t, "state", statusOf(cli).State, "succeeded")
		h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 1)
		if len(c.Taints("n1")) == 0 {
			t.Error("n1 has no taint")
		}
		cli.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
		c.ExpectNodeStates(before)
		h.Equal(t, "forbidden requests", c.Requests().Where(func(r h.Request) bool {
			// A drain does without these.
			optional := r.Verb == "list" && slices.Contains(
				[]string{"resourcequotas", "networkpolicies", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"}, r.Resource)
			optional = optional || r.Verb == "watch" && r.Resource == "services"
			return r.Code == http.StatusForbidden && !optional
		}), nil)
	})
}

// expectOnlyTheReturnUnchecked allows for what the changelog says to apply rbac again for.
func expectOnlyTheReturnUnchecked(t *testing.T, report h.Report) {
	t.Helper()
	for _, finding := range report.Findings {
		if finding.Code == "unchecked" && !strings.HasPrefix(finding.Message, "Whether every pod can come back") {
			t.Errorf("the roles fall short: %s", finding.Message)
		}
	}
}

func recordRoles(t *testing.T) {
	t.Helper()
	cli := h.Offline(t)
	for name, steps := range map[string]string{
		"standard": standardSteps,
		"surge":    "\nsteps: [{drain: {surge: true}}]",
		// The last step leaves something for the rollback to undo.
		"reboot": "\nsteps: [{each: {steps: [{drain: {evict: all}}, {run: {command: [./reboot], reboot: true}}, untaint]}}, {taint: {effect: NoSchedule}}]",
	} {
		plan := reservePool(cli, "\ngates: {soak: 0s}"+steps)
		saveFixture(t, "roles/"+name+"/plan.yaml", readFixture(t, plan))
		saveFixture(t, "roles/"+name+"/roles.yaml", printedRoles(cli, plan, "--with-policy"))
		saveFixture(t, "roles/"+name+"/read-only.yaml", printedRoles(cli, plan, "--read-only"))
	}
}
