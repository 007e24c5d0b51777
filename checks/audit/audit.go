// Package audit examines a cluster without a plan: who may ignore which taint,
// what looks wrong, and why a pod is where it is.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Input is what an audit examines.
type Input struct {
	Snapshot *cluster.Snapshot
	Now      time.Time
	// Namespace limits the audit to its workloads, and Declared to those of the manifests laid over the snapshot.
	// Either leaves out the findings about nodes alone.
	Namespace string
	Declared  bool
	// Nodes, unless nil, limits it to the nodes that it matches and the workloads that may use them.
	Nodes labels.Selector
	// TaintKey limits it to the pools that have the key and the tolerations that cover it.
	TaintKey string
	// Runs has, by name, the latest run of each plan whose record could be read.
	Runs map[string]LatestRun
	// Policies has, by taint, the policy that guards it. It is nil if they were not read.
	Policies map[string]string
	// Plans, if there are any, are what the nodes should be like.
	Plans []*plan.Plan
}

// LatestRun is where the latest run of a plan stands. One that is neither finished nor live was stopped, or died.
type LatestRun struct {
	ID             string
	Finished, Live bool
}

// Run says who may ignore which taint, and what looks wrong.
func Run(in Input) *TaintReport {
	a := newAuditor(in)
	report := &TaintReport{Namespace: in.Namespace, Pools: []Pool{}, DeviceTaints: deviceTaints(in)}
	a.selectPools(report)
	for _, w := range in.Snapshot.Workloads() {
		if in.Namespace != "" && w.Namespace != in.Namespace || in.Declared && !w.Declared {
			continue
		}
		audited := false
		for _, pods := range in.Snapshot.PodsByTemplate(w.Ref) {
			audited = a.audit(report, a.subjectOf(w, pods)) || audited
		}
		if audited {
			report.Workloads++
		}
	}
	if in.Namespace == "" && !in.Declared {
		a.checkNodes()
	}
	if !in.Declared {
		a.checkReleased()
	}
	for _, f := range (drift{in: in, index: a.index, selected: a.selected, covers: a.covers}).findings() {
		a.add(nil, f)
	}
	a.checkGaps()

	for _, p := range a.index.pools {
		if view := a.views[p]; view != nil {
			view.sortTenants()
			report.Pools = append(report.Pools, view.Pool)
		}
	}
	slices.SortStableFunc(a.findings, func(x, y checks.Finding) int {
		return cmp.Or(cmp.Compare(x.Severity, y.Severity), cmp.Compare(x.Code, y.Code), cmp.Compare(x.Workload, y.Workload))
	})
	report.Findings = a.findings
	return report
}

type auditor struct {
	in    Input
	index *poolIndex
	// views has the pools that pass the filters.
	views    map[*nodePool]*poolView
	findings []checks.Finding
}

func newAuditor(in Input) *auditor {
	return &auditor{in: in, index: newPoolIndex(in.Snapshot), findings: []checks.Finding{}}
}

// auditedWorkload is a workload with what every check needs to know of it.
type auditedWorkload struct {
	*cluster.Workload
	// pods are those that hold, or wait for, a place on a node.
	pods []*cluster.Pod
	// next is the pod that it would create now; for a bare pod, the pod itself.
	next *cluster.Pod
	// system is one of the cluster's own components. daemonSet says that it runs on every node by design.
	system, daemonSet bool
	// excused says that its annotations explain its tolerations, until a day that is not over.
	excused bool
}

// application reports whether the workload's tolerations are audited in full.
func (w *auditedWorkload) application() bool { return !w.system && !w.daemonSet && !w.excused }

// scheduledAgain is false for a pod that names its node, or has one and no successor.
func (w *auditedWorkload) scheduledAgain() bool {
	return w.next.Spec.NodeName == "" && w.next.Node == ""
}

// audit reports false if the filters leave the subject out, or it is nil.
func (a *auditor) audit(report *TaintReport, subject *auditedWorkload) bool {
	if subject == nil {
		return false
	}
	uses := a.usesOf(subject)
	if a.in.Nodes != nil && len(uses) == 0 && !slices.ContainsFunc(subject.pods, a.onSelectedNode) && !a.asksForSelected(subject) {
		return false
	}
	for _, f := range excuseFindings(subject, a.in.Now) {
		a.add(subject, f)
	}
	a.checkPoolUse(subject, uses)
	a.checkTolerations(subject, a.checkAccess(subject))
	a.checkDevicesRead(subject, uses)
	countPending(report, a.index, subject)
	return true
}

// subjectOf takes the pods of one of the workload's templates. It returns nil if there is no pod and will be none.
func (a *auditor) subjectOf(w *cluster.Workload, all []*cluster.Pod) *auditedWorkload {
	subject := &auditedWorkload{Workload: w, next: w.Template, daemonSet: w.Kind == cluster.KindDaemonSet}
	for _, pod := range all {
		if !pod.Finished() && !pod.Terminating {
			subject.pods = append(subject.pods, pod)
		}
	}
	switch {
	case len(all) == 1 && all[0].Helper():
		return nil
	case subject.daemonSet && w.Template != nil:
		// Its pods each select one node, so only the template says where it is meant to run.
	case len(subject.pods) > 0:
		newest := slices.MaxFunc(subject.pods, func(x, y *cluster.Pod) int { return x.Created.Compare(y.Created) })
		subject.next = cmp.Or(a.in.Snapshot.Upcoming(newest), newest)
	case w.Template == nil || w.Deleted || (w.Kind == cluster.KindJob || w.Kind == cluster.KindPod) && !w.Declared:
		return nil
	default:
		subject.next = a.index.admit(w.Template)
	}
	subject.system, subject.excused = systemPod(subject.next), excuseOf(subject).holds(a.in.Now)
	return subject
}

func systemPod(pod *cluster.Pod) bool {
	return pod.Mirror || pod.Spec.Critical() || conventions.SystemNamespace(pod.Namespace)
}

func (a *auditor) selected(node *corev1.Node) bool {
	return a.in.Nodes == nil || a.in.Nodes.Matches(labels.Set(node.Labels))
}

func (a *auditor) onSelectedNode(pod *cluster.Pod) bool {
	node := a.in.Snapshot.Node(pod.Node)
	return node != nil && a.selected(node)
}

// asksForSelected reports whether the workload asks for a pool that passes the filters, whether or not it tolerates its taints.
func (a *auditor) asksForSelected(w *auditedWorkload) bool {
	for p := range a.index.selectedBy(w.next).in {
		if a.views[p] != nil && (w.daemonSet || a.index.pinning(w.next, p) == PinnedYes) {
			return true
		}
	}
	return false
}

// covers reports whether a taint or toleration with this key passes the filter.
func (a *auditor) covers(key string) bool {
	return a.in.TaintKey == "" || key == "" || key == a.in.TaintKey
}

// add records a warning, unless the finding has another severity. The workload may be nil.
func (a *auditor) add(w *auditedWorkload, f checks.Finding) {
	if w != nil {
		f.Workload, f.Kind = w.Top.ID(), w.Top.Kind
	}
	f.Severity = cmp.Or(f.Severity, checks.Warning)
	if f.Remedy != nil {
		f.Fix = f.Remedy.String()
	}
	if f.Nodes == nil {
		f.Nodes = []string{}
	}
	a.findings = append(a.findings, f)
}

func (a *auditor) checkGaps() {
	effects := []gapEffect{{"pools, campers and whatever else depends on a taint are not audited", []cluster.Resource{cluster.Nodes}}}
	// Manifests bring their own workloads.
	if !a.in.Declared {
		effects = append(effects,
			gapEffect{"campers and shares of pools are not audited", []cluster.Resource{cluster.Pods}},
			gapEffect{"those workloads are judged by their pods alone", a.missedWorkloads()})
	}
	a.reportGaps(effects)
	if kinds := a.in.Snapshot.Unapplied(); len(kinds) > 0 {
		a.add(nil, checks.Finding{
			Code:    checks.Unchecked,
			Message: "What the manifests bring or change was not all audited; skipped: " + words.Some(kinds),
			Fix:     "if Helm or Kustomize is meant to render them, pipe in the output of helm template or kustomize build.",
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
	for _, gap := range a.in.Snapshot.Gaps() {
		for kind, resource := range resources {
			if resource == gap.Resource && (gap.Forbidden || slices.ContainsFunc(a.in.Snapshot.Workloads(), func(w *cluster.Workload) bool { return w.Kind == kind })) {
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

func (a *auditor) reportGaps(effects []gapEffect) {
	for _, e := range effects {
		var names []string
		forbidden := false
		for _, gap := range a.in.Snapshot.Gaps() {
			if slices.Contains(e.resources, gap.Resource) {
				names, forbidden = append(names, string(gap.Resource)), gap.Forbidden
			}
		}
		if len(names) == 0 {
			continue
		}
		f := checks.Finding{Code: checks.Unchecked}
		if forbidden {
			f.Message = fmt.Sprintf("You may not list %s, so %s", strings.Join(names, ", "), e.effect)
			f.Fix = "ask for the right to list them, or for a file to give to --snapshot."
		} else {
			f.Message = fmt.Sprintf("The snapshot has no %s, so %s", strings.Join(names, ", "), e.effect)
			f.Remedy = remedy.New("save it again with this, which also records the kinds of which the cluster has none.", manifest.SaveScript()...)
		}
		a.add(nil, f)
	}
}
