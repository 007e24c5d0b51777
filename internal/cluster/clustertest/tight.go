package clustertest

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Size is millicores of CPU, MiB of memory and whole GPUs.
type Size [3]int

func (s Size) plus(other Size, times int) Size {
	for i := range s {
		s[i] += times * other[i]
	}
	return s
}

func (s Size) holds(other Size) bool { return s[0] >= other[0] && s[1] >= other[1] && s[2] >= other[2] }

// share is the largest part that it takes of any resource.
func (s Size) share(of Size) (largest float64) {
	for i := range s {
		largest = max(largest, float64(s[i])/float64(max(of[i], 1)))
	}
	return largest
}

// Sizes are those that a tight cluster's nodes and pods are drawn from.
type Sizes struct{ Nodes, Pods []Size }

// UsualSizes has general-purpose nodes, and pods of up to half of the smaller kind.
func UsualSizes() Sizes {
	sizes := Sizes{Nodes: []Size{{16000, 65536}, {16000, 65536}, {16000, 32768}, {32000, 65536}}}
	for _, cpu := range []int{1000, 1500, 2000, 2500, 3000, 4000, 5000, 6000, 8000} {
		for _, perCore := range []int{1024, 2048, 2048, 4096} {
			sizes.Pods = append(sizes.Pods, Size{cpu, cpu * perCore / 1000})
		}
	}
	return sizes
}

// Tight is a cluster whose other nodes would be 85 to 97% requested if the first few were drained.
type Tight struct {
	Nodes []Size
	// Targets counts the nodes to drain, and Fixed has what the pods that play no part request on each node.
	Targets int
	Fixed   []Size
	// Apps have a pod on a target.
	Apps []TightApp
}

// TightApp is a workload of a Tight cluster.
type TightApp struct {
	Size Size
	// On has the node of each replica.
	On []int
	// Apart keeps the replicas on different nodes, Spread holds them to a skew of 1 over zones, and Budget lets one go at a time.
	Apart, Spread, Budget bool
}

const zones = 3

// NewTight draws a cluster of 8 to 14 nodes. Every second one has budgets, anti-affinity and spread.
func NewTight(sizes Sizes, seed uint64, index int) Tight {
	r := rand.New(rand.NewPCG(seed, uint64(index)))
	c := Tight{Targets: 2 + r.IntN(2)}
	var kept, requested Size
	for i := range 8 + r.IntN(7) {
		c.Nodes = append(c.Nodes, sizes.Nodes[r.IntN(len(sizes.Nodes))])
		if i >= c.Targets {
			kept = kept.plus(c.Nodes[i], 1)
		}
	}
	free, full := slices.Clone(c.Nodes), 0.85+0.12*r.Float64()
	c.Fixed = make([]Size, len(c.Nodes))
	for range 300 {
		ruled := func() bool { return index%2 == 1 && r.IntN(4) == 0 }
		app := TightApp{Size: sizes.Pods[r.IntN(len(sizes.Pods))], Apart: ruled(), Spread: ruled(), Budget: ruled()}
		for range 1 + r.IntN(3) {
			nodes := r.Perm(len(free))
			i := slices.IndexFunc(nodes, func(node int) bool { return free[node].holds(app.Size) && app.admits(app.On, node) })
			if i >= 0 && requested.plus(app.Size, 1).share(kept) <= full {
				app.On = append(app.On, nodes[i])
				free[nodes[i]] = free[nodes[i]].plus(app.Size, -1)
				requested = requested.plus(app.Size, 1)
			}
		}
		if len(app.On) > 0 && slices.Min(app.On) < c.Targets {
			c.Apps = append(c.Apps, app)
			continue
		}
		for _, node := range app.On {
			c.Fixed[node] = c.Fixed[node].plus(app.Size, 1)
		}
	}
	return c
}

// admits reports whether the app's rules let one more replica onto the node.
func (a TightApp) admits(on []int, node int) bool {
	var inZone [zones]int
	for _, other := range on {
		inZone[other%zones]++
	}
	return (!a.Apart || !slices.Contains(on, node)) && (!a.Spread || inZone[node%zones] == slices.Min(inZone[:]))
}

// Drainable tries every way to put the targets' pods on the other nodes. It shares no code with the product.
func (c Tight) Drainable() bool {
	free := slices.Clone(c.Nodes)
	for node := range free {
		free[node] = free[node].plus(c.Fixed[node], -1)
	}
	apps := slices.SortedFunc(slices.Values(c.Apps), func(a, b TightApp) int { return b.Size[0] - a.Size[0] })
	staying := make([][]int, len(apps)+1)
	for i, app := range apps {
		for _, node := range app.On {
			if node >= c.Targets {
				staying[i], free[node] = append(staying[i], node), free[node].plus(app.Size, -1)
			}
		}
	}

	hopeless := map[string]bool{}
	var place func(i int, on []int) bool
	place = func(i int, on []int) bool {
		switch {
		case i == len(apps):
			return true
		case len(on) == len(apps[i].On):
			state := fmt.Sprint(i, free)
			hopeless[state] = hopeless[state] || !place(i+1, staying[i+1])
			return !hopeless[state]
		}
		for node := c.Targets; node < len(free); node++ {
			if free[node].holds(apps[i].Size) && apps[i].admits(on, node) {
				free[node] = free[node].plus(apps[i].Size, -1)
				found := place(i, append(slices.Clip(on), node))
				free[node] = free[node].plus(apps[i].Size, 1)
				if found {
					return true
				}
			}
		}
		return false
	}
	return place(0, staying[0])
}
