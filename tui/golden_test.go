package tui

import (
	"flag"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func draining(s *scene) *scene {
	pod := func(name string, state event.PodState) event.PodChanged {
		return event.PodChanged{Pod: name + "-6d5f9-002", Workload: name, Node: s.nodes.list[1].name, State: state}
	}
	s.through(8).emit(pod("shop/web", event.PodEvicted), pod("shop/checkout", event.PodEvicted)).after(4 * time.Second)
	s.emit(pod("shop/web", event.PodGone), event.NodeChanged{Node: s.nodes.list[1].name, State: event.NodeDraining, PodsLeft: 2})
	return s.wait(12*time.Second, 14*time.Minute,
		event.Wait{Reason: event.ReasonBudget, Message: "PodDisruptionBudget shop/api (2 of 3 healthy, needs 2)"},
		event.Wait{Reason: event.ReasonTerminating, Message: "shop/checkout-6d5f9-002 to shut down"})
}

func inTrouble(s *scene) *scene {
	g := gates(checks.Gate{Name: "pending pods", State: checks.GateHolding, Detail: "shop/report-5c8d-x2k has no node to run on"})
	g.Pending = []checks.PendingPod{
		{Pod: "ml/train-0", Reason: "no node has nvidia.com/gpu"},
		{Pod: "shop/report-5c8d-x2k", Reason: "does not tolerate dedicated=batch:NoSchedule", Counts: true},
	}
	s.start(standardPreview()).through(5).emit(g, event.ClusterEvent{
		Object: "shop/report-5c8d-x2k", Reason: "FailedScheduling",
		Message: "0/8 nodes are available: 4 node(s) had untolerated taint(s), 4 node(s) didn't match Pod's node affinity/selector.",
	})
	return s.wait(9*time.Second, 21*time.Second, event.Wait{Reason: event.ReasonGate, Message: "the gates to become clean"})
}

var gateFailure = event.Cause{
	Reason:  event.ReasonGate,
	Message: "gate pending pods failed: shop/report-5c8d-x2k has no node to run on\nit does not tolerate dedicated=batch:NoSchedule",
}

func rollingBackScene(s *scene) *scene {
	return inTrouble(s).emit(
		event.RollbackStarted{Cause: gateFailure, Nodes: []string{"batch-2", "batch-1"}},
		event.NodeChanged{Node: "batch-2", State: event.NodeRestored, Changes: []string{"-dedicated=batch:NoSchedule"}})
}

func hooks(s *scene) *scene {
	s.start(previewOf(maintenancePlan(), named("worker-%02d", 12))).through(7).emit(
		event.NodeChanged{Node: "worker-05", State: event.NodeHook}, event.NodeChanged{Node: "worker-06", State: event.NodeHook},
		event.HookOutput{Node: "worker-05", Line: "Unpacking linux-image-6.12"},
		event.HookOutput{Node: "worker-06", Line: "Setting up openssl"},
		event.NodeChanged{Node: "worker-06", State: event.NodeRebooting})
	return s.wait(40*time.Second, 29*time.Minute, event.Wait{Reason: event.ReasonHook, Message: "./patch.sh on worker-05"})
}

var undo = event.RollbackPreview{Name: "reserve-batch", Run: "k7x2m", Cluster: production, UnfinishedHooks: []string{"batch-2"}, Nodes: []event.NodeChanges{
	{Node: "batch-1", Changes: []string{"+dedicated=batch:NoSchedule"}}, {Node: "batch-2", Changes: []string{"+dedicated=batch:NoSchedule"}},
}}

// screens has every screen that an operator can meet.
var screens = map[string]func(*scene){
	"loading": func(s *scene) {
		s.emit(event.Loading{Resource: "pods", Count: 41200}, event.Notice{Message: "trying again: connection reset by peer"})
	},
	"lock": func(s *scene) {
		s.wait(4*time.Second, 11*time.Second, event.Wait{Reason: event.ReasonLock, Message: "the lock of a dead run to expire"})
	},
	"preview": func(s *scene) { s.emit(standardPreview(downtime)) },
	"blocked": func(s *scene) {
		s.emit(standardPreview(stranded, downtime), event.Result{Outcome: event.Blocked, Name: "reserve-batch"})
	},
	"window": func(s *scene) {
		s.emit(standardPreview()).keys("y").wait(time.Hour, 3*time.Hour, event.Wait{Reason: event.ReasonWindow, Message: "the window to open"})
	},
	"soak":     func(s *scene) { s.start(standardPreview()).through(4).wait(18*time.Second, 12*time.Second, soak) },
	"draining": func(s *scene) { draining(s.start(standardPreview())) },
	"pods":     func(s *scene) { draining(s.start(standardPreview())).keys("enter") },
	"log":      func(s *scene) { draining(s.start(standardPreview())).keys("l") },
	"help":     func(s *scene) { draining(s.start(standardPreview())).keys("?") },
	"abort":    func(s *scene) { draining(s.start(standardPreview())).keys("r") },
	"close":    func(s *scene) { draining(s.start(standardPreview())).keys("q") },
	"paused": func(s *scene) {
		s.start(standardPreview()).through(2).emit(event.PauseChanged{State: event.PauseHolding}).
			wait(time.Minute, 59*time.Minute, event.Wait{Reason: event.ReasonOperator, Message: "the operator to continue"})
	},
	"pending":      func(s *scene) { inTrouble(s) },
	"rolling-back": func(s *scene) { rollingBackScene(s) },
	"rolled-back": func(s *scene) {
		rollingBackScene(s).emit(event.NodeChanged{Node: "batch-1", State: event.NodeRestored}, event.Result{
			Outcome: event.RolledBack, Name: "reserve-batch", Cause: &gateFailure, Restored: []string{"batch-2", "batch-1"}, Rescheduled: 1,
		})
	},
	"done": func(s *scene) {
		r := event.Result{Outcome: event.Succeeded, Name: "reserve-batch", Moved: 12, Elapsed: 341 * time.Second}
		for _, name := range named("batch-%d", 4) {
			r.Changed = append(r.Changed, event.NodeChanges{Node: name, Changes: []string{"+dedicated=batch:NoExecute"}})
		}
		s.start(standardPreview()).through(10).emit(event.NodeChanged{Node: "batch-4", State: event.NodeDrained}, event.WaveFinished{Index: 10}, r)
	},
	"hooks":       func(s *scene) { hooks(s) },
	"hook-output": func(s *scene) { hooks(s).keys("enter") },
	"stopped": func(s *scene) {
		hooks(s).emit(event.NodeChanged{Node: "worker-05", State: event.NodeKept}, event.Result{
			Outcome: event.Stopped, Name: "patch-os", Done: named("worker-%02d", 4), UnfinishedHooks: []string{"worker-05"},
			Cause:   &event.Cause{Reason: event.ReasonHook, Message: "./patch.sh failed on worker-05: exit status 100"},
			Changed: []event.NodeChanges{{Node: "worker-05", Changes: []string{"+maintenance:NoSchedule"}, Kept: "its hook failed"}},
		})
	},
	"undo": func(s *scene) { s.emit(event.Notice{Message: "the run record is missing"}, undo) },
	"undo-nothing": func(s *scene) {
		s.emit(event.RollbackPreview{Name: "reserve-batch", Run: "k7x2m", Cluster: production}).keys("y").
			emit(event.RollbackStarted{}, event.Result{Outcome: event.Succeeded, Name: "reserve-batch"})
	},
	"no-nodes": func(s *scene) {
		s.emit(previewOf(standardPlan(), nil, checks.Finding{Code: checks.NoNodes, Severity: checks.Blocker, Message: "no node has pool=batch"}))
	},
	"undoing": func(s *scene) {
		s.emit(undo).keys("y").emit(
			event.RollbackStarted{Cause: event.Cause{Reason: event.ReasonOperator, Message: "the rollback command"}, Nodes: named("batch-%d", 2)},
			event.NodeChanged{Node: "batch-2", State: event.NodeRestored})
	},
	"watching": func(s *scene) {
		p := standardPreview()
		p.Moves, p.Stays, p.Room, s.following = nil, nil, nil, true
		s.emit(p, event.Started{At: s.now.Add(-time.Hour)}, gates()).through(4).wait(time.Second, 29*time.Second, soak)
	},
	"1000-preview": func(s *scene) { s.emit(previewOf(standardPlan(), named("node-%04d", 1000))) },
	"1000-nodes": func(s *scene) {
		s.start(previewOf(standardPlan(), named("node-%04d", 1000))).through(447).
			emit(event.NodeChanged{Node: "node-0441", State: event.NodeDraining, PodsLeft: 17})
	},
	"long-names": func(s *scene) {
		p := previewOf(standardPlan(), named("gke-production-europe-west4-batch-pool-n2-highmem-64-9f3c2a1b-%04d", 4))
		p.Cluster.Context = "arn:aws:eks:eu-central-1:123456789012:cluster/payments-production-frankfurt-blue"
		draining(s.start(p))
	},
	"wide-names": func(s *scene) {
		p := previewOf(standardPlan(), named("東京リージョンのバッチ処理用ノード🚀%d", 4))
		p.Cluster.Context = "本番クラスタ"
		draining(s.start(p))
	},
	"escapes": func(s *scene) {
		hooks(s).emit(
			event.HookOutput{Node: "worker-05", Line: "\x1b[2J\x1b[Hcleared \x1b]0;title\x07titled \x1b]52;c;eA==\x1b\\copied\rreturned\u202e reversed"},
			event.Notice{Message: "\x1b[?1049lleft\x1b[31m red\x00\x9b"})
	},
}

func TestScreens(t *testing.T) {
	for name, play := range screens {
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			file := fmt.Sprintf("%s.%dx%d.txt", name, size[0], size[1])
			t.Run(file, func(t *testing.T) {
				s := newScene(size[0], size[1])
				play(s)
				golden(t, file, s.text())
			})
		}
	}
}

func TestColours(t *testing.T) {
	for name, background := range map[string]color.Color{"dark": color.Black, "light": color.White, "unknown": nil} {
		t.Run(name, func(t *testing.T) {
			s := newScene(80, 24)
			if background != nil {
				s.send(tea.BackgroundColorMsg{Color: background})
			}
			golden(t, "pending."+name+".ansi", inTrouble(s).View().Content+"\n")
		})
	}
}

func golden(t *testing.T, file, got string) {
	t.Helper()
	path := filepath.Join("testdata", file)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the screen has changed; if it should have, run with -update (-want +got):\n%s", diff)
	}
}
