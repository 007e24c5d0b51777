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
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// intendedWorkloads are those that the plan's taints are to leave the targets to.
type intendedWorkloads struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	pool     futurePool
	globs    plan.Globs
	all      []*cluster.Workload
	// tolerant has those that checkTolerations has passed, but for DaemonSets.
	tolerant []workloadSpec
}

type workloadSpec struct {
	workload *cluster.Workload
	next     *cluster.Spec
}

// findIntended finds none for a plan that writes no taint.
func findIntended(intent *planIntent, s *cluster.Snapshot) *intendedWorkloads {
	intended := &intendedWorkloads{intent: intent, snapshot: s}
	if len(intent.plan.Intended) == 0 || len(intent.effects) == 0 {
		return intended
	}
	intended.globs = intent.plan.Intended
	intended.pool = newFuturePool(intent, s)
	for _, w := range s.Workloads() {
		if w.Named(intended.globs.Match) {
			intended.all = append(intended.all, w)
		}
	}
	return intended
}

// checkNames warns of the names that match nothing, unless the role hides some workloads.
func (i *intendedWorkloads) checkNames(found *findingSet) {
	if refused(i.snapshot, cluster.Pods, cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.CronJobs) {
		return
	}
	for _, glob := range i.globs {
		if !slices.ContainsFunc(i.all, func(w *cluster.Workload) bool { return w.Named(plan.Globs{glob}.Match) }) {
			found.addGeneral(checks.Unchecked, warning, nil, message{
				says: "No workload matches " + glob + " in intended, so its tolerations were not checked",
				fix:  remedy.PlanOnly("correct the name. If it is not deployed yet, give its manifests to check --manifests."),
			})
		}
	}
}

// checkTolerations checks that they can get onto the targets.
func (i *intendedWorkloads) checkTolerations(workloads *workloadState, found *findingSet) {
	for _, w := range i.all {
		spec := workloads.nextSpec(w)
		switch {
		case spec == nil:
		case w.Kind == cluster.KindDaemonSet && !slices.ContainsFunc(i.pool.inside, func(node *corev1.Node) bool { return i.intent.meantFor(spec, node) }):
		case !i.intent.toleratesAtAll(spec):
			workloads.lacksToleration[w.Ref] = waiver.For(i.intent.plan, checks.MissingToleration, w) == nil
			reportMissingToleration(i.intent, i.snapshot, w, spec, found)
		case w.Kind != cluster.KindDaemonSet:
			i.tolerant = append(i.tolerant, workloadSpec{w, spec})
		}
	}
}

// checkPinned checks that those which can get there will.
func (i *intendedWorkloads) checkPinned(found *findingSet) {
	if len(i.tolerant) == 0 {
		return
	}
	attracted, unread, pinner := map[*cluster.Spec]bool{}, i.pool.devices.Unread(), newPinner(i.intent, i.pool)
	for _, w := range i.tolerant {
		// Workloads may share a spec, but its resource claims are those of each one's namespace.
		if _, known := attracted[w.next]; !known || len(w.next.ResourceClaims) > 0 {
			attracted[w.next] = i.pool.attracts(w.workload.Namespace, w.next)
		}
		switch {
		case attracted[w.next]:
		case !i.pool.mayAttract(w.workload.Namespace, w.next):
			obstacle, lost := pinner.obstacle(w.workload, w.next), pinner.lostOnRestart(w.workload, withSelector(w.next, poolLabels(i.intent.plan)))
			found.add(checks.NotPinned, warning, w.workload, nil, func() message { return describeNotPinned(i.intent.plan, obstacle, lost) })
		case len(unread) > 0:
			found.add(checks.Unchecked, warning, w.workload, nil, func() message { return describeUnreadDevices(unread) })
		}
	}
}

func reportMissingToleration(intent *planIntent, s *cluster.Snapshot, w *cluster.Workload, spec *cluster.Spec, found *findingSet) {
	describe := func() message {
		msg := message{fix: remedy.Text("add this toleration and roll it out first."), tolerations: intent.tolerationsFor(spec)}
		var lacking []string
		for i, taint := range intent.plan.Taints {
			if e := slices.IndexFunc(intent.effects, func(e corev1.TaintEffect) bool {
				return move.ToleranceOf(spec, intent.plan.Taints[i:i+1], e) == move.Tolerance{}
			}); e >= 0 {
				lacking = append(lacking, taint.String()+":"+string(intent.effects[e]))
			}
		}
		msg.says = "is intended for these nodes, but does not tolerate " + words.Some(lacking)
		if miss := intent.nearestMiss(spec); miss != "" {
			msg.detail = []string{miss}
		}
		return msg
	}
	found.add(checks.MissingToleration, blocker, w, nil, describe)
	for _, pod := range s.PodsOf(w.Ref) {
		if pod.Placed() && intent.targeted[pod.Node] {
			found.add(checks.MissingToleration, blocker, w, pod, describe)
		}
	}
}

// futurePool is the cluster's nodes as the plan leaves them: inside are those with its taints.
type futurePool struct {
	snapshot        *cluster.Snapshot
	devices         *device.Inventory
	inside, outside []*corev1.Node
}

func newFuturePool(intent *planIntent, s *cluster.Snapshot) futurePool {
	taint := nodeedit.Edits{Plan: intent.plan}.Taint(intent.effects[0])
	pool := futurePool{snapshot: s, devices: device.NewInventory(s)}
	for _, node := range s.Nodes() {
		switch {
		case intent.targeted[node.Name]:
			pool.inside = append(pool.inside, tainted(intent, node, taint))
		case slices.ContainsFunc(node.Spec.Taints, intent.planned):
			pool.inside = append(pool.inside, node)
		default:
			pool.outside = append(pool.outside, node)
		}
	}
	return pool
}

func (p futurePool) locate(namespace string, spec *cluster.Spec) device.Whereabouts {
	return p.devices.Locate(device.EquipmentOf(p.snapshot, namespace, spec))
}

func (p futurePool) suits(spec *cluster.Spec, equipped device.Whereabouts) bool {
	return slices.ContainsFunc(p.inside, func(node *corev1.Node) bool { return placement.Selects(spec, node) && equipped.Has(node) })
}

// mayAttract reports whether the pool would attract the pod if it alone had those devices that cannot be located.
func (p futurePool) mayAttract(namespace string, spec *cluster.Spec) bool {
	equipped := p.locate(namespace, spec)
	return !equipped.Known() && p.suits(spec, equipped)
}

// attracts reports whether a pod of the spec, in that namespace, can run only in the pool, or prefers it.
func (p futurePool) attracts(namespace string, spec *cluster.Spec) bool {
	equipped := p.locate(namespace, spec)
	if !p.suits(spec, equipped) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(p.outside), func(node *corev1.Node) bool {
		return !nodeAccepts(node, spec) || !equipped.Has(node)
	})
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

func describeNotPinned(p *plan.Plan, obstacle pinObstacle, lost []conventions.LocalVolume) message {
	msg := message{
		says:   "tolerates the taint, but nothing draws it to these nodes",
		detail: []string{"a toleration lets a pod in; the scheduler may still put it anywhere else"},
		fix:    remedy.PlanOnly("give it a nodeSelector for a label that only these nodes have. The plan's labels can add one."),
	}
	if len(lost) > 0 && (obstacle == noLabel || obstacle == noObstacle) {
		msg.detail = append(msg.detail, saveFirst(lost))
	}
	switch obstacle {
	case noLabel:
	case noObstacle:
		msg.fix, msg.paste = remedy.Text("add this to its pod template."), remedy.Lines("nodeSelector: {"+poolSelector(p)+"}")
	case labelsToCome:
		msg.fix = remedy.Text("check again after the rollout, which gives the nodes the labels for a nodeSelector.")
	default:
		msg.fix = remedy.Text("add no nodeSelector yet, since " + obstacle.harm() + ".")
	}
	return msg
}

func describeUnreadDevices(unread []string) message {
	return message{
		says: "asks for a driver's devices, and it is not known whether they draw it to these nodes",
		fix:  remedy.Text("let taintctl list " + strings.Join(unread, ", ") + ", or add them to the snapshot."),
	}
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
func checkCampers(intent *planIntent, s *cluster.Snapshot, targets []string, drained map[*cluster.Pod]bool, found *findingSet) {
	if len(intent.effects) == 0 {
		return
	}
	for _, node := range targets {
		for _, pod := range s.PodsOn(node) {
			if !pod.Placed() || pod.Mirror || pod.Daemon() || drained[pod] || !intent.toleratesForever(pod.Spec) {
				continue
			}
			w := s.WorkloadOf(pod)
			switch {
			case w.Named(intent.plan.Intended.Match), w.Named(intent.plan.Exceptions.Match):
			case !intent.toleratesForever(toleration.Keyed(pod.Spec)):
				found.add(checks.Camper, warning, w, pod, func() message {
					return message{
						says: "stays on these nodes, since a toleration with no key matches every taint",
						fix:  remedy.Format("narrow that toleration to the keys that it needs.%s", orIntend(w)),
					}
				})
			case len(intent.plan.Intended) > 0:
				found.add(checks.Camper, warning, w, pod, func() message {
					return message{
						says: "stays on these nodes, since it tolerates the taint, but is not intended for them",
						fix:  remedy.Format("remove its toleration.%s", orIntend(w)),
					}
				})
			}
		}
	}
}

func orIntend(w *cluster.Workload) remedy.Phrase {
	return remedy.Optional(remedy.PlanOnly(" If it belongs there, add " + w.Top.ID() + " to intended, or else to exceptions."))
}
