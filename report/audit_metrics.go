package report

import (
	"cmp"
	"io"
	"strconv"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor/event"
)

// AuditMetrics prints the audit in the Prometheus text format. Samples carry no timestamp, which a textfile collector would refuse.
func AuditMetrics(w io.Writer, r *audit.TaintReport, runs []event.Status, now time.Time) error {
	m := newMetrics()
	gauge := m.gauge
	gauge("audit_timestamp_seconds", "When the audit ran.")(float64(now.Unix()))
	total := gauge("audit_findings", "Findings, by severity.", "severity")
	each := gauge("audit_finding", "Findings, by code and workload.", "code", "severity", "kind", "workload")
	total(0, string(checks.Blocker))
	total(0, string(checks.Warning))
	for _, f := range r.Findings {
		total(1, string(f.Severity))
		each(1, string(f.Code), string(f.Severity), f.Kind, f.Workload)
	}

	nodes := gauge("pool_nodes", "Nodes that have these taints.", "taints")
	allocatable := gauge("pool_allocatable", "What a pool has for pods: CPU in cores, memory in bytes, devices in units.", "taints", "resource")
	held := gauge("pool_requested", "What a workload's pods request in a pool, in the units of taintctl_pool_allocatable.",
		"taints", "resource", "kind", "workload", "camper")
	review := gauge("taint_review_timestamp_seconds", "The start of the day, in UTC, by which a taint is to be reviewed.", "taint", "plan", "owner")
	reviews := map[[3]string]time.Time{}
	for _, pool := range r.Pools {
		name := poolName(pool)
		nodes(float64(len(pool.Nodes)), name)
		for resource, amount := range pool.Allocatable {
			allocatable(baseUnits(resource, amount), name, resource)
		}
		for _, t := range pool.Tenants {
			for resource, amount := range t.Requests {
				held(baseUnits(resource, amount), name, resource, t.Kind, t.Workload, strconv.FormatBool(t.Camper))
			}
		}
		// One taint may be in several pools, and dates do not add up.
		for _, record := range pool.Taints {
			key := [3]string{record.Taint, record.Plan, record.Owner}
			if due, err := time.Parse(time.DateOnly, record.ReviewBy); err == nil && (reviews[key].IsZero() || due.Before(reviews[key])) {
				reviews[key] = due
			}
		}
	}
	for labels, due := range reviews {
		review(float64(due.Unix()), labels[:]...)
	}

	pending := gauge("pods_pending", "Pods that the scheduler has refused, by the taint that keeps them from every node that they ask for. With another cause, it is none.", "taint")
	pending(0, "none")
	for taint, pods := range r.Pending {
		pending(float64(pods), cmp.Or(taint, "none"))
	}
	updated := gauge("run_updated_timestamp_seconds", "When the latest run of a plan was last heard of.", "plan", "state")
	for _, run := range runs {
		updated(float64(max(0, run.Updated.Unix())), run.Name, string(run.State))
	}
	return m.write(w)
}

func baseUnits(resource string, amount int64) float64 {
	if resource == "cpu" {
		return float64(amount) / 1000
	}
	return float64(amount)
}
