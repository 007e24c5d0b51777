package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

func (a *auditor) judgeGaps() {
	effects := []gapEffect{{"pools, campers and whatever else depends on a taint are not audited", []cluster.Resource{cluster.Nodes}}}
	// Manifests bring their own workloads.
	if !a.Declared {
		effects = append(effects,
			gapEffect{"campers and shares of pools are not audited", []cluster.Resource{cluster.Pods}},
			gapEffect{"those workloads are judged by their pods alone", a.missedWorkloads()})
	}
	a.findings = append(a.findings, gapFindings(a.Snapshot, effects)...)
	if kinds := a.Snapshot.Unapplied(); len(kinds) > 0 {
		a.raise(nil, checks.Finding{
			Code:    checks.Unchecked,
			Message: "The manifests bring no workload to audit; skipped: " + words.Some(kinds),
			Fix:     "if they are meant to bring workloads, pipe in the output of helm template or kustomize build.",
		})
	}
}

// missedWorkloads lists the kinds of workload whose absence matters. A file holds no
// CronJob when the cluster has none, so it is at fault only if a pod names such an owner.
func (a *auditor) missedWorkloads() []cluster.Resource {
	resources := map[string]cluster.Resource{
		cluster.KindDeployment: cluster.Deployments, cluster.KindReplicaSet: cluster.ReplicaSets, cluster.KindStatefulSet: cluster.StatefulSets,
		cluster.KindDaemonSet: cluster.DaemonSets, cluster.KindJob: cluster.Jobs, cluster.KindCronJob: cluster.CronJobs,
	}
	var missed []cluster.Resource
	for _, gap := range a.Snapshot.Gaps() {
		for kind, resource := range resources {
			if resource == gap.Resource && (gap.Forbidden || slices.ContainsFunc(a.Snapshot.Workloads(), func(w *cluster.Workload) bool { return w.Kind == kind })) {
				missed = append(missed, resource)
			}
		}
	}
	return missed
}

// gapEffect says what goes unchecked when one of the resources is missing from a snapshot.
type gapEffect struct {
	effect    string
	resources []cluster.Resource
}

func gapFindings(s *cluster.Snapshot, effects []gapEffect) []checks.Finding {
	var findings []checks.Finding
	for _, e := range effects {
		var names []string
		forbidden := false
		for _, gap := range s.Gaps() {
			if slices.Contains(e.resources, gap.Resource) {
				names, forbidden = append(names, string(gap.Resource)), gap.Forbidden
			}
		}
		if len(names) == 0 {
			continue
		}
		f := checks.Finding{Code: checks.Unchecked, Severity: checks.Warning, Nodes: []string{}}
		if forbidden {
			f.Message = fmt.Sprintf("You may not list %s, so %s", strings.Join(names, ", "), e.effect)
			f.Fix = "ask for the right to list them, or for a file to give to --snapshot."
		} else {
			f.Message = fmt.Sprintf("The snapshot has no %s, so %s", strings.Join(names, ", "), e.effect)
			f.Fix = "save it again with this, which also records the kinds of which the cluster has none.\n" + strings.Join(cluster.SaveCommand(), "\n")
		}
		findings = append(findings, f)
	}
	return findings
}
