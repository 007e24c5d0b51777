package precheck

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
)

// pinObstacle is why a workload should not be given the pool's nodeSelector now.
type pinObstacle int

const (
	noObstacle pinObstacle = iota
	noLabel
	labelsToCome
	asksForOthers
	leavesData
	doesNotFit
)

// harm says what the nodeSelector would do, and what to do about it. It is empty if that is not known to be any.
func (o pinObstacle) harm() string {
	return map[pinObstacle]string{
		asksForOthers: "it asks for other nodes: change what it selects, or take it out of intended",
		leavesData:    "its pods would leave their hostPath behind: move that data first",
		doesNotFit:    "its pods could not all run on these nodes now: see to their room, volumes, affinity and other taints, or ask again after the rollout",
	}[o]
}

// pinner judges the pool's nodeSelector for one workload after another.
type pinner struct {
	intent *planIntent
	pool   futurePool
	// model is the cluster as it is, with the workloads moved that have met no obstacle so far.
	model func() *placement.Model
}

func newPinner(intent *planIntent, pool futurePool) pinner {
	return pinner{intent: intent, pool: pool, model: sync.OnceValue(func() *placement.Model { return placement.New(pool.snapshot) })}
}

func (p pinner) obstacle(w *cluster.Workload, spec *cluster.Spec) pinObstacle {
	selector, pinned := poolLabels(p.intent.plan), *spec
	pinned.NodeSelector = labels.Merge(spec.NodeSelector, selector)
	unlabelled := func(name string) bool {
		node := p.pool.snapshot.Node(name)
		return node != nil && !labels.SelectorFromSet(selector).Matches(labels.Set(node.Labels))
	}
	outside := func(pod *cluster.Pod) bool {
		return pod.Placed() && unlabelled(pod.Node) && !p.intent.targeted[pod.Node]
	}
	onHost := func(v conventions.LocalVolume) bool { return v.Kind == conventions.HostPath }
	switch {
	case len(selector) == 0:
		return noLabel
	case labels.Conflicts(spec.NodeSelector, selector) || !p.pool.attracts(w.Namespace, &pinned):
		return asksForOthers
	case slices.ContainsFunc(unwaivedState(p.intent.plan, w, spec), onHost) && slices.ContainsFunc(p.pool.snapshot.PodsOf(w.Ref), outside):
		return leavesData
	case slices.ContainsFunc(slices.Collect(maps.Keys(p.intent.targeted)), unlabelled):
		return labelsToCome
	case !p.moves(w, &pinned):
		return doesNotFit
	}
	return noObstacle
}

// moves reports whether every pod of the workload finds a node with the spec, and then keeps them there in the model.
func (p pinner) moves(w *cluster.Workload, spec *cluster.Spec) bool {
	old := slices.DeleteFunc(p.pool.snapshot.PodsOf(w.Ref), func(pod *cluster.Pod) bool { return !pod.Placed() })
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
	model := p.model()
	for _, pod := range old {
		model.Remove(pod)
	}
	verdicts := model.PlaceAll(next)
	fits := !slices.ContainsFunc(verdicts, func(v placement.Fit) bool { return v.Node == "" })
	for i, pod := range next {
		if verdicts[i].Node != "" && (!fits || i >= len(old)) {
			model.Remove(pod)
		}
	}
	for _, pod := range old {
		if !fits {
			model.Bind(pod, pod.Node)
		}
	}
	return fits
}
