// Package placement answers whether a pod would fit on a node, and if not, why,
// by the hard constraints of the default scheduler. It also finds how pods fit
// together, and in which order they can be moved.
//
// # One pod
//
// Each filter of a [Model] keeps the set of nodes that it refuses, and updates it as pods and
// taints come and go. Filtering a pod gathers the sets that apply to it. That one
// list says where the pod fits, why it does not, and why a given node refuses it (fit.go).
//
// # Many pods
//
// An item is a pod that needs a node, and a packing gives a node to each of a list of items.
// An item's reach is the nodes that could take it before any other item is bound. One item is
// harder than another if its reach is smaller, or else if it requests more.
//
// [Model.PlaceAll] first binds the items as the scheduler would, by priority and then hardest first
// (schedule.go). If one is left over, it searches for a packing of the items that compete with
// it for nodes (search.go). That is bin packing, so the search is a bounded heuristic:
//
//  1. Give up at once if the items request more than is free within their reach.
//  2. Make best-fit passes, hardest first. The item that a pass leaves over comes earlier
//     in the next, and later passes add noise to the choice of node.
//  3. If no pass succeeds, backtrack through every packing, skipping those that only swap replicas.
//
// The bound is a count of steps, called effort, and the noise has a fixed seed, so the same
// question always gets the same answer. A search that reaches the bound is reported as cut short.
//
// # The order of a drain
//
// That a packing exists is not enough: a drain chooses only which pod to evict, and the scheduler
// chooses the node. A small pod may land in the only room that a large one could use. So
// [Planner.Next] looks one move ahead, and prefers a move after which a packing remains whichever
// node the scheduler picks. The drain calls it again whenever the cluster has changed.
// Each call makes one decision (decision.go):
//
//  1. Find the nodes that would take each replacement if its pod alone went now. A move that has
//     none waits, unless it may be Pending.
//  2. Find the items that the others could leave with no node, by counting what the others request
//     (contention.go). This needs no search, and errs towards yes. A move is contested if its reach
//     overlaps that of such an item.
//  3. Let the uncontested moves go together. In a cluster with room to spare that is all of them.
//  4. Let at most one contested move go, and none while the replacement of another has no node.
//     Find a packing of them, and then take the moves hardest first: bind the replacement to each
//     node that the scheduler may pick, and search for a packing of the rest (risk.go). A node that
//     leaves none is harmful. The first move goes that has no harmful node, or that the steering
//     taint surely keeps off them (steering.go). If every move is risky, the least risky goes.
//  5. If nothing goes and nothing is under way, try the pods that fit only as a group.
//
// [Planner.Rehearse] predicts a whole drain (rehearse.go). It repeats that decision on the model,
// against several simulated schedulers, and reports the first risky move that it has to make.
package placement
