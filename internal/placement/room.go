package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Room returns what the node has for pods, and how much of it is requested. Each pod requests one of "pods".
func (m *Model) Room(node string) (allocatable, requested corev1.ResourceList) {
	i, ok := m.nodes.byName[node]
	if !ok {
		return nil, nil
	}
	m.load()
	requested = corev1.ResourceList{}
	for name, g := range m.room.gauges {
		switch used := g.size.values[i] - g.free.values[i]; {
		case used == 0:
		case name == corev1.ResourceCPU:
			requested[name] = *resource.NewMilliQuantity(used, resource.DecimalSI)
		case name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
			requested[name] = *resource.NewQuantity(used, resource.BinarySI)
		default:
			requested[name] = *resource.NewQuantity(used, resource.DecimalSI)
		}
	}
	return maps.Clone(m.nodes.list[i].Status.Allocatable), requested
}

// room tracks what is free of each resource that some pod requests.
type room struct {
	nodes             *nodeTable
	gauges            map[corev1.ResourceName]*gauge
	cpu, memory, pods *gauge
	bySpec            map[*cluster.Spec][]demand
}

// gauge is one resource on every node.
type gauge struct {
	name       corev1.ResourceName
	size, free ladder
	largest    int64
}

// demand is how much of one resource a pod takes.
type demand struct {
	*gauge
	amount int64
}

func newRoom(nodes *nodeTable) *room {
	r := &room{nodes: nodes, gauges: map[corev1.ResourceName]*gauge{}, bySpec: map[*cluster.Spec][]demand{}}
	r.cpu, r.memory, r.pods = r.gauge(corev1.ResourceCPU), r.gauge(corev1.ResourceMemory), r.gauge(corev1.ResourcePods)
	return r
}

func (r *room) gauge(name corev1.ResourceName) *gauge {
	g := r.gauges[name]
	if g == nil {
		g = &gauge{name: name}
		g.size.values = make([]int64, len(r.nodes.list))
		for i, node := range r.nodes.list {
			g.size.values[i] = Amount(name, node.Status.Allocatable[name])
			g.largest = max(g.largest, g.size.values[i])
		}
		g.free.values = slices.Clone(g.size.values)
		r.gauges[name] = g
	}
	return g
}

// Amount rounds as the scheduler does: CPU to thousandths, all else to whole units.
func Amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// demands leaves out requests of zero, which even an overcommitted node meets.
func (r *room) demands(spec *cluster.Spec) []demand {
	list, ok := r.bySpec[spec]
	if ok {
		return list
	}
	list = make([]demand, 0, len(spec.Requests)+1)
	for name, quantity := range spec.Requests {
		if amount := Amount(name, quantity); amount > 0 && name != corev1.ResourcePods {
			list = append(list, demand{r.gauge(name), amount})
		}
	}
	slices.SortFunc(list, func(a, b demand) int { return cmp.Compare(a.name, b.name) })
	list = append(list, demand{r.pods, 1})
	r.bySpec[spec] = list
	return list
}

func (r *room) count(who *resident, delta int) {
	for _, d := range who.demands {
		d.free.change(who.node, -int64(delta)*d.amount)
	}
}

func tooSmall(list []obstacle, demands []demand) []obstacle {
	for _, d := range demands {
		list = append(list, obstacle{Refusal: Refusal{Cause: TooSmall, Subject: string(d.name)}, nodes: d.size.below(d.amount)})
	}
	return list
}

func noRoom(list []obstacle, demands []demand) []obstacle {
	for _, d := range demands {
		list = append(list, obstacle{Refusal: Refusal{Cause: NoRoom, Subject: string(d.name)}, nodes: d.free.below(d.amount)})
	}
	return list
}

// sampleSize is the fewest feasible nodes that the scheduler scores before it settles for the best of them.
const sampleSize = 100

// emptiest picks, among a sample of the nodes from start on, the one left with the largest share of
// its CPU and memory, or else of its pod slots. It also returns the node after the sample.
func (r *room) emptiest(nodes nodeSet, start int, demands []demand) (best, next int) {
	var cpu, memory int64
	for _, d := range demands {
		switch d.gauge {
		case r.cpu:
			cpu = d.amount
		case r.memory:
			memory = d.amount
		}
	}
	best, next = nowhere, start
	bestScore, seen := 0.0, 0
	for i := range nodes.from(start) {
		score := r.cpu.shareLeft(i, cpu) + r.memory.shareLeft(i, memory)
		if best == nowhere || score > bestScore || score == bestScore && r.pods.shareLeft(i, 1) > r.pods.shareLeft(best, 1) {
			best, bestScore = i, score
		}
		if seen++; seen == sampleSize {
			next = (i + 1) % len(r.nodes.list)
			break
		}
	}
	return best, next
}

func (g *gauge) shareLeft(node int, taken int64) float64 {
	return float64(g.free.values[node]-taken) / float64(max(g.size.values[node], 1))
}

// Roomiest returns, of the nodes that would take the pod but for room, the one that has the most of a
// resource free, and how much: millicores of CPU, or whole units. With no such node the name is empty.
func (m *Model) Roomiest(pod *cluster.Pod, resource corev1.ResourceName) (node string, free int64) {
	defer m.lift(pod)()
	others := slices.DeleteFunc(m.obstacles(pod), func(o obstacle) bool { return o.Cause == NoRoom })
	values := m.room.gauge(resource).free.values
	best := nowhere
	for i := range clearOf(m.nodes, others).members() {
		if best == nowhere || values[i] > values[best] {
			best = i
		}
	}
	if best == nowhere {
		return "", 0
	}
	return m.nodes.list[best].Name, max(values[best], 0)
}
