package drain

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/waiver"
)

// webhook is one on the creation of pods that has a server among the drain's pods.
type webhook struct {
	*cluster.Webhook
	// servers has those tasks, the ones that have left included.
	servers []*task
}

// webhooks has those that the drain takes a server of, and those that are down, wherever they run.
type webhooks struct {
	moving []webhook
	down   []*cluster.Webhook
}

func webhooksOf(p *Pods, snapshot *cluster.Snapshot) webhooks {
	all := snapshot.Webhooks()
	hooks := webhooks{down: comeback.Down(all)}
	for _, hook := range all {
		var servers []*task
		for _, t := range p.all {
			if t.move.Method.Asks() && snapshot.Serves(hook, t.pod()) {
				servers = append(servers, t)
			}
		}
		if len(servers) > 0 {
			slices.SortFunc(servers, func(a, b *task) int { return strings.Compare(a.pod().Name, b.pod().Name) })
			hooks.moving = append(hooks.moving, webhook{hook, servers})
		}
	}
	return hooks
}

func (c *chooser) servesWebhook(t *task) bool {
	return slices.ContainsFunc(c.webhooks.moving, func(hook webhook) bool { return slices.Contains(hook.servers, t) })
}

func (c *chooser) lacksWebhook(t *task) bool {
	return !t.phase.begun() && slices.ContainsFunc(c.webhooks.down, func(hook *cluster.Webhook) bool { return c.snapshot.Admits(hook, t.pod()) })
}

// webhookWait has no pod made while a webhook that admits it is moving, since that would refuse it or leave out its sidecar.
func (c *chooser) webhookWait(t *task) (event.Wait, bool) {
	if t.phase.begun() {
		return event.Wait{}, false
	}
	for _, hook := range c.webhooks.moving {
		var reason event.Wait
		var held bool
		if slices.Contains(hook.servers, t) {
			reason, held = c.serverWait(hook, t)
		} else if c.snapshot.Admits(hook.Webhook, t.pod()) {
			reason, held = c.admittedWait(hook, t)
		}
		if held {
			return reason, true
		}
	}
	return event.Wait{}, false
}

// admittedWait holds a pod until the webhook's servers have left, and are available again. It does not wait for ever for one that
// cannot go, and the servers of two webhooks do not each wait for the other to go first.
func (c *chooser) admittedWait(hook webhook, t *task) (event.Wait, bool) {
	goesFirst := c.pods.patient(c.now) && !c.servesWebhook(t)
	for _, server := range hook.servers {
		if slices.Contains(c.pods.present, server) && (goesFirst || c.underWay(server)) {
			return wait.For(event.ReasonWebhook, "pod %s to move first: it serves the webhook %s", server.pod().ID(), hook.Name), true
		}
		w := server.workload()
		if count := c.pacer.count(w); server.phase.going() && count.Short() {
			return wait.For(event.ReasonWebhook, "%s to be %s again: it serves the webhook %s", w.Ref, gates.ReadyWord(w), hook.Name), true
		}
	}
	return event.Wait{}, false
}

// serverWait holds a server that would be evicted first while its webhook is needed: by a replacement that has yet to be made, or by its own.
func (c *chooser) serverWait(hook webhook, t *task) (event.Wait, bool) {
	if t.move.Method.HoldsRoom || !t.healthy() {
		return event.Wait{}, false
	}
	for _, pod := range c.comingPods() {
		if c.snapshot.Admits(hook.Webhook, pod) && !c.snapshot.Serves(hook.Webhook, pod) {
			return wait.For(event.ReasonOrder, "the replacement of pod %s to be made before the webhook %s moves", pod.ID(), hook.Name), true
		}
	}
	needsItself := hook.FailsClosed && !hook.Conditional && c.snapshot.Admits(hook.Webhook, t.pod())
	if !needsItself || waiver.For(c.pods.rules.Plan, checks.CannotReturn, t.workload()) != nil {
		return event.Wait{}, false
	}
	another := slices.ContainsFunc(hook.Servers, func(pod *cluster.Pod) bool {
		its := c.pods.all[pod.UID]
		return pod.Serving() && its != t && (its == nil || !c.underWay(its))
	})
	return wait.For(event.ReasonWebhook, "another pod to serve the webhook %s, which must admit the replacement of pod %s", hook.Name, t.pod().ID()), !another
}

// underWay reports whether the move has begun, or is due in this decision.
func (c *chooser) underWay(t *task) bool {
	return t.phase.begun() || slices.ContainsFunc(c.out.due, func(due candidate) bool { return due.task == t })
}
