package precheck

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkIntended checks that the workloads meant for the targets can get onto them, and will.
func checkIntended(f *facts, workloads *workloadState, found *findingSet) {
	if len(f.plan.Intended) == 0 || len(f.effects) == 0 {
		return
	}
	var intended []*cluster.Workload
	for _, w := range f.snapshot.Workloads() {
		if w.Named(f.plan.Intended.Match) {
			intended = append(intended, w)
		}
	}
	hidden := refused(f.snapshot, cluster.Pods, cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.CronJobs)
	for _, glob := range f.plan.Intended {
		if !hidden && !slices.ContainsFunc(intended, func(w *cluster.Workload) bool { return w.Named(plan.Globs{glob}.Match) }) {
			found.addGeneral(checks.Unchecked, warning, nil, message{
				says: "No workload matches " + glob + " in intended, so its tolerations were not checked",
				fix:  "correct the name. If it is not deployed yet, give its manifests to check --manifests.",
			})
		}
	}

	pool := newFuturePool(f)
	attracted := map[*cluster.Spec]bool{}
	for _, w := range intended {
		spec := workloads.nextSpec(w)
		switch {
		case spec == nil:
		case w.Kind == cluster.KindDaemonSet && !slices.ContainsFunc(pool.inside, func(node *corev1.Node) bool { return f.meantFor(spec, node) }):
		case !f.toleratesAtAll(spec):
			workloads.lacksToleration[w.Ref] = waiver.For(f.plan, checks.MissingToleration, w) == nil
			reportMissingToleration(f, w, spec, found)
		case w.Kind != cluster.KindDaemonSet && !f.evicting:
			if _, known := attracted[spec]; !known {
				attracted[spec] = pool.attracts(spec)
			}
			if !attracted[spec] {
				found.add(checks.NotPinned, warning, w, nil, func() message { return describeNotPinned(f.plan) })
			}
		}
	}
}

func reportMissingToleration(f *facts, w *cluster.Workload, spec *cluster.Spec, found *findingSet) {
	describe := func() message {
		msg := message{fix: "add this toleration and roll it out first.", paste: f.tolerationsFor(spec)}
		var lacking []string
		for i, taint := range f.plan.Taints {
			if e := slices.IndexFunc(f.effects, func(e corev1.TaintEffect) bool {
				return move.ToleranceOf(spec, f.plan.Taints[i:i+1], e) == move.Tolerance{}
			}); e >= 0 {
				lacking = append(lacking, taint.String()+":"+string(f.effects[e]))
			}
		}
		msg.says = "is intended for these nodes, but does not tolerate " + words.Some(lacking)
		if miss := f.nearestMiss(spec); miss != "" {
			msg.detail = []string{miss}
		}
		return msg
	}
	found.add(checks.MissingToleration, blocker, w, nil, describe)
	for _, pod := range f.snapshot.PodsOf(w.Ref) {
		if pod.Placed() && f.targeted[pod.Node] {
			found.add(checks.MissingToleration, blocker, w, pod, describe)
		}
	}
}

// futurePool is the cluster's nodes as the plan leaves them: inside are those with its taints.
type futurePool struct{ inside, outside []*corev1.Node }

func newFuturePool(f *facts) futurePool {
	taint := nodeedit.Edits{Plan: f.plan}.Taint(f.effects[0])
	var pool futurePool
	for _, node := range f.snapshot.Nodes() {
		switch {
		case f.targeted[node.Name]:
			pool.inside = append(pool.inside, tainted(f, node, taint))
		case slices.ContainsFunc(node.Spec.Taints, f.planned):
			pool.inside = append(pool.inside, node)
		default:
			pool.outside = append(pool.outside, node)
		}
	}
	return pool
}

// attracts reports whether the spec can run only in the pool, or prefers it.
func (p futurePool) attracts(spec *cluster.Spec) bool {
	if !slices.ContainsFunc(p.inside, func(node *corev1.Node) bool { return placement.Selects(spec, node) && placement.Equips(spec, node) }) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(p.outside), func(node *corev1.Node) bool { return !nodeAccepts(node, spec) || !placement.Equips(spec, node) })
	if len(others) == 0 {
		return true
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return false
	}
	best := func(nodes []*corev1.Node) (score int64) {
		for _, node := range nodes {
			score = max(score, terms.Score(node))
		}
		return score
	}
	return best(p.inside) > best(others)
}

func describeNotPinned(p *plan.Plan) message {
	msg := message{
		says:   "tolerates the taint, but nothing draws it to these nodes",
		detail: []string{"a toleration lets a pod in; the scheduler may still put it anywhere else"},
		fix:    "give it a nodeSelector for a label that only these nodes have. The plan's labels can add one.",
	}
	if selector := poolSelector(p); selector != "" {
		msg.fix, msg.paste = "add this to its pod template.", []string{"nodeSelector: {" + selector + "}"}
	}
	return msg
}

// poolLabels returns labels that mark the targets: the plan's own, or those of a plain selector.
func poolLabels(p *plan.Plan) map[string]string {
	if len(p.Labels) == 0 && len(p.Nodes.Names) == 0 {
		// A selector with more than equalities has no nodeSelector, and gives none here.
		if plain, err := labels.ConvertSelectorToLabelsMap(p.Nodes.Selector); err == nil {
			return plain
		}
	}
	return p.Labels
}

// poolSelector gives them as YAML pairs.
func poolSelector(p *plan.Plan) string {
	set := poolLabels(p)
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(set)) {
		pairs = append(pairs, words.YAML(key)+": "+words.YAML(set[key]))
	}
	return strings.Join(pairs, ", ")
}

// checkCampers adds camper for the pods that stay on the targets without being meant for them.
func checkCampers(f *facts, drained map[*cluster.Pod]bool, found *findingSet) {
	if len(f.effects) == 0 {
		return
	}
	for _, node := range f.scope {
		for _, pod := range f.snapshot.PodsOn(node) {
			if !pod.Placed() || pod.Mirror || pod.Daemon() || drained[pod] || !f.toleratesForever(pod.Spec) {
				continue
			}
			w := f.snapshot.WorkloadOf(pod)
			switch {
			case w.Named(f.plan.Intended.Match), w.Named(f.plan.Exceptions.Match):
			case !f.toleratesForever(toleration.Keyed(pod.Spec)):
				found.add(checks.Camper, warning, w, pod, func() message {
					return message{
						says: "stays on these nodes, since a toleration with no key matches every taint",
						fix:  "narrow that toleration to the keys that it needs. If it belongs there, add " + w.Top.ID() + " to intended, or else to exceptions.",
					}
				})
			case len(f.plan.Intended) > 0:
				found.add(checks.Camper, warning, w, pod, func() message {
					return message{
						says: "stays on these nodes, since it tolerates the taint, but is not intended for them",
						fix:  "remove its toleration. If it belongs there, add " + w.Top.ID() + " to intended, or else to exceptions.",
					}
				})
			}
		}
	}
}
