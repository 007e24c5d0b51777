// Package catalog lists the finding codes and the built-in gates. It lies below
// package plan, which refuses a waiver or a gate by these names, and so below package checks.
package catalog

// Finding is a kind of finding of the pre-check.
type Finding struct {
	Code string
	// Instead is what to do about a finding that cannot be waived, and empty for one that can.
	Instead string
}

// Findings lists every kind in the order in which they are shown: the faults of the plan before those of its workloads.
func Findings() []Finding {
	return []Finding{
		{"no-nodes", "correct nodes"},
		{"forbidden", "grant the rights that taintctl rbac prints"},
		{"node-claimed", "finish or roll back the other run"},
		{"missing-executable", "install the program, or correct its path"},
		{"gate-unreadable", "correct the gate, or remove it"},
		{"gate-firing", "wait until it has cleared, or change its query"},
		{"outside-window", "use --wait, or change window"},
		{"taint-conflict", "choose another key, or remove the other taint first"},
		{"label-conflict", "choose another key, or remove the other label first"},
		{"self-eviction", "run taintctl away from the targets"},
		{"node-alive", "turn the machine off, or drain without outOfService"},
		{"no-pods", "correct the drain's podSelector"},
		{Code: "whole-cluster"}, {Code: "quorum"}, {Code: "missing-toleration"}, {Code: "stranded"}, {Code: "no-capacity"}, {Code: "off-target"},
		{Code: "daemonset-evicted"}, {Code: "budget-blocks"}, {Code: "budget-overlap"}, {Code: "unmanaged-pod"},
		{Code: "local-data"}, {Code: "do-not-evict"}, {Code: "job-interrupted"}, {Code: "pod-returns"},
		{Code: "pods-remain"}, {Code: "last-replica"}, {Code: "revision-change"}, {Code: "taint-remains"}, {Code: "target-out"},
		{Code: "exceeds-window"}, {Code: "no-batch-label"},
		{Code: "slow-shutdown"}, {Code: "slow-start"}, {Code: "downtime"}, {Code: "surge-undone"}, {Code: "abrupt-stop"},
		{Code: "needs-nodes"}, {Code: "scratch-data"}, {Code: "lands-on-spot"}, {Code: "waits-for-node"}, {Code: "daemonset-excluded"},
		{Code: "timed-toleration"}, {Code: "camper"}, {Code: "not-pinned"}, {Code: "autoscaler"}, {Code: "unchecked"},
	}
}

// Gates names the built-in gates, in the order in which they are shown.
func Gates() []string { return []string{"pending pods", "scheduler events", "workloads", "nodes"} }
