package kind_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// underPrintedRoles returns a CLI whose only rights are those that rbac prints for the plan.
func underPrintedRoles(t *testing.T, c *harness.Cluster, plan string, flags ...string) harness.CLI {
	t.Helper()
	return underRoles(t, c, printedRoles(c.CLI, plan, flags...))
}

func printedRoles(cli harness.CLI, plan string, flags ...string) string {
	return cli.Run(append([]string{"rbac", plan, "--service-account", "default/deployer"}, flags...)...).ExpectExit(0).Stdout
}

// underRoles applies what rbac printed for default/deployer, and returns a CLI that runs as that account.
func underRoles(t *testing.T, c *harness.Cluster, printed string) harness.CLI {
	t.Helper()
	cli := c.Account("deployer")
	if cli.Run("status").Code == 0 {
		t.Fatal("the account has rights before it is given any")
	}
	c.ForgetRequests()
	c.Kubectl("apply", "-f", c.File("roles.yaml", printed))
	for document := range strings.SplitSeq(printed, "---\n") {
		var role rbacv1.Role
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		if len(role.Rules) > 0 {
			c.AwaitAccess("deployer", role.Namespace, role.Rules[0])
		}
	}
	return cli
}

func expectNothingForbidden(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Equal(t, "forbidden requests", c.Requests().Where(func(r harness.Request) bool { return r.Code == 403 }), nil)
}

func TestPlansRunUnderThePrintedRoles(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{
		"taint":     `[{taint: {effect: NoSchedule}}]`,
		"NoExecute": `[precheck, {taint: {effect: PreferNoSchedule}}, {drain: {effect: NoExecute}}]`,
		"surge":     `[{drain: {evict: all, surge: true, excludeFromLoadBalancers: 0s}}]`,
		"reboot":    `[{each: {steps: [{drain: {evict: all}}, {run: {command: [./reboot], reboot: true}}, untaint]}}, {taint: {effect: NoSchedule}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.AddNodes(3)
			c.Namespace("ops")
			c.Deployment("shop/web", 2, harness.On("n1", "n2"))
			c.PDB("shop/web", harness.MaxUnavailable("1"))
			c.Deployment("shop/admin", 1, harness.On("n1"))
			c.Script("reboot", c.RebootCommand(time.Second))
			plan := c.Plan(`
				name: reserve
				taint: dedicated=batch
				labels: {reserved: batch}
				nodes: {names: [n1]}
				gates: {soak: 0s}
				steps: ` + steps)
			const state = "--state-namespace=ops"
			cli, before := underPrintedRoles(t, c, plan, state), c.NodeStates()["n1"]

			report := cli.Check(plan, state)
			for _, finding := range report.Findings {
				if finding.Code == "forbidden" || finding.Code == "unchecked" {
					t.Errorf("the roles fall short: %s", finding.Message)
				}
			}
			cli.Run("rollout", plan, "--yes", state).ExpectExit(0)
			if len(c.Taints("n1")) == 0 {
				t.Error("n1 has no taint")
			}
			cli.Run("status", "reserve", state).ExpectExit(0).ExpectOutput("succeeded")
			cli.Run("rollback", "reserve", "--yes", state).ExpectExit(0)
			after := c.NodeStates()["n1"]
			harness.Equal(t, "taints", after.Taints, before.Taints)
			harness.Equal(t, "labels", after.Labels, before.Labels)
			harness.Equal(t, "cordon", after.Cordoned, false)
			expectNothingForbidden(t, c)
		})
	}
}

func TestRunIsSteeredUnderThePrintedRoles(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c, "  - pause")
	cli := underPrintedRoles(t, c, plan)
	run := cli.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	watch := cli.Start("status", "reserve", "--watch")
	watch.AwaitOutput("paused")

	cli.Run("abort", "reserve").ExpectExit(0)
	run.Wait().ExpectExit(4)
	watch.Wait().ExpectExit(4).ExpectOutput("n1 restored")
	c.ExpectTaints("n1")
	expectNothingForbidden(t, c)
}

func TestReadOnlyRolesCheckAndNoMore(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c, "  - drain")
	c.Deployment("shop/web", 2, harness.On("n1", "n2"))
	cli := underPrintedRoles(t, c, plan, "--read-only")

	type work struct{ Nodes, Waves, Moves, Room json.RawMessage }
	var limited, full work
	cli.Run("check", plan, "-o", "json").ExpectExit(0).JSON(&limited)
	c.Run("check", plan, "-o", "json").ExpectExit(0).JSON(&full)
	harness.Equal(t, "the preview", limited, full)
	report := cli.Check(plan)
	report.Expect("warning", "forbidden", "")
	report.Expect("warning", "unchecked", "").Mentions("may not make a dry run")
	for _, finding := range report.Findings {
		if finding.Severity != "warning" || finding.Code != "forbidden" && finding.Code != "unchecked" {
			t.Errorf("it finds %s", finding.Raw)
		}
	}
	cli.Run("rollout", plan, "--yes").ExpectExit(3)
	harness.Equal(t, "writes", c.Requests().Writes().Succeeded(), nil)
}

func TestStarterPlansRun(t *testing.T) {
	t.Parallel()
	for purpose, want := range map[string][]string{"dedicate": {"dedicated=old:NoSchedule"}, "maintain": nil, "retire": {"retiring:NoSchedule"}} {
		t.Run(purpose, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			targets := c.AddNodes(2, harness.Labelled("pool=old"))
			c.AddNodes(2)
			c.Deployment("shop/web", 2, harness.On(targets...))
			c.Script("maintain.sh", `echo "maintained $TAINTCTL_NODE"`)
			starter := c.Run("init", purpose, "--selector", "pool=old").ExpectExit(0).Stdout

			seen := c.Observe()
			done := c.WithStdin(strings.Replace(starter, "soak: 30s", "soak: 0s", 1)).Run("rollout", "-", "--yes").ExpectExit(0)
			for _, node := range targets {
				harness.Equal(t, "taints of "+node, c.Taints(node), want)
				if purpose == "maintain" {
					done.ExpectOutput("maintained " + node)
				}
			}
			if moved, lowest := len(seen.Departures("shop/web")), seen.LowestReady("shop/web"); moved < 2 || lowest < 1 {
				t.Errorf("%d pods moved and the fewest Ready was %d, want both moved and one always Ready", moved, lowest)
			}
		})
	}
}
