package precheck

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
)

func TestPodReturns(t *testing.T) {
	with := func(spec string) []clustertest.App { return []clustertest.App{{On: "n1 n2", Spec: spec}} }
	returns := []string{"blocker pod-returns web"}
	runFixtures(t, []fixture{
		{name: "tolerates everything", apps: with(toleratesAll), steps: rollingSteps, want: returns, says: []string{"and the cordon"}},
		{name: "the cordon keeps it off", apps: with(toleratesTaint), steps: rollingSteps},
		{name: "no cordon", apps: with(toleratesTaint), steps: "[drain: {evict: all, cordon: false}]", want: returns, says: []string{"cordon: true"}},
		{name: "tolerates NoSchedule but not NoExecute", apps: with(toleratesSchedule), steps: noExecuteSteps, want: returns, says: []string{"- {key: dedicated, value: batch}"}},
		{name: "the same with a cordon", apps: with(toleratesSchedule), steps: "[drain: {effect: NoExecute, cordon: true}]"},
		{name: "the same under a NoSchedule drain stays", apps: with(toleratesSchedule)},
		{name: "tolerates NoExecute alone, and stays", apps: with("tolerations: [{key: dedicated, value: batch, effect: NoExecute}]"), steps: noExecuteSteps},
		{
			name: "tolerates NoSchedule, and NoExecute for a while", steps: noExecuteSteps, want: []string{returns[0], "warning timed-toleration web"},
			apps: with("tolerations: [{key: dedicated, value: batch, effect: NoSchedule}, {key: dedicated, value: batch, effect: NoExecute, tolerationSeconds: 5}]"),
		},
		{name: "another taint keeps it off", nodes: []string{"n1 pool=batch +other:NoSchedule", "n2"}, apps: with(toleratesSchedule), steps: noExecuteSteps},
		{name: "nodeName", apps: []clustertest.App{{On: "n1 n1", Spec: "nodeName: n1"}}, want: returns, says: []string{"bypasses the scheduler"}},
		{name: "a bare pod cannot", apps: []clustertest.App{{Kind: "Pod", On: "n1", Spec: toleratesAll}}, steps: rollingSteps, want: []string{"blocker unmanaged-pod web"}},
		{
			name: "a tolerant replacement before a reboot", apps: []clustertest.App{{On: "n1 n2", Template: toleratesTaint}},
			steps: "[drain, run: {command: [patch], reboot: true}]", want: returns,
		},
	})
}

func TestPodsRemain(t *testing.T) {
	skipped := func(spec string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Spec: spec, Labels: map[string]string{conventions.DrainLabel: "skip"}}}
	}
	const waived = "allow: [finding: pods-remain]"
	remain := []string{"blocker pods-remain web"}
	runFixtures(t, []fixture{
		{name: "skipped, then NoExecute", apps: skipped(""), steps: noExecuteSteps, want: remain},
		{name: "that cannot be waived", apps: skipped(""), steps: noExecuteSteps, more: waived, want: remain},
		{name: "skipped with a timed toleration", apps: skipped(toleratesMinute), steps: noExecuteSteps, want: remain},
		{name: "skipped and tolerant", apps: skipped(toleratesTaint), steps: noExecuteSteps},
		{name: "skipped under NoSchedule", apps: skipped("")},
		{name: "skipped, then a reboot", apps: skipped(""), steps: rollingSteps, want: remain, says: []string{"remove that label"}},
		{name: "that can be waived", apps: skipped(""), steps: rollingSteps, more: waived, want: []string{"allowed pods-remain web"}},
		{
			name: "NoExecute and a reboot", apps: skipped(""), more: waived, want: remain, says: []string{"NoExecute would delete it"},
			steps: "[drain: {effect: NoExecute}, run: {command: [patch], reboot: true}]",
		},
		{name: "tolerant, then a reboot", apps: []clustertest.App{{On: "n1", Spec: toleratesTaint}}, steps: "[drain, run: {command: [patch], reboot: true}]", want: remain, says: []string{"evict: all"}},
		{name: "tolerant, then a run with no reboot", apps: []clustertest.App{{On: "n1", Spec: toleratesTaint}}, steps: "[drain, run: {command: [patch]}]"},
		{name: "DaemonSet and static pods", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1 n2", Spec: toleratesAll}, {Kind: "Node", Name: "proxy", On: "n1"}}, steps: rollingSteps},
	})
}

func TestDaemonSets(t *testing.T) {
	agent := func(spec string) []clustertest.App {
		return []clustertest.App{{Kind: "DaemonSet", On: "n1 n2 n3", Spec: spec}}
	}
	const critical = "priorityClassName: system-node-critical, priority: 2000001000"
	evicted, excluded := []string{"blocker daemonset-evicted web"}, []string{"warning daemonset-excluded web"}
	runFixtures(t, []fixture{
		{name: "tolerates NoSchedule only", apps: agent(toleratesSchedule), steps: noExecuteSteps, want: evicted, says: []string{"does not cover NoExecute", "- {key: dedicated, value: batch}"}},
		{name: "tolerates nothing", apps: agent(""), steps: noExecuteSteps, want: evicted},
		{name: "tolerates everything", apps: agent(toleratesAll), steps: noExecuteSteps},
		{name: "tolerates NoSchedule, and no NoExecute comes", apps: agent(toleratesSchedule)},
		{name: "tolerates NoExecute for a while", apps: agent(toleratesMinute), steps: noExecuteSteps, want: []string{excluded[0], "warning timed-toleration web"}},
		{name: "only its template tolerates", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1", Template: toleratesTaint}}, steps: noExecuteSteps, want: evicted, says: []string{"older"}},
		{name: "only its pods tolerate", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1", Spec: toleratesTaint, Template: "{}"}}, steps: noExecuteSteps, want: evicted},
		{name: "not meant for the targets", apps: []clustertest.App{{Kind: "DaemonSet", On: "n2", Spec: "nodeSelector: {kubernetes.io/hostname: n2}"}}, steps: noExecuteSteps},
		{name: "under NoSchedule", apps: agent(""), steps: hardSteps, want: excluded},
		{name: "under a soft taint", apps: agent(""), steps: softSteps},
		{name: "critical, before a reboot", apps: agent(critical), steps: rollingSteps, want: []string{"blocker daemonset-excluded web"}},
		{name: "critical, with no reboot", apps: agent(critical), want: excluded},
		{name: "not critical, before a reboot", apps: agent(""), steps: rollingSteps, want: excluded},
		{name: "critical and tolerant", apps: agent(critical + "," + toleratesSchedule), steps: rollingSteps},
	})
}

func TestAdviceToTolerateMindsThePolicy(t *testing.T) {
	agent, pinned := clustertest.App{Kind: "DaemonSet", On: "n1"}, clustertest.App{On: "n1", Spec: inPool}
	for _, c := range []struct {
		name    string
		app     clustertest.App
		more    string
		refused bool
	}{
		{"a DaemonSet of others", agent, "intended: [data/*]", true},
		{"a stranded workload of others", pinned, "intended: [data/*]", true},
		{"an exception", agent, "intended: [data/*]\nexceptions: [shop/web]", false},
		{"an intended workload", pinned, "intended: [shop/*]", false},
		{"a plan that can have no policy", agent, "", false},
	} {
		text := findingsText(Run(fixture{apps: []clustertest.App{c.app}, more: c.more}.build(t)).Findings)
		if !strings.Contains(text, "add this toleration") || strings.Contains(text, "must also be in the plan's exceptions") != c.refused {
			t.Errorf("%s: want the toleration, and a word of the exceptions: %t\n%s", c.name, c.refused, text)
		}
	}
}
