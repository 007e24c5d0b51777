package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestDaemonSets(t *testing.T) {
	agent := func(spec string) []clustertest.App {
		return []clustertest.App{{Kind: "DaemonSet", On: "n1 n2 n3", Spec: spec}}
	}
	const critical = "priorityClassName: system-node-critical, priority: 2000001000"
	evicted, excluded := []string{"blocker daemonset-evicted web"}, []string{"warning daemonset-excluded web"}
	runFixtures(t, []fixture{
		{name: "tolerates NoSchedule only", apps: agent(bearsSchedule), steps: noExecuteSteps, want: evicted, says: []string{"does not cover NoExecute", "- {key: dedicated, value: batch}"}},
		{name: "tolerates nothing", apps: agent(""), steps: noExecuteSteps, want: evicted},
		{name: "tolerates everything", apps: agent(bearsAll), steps: noExecuteSteps},
		{name: "tolerates NoSchedule, and no NoExecute comes", apps: agent(bearsSchedule)},
		{name: "tolerates NoExecute for a while", apps: agent(bearsMinute), steps: noExecuteSteps, want: []string{excluded[0], "warning timed-toleration web"}},
		{name: "only its template tolerates", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1", Template: bearsTaint}}, steps: noExecuteSteps, want: evicted, says: []string{"older"}},
		{name: "only its pods tolerate", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1", Spec: bearsTaint, Template: "{}"}}, steps: noExecuteSteps, want: evicted},
		{name: "not meant for the targets", apps: []clustertest.App{{Kind: "DaemonSet", On: "n2", Spec: "nodeSelector: {kubernetes.io/hostname: n2}"}}, steps: noExecuteSteps},
		{name: "under NoSchedule", apps: agent(""), steps: hardSteps, want: excluded},
		{name: "under a soft taint", apps: agent(""), steps: softSteps},
		{name: "critical, before a reboot", apps: agent(critical), steps: rollingSteps, want: []string{"blocker daemonset-excluded web"}},
		{name: "critical, with no reboot", apps: agent(critical), want: excluded},
		{name: "not critical, before a reboot", apps: agent(""), steps: rollingSteps, want: excluded},
		{name: "critical and tolerant", apps: agent(critical + "," + bearsSchedule), steps: rollingSteps},
	})
}
