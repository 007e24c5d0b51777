package hook

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestWhichRunsMustLeaveTheirNodesWell(t *testing.T) {
	const run, reboot = "run: {command: [a]}", "run: {command: [a], reboot: true}"
	for steps, want := range map[string]string{
		run:                                  "y",
		"drain, " + run:                      "n",
		"drain, " + reboot:                   "y",
		"drain, " + run + ", pause, untaint": "y",
		"precheck, each: {steps: [drain, " + run + ", " + run + ", untaint]}":        "ny",
		"each: {steps: [drain, untaint]}, " + run:                                    "y",
		"each: {steps: [" + run + "]}, each: {steps: [drain, " + run + ", untaint]}": "yy",
		"each: {steps: [" + run + ", " + run + "]}":                                  "ny",
		"each: {steps: [drain, " + run + "]}, untaint":                               "y",
	} {
		p, got := plantest.Parse(t, "steps: ["+steps+"]"), ""
		for _, w := range p.Waves([]string{"n1"}) {
			if w.Action.Kind == plan.StepRun {
				got += map[bool]string{true: "y", false: "n"}[mustProve(p, w)]
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}

// machine is n1 at one moment.
type machine struct {
	// state is the words of clustertest.Node after the name, or "gone".
	state  string
	bootID string
	// daemon and static place the pods of the DaemonSet cni and the static pod etcd, as clustertest.App.On does.
	daemon, static string
	// starts counts how often those pods have started again.
	starts int32
}

func (m machine) snapshot(t *testing.T) *cluster.Snapshot {
	t.Helper()
	objects := clustertest.Sketch(t, nil, []clustertest.App{{Kind: "DaemonSet", Name: "cni", On: m.daemon}, {Kind: "Node", Name: "etcd", On: m.static}})
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", RestartCount: m.starts}}
		}
	}
	if m.state != "gone" {
		node := clustertest.Node("n1 " + m.state)
		node.Status.NodeInfo.BootID = m.bootID
		objects = append(objects, node)
	}
	return cluster.FromObjects(objects...)
}

// hookOnAWellNode is a hook that began on n1 in its first boot, with both agents Ready.
func hookOnAWellNode(t *testing.T) *state.Hook {
	t.Helper()
	h := &state.Hook{Node: "n1", BootID: "first"}
	noteAgents(machine{"", "first", "n1", "n1", 0}.snapshot(t), h)
	return h
}

func messageOf(awaited event.Wait, waiting bool) string {
	if !waiting {
		return "nothing"
	}
	return awaited.Message
}

func TestWhatANodeMustShowAfterItsCommand(t *testing.T) {
	var (
		renewed  = renewal{seen: true}
		command  = proof{required: true, renewal: renewed}
		reboot   = proof{required: true, reboots: true, renewal: renewed}
		unproved = proof{}
	)
	for name, c := range map[string]struct {
		proof proof
		now   machine
		want  string
	}{
		"a node that is well":                           {command, machine{"", "first", "n1", "n1", 0}, "nothing"},
		"a kubelet that died, though its node is Ready": {proof{required: true}, machine{"", "first", "n1", "n1", 0}, "the kubelet on n1 to renew its Lease"},
		"a node that is not Ready":                      {command, machine{"broken", "first", "n1", "n1", 0}, "node n1 to be Ready"},
		"a DaemonSet's pod that is not Ready":           {command, machine{"", "first", "n1?", "n1", 0}, "DaemonSet shop/cni to be Ready on n1"},
		"a DaemonSet's pod that is gone":                {command, machine{"", "first", "", "n1", 0}, "DaemonSet shop/cni to be Ready on n1"},
		"a DaemonSet that a taint keeps off":            {command, machine{"+maintenance:NoSchedule", "first", "", "n1", 0}, "nothing"},
		"a static pod that is gone":                     {command, machine{"", "first", "n1", "", 0}, "static pod shop/etcd-0 to be Ready on n1"},
		"a node that the command deleted":               {command, machine{state: "gone"}, "nothing"},
		"a kubelet that may stay stopped":               {unproved, machine{"broken", "first", "n1?", "", 0}, "nothing"},
		"a reboot that is yet to come":                  {reboot, machine{"", "first", "n1", "n1", 0}, "node n1 to reboot: its boot ID has not changed"},
		"a node that is down":                           {reboot, machine{"broken", "first", "n1", "n1", 0}, "node n1 to reboot: its boot ID has not changed"},
		"a new boot that is not Ready":                  {reboot, machine{"broken", "second", "n1", "n1", 1}, "node n1 to be Ready"},
		"a pod's status from the old boot":              {reboot, machine{"", "second", "n1", "n1", 0}, "DaemonSet shop/cni to start again on n1: its status is from before the reboot"},
		"a static pod that does not return":             {reboot, machine{"", "second", "n1", "n1?", 1}, "static pod shop/etcd-0 to be Ready on n1"},
		"a new boot whose Lease is not renewed":         {proof{required: true, reboots: true}, machine{"", "second", "n1", "n1", 1}, "the kubelet on n1 to renew its Lease"},
		"a node that is deleted during its reboot":      {reboot, machine{state: "gone"}, "node n1 to register again: it was deleted while it rebooted"},
		"a node that is back":                           {reboot, machine{"", "second", "n1", "n1", 1}, "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			c.proof.hook = hookOnAWellNode(t)
			s := c.now.snapshot(t)
			if got := messageOf(c.proof.missing(s, s.Node("n1"))); got != c.want {
				t.Errorf("it waits for %q, want %q", got, c.want)
			}
		})
	}
}

func TestWhichStartsOfAnAgentCountAsItsReturn(t *testing.T) {
	const stale = "DaemonSet shop/cni to start again on n1: its status is from before the reboot"
	for name, c := range map[string]struct {
		noted   machine
		changed bool
		last    machine
		want    string
	}{
		"one before a delayed reboot":            {machine{"", "first", "n1", "n1", 1}, true, machine{"", "second", "n1", "n1", 1}, stale},
		"one before it and one after":            {machine{"", "first", "n1", "n1", 1}, true, machine{"", "second", "n1", "n1", 2}, "nothing"},
		"one after it":                           {machine{"", "second", "n1", "n1", 1}, true, machine{"", "second", "n1", "n1", 1}, "nothing"},
		"none, of a pod that was down before it": {machine{"", "first", "n1", "", 0}, false, machine{"", "second", "n1", "", 1}, "static pod shop/etcd-0 to be Ready on n1"},
	} {
		t.Run(name, func(t *testing.T) {
			p := proof{hook: hookOnAWellNode(t), required: true, reboots: true, renewal: renewal{seen: true}}
			noted, last := c.noted.snapshot(t), c.last.snapshot(t)
			if got := agentsChanged(noted, p.hook); got != c.changed {
				t.Errorf("changed is %t", got)
			}
			noteAgents(noted, p.hook)
			if got := messageOf(p.missing(last, last.Node("n1"))); got != c.want {
				t.Errorf("it waits for %q, want %q", got, c.want)
			}
		})
	}
}

func TestAHookThatIsTriedAgainMustBringBackWhatItsFirstTryStopped(t *testing.T) {
	record := &state.Record{Hooks: []*state.Hook{hookOnAWellNode(t)}}
	before := machine{"", "second", "n1", "n1?", 1}.snapshot(t)
	again, _ := record.StartHooks(plan.Wave{Action: plan.Step{Reboot: true}, Nodes: []string{"n1"}}, before.Node)
	noteAgents(before, again[0])

	p := proof{hook: again[0], required: true, reboots: true, renewal: renewal{seen: true}}
	after := machine{"", "third", "n1", "n1?", 2}.snapshot(t)
	const want = "static pod shop/etcd-0 to be Ready on n1"
	if got := messageOf(p.missing(after, after.Node("n1"))); got != want {
		t.Errorf("it waits for %q, want %q", got, want)
	}
}

func TestWhichNewNodeIsTheRebootedMachine(t *testing.T) {
	baseline := &gates.Baseline{UIDs: map[string]types.UID{"n1": "old"}}
	old, registered := clustertest.Node("n1"), clustertest.Node("n1")
	old.UID, registered.UID = "old", "new"
	for name, c := range map[string]struct {
		step plan.Step
		hook state.Hook
		node *corev1.Node
		want bool
	}{
		"one that registers during the reboot": {plan.Step{Reboot: true}, state.Hook{Reboot: true}, registered, true},
		"the same Node":                        {plan.Step{Reboot: true}, state.Hook{Reboot: true}, old, false},
		"no Node":                              {plan.Step{Reboot: true}, state.Hook{Reboot: true}, nil, false},
		"one that registers after it":          {plan.Step{Reboot: true}, state.Hook{Reboot: true, Succeeded: true}, registered, false},
		"one that follows a plain command":     {plan.Step{}, state.Hook{}, registered, false},
		"one that follows a destroyed machine": {plan.Step{Recreate: true}, state.Hook{Reboot: true, Recreate: true}, registered, false},
	} {
		if got := registeredAgain(c.step, &c.hook, c.node, baseline); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhichHooksThatSucceededMustRunAgain(t *testing.T) {
	const held = " +dedicated=batch:NoSchedule ours"
	record := &state.Record{Run: "earlier", Baseline: &gates.Baseline{NotReady: map[string]bool{"ill": true}}}
	for name, c := range map[string]struct {
		hook state.Hook
		node *corev1.Node
		want bool
	}{
		"its node is no longer Ready":           {state.Hook{Node: "n1", Succeeded: true}, clustertest.Node("n1 broken" + held), true},
		"its node is Ready":                     {state.Hook{Node: "n1", Succeeded: true}, clustertest.Node("n1" + held), false},
		"its node was given back":               {state.Hook{Node: "n1", Succeeded: true}, clustertest.Node("n1 broken"), false},
		"its node is gone":                      {state.Hook{Node: "n1", Succeeded: true}, nil, false},
		"its node was not Ready before the run": {state.Hook{Node: "ill", Succeeded: true}, clustertest.Node("ill broken" + held), false},
		"it may leave the kubelet stopped":      {state.Hook{Node: "n1", Succeeded: true, Unproved: true}, clustertest.Node("n1 broken" + held), false},
		"it still waits for its node":           {state.Hook{Node: "n1", Exited: true}, clustertest.Node("n1 broken" + held), false},
	} {
		if got := brokeItsNode(&c.hook, c.node, record, "test"); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
