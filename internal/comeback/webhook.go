package comeback

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// Down returns those of the webhooks that have no Ready pod.
func Down(hooks []*cluster.Webhook) []*cluster.Webhook {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook *cluster.Webhook) bool { return slices.ContainsFunc(hook.Servers, (*cluster.Pod).Serving) })
}

// withoutWebhooks says what becomes of the replacement while the webhooks that are down stay so. A dry run has the last word.
func (j *Judge) withoutWebhooks(draft cluster.Draft, pod *cluster.Pod) []Obstacle {
	answer := j.evidence.DryRuns[draft.Template]
	obstacle := Obstacle{Cause: Webhook}
	for _, hook := range j.down() {
		if j.snapshot.Admits(hook, pod) && !j.snapshot.Serves(hook, pod) {
			if says := j.without(hook, answer, pod); says != "" {
				obstacle.Says, obstacle.Servers = says, append(obstacle.Servers, hook.Servers...)
			}
		}
	}
	if answer.Verdict == WebhookDown {
		obstacle.Says = "a dry run of its replacement fails: " + answer.Says
	}
	if obstacle.Says == "" {
		return nil
	}
	return []Obstacle{obstacle}
}

// without is empty if the pod does not need that webhook, or is not known to.
func (j *Judge) without(hook *cluster.Webhook, answer DryRun, pod *cluster.Pod) string {
	// With no answer to go by, one that has no pod at all may be what an uninstall has left.
	likelyNeeded := !hook.Conditional && len(hook.Servers) > 0
	if hook.FailsClosed {
		if answer.Verdict == WebhookDown || answer.Verdict == Unknown && likelyNeeded {
			return "the webhook " + hook.Name + " must admit it, and has no Ready pod"
		}
		return ""
	}
	lost := j.snapshot.Injected(pod)
	if answer.Made != nil {
		lost = slices.DeleteFunc(lost, func(name string) bool { return slices.Contains(answer.Made.Containers, name) })
	}
	if !hook.Mutates || len(lost) == 0 || answer.Made == nil && !likelyNeeded {
		return ""
	}
	return "it would lack its " + words.Some(lost) + ", since the webhook " + hook.Name + " has no Ready pod"
}
