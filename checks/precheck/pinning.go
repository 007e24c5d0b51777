package precheck

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
)

// pinObstacle is why a workload should not be given the pool's nodeSelector now.
type pinObstacle int

const (
	noObstacle pinObstacle = iota
	noLabel
	labelsToCome
	asksForOthers
	labelsShared
	leavesData
	doesNotFit
)

// harm says what the nodeSelector would do, and what to do about it. It is empty if that is not known to be any.
func (o pinObstacle) harm() string {
	return map[pinObstacle]string{
		asksForOthers: "it asks for other nodes: change what it selects, or take it out of intended",
		labelsShared:  "other nodes have the same labels: give the plan a label of its own",
		leavesData:    "its pods could leave their hostPath behind: move that data to a PersistentVolumeClaim, or waive local-data",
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
	selector := poolLabels(p.intent.plan)
	pinned := withSelector(spec, selector)
	unlabelled := func(name string) bool {
		node := p.pool.snapshot.Node(name)
		return node != nil && !labels.SelectorFromSet(selector).Matches(labels.Set(node.Labels))
	}
	onHost := func(v conventions.LocalVolume) bool { return v.Kind == conventions.HostPath }
	switch {
	case len(selector) == 0:
		return noLabel
	case labels.Conflicts(spec.NodeSelector, selector) || !p.pool.suits(pinned, p.pool.locate(w.Namespace, pinned)):
		return asksForOthers
	case !p.pool.attracts(w.Namespace, pinned):
		return labelsShared
	case slices.ContainsFunc(p.lostOnRestart(w, pinned), onHost):
		return leavesData
	case slices.ContainsFunc(slices.Collect(maps.Keys(p.intent.targeted)), unlabelled):
		return labelsToCome
	case !p.moves(w, pinned):
		return doesNotFit
	}
	return noObstacle
}

func withSelector(spec *cluster.Spec, selector map[string]string) *cluster.Spec {
	pinned := *spec
	pinned.NodeSelector = labels.Merge(spec.NodeSelector, selector)
	return &pinned
}

// lostOnRestart lists the volumes that a drain would block on, and that the workload's pods could lose if they were replaced by those of the spec.
func (p pinner) lostOnRestart(w *cluster.Workload, spec *cluster.Spec) (lost []conventions.LocalVolume) {
	if waiver.For(p.intent.plan, checks.LocalData, w) != nil {
		return nil
	}
	named := waiver.Volumes(p.intent.plan, w)
	for _, pod := range p.pool.snapshot.PodsOf(w.Ref) {
		for _, v := range pod.Spec.Local {
			switch {
			case !pod.Placed(), slices.Contains(lost, v), !blocksLoss(v), isNamed(v, named), isDisposable(pod, v.Name):
			case v.Kind.EndsWithPod(), p.mayLeave(pod, spec):
				lost = append(lost, v)
			}
		}
	}
	return lost
}

// mayLeave reports whether a replacement of that spec could land on another node than the pod's.
func (p pinner) mayLeave(pod *cluster.Pod, spec *cluster.Spec) bool {
	other := func(node *corev1.Node) bool { return node.Name != pod.Node && placement.Selects(spec, node) }
	return !pod.Daemon() && (slices.ContainsFunc(p.pool.inside, other) || slices.ContainsFunc(p.pool.outside, other))
}

func saveFirst(lost []conventions.LocalVolume) string {
	return "the change restarts its pods, so first save what it keeps in " + volumeList(lost)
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
