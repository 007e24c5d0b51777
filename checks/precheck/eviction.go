package precheck

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// judgeEviction raises what would be lost with the pod itself, wherever its replacement goes.
func (sim *simulation) judgeEviction(drain plan.Step, m *mover) {
	sim.judgeSelf(m, "the drain would evict it")
	if m.pod.Labels[podfilter.DrainLabel] == "wait-completed" && podfilter.RunsForever(m.pod) {
		sim.blockOrWaive(checks.DoNotEvict, m, "is labelled "+podfilter.DrainLabel+"=wait-completed but never completes, so the drain would wait until its timeout",
			"ask its owners to move it or to remove the label. To evict it all the same:")
	}
	if m.fate.Completes {
		return
	}
	sim.judgeTimer(drain, m)
	sim.judgeShutdown(drain, m)
	sim.judgeJob(drain, m)

	if m.pod.Owner == (cluster.Ref{}) {
		sim.blockOrWaive(checks.UnmanagedPod, m, "has no controller, so nothing would bring it back", "move it yourself, or put it under a Deployment. To lose it:")
	}
	if volumes := unsafeVolumes(m.pod); len(volumes) > 0 {
		sim.found.raise(checks.LocalData, blocks, m.workload, m.origin, func() wording {
			return wording{
				says: "would lose what it keeps in the emptyDir " + words.Some(volumes),
				fix: "save what matters first. If it is scratch space, give the pod the annotation " +
					cluster.SafeLocalVolumes + `: "` + strings.Join(m.pod.Spec.EmptyDirs, ",") + `", or waive this:`,
				paste: waiver.YAML(checks.LocalData, m.workload),
			}
		})
	}
	if mark := optOut(m.pod, sim.Now); mark != "" {
		sim.blockOrWaive(checks.DoNotEvict, m, "asks not to be evicted, with "+mark, "ask its owners to move it or to remove the annotation. To evict it all the same:")
	}
}

// blockOrWaive raises a blocker whose fix ends in the offer of a waiver.
func (sim *simulation) blockOrWaive(code checks.Code, m *mover, says, fix string) {
	sim.found.raise(code, blocks, m.workload, m.origin, func() wording {
		return wording{says: says, fix: fix, paste: waiver.YAML(code, m.workload)}
	})
}

func (sim *simulation) judgeSelf(m *mover, harm string) {
	if sim.Self == "" || m.origin.ID() != sim.Self {
		return
	}
	sim.found.raise(checks.SelfEviction, bars, m.workload, m.origin, func() wording {
		return wording{
			says: "is where taintctl itself runs, on " + m.from + ", and " + harm,
			fix:  "run taintctl from outside the cluster, or keep its pod off the targets with node affinity.",
		}
	})
}

// unsafeVolumes names the disk-backed emptyDirs that nobody has called disposable.
func unsafeVolumes(pod *cluster.Pod) []string {
	if len(pod.Spec.EmptyDirs) == 0 || pod.Marks[cluster.SafeToEvict] == "true" {
		return nil
	}
	disposable := strings.FieldsFunc(pod.Marks[cluster.SafeLocalVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	return slices.DeleteFunc(slices.Clone(pod.Spec.EmptyDirs), func(name string) bool {
		return slices.Contains(disposable, name) || sidecarVolume(name)
	})
}

// sidecarVolume reports whether a service mesh, a secrets agent or a tracer injects
// an emptyDir of that name, and fills it afresh in each pod.
func sidecarVolume(name string) bool {
	return slices.ContainsFunc([]string{
		"istio-data", "istio-envoy", "workload-socket", "credential-socket", "workload-certs", "gke-workload-certificate",
		"linkerd-proxy-init-xtables-lock", "linkerd-identity-end-entity", "consul-connect-inject-data", "kuma-sidecar-tmp", "kuma-init-tmp",
		"vault-secrets", "home-init", "home-sidecar", "dapr-unix-domain-socket", "dapr-components-unix-domain-socket",
		"opentelemetry-auto-instrumentation*", "datadog-auto-instrumentation*", "gke-gcsfuse-tmp", "gke-gcsfuse-cache",
	}, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// optOut returns the annotation by which the pod refuses eviction at that time, or "".
func optOut(pod *cluster.Pod, now time.Time) string {
	if pod.Marks[cluster.SafeToEvict] == "false" {
		return cluster.SafeToEvict + "=false"
	}
	if pod.Marks[cluster.DoNotEvict] == "true" {
		return cluster.DoNotEvict + "=true"
	}
	value := pod.Marks[cluster.DoNotDisrupt]
	if value == "" {
		return ""
	}
	// A duration counts from the pod's start, so one that has not started has all of it left.
	lasts, err := time.ParseDuration(value)
	if value == "true" || err == nil && lasts > 0 && (pod.Started.IsZero() || now.Before(pod.Started.Add(lasts))) {
		return cluster.DoNotDisrupt + "=" + value
	}
	return ""
}

// judgeJob counts the eviction against the Job's retries, together with those of its other pods.
func (sim *simulation) judgeJob(drain plan.Step, m *mover) {
	retries, counts := sim.Snapshot.JobRetries(m.origin)
	if !counts || drain.WaitForJobs > 0 {
		return
	}
	if sim.jobLosses[m.pod.Owner]++; sim.jobLosses[m.pod.Owner] <= retries {
		return
	}
	sim.found.raise(checks.JobInterrupted, blocks, m.workload, m.origin, func() wording {
		return wording{
			says:   "would fail for good, since an eviction counts as a failed pod",
			detail: []string{fmt.Sprintf("retries left to %s: %d", m.pod.Owner, retries)},
			fix:    "give it time to finish, or have its podFailurePolicy ignore the condition DisruptionTarget.",
			paste:  []string{"drain: {waitForJobs: 30m, timeout: 45m}"},
		}
	})
}

// judgeTimer tells of a pod that tolerates NoExecute for a while.
func (sim *simulation) judgeTimer(drain plan.Step, m *mover) {
	lasts := podfilter.ToleranceOf(m.pod.Spec, sim.Plan.Taints, drain.Effect).Lasts
	switch {
	case lasts == 0:
	case lasts < drain.Timeout:
		sim.found.raise(checks.TimedToleration, warns, m.workload, m.origin, func() wording {
			return wording{
				says: "tolerates the taint for " + words.Duration(lasts) + ", and is evicted that long after its node's drain begins",
				fix:  "nothing, if that is meant. To keep it there, take tolerationSeconds out of its toleration.",
			}
		})
	default:
		sim.found.raise(checks.TimedToleration, blocks, m.workload, m.origin, func() wording {
			return wording{
				says:  "tolerates the taint for " + words.Duration(lasts) + ", and the drain gives up after " + words.Duration(drain.Timeout),
				fix:   "lower its tolerationSeconds, or give the drain longer.",
				paste: []string{"drain: {effect: NoExecute, timeout: " + words.Duration(lasts+drain.Timeout) + "}"},
			}
		})
	}
}

// judgeShutdown tells of a pod that has asked for longer to stop than the drain has left by then. Most stop sooner, so it does not block.
func (sim *simulation) judgeShutdown(drain plan.Step, m *mover) {
	grace := m.fate.StopsWithin(m.origin)
	if grace <= corev1.DefaultTerminationGracePeriodSeconds*time.Second || m.fate.After >= drain.Timeout || m.fate.After+grace < drain.Timeout {
		return
	}
	sim.found.raise(checks.SlowShutdown, warns, m.workload, m.origin, func() wording {
		return wording{
			says:  "may take " + words.Duration(grace) + " to stop, and the drain gives up after " + words.Duration(drain.Timeout),
			fix:   "nothing, if it stops sooner. Otherwise cut it short with the drain's gracePeriod, or give the drain longer.",
			paste: []string{"drain: {timeout: " + words.Duration(m.fate.After+grace+drain.Timeout) + "}"},
		}
	})
}
