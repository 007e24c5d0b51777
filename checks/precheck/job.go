package precheck

import (
	"fmt"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkJob reports a run-once pod whose work an eviction would end. For a Job, it counts
// the eviction against its retries, together with those of its other pods, which evicted has by Job.
func checkJob(rules move.Rules, s *cluster.Snapshot, evicted map[cluster.Ref]int, d *displacedPod, found *findingSet) {
	if gang := s.GangOf(d.origin); gang != nil && d.move.RunsOnce() {
		checkGang(s, gang, d, found)
		return
	}
	if d.pod.Owner.Kind != cluster.KindJob {
		checkRunOnce(rules.Plan, d, found)
		return
	}
	if d.move.Reason == move.JobAtWork && s.Stuck(d.pod) {
		found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
			return message{
				says:   "is not going to finish, and an eviction would fail its Job for good",
				detail: []string{d.pod.Name + " is in " + d.pod.Waiting},
				fix:    remedy.Text("mend it, or delete the Job."),
				waive:  "To let the Job fail",
			}
		})
	}
	retries, counts := s.JobRetries(d.origin)
	if !counts || d.move.Finishes || rules.SparesJobs(d.workload) {
		return
	}
	evicted[d.pod.Owner]++
	if evicted[d.pod.Owner] <= retries {
		return
	}
	found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
		return message{
			says:   "would fail for good, since an eviction counts as a failed pod",
			detail: []string{fmt.Sprintf("retries left to %s: %d", d.pod.Owner, retries)},
			fix:    remedy.Text("give it time to finish, or have its podFailurePolicy ignore the condition DisruptionTarget."),
			paste:  []remedy.Phrase{remedy.DrainWith(timeToFinish()...)},
		}
	})
}

// checkGang reports a pod whose eviction would end the work of all its gang, however many retries its own Job has.
func checkGang(s *cluster.Snapshot, gang *cluster.Gang, d *displacedPod, found *findingSet) {
	stuck := d.move.AtWork() && s.Stuck(d.pod)
	if d.move.Finishes && !stuck || d.pod != d.origin || d.pod.Terminating {
		return
	}
	found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
		var others []string
		for _, pod := range gang.Pods {
			if pod != d.origin {
				others = append(others, pod.Name)
			}
		}
		msg := message{
			says:  "is part of " + gang.String() + ", and an eviction would end the work of all its pods",
			fix:   remedy.Format("give it time to finish, %s.", remedy.With(timeToFinish()...)),
			waive: "To let it fail or start again",
		}
		if len(others) > 0 {
			msg.detail = []string{"the others: " + words.Some(others)}
		}
		if stuck {
			msg.detail = append(msg.detail, d.pod.Name+" is in "+d.pod.Waiting+", so it is not going to finish")
			msg.fix = remedy.Text("mend it, or delete the job.")
		}
		return msg
	})
}

// checkRunOnce is for a pod whose owner does not say whether it would try again.
func checkRunOnce(p *plan.Plan, d *displacedPod, found *findingSet) {
	lossAccepted := d.pod.Owner == cluster.Ref{} && waiver.For(p, checks.UnmanagedPod, d.workload) != nil
	if !d.move.RunsOnce() || d.move.Finishes || d.pod != d.origin || d.pod.Terminating || lossAccepted {
		return
	}
	found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
		return message{
			says:  "runs once, and an eviction would end its work",
			fix:   remedy.Format("give it time to finish, %s.", remedy.With(timeToFinish()...)),
			waive: "If its owner tries it again, or moves it itself",
		}
	})
}

func timeToFinish() []remedy.Setting {
	return []remedy.Setting{{Option: remedy.WaitForJobs, Value: "30m"}, timeoutOf(45 * time.Minute)}
}
