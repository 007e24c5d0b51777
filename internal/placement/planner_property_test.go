package placement

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// tightDrain is the drain of a tight cluster, in one wave or node by node.
type tightDrain struct {
	planner Planner
	moves   []Move
	targets []string
}

func newTightDrain(c clustertest.Tight, byNode, steer bool) *tightDrain {
	s := cluster.FromObjects(c.Objects("c")...)
	d := &tightDrain{planner: Planner{Model: New(s), Plan: "test"}}
	for i := range c.Targets {
		name := clustertest.NodeName("c", i)
		d.targets = append(d.targets, name)
		d.taint(name, corev1.TaintEffectPreferNoSchedule)
		for _, pod := range s.PodsOn(name) {
			d.moves = append(d.moves, Move{Old: pod, New: s.Replacement(pod), Steer: steer})
			if byNode {
				d.moves[len(d.moves)-1].Wave = i
			}
		}
		if !byNode || i == 0 {
			d.taint(name, corev1.TaintEffectNoSchedule)
		} else {
			d.planner.Closing = append(d.planner.Closing, name)
		}
	}
	return d
}

func (d *tightDrain) taint(name string, effect corev1.TaintEffect) {
	node := *d.planner.Model.Node(name)
	node.Spec.Taints = []corev1.Taint{{Key: "retired", Effect: effect}}
	d.planner.Model.SetNode(&node)
}

// run follows the planner, with a scheduler that heeds PreferNoSchedule and otherwise picks as it is told. It reports whether every pod moved.
func (d *tightDrain) run(t *testing.T, pick func(*cluster.Pod, nodeSet) int) bool {
	m := d.planner.Model
	for wave := 0; len(d.moves) > 0; {
		if !slices.ContainsFunc(d.moves, func(move Move) bool { return move.Wave == wave }) {
			wave++
			d.taint(d.targets[wave], corev1.TaintEffectNoSchedule)
			d.planner.Closing = d.planner.Closing[1:]
			continue
		}
		for i := range d.moves {
			d.moves[i].Stage = Later
			if d.moves[i].Wave == wave {
				d.moves[i].Stage = Ready
			}
		}
		m.effort = 0 // A drain has a new model for each step.
		step := d.planner.Next(d.moves)
		if len(step.Go) == 0 {
			return false
		}
		for _, i := range step.Go {
			m.Remove(d.moves[i].Old)
		}
		// Pods that go together may reach the scheduler in any order, so the hardest comes last.
		for _, i := range slices.Backward(step.Go) {
			d.land(t, &d.moves[i], step.Steer[i], pick)
		}
		d.moves = slices.DeleteFunc(d.moves, func(move Move) bool { return move.New == nil })
	}
	return true
}

// land schedules the replacement, which becomes a later move if its node is a target.
func (d *tightDrain) land(t *testing.T, move *Move, steer []string, pick func(*cluster.Pod, nodeSet) int) {
	m := d.planner.Model
	nodes := m.taints.fewestSoftTaints(m.feasible(move.New), move.New.Spec).drop(m.rules.named(m.nodes.none(), steer...))
	if nodes.empty() {
		t.Fatalf("%s was let go, and is Pending", move.Old.Name)
	}
	node := m.nodes.list[pick(move.New, nodes)].Name
	m.Bind(move.New, node)
	move.Old, move.New, move.Wave = move.New, new(*move.New), slices.Index(d.targets, node)
	if move.Wave < 0 {
		move.New = nil
	}
}

func TestPlannerDrainsTightClusters(t *testing.T) {
	const clusters = 200
	for name, c := range map[string]struct {
		byNode, steer bool
		// finishes is the least share of those that can be drained.
		finishes float64
	}{
		"in one wave":            {finishes: 0.95},
		"in one wave, steering":  {steer: true, finishes: 0.99},
		"node by node":           {byNode: true, finishes: 0.6},
		"node by node, steering": {byNode: true, steer: true, finishes: 0.95},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 1))
			var runs, finished, surprises int
			for i := range clusters {
				tight := clustertest.NewTight(clustertest.UsualSizes(), 1, i)
				if !tight.Drainable() {
					continue
				}
				stopped := 0
				for scheduler := range 3 {
					d := newTightDrain(tight, c.byNode, c.steer)
					m := d.planner.Model
					done := d.run(t, func(pod *cluster.Pod, nodes nodeSet) int {
						all, it := slices.Collect(nodes.members()), m.newItem(pod, Hint{})
						emptiest, _ := m.choose(pod, nodes)
						fullest := slices.MinFunc(all, func(a, b int) int { return cmp.Compare(it.spare(a), it.spare(b)) })
						return []int{emptiest, fullest, all[random.IntN(len(all))]}[scheduler]
					})
					runs++
					finished += count(done)
					stopped += count(!done)
				}
				// A rehearsal costs far more than a drain, and only a drain that stopped needs its warning.
				if stopped > 0 {
					d := newTightDrain(tight, c.byNode, c.steer)
					forecast := d.planner.Rehearse(d.moves)
					if len(forecast.Risks) == 0 {
						surprises += stopped
					}
				}
			}
			t.Logf("%d runs: %d finished, %d stopped with no warning", runs, finished, surprises)
			if runs < clusters || float64(finished) < c.finishes*float64(runs) || surprises*50 > runs {
				t.Errorf("want %.0f%% to finish, and at most 2%% to stop with no warning", 100*c.finishes)
			}
		})
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func TestPackingAgreesWithExhaustiveSearch(t *testing.T) {
	var drainable int
	const clusters = 300
	for i := range clusters {
		tight := clustertest.NewTight(clustertest.UsualSizes(), 2, i)
		d := newTightDrain(tight, false, false)
		var pods []*cluster.Pod
		for _, move := range d.moves {
			d.planner.Model.Remove(move.Old)
			pods = append(pods, move.New)
		}
		fits := d.planner.Model.PlaceAll(pods)
		left, want := slices.IndexFunc(fits, func(v Fit) bool { return v.Node == "" }), tight.Drainable()
		drainable += count(want)
		if (left < 0) != want {
			t.Errorf("cluster %d: exhaustive search says %t, and the fits are %+v", i, want, fits)
		}
	}
	t.Logf("%d of %d can be drained", drainable, clusters)
	if drainable < clusters/4 || drainable > clusters*3/4 {
		t.Error("the clusters are not tight")
	}
}
