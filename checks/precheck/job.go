package precheck

import (
	"fmt"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
)

// checkJob reports a run-once pod whose work an eviction would end. For a Job, it counts
// the eviction against its retries, together with those of its other pods.
func checkJob(f *facts, account *replicaAccount, d *displacedPod, found *findingSet) {
	if d.pod.Owner.Kind != cluster.KindJob {
		checkRunOnce(f, d, found)
		return
	}
	retries, counts := f.snapshot.JobRetries(d.origin)
	if !counts || d.move.Finishes || account.failJobPod(d.pod.Owner) <= retries {
		return
	}
	found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
		return message{
			says:   "would fail for good, since an eviction counts as a failed pod",
			detail: []string{fmt.Sprintf("retries left to %s: %d", d.pod.Owner, retries)},
			fix:    "give it time to finish, or have its podFailurePolicy ignore the condition DisruptionTarget.",
			paste:  []string{"drain: {waitForJobs: 30m, timeout: 45m}"},
		}
	})
}

// checkRunOnce is for a pod whose owner does not say whether it would try again.
func checkRunOnce(f *facts, d *displacedPod, found *findingSet) {
	lossAccepted := d.pod.Owner == cluster.Ref{} && waiver.For(f.plan, checks.UnmanagedPod, d.workload) != nil
	if !d.move.RunsOnce() || d.move.Finishes || d.pod != d.origin || d.pod.Terminating || lossAccepted {
		return
	}
	found.add(checks.JobInterrupted, blocker, d.workload, d.origin, func() message {
		return message{
			says:     "runs once, and an eviction would end its work",
			fix:      "give it time to finish, with drain: {waitForJobs: 30m, timeout: 45m}. If its owner tries it again, or moves it itself:",
			waivable: true,
		}
	})
}
