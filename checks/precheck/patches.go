package precheck

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/policy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Patch is what the findings ask to have added to one workload's pod template.
type Patch struct {
	Workload    *cluster.Workload
	Tolerations []corev1.Toleration
	// First says that they must go before its own, of which one would end a pod's stay.
	First        bool
	NodeSelector map[string]string
	// Left says why some of what they ask for is not in the patch.
	Left []string
}

// Patches checks the plan, and returns one for each workload whose findings ask for a toleration or a selector.
func Patches(in Input) (patches []Patch) {
	asked := map[cluster.Ref][]checks.Code{}
	findings := Run(in).Findings
	intent := intentOf(in.Plan, in.Targets)
	if len(intent.effects) == 0 {
		return nil
	}
	tops := map[[2]string]cluster.Ref{}
	for _, w := range in.Snapshot.Workloads() {
		tops[[2]string{w.Top.Kind, w.Top.ID()}] = w.Top
	}
	for _, finding := range findings {
		if top, ok := tops[[2]string{finding.Kind, finding.Workload}]; ok && finding.Severity != checks.Allowed {
			asked[top] = append(asked[top], finding.Code)
		}
	}
	workloads := newWorkloadState(intent, in.Snapshot)
	patcher := patcher{intent: intent, snapshot: in.Snapshot, targets: in.Targets, pool: newFuturePool(intent, in.Snapshot), model: placement.New(in.Snapshot)}
	for _, w := range in.Snapshot.Workloads() {
		if codes := asked[w.Top]; len(codes) > 0 && workloads.nextSpec(w) != nil {
			if patch := patcher.patch(w, workloads.nextSpec(w), codes); len(patch.Tolerations)+len(patch.NodeSelector)+len(patch.Left) > 0 {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

// patcher's model is the cluster as it is, with the workloads moved that have got a selector so far.
type patcher struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	targets  []string
	pool     futurePool
	model    *placement.Model
}

func (p patcher) patch(w *cluster.Workload, spec *cluster.Spec, codes []checks.Code) Patch {
	intent, pool := p.intent, p.pool
	patch := Patch{Workload: w}
	patch.First = slices.ContainsFunc(intent.plan.Taints, func(t plan.Taint) bool {
		match := spec.Toleration(t.With(corev1.TaintEffectNoExecute))
		return match != nil && match.TolerationSeconds != nil
	})
	has := func(wanted ...checks.Code) bool {
		return slices.ContainsFunc(codes, func(code checks.Code) bool { return slices.Contains(wanted, code) })
	}
	missing := intent.missingTolerations(spec)
	tolerant := *spec
	tolerant.Tolerations = slices.Concat(spec.Tolerations, missing)
	switch stranded := has(checks.Stranded) && !intent.evictsAll && len(missing) > 0 && pool.attracts(w.Namespace, &tolerant); {
	// With the toleration, the plan's policy would refuse its pods on every node, and not only on these.
	case has(checks.DaemonSetEvicted, checks.DaemonSetExcluded) && len(missing) > 0 && refusedByPolicy(intent.plan, w):
		patch.Left = []string{"it gets no toleration, since the plan's policy would then refuse its pods: if it is to run on these nodes, add " +
			words.YAML(waiver.Pattern(w.Top.ID())) + " to exceptions and run fix again"}
	case has(checks.MissingToleration, checks.DaemonSetEvicted, checks.DaemonSetExcluded):
		patch.Tolerations = missing
	// A toleration for a workload that the pool is not for would undo the plan.
	case stranded && len(intent.plan.Intended) > 0 && !w.Named(intent.plan.Exceptions.Match):
		patch.Left = []string{"it can run only on these nodes, and is not intended for them: change what it selects, or add it to intended"}
	case stranded:
		patch.Tolerations = missing
	}
	if has(checks.NotPinned, checks.MissingToleration) && w.Kind != cluster.KindDaemonSet &&
		!pool.attracts(w.Namespace, &tolerant) && !pool.mayAttract(w.Namespace, &tolerant) {
		patch.NodeSelector, patch.Left = p.selector(w, &tolerant)
	}
	if why := unpatchable(w); why != "" && len(patch.Tolerations)+len(patch.NodeSelector) > 0 {
		return Patch{Workload: w, Left: []string{why}}
	}
	return patch
}

// refusedByPolicy is false for a plan with no intended, which can have no policy.
func refusedByPolicy(p *plan.Plan, w *cluster.Workload) bool {
	return len(p.Intended) > 0 && !policy.Spares(w, slices.Concat(p.Intended, p.Exceptions))
}

// selector gives none that would leave a pod with no node when it is applied, which is before the rollout.
func (p patcher) selector(w *cluster.Workload, spec *cluster.Spec) (_ map[string]string, whyNot []string) {
	intent, pool := p.intent, p.pool
	selector, pinned := poolLabels(intent.plan), *spec
	pinned.NodeSelector = labels.Merge(spec.NodeSelector, selector)
	switch {
	case len(selector) == 0:
		return nil, []string{"no label marks these nodes for a nodeSelector: give the plan labels"}
	case labels.Conflicts(spec.NodeSelector, selector) || !pool.attracts(w.Namespace, &pinned):
		return nil, []string{"a nodeSelector would not draw it to these nodes, since it asks for others"}
	case slices.ContainsFunc(p.targets, func(name string) bool {
		return !labels.SelectorFromSet(selector).Matches(labels.Set(p.snapshot.Node(name).Labels))
	}):
		return nil, []string{"its nodeSelector needs labels that the nodes get in the rollout: run fix again after that"}
	case !p.moves(w, &pinned):
		return nil, []string{"it gets no nodeSelector, since its pods could not all run on these nodes now: see to their room, volumes, affinity and other taints, or run fix again after the rollout"}
	}
	return maps.Clone(selector), nil
}

// moves reports whether every pod of the workload finds a node with the spec, and then keeps them there in the model.
func (p patcher) moves(w *cluster.Workload, spec *cluster.Spec) bool {
	old := slices.DeleteFunc(p.snapshot.PodsOf(w.Ref), func(pod *cluster.Pod) bool { return !pod.Placed() })
	likes := slices.Clone(old)
	// A Deployment that starts a new pod before it stops an old one may need room for one more.
	if w.Template != nil && (len(old) == 0 || w.Surges) {
		likes = append(likes, w.Template)
	}
	var next []*cluster.Pod
	for _, like := range likes {
		pod := *like
		pod.Node, pod.Spec = "", spec
		next = append(next, &pod)
	}
	for _, pod := range old {
		p.model.Remove(pod)
	}
	verdicts := p.model.PlaceAll(next)
	fits := !slices.ContainsFunc(verdicts, func(v placement.Fit) bool { return v.Node == "" })
	for i, pod := range next {
		if verdicts[i].Node != "" && (!fits || i >= len(old)) {
			p.model.Remove(pod)
		}
	}
	for _, pod := range old {
		if !fits {
			p.model.Bind(pod, pod.Node)
		}
	}
	return fits
}

func unpatchable(w *cluster.Workload) string {
	switch {
	case w.Kind == cluster.KindPod, w.Kind == cluster.KindJob:
		return "its pods cannot be changed: make the change where they are created"
	case w.Top != w.Ref, !slices.Contains([]string{
		cluster.KindDeployment, cluster.KindStatefulSet, cluster.KindDaemonSet, cluster.KindCronJob, cluster.KindReplicaSet, cluster.KindReplicationController,
	}, w.Kind):
		return "an operator writes its pods: make the change in " + w.Top.String()
	}
	return ""
}
