package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkWebhooks adds cannot-return for the pods whose replacements need a webhook that would not be there to answer.
// The drain moves a webhook's pods first, so that is only one which stays down, or needs itself. One that is down already is checkReturn's.
func checkWebhooks(s *cluster.Snapshot, hooks []*cluster.Webhook, drain plan.Step, displaced []*displacedPod, found *findingSet) {
	for _, hook := range hooks {
		if hook.Conditional || len(hook.Servers) == 0 {
			continue
		}
		up := slices.DeleteFunc(slices.Clone(hook.Servers), func(pod *cluster.Pod) bool { return !pod.Serving() })
		staysUp := len(up)
		for _, d := range displaced {
			if d.staysDown() && slices.Contains(up, d.origin) {
				staysUp--
			}
		}
		for _, d := range displaced {
			if d.next == nil || !comeback.AtStake(s, d.origin) || !s.Admits(hook, d.next) {
				continue
			}
			switch {
			case slices.Contains(up, d.origin):
				if hook.FailsClosed && len(up) == 1 && d.move.Method.Paced {
					found.add(checks.CannotReturn, blocker, d.workload, d.origin, func() message { return describeOwnWebhook(s, hook, drain, d) })
				}
			case staysUp == 0 && len(up) > 0:
				checkWithoutWebhook(s, hook, d, found)
			}
		}
	}
}

// checkWithoutWebhook is for a pod that is made while the webhook waits for a node.
func checkWithoutWebhook(s *cluster.Snapshot, hook *cluster.Webhook, d *displacedPod, found *findingSet) {
	msg := message{
		detail: []string{s.WorkloadOf(hook.Servers[0]).String() + " serves that webhook, and would be down since no other node takes it"},
		fix:    remedy.Text("give the webhook another node to run on."),
		waive:  moveAnyway,
	}
	switch injected := s.Injected(d.origin); {
	case hook.FailsClosed:
		msg.says = "could not come back without the webhook " + hook.Name
	case hook.Mutates && len(injected) > 0:
		msg.says = "could come back without its " + words.Some(injected) + ", for want of the webhook " + hook.Name
	default:
		return
	}
	found.add(checks.CannotReturn, blocker, d.workload, d.origin, func() message { return msg })
}

func describeOwnWebhook(s *cluster.Snapshot, hook *cluster.Webhook, drain plan.Step, d *displacedPod) message {
	return message{
		says:   "could not come back: its only Ready pod serves the webhook " + hook.Name + ", which must admit the replacement",
		detail: whyNoSurge(s, drain, d),
		fix:    remedy.Text("add a replica, or have the webhook's namespaceSelector or objectSelector leave out its own pods."),
		waive:  moveAnyway,
	}
}
