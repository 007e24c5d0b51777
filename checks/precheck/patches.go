package precheck

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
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
	// Left says what is left to do by hand, such as what they ask for and the patch lacks.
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
	patcher := patcher{intent: intent, pinner: newPinner(intent, newFuturePool(intent, in.Snapshot))}
	for _, w := range in.Snapshot.Workloads() {
		if codes := asked[w.Top]; len(codes) > 0 && workloads.nextSpec(w) != nil {
			if patch := patcher.patch(w, workloads.nextSpec(w), codes); len(patch.Tolerations)+len(patch.NodeSelector)+len(patch.Left) > 0 {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

type patcher struct {
	intent *planIntent
	pinner pinner
}

func (p patcher) patch(w *cluster.Workload, spec *cluster.Spec, codes []checks.Code) Patch {
	intent, pool := p.intent, p.pinner.pool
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
	if lost := p.pinner.lostOnRestart(w, withSelector(spec, patch.NodeSelector)); len(lost) > 0 && len(patch.Tolerations)+len(patch.NodeSelector) > 0 {
		patch.Left = append(patch.Left, saveFirst(lost))
	}
	return patch
}

// refusedByPolicy is false for a plan with no intended, which can have no policy.
func refusedByPolicy(p *plan.Plan, w *cluster.Workload) bool {
	return len(p.Intended) > 0 && !policy.Spares(w, slices.Concat(p.Intended, p.Exceptions))
}

// selector gives none that would do harm when it is applied, which is before the rollout.
func (p patcher) selector(w *cluster.Workload, spec *cluster.Spec) (_ map[string]string, whyNot []string) {
	switch obstacle := p.pinner.obstacle(w, spec); obstacle {
	case noObstacle:
		return maps.Clone(poolLabels(p.intent.plan)), nil
	case noLabel:
		return nil, []string{"no label marks these nodes for a nodeSelector: give the plan labels"}
	case labelsToCome:
		return nil, []string{"its nodeSelector needs labels that the nodes get in the rollout: run fix again after that"}
	default:
		return nil, []string{"it gets no nodeSelector, since " + obstacle.harm()}
	}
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
