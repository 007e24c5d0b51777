package precheck

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/move"
)

const (
	recreates  = "strategy: {type: Recreate}"
	onePerZone = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}"
)

func only(app clustertest.App) []clustertest.App { return []clustertest.App{app} }

func TestBudgetsOfPodsThatSurge(t *testing.T) {
	blocked, blockedAndDown := []string{"blocker budget-blocks web"}, []string{"blocker budget-blocks web", "warning downtime web"}
	pool := []string{"n1 pool=batch", "n2 pool=batch"}
	runFixtures(t, []fixture{
		{name: "all must stay, by number", apps: budgeted("n1 n1", "min 2")},
		{name: "a sibling is stuck, and the rest just meet it", apps: budgeted("n1 n3 n2?", "max 1")},
		{name: "a pod moves twice", nodes: pool, steps: rollingSteps, apps: budgeted("n1", "min 1")},
		{name: "the rest do not meet it", apps: budgeted("n1 n3? n2?", "max 1"), want: blocked},
		{name: "it asks for more than there are", apps: budgeted("n1", "min 2"), want: blocked},
		{name: "maxUnavailable 0", apps: budgeted("n1", "max 0"), want: blockedAndDown, says: []string{"Fix: change the budget"}},
		{name: "minAvailable 100%", apps: budgeted("n1 n2", "min 100%"), want: blocked},
		{
			name: "an only replica that cannot surge", apps: only(clustertest.App{On: "n1", Budgets: []string{"min 1"}, Deployment: recreates}),
			want: blockedAndDown, says: []string{string(move.NoExtraPod)},
		},
		{
			name: "an only replica that waits for its node", steps: rollingSteps, apps: only(clustertest.App{On: "n1", Budgets: []string{"min 1"}, Spec: inPool}),
			want: append(blockedAndDown, "warning waits-for-node web"), says: []string{string(move.NoNode)},
		},
	})
}

func TestOnlyAPodThatCannotSurgeIsDown(t *testing.T) {
	down := []string{"warning downtime web"}
	oneZone := []string{"n1 pool=batch zone=a", "n2 zone=a"}
	runFixtures(t, []fixture{
		{name: "the only Ready one of two", apps: only(clustertest.App{On: "n1 n2?"})},
		{name: "a full quota", apps: only(clustertest.App{On: "n1", Quota: "hard: {pods: 1}"}), want: down, says: []string{string(move.QuotaFull)}},
		{name: "a StatefulSet", apps: only(clustertest.App{Kind: "StatefulSet", On: "n1"}), want: down, says: []string{string(move.NotADeployment)}},
		{name: "in its own way", nodes: oneZone, apps: only(clustertest.App{On: "n1", Spec: onePerZone}), want: down, says: []string{string(move.InItsOwnWay)}},
		{name: "unless there is another zone", nodes: append(oneZone, "n3 zone=b cpu:1"), apps: only(clustertest.App{On: "n1", Spec: onePerZone})},
		{
			name: "it waits for its node", steps: rollingSteps, apps: only(clustertest.App{On: "n1", Spec: inPool}),
			want: []string{down[0], "warning waits-for-node web"}, says: []string{"for as long as its node is out"},
		},
		{
			name: "replicas that all wait for their node", steps: rollingSteps, apps: only(clustertest.App{On: "n1 n1", Spec: inPool}),
			want: []string{"blocker last-replica web", "warning waits-for-node web"},
		},
		{
			name: "replicas that are all left Pending", apps: only(clustertest.App{On: "n1 n1", Spec: inPool}), more: "allow: [{finding: stranded, acceptPending: true}]",
			want: []string{"blocker last-replica web", "allowed stranded web"},
		},
	})
}

func TestAMissingRightToRelease(t *testing.T) {
	refused := func(in *Input) { in.Refusals.Release = map[string]string{"shop": "cannot patch pods"} }
	down := []string{"warning downtime web"}
	runFixtures(t, []fixture{
		{name: "an only replica", input: refused, apps: only(clustertest.App{On: "n1"}), want: []string{"blocker downtime web"}, says: []string{"cannot patch pods", "rbac"}},
		{name: "waived", input: refused, apps: only(clustertest.App{On: "n1"}), more: "allow: [finding: downtime]", want: []string{"allowed downtime web"}},
		{
			name: "several replicas", input: refused, apps: []clustertest.App{{On: "n1 n1"}, {Name: "api", On: "n1 n2"}},
			want: []string{"warning forbidden"}, says: []string{"2 Deployments", "shop/api", "cannot patch pods"},
		},
		{name: "the surge is off", input: refused, steps: evictSteps, apps: only(clustertest.App{On: "n1"}), want: down},
		{name: "its strategy rules it out anyway", input: refused, apps: only(clustertest.App{On: "n1", Deployment: recreates}), want: down},
		{
			name: "it is in its own way anyway", input: refused, nodes: []string{"n1 pool=batch zone=a", "n2 zone=a"},
			apps: only(clustertest.App{On: "n1", Spec: onePerZone}), want: down, says: []string{string(move.InItsOwnWay)},
		},
	})
}

func TestAbruptStopIsOnlyForPodsThatStayInTheirServices(t *testing.T) {
	abrupt, served := []string{"warning abrupt-stop"}, only(clustertest.App{On: "n1 n2", Service: true})
	runFixtures(t, []fixture{
		{name: "a Deployment", apps: served},
		{name: "a StatefulSet", apps: only(clustertest.App{Kind: "StatefulSet", On: "n1 n2", Service: true})},
		{name: "an operator's pods", apps: only(clustertest.App{Kind: "Cache", On: "n1 n2", Service: true}), want: abrupt},
		{name: "the surge is off", apps: served, steps: evictSteps, want: abrupt},
		{name: "no delay", apps: served, steps: "[drain: {endpointDelay: 0s}]", want: abrupt},
		{name: "no right to the status", apps: served, input: func(in *Input) { in.Refusals.Status = map[string]bool{"shop": true} }, want: abrupt},
	})
}

func TestTheMovesSayWhichPodsSurge(t *testing.T) {
	report := Run(fixture{steps: rollingSteps, apps: []clustertest.App{
		{On: "n1"}, {Name: "recreated", On: "n1", Deployment: recreates}, {Name: "pinned", On: "n1", Spec: inPool},
	}}.build(t))
	got := map[string]string{}
	for _, m := range report.Moves {
		got[m.Workload] = m.Method
	}
	if diff := cmp.Diff(map[string]string{"shop/web": "surge", "shop/recreated": "evict", "shop/pinned": "evict"}, got); diff != "" {
		t.Errorf("methods (-want +got):\n%s", diff)
	}
}

func TestAReleasedPodDoesNotBlockItsResumedDrain(t *testing.T) {
	nodes := []string{"n1 pool=batch +dedicated=batch:NoSchedule ours", "n2 cpu:3"}
	// There is room for one replacement, and no more.
	for _, on := range []string{"n1^", "n1^ -", "n1^ n2*", "n1^ n2", "n1^~ n2"} {
		t.Run(on, func(t *testing.T) {
			in := fixture{nodes: nodes, apps: only(clustertest.App{On: on, CPU: "3", Deployment: "replicas: 1", Budgets: []string{"min 1"}, Quota: "hard: {pods: 2}"})}.build(t)
			findings := slices.Concat(Run(in).Findings, Drain(underWay(in, in.Waves[0])))
			for _, name := range findingNames(findings) {
				if strings.HasPrefix(name, "blocker") || strings.Contains(name, "downtime") {
					t.Errorf("got %s:\n%s", name, findingsText(findings))
				}
			}
		})
	}
}
