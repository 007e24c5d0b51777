package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/toleration"
)

// Why explains the pod (kind Pod) or workload. It returns nil if the snapshot has neither.
func Why(s *cluster.Snapshot, ref cluster.Ref, now time.Time) *WhyReport {
	workload, pods := s.Workload(ref), s.PodsOf(ref)
	if pod := s.Pod(ref.Namespace, ref.Name); ref.Kind == cluster.KindPod && pod != nil {
		workload, pods = s.WorkloadOf(pod), []*cluster.Pod{pod}
	} else if workload == nil {
		// A ReplicaSet or Job with an owner is no workload of its own.
		pods = nil
		for pod := range s.Pods() {
			if pod.Owner == ref {
				workload, pods = s.WorkloadOf(pod), append(pods, pod)
			}
		}
		slices.SortFunc(pods, func(x, y *cluster.Pod) int { return cmp.Compare(x.Name, y.Name) })
	}
	if workload == nil {
		return nil
	}
	a := newAuditor(Input{Snapshot: s, Now: now})
	e := &explainer{snapshot: s, now: now, index: a.index, audit: a, model: placement.New(s), workload: workload}
	report := &WhyReport{Workload: workload.Top.ID(), Kind: workload.Top.Kind, Pods: e.explainAll(pods, ref == workload.Ref)}
	if w := a.subjectOf(workload, s.PodsOf(workload.Ref)); w != nil && w.daemonSet && ref.Kind != cluster.KindPod {
		a.selectPools(&TaintReport{})
		a.checkAccess(w)
	}
	a.reportGaps([]gapEffect{
		{"taints and room cannot be compared with the pod", []cluster.Resource{cluster.Nodes}},
		{"where its volumes can attach is not checked", e.volumeResources(pods)},
	})
	report.Findings = a.findings
	return report
}

// explainer explains the pods of one workload. Its findings go to audit.
type explainer struct {
	snapshot *cluster.Snapshot
	now      time.Time
	index    *poolIndex
	audit    *auditor
	model    *placement.Model
	workload *cluster.Workload
}

func (e *explainer) volumeResources(pods []*cluster.Pod) []cluster.Resource {
	if !slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Node == "" && len(pod.PVCs) > 0 }) {
		return nil
	}
	return []cluster.Resource{cluster.Claims, cluster.Volumes, cluster.StorageClasses}
}

// explainAll answers once for pods that are in the same situation. Asked about a whole workload, it also explains the pods that are missing.
func (e *explainer) explainAll(pods []*cluster.Pod, whole bool) []Explanation {
	type situation struct {
		spec           *cluster.Spec
		state          PodState
		place, waiting string
		gated          bool
	}
	// A CronJob's old pods are not what its owner is asking about.
	if len(pods) > 1 && slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return !pod.Finished() }) {
		pods = slices.DeleteFunc(slices.Clone(pods), (*cluster.Pod).Finished)
	}
	explanations, index := []Explanation{}, map[situation]int{}
	for _, pod := range pods {
		key := situation{spec: pod.Spec, state: stateOf(pod), place: strings.Join(pod.PVCs, " "), waiting: pod.Waiting, gated: pod.Gated}
		if node := e.snapshot.Node(pod.Node); node != nil {
			key.place = taintNames(node.Spec.Taints)
			if pod.Daemon() {
				key.spec = nil
			}
		}
		if i, ok := index[key]; ok {
			explanations[i].Alike = append(explanations[i].Alike, pod.ID())
			continue
		}
		index[key] = len(explanations)
		explanations = append(explanations, e.explain(pod, key.state))
	}
	replicated := e.workload.Kind == cluster.KindDeployment || e.workload.Kind == cluster.KindStatefulSet
	if e.workload.Template != nil && (len(pods) == 0 || whole && replicated && e.missing() > 0) {
		explanations = append(explanations, e.explain(e.index.admit(e.workload.Template), PodAbsent))
	}
	slices.SortStableFunc(explanations, func(x, y Explanation) int { return cmp.Compare(x.Node, y.Node) })
	return explanations
}

func stateOf(pod *cluster.Pod) PodState {
	switch {
	case pod.Finished():
		return PodFinished
	case pod.Node == "":
		return PodPending
	default:
		return PodScheduled
	}
}

func (e *explainer) explain(pod *cluster.Pod, state PodState) Explanation {
	x := Explanation{
		Pod: pod.ID(), State: state, Node: pod.Node, Alike: []string{}, Tolerations: []string{},
		Taints: []TaintMatch{}, Refusals: []NodeRefusal{}, Removal: []string{}, Notes: []string{}, Fix: []string{},
	}
	for _, t := range pod.Spec.Tolerations {
		x.Tolerations = append(x.Tolerations, toleration.Text(t))
	}
	switch state {
	case PodFinished:
		x.Summary = fmt.Sprintf("has finished (%s), and needs no node", pod.Phase)
	case PodScheduled:
		e.explainScheduled(&x, pod)
	case PodAbsent:
		x.Pod = ""
		e.explainPending(&x, pod)
		e.quote(&x, e.workload.Ref, "")
	case PodPending:
		e.explainPending(&x, pod)
		e.quote(&x, cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name}, pod.UID)
		// Events expire after an hour; the condition does not.
		if x.Event == nil && pod.Unschedulable != "" {
			x.Event = &Quote{Reason: corev1.PodReasonUnschedulable, Message: pod.Unschedulable}
		}
	}
	for _, fix := range x.Remedies {
		x.Fix = append(x.Fix, fix.String())
	}
	return x
}

func (e *explainer) quote(x *Explanation, about cluster.Ref, uid types.UID) {
	for _, event := range e.snapshot.EventsAbout(about) {
		quote := &Quote{Reason: event.Reason, Message: event.Message, Time: event.Time}
		switch {
		case uid != "" && event.AboutUID != "" && event.AboutUID != uid:
		case event.Autoscaler:
			x.Autoscaler = quote
		default:
			x.Event = quote
		}
	}
}

// matchTaints sets each taint of the nodes beside the toleration that matches it, those that it does not tolerate first.
func matchTaints(spec *cluster.Spec, nodes []*corev1.Node) []TaintMatch {
	matches, index := []TaintMatch{}, map[string]int{}
	for _, node := range nodes {
		for _, taint := range node.Spec.Taints {
			i, seen := index[taint.ToString()]
			if !seen {
				i, index[taint.ToString()] = len(matches), len(matches)
				matches = append(matches, TaintMatch{Effect: taint.Effect})
				if matching := matchingTolerations(spec, []corev1.Taint{taint}); matching != nil {
					matches[i].Toleration = toleration.Text(matching[0])
				} else if conventions.RoleOfTaint(taint.Key) != conventions.RoleCondition {
					_, matches[i].NearMiss = closestToleration(spec, taint)
				}
			}
			if matches[i].Plan == "" {
				matches[i].TaintRecord, _ = authorOf(node, taint)
			}
			matches[i].Nodes = append(matches[i].Nodes, node.Name)
		}
	}
	slices.SortStableFunc(matches, func(x, y TaintMatch) int {
		return cmp.Or(cmp.Compare(x.Toleration, y.Toleration), cmp.Compare(y.NearMiss, x.NearMiss), cmp.Compare(x.Taint, y.Taint))
	})
	return matches
}
