package comeback

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// Down returns those of the webhooks that have no Ready pod.
func Down(hooks []*cluster.Webhook) []*cluster.Webhook {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook *cluster.Webhook) bool { return slices.ContainsFunc(hook.Servers, (*cluster.Pod).Serving) })
}

// withoutWebhooks says what becomes of the replacement while the webhooks that do not answer stay so. A dry run has the last word.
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
	if obstacle.Says == "" && answer.Made != nil {
		obstacle = Obstacle{Cause: Injection, Says: j.notInjected(answer.Made, pod)}
	}
	if obstacle.Says == "" {
		return nil
	}
	return []Obstacle{obstacle}
}

// notInjected is empty unless a dry run has come back without a sidecar, and a webhook that was passed over can be the cause.
// One that is Ready may still be out of reach, or have a certificate that has expired.
func (j *Judge) notInjected(made *Made, pod *cluster.Pod) string {
	hooks := j.snapshot.OptionalMutators(pod)
	if len(hooks) == 0 {
		return ""
	}
	had, gets := sets.New(j.snapshot.Injected(pod)...), sets.New(made.Containers...)
	// A container that is new shows an injector at work, which may have renamed its own.
	if !had.IsSuperset(gets) || had.Equal(gets) {
		return ""
	}
	return "a dry run of its replacement lacks its " + words.Some(sets.List(had.Difference(gets))) + ", and a webhook that admits it fails open: " + words.Some(hooks)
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
