package tui

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
)

// orders records what the screen tells the run to do.
type orders []string

func (o *orders) Confirm()  { *o = append(*o, "confirm") }
func (o *orders) Pause()    { *o = append(*o, "pause") }
func (o *orders) Continue() { *o = append(*o, "continue") }
func (o *orders) Abort()    { *o = append(*o, "abort") }

// scene plays events and keys to a model, on a clock of its own.
type scene struct {
	*model
	orders *orders
	waves  []plan.Wave
	quit   bool
}

func newScene(width, height int) *scene {
	s := &scene{orders: &orders{}}
	s.model = newModel(s.orders, false, time.Date(2027, 3, 6, 22, 0, 0, 0, time.UTC))
	s.send(tea.WindowSizeMsg{Width: width, Height: height})
	return s
}

func (s *scene) send(msg tea.Msg) {
	if _, cmd := s.Update(msg); cmd != nil {
		_, s.quit = cmd().(tea.QuitMsg)
	}
}

func (s *scene) emit(data ...event.Data) *scene {
	var batch eventsMsg
	for _, d := range data {
		if p, ok := d.(event.Preview); ok {
			s.waves = p.Plan.Waves(p.Nodes)
		}
		batch = append(batch, event.Event{Time: s.now, Data: d})
	}
	s.send(batch)
	return s
}

func (s *scene) after(d time.Duration) *scene {
	s.now = s.now.Add(d)
	return s
}

func (s *scene) keys(keys ...string) *scene {
	named := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft,
		"right": tea.KeyRight, "pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "home": tea.KeyHome, "end": tea.KeyEnd,
	}
	for _, k := range keys {
		switch {
		case k == "ctrl+c":
			s.send(tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl})
		case named[k] != 0:
			s.send(tea.KeyPressMsg{Code: named[k]})
		default:
			s.send(tea.KeyPressMsg{Code: rune(k[0]), Text: k})
		}
	}
	return s
}

func (s *scene) text() string {
	lines := strings.Split(ansi.Strip(s.View().Content), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s *scene) start(p event.Preview) *scene {
	return s.emit(p).keys("y").emit(event.Started{Run: "k7x2m", At: s.now}, gates())
}

// through plays whole waves up to the one given, and opens that one.
func (s *scene) through(index int) *scene {
	for _, w := range s.waves[s.steps.done:index] {
		data := []event.Data{event.WaveStarted{Wave: w}}
		for _, name := range w.Nodes {
			data = append(data, leftBy(w.Action, name))
		}
		s.emit(data...).after(31 * time.Second).emit(event.WaveFinished{Index: w.Index})
	}
	return s.emit(event.WaveStarted{Wave: s.waves[index]})
}

func leftBy(step plan.Step, node string) event.NodeChanged {
	c := event.NodeChanged{Node: node, State: event.NodeDrained}
	switch {
	case step.Kind == plan.StepUntaint:
		c.State, c.Changes = event.NodeDone, []string{"-maintenance:NoSchedule"}
	case step.Effect == corev1.TaintEffectPreferNoSchedule:
		c.State, c.Changes = event.NodeSoft, []string{"+dedicated=batch:PreferNoSchedule"}
	case step.Kind == plan.StepTaint:
		c.State, c.Changes = event.NodeHard, []string{"+dedicated=batch:NoSchedule"}
	}
	return c
}

func (s *scene) wait(spent, left time.Duration, waits ...event.Wait) *scene {
	return s.emit(event.Waiting{Waits: waits, Since: s.now, Deadline: s.now.Add(spent + left)}).after(spent)
}

// gates gives the built-in gates, clean but for those given.
func gates(others ...checks.Gate) event.GatesChanged {
	var g event.GatesChanged
	for _, name := range []string{"pending pods", "scheduler events", "workloads", "nodes"} {
		gate := checks.Gate{Name: name, State: checks.GateClean}
		for _, other := range others {
			if other.Name == name {
				gate = other
			}
		}
		g.Gates = append(g.Gates, gate)
	}
	return g
}

func named(format string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(format, i+1)
	}
	return names
}

func standardPlan() *plan.Plan {
	const soak = 30 * time.Second
	one := plan.Amount{Value: 1}
	return &plan.Plan{
		Name: "reserve-batch", Taints: []plan.Taint{{Key: "dedicated", Value: "batch"}}, Nodes: plan.Nodes{Selector: "pool=batch"},
		Gates: plan.Gates{Soak: soak, Timeout: 5 * time.Minute}, OnFailure: plan.Rollback,
		Steps: []plan.Step{
			{Kind: plan.StepPrecheck},
			{Kind: plan.StepTaint, Effect: corev1.TaintEffectPreferNoSchedule, Nodes: one, Soak: soak},
			{Kind: plan.StepTaint, Effect: corev1.TaintEffectNoSchedule, Nodes: one, Soak: soak},
			{Kind: plan.StepTaint, Effect: corev1.TaintEffectNoSchedule, Batch: plan.Amount{Value: 25, Percent: true}, Soak: soak},
			{Kind: plan.StepDrain, Effect: corev1.TaintEffectNoExecute, Batch: one, Soak: soak},
		},
	}
}

func maintenancePlan() *plan.Plan {
	p := standardPlan()
	p.Name, p.Taints = "patch-os", []plan.Taint{{Key: "maintenance"}}
	p.Steps = []plan.Step{{Kind: plan.StepEach, Batch: plan.Amount{Value: 2}, Steps: []plan.Step{
		{Kind: plan.StepDrain, Effect: corev1.TaintEffectNoSchedule, EvictAll: true, Cordon: true, Soak: p.Gates.Soak},
		{Kind: plan.StepRun, Command: []string{"./patch.sh"}, Reboot: true, Soak: p.Gates.Soak},
		{Kind: plan.StepUntaint, Soak: p.Gates.Soak},
	}}}
	return p
}

var production = event.Cluster{Context: "prod-eu-1", Server: "https://prod-eu-1.example:6443", Version: "v1.37.2", Nodes: 8}

func previewOf(p *plan.Plan, targets []string, findings ...checks.Finding) event.Preview {
	r := &checks.Report{Verdict: checks.Pass, Nodes: targets, Waves: p.Waves(targets), Findings: findings, Room: []checks.Room{
		{Resource: "cpu", Nodes: 4, Allocatable: 32000, Before: 11000, After: 19500},
		{Resource: "memory", Nodes: 4, Allocatable: 128 << 30, Before: 40 << 30, After: 61 << 30},
	}}
	for i, node := range targets {
		for _, workload := range []string{"shop/api", "shop/checkout", "shop/web"} {
			pod := fmt.Sprintf("%s-6d5f9-%03d", workload, i+1)
			r.Moves = append(r.Moves, checks.Move{Pod: pod, Workload: workload, Kind: "Deployment", From: node, To: "web-1", Method: "surge"})
		}
		r.Stays = append(r.Stays, checks.Stay{Pod: fmt.Sprintf("kube-system/cni-%03d", i+1), Node: node, Why: "a DaemonSet's pod"})
	}
	for _, f := range findings {
		if f.Severity == checks.Blocker {
			r.Verdict = checks.Blocked
		}
	}
	cluster := production
	cluster.Nodes = len(targets) + 4
	return event.Preview{Report: r, Plan: p, Cluster: cluster, Total: len(r.Waves)}
}

func standardPreview(findings ...checks.Finding) event.Preview {
	return previewOf(standardPlan(), named("batch-%d", 4), findings...)
}

var (
	downtime = checks.Finding{
		Code: checks.Downtime, Severity: checks.Warning, Message: "Deployment shop/search has one replica, and it will move",
		Fix: "add a replica first, or take surge: false out of the drain.",
	}
	stranded = checks.Finding{
		Code: checks.Stranded, Severity: checks.Blocker,
		Message: "Deployment shop/checkout (3 pods) would have no node to run on\n" +
			"4 nodes  match its selector pool=batch, but this plan taints them dedicated=batch:NoSchedule\n8 nodes  do not match pool=batch",
		Fix: "add this toleration and roll it out first, or change its nodeSelector.\n- {key: dedicated, value: batch, effect: NoSchedule}",
	}
	soak = event.Wait{Reason: event.ReasonSoak, Message: "the gates to stay clean"}
)
