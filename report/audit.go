package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/words"
)

// A terminal gets the largest tenants and the first findings of each code in full. JSON has them all.
const (
	mostTenants      = 20
	mostFindingsEach = 10
)

// Audit gives each pool with its tenants, then the findings, then a count.
func Audit(r *audit.TaintReport) []Line {
	var lines []Line
	for _, pool := range r.Pools {
		lines = append(lines, labelled("Pool", append([]string{poolName(pool), poolSize(pool)}, poolRecords(pool)...)...)...)
		rows, rest := tenantRows(pool)
		if len(rows) > 1 {
			lines = append(lines, indented("  ", columns(rows))...)
		}
		lines = append(append(lines, indented("  ", rest)...), Line{})
	}
	if rows := deviceTaintRows(r); len(rows) > 1 {
		lines = append(append(lines, indented("", columns(rows))...), Line{})
	}
	if len(r.Findings) > 0 {
		lines = append(append(lines, Findings(r.Findings, mostFindingsEach)...), Line{})
	}
	return append(lines, auditVerdict(r))
}

// AuditMarkdown gives the findings first, then a table for each pool.
func AuditMarkdown(r *audit.TaintReport) string {
	var b strings.Builder
	verdict := auditVerdict(r)
	fmt.Fprintf(&b, "## %sTaint audit\n\n%s.\n\n", verdict.Head, markdown(verdict.Text))
	for i, f := range r.Findings {
		if b.Len() > commentBudget {
			fmt.Fprintf(&b, "Left out for length: %s. `audit -o json` lists them all.\n\n", Tally(r.Findings[i:]))
			break
		}
		b.WriteString(findingMarkdown(f))
	}
	if rows := deviceTaintRows(r); len(rows) > 1 {
		b.WriteString(markdownTable(rows) + "\n")
	}
	for i, pool := range r.Pools {
		if b.Len() > commentBudget {
			fmt.Fprintf(&b, "Left out for length: %s.\n", words.Count(len(r.Pools)-i, "pool"))
			break
		}
		fmt.Fprintf(&b, "### %s\n\n", markdown(poolName(pool)))
		b.WriteString(markdown(poolSize(pool)) + "\n\n" + markdownTable(recordRows(pool)) + "\n")
		rows, rest := tenantRows(pool)
		if len(rows) > 1 {
			b.WriteString(markdownTable(rows) + "\n")
		}
		for _, text := range rest {
			b.WriteString(markdown(text) + "\n\n")
		}
	}
	return b.String()
}

// markdownTable pads no cell, as lipgloss's table would: padding counts against commentBudget.
func deviceTaintRows(r *audit.TaintReport) [][]string {
	rows := [][]string{{"DEVICE TAINT", "SET BY", "DEVICES", "CLAIMS THAT TOLERATE IT"}}
	for _, t := range r.DeviceTaints {
		source := "the driver"
		if t.Plan != "" {
			source = "plan " + t.Plan
		} else if t.Rule != "" {
			source = "rule " + t.Rule
		}
		rows = append(rows, []string{Clean(t.Taint), Clean(source), Clean(words.Some(t.Devices)), Clean(cmp.Or(words.Some(t.ToleratedBy), "none"))})
	}
	return rows
}

func markdownTable(rows [][]string) string {
	var b strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			b.WriteString("| " + markdown(cell) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

func auditVerdict(r *audit.TaintReport) Line {
	scope := words.Count(r.Workloads, "workload")
	if r.Namespace != "" {
		scope += " in namespace " + Clean(r.Namespace)
	}
	switch {
	case r.Nodes == 0:
		scope += " and no nodes"
	case len(r.Pools) == 0 && r.Untainted == r.Nodes:
		scope += " and " + words.Count(r.Nodes, "node") + ", with no lasting taint"
	default:
		scope += fmt.Sprintf(" and %s (%s, %d untainted)", words.Count(r.Nodes, "node"), words.Count(len(r.Pools), "pool"), r.Untainted)
	}
	line := Line{Head: GlyphGood + " ", Text: "Audited " + scope + ": " + Tally(r.Findings), Tone: Good}
	if slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Severity == checks.Blocker }) {
		line.Head, line.Tone = GlyphBad+" ", Bad
	} else if len(r.Findings) > 0 {
		line.Head, line.Tone = GlyphWarn+" ", Warn
	}
	return line
}

func poolName(pool audit.Pool) string {
	names := make([]string, len(pool.Taints))
	for i, record := range pool.Taints {
		names[i] = record.Taint
	}
	return Clean(strings.Join(names, ", "))
}

func poolSize(pool audit.Pool) string {
	parts := []string{words.Count(len(pool.Nodes), "node") + " (" + Names(pool.Nodes, 3) + ")"}
	for _, resource := range poolResources(pool) {
		amount := quantity(resource, pool.Allocatable[resource])
		if conventions.IsDevice(corev1.ResourceName(resource)) {
			amount += " " + Clean(resource)
		}
		parts = append(parts, amount)
	}
	return strings.Join(parts, ", ")
}

// poolResources has CPU and memory first, then the devices that are GPUs or that a tenant holds.
func poolResources(pool audit.Pool) []string {
	resources := slices.DeleteFunc(slices.Collect(maps.Keys(pool.Allocatable)), func(name string) bool {
		return conventions.IsDevice(corev1.ResourceName(name)) && !strings.Contains(name, "gpu") &&
			!slices.ContainsFunc(pool.Tenants, func(t audit.Tenant) bool { return t.Requests[name] > 0 })
	})
	slices.SortFunc(resources, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	})
	return resources
}

// poolRecords says once what each plan recorded, though it may have written several of the taints.
func poolRecords(pool audit.Pool) []string {
	var texts []string
	for _, record := range pool.Taints {
		if text := recordText(record); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// recordRows has the whole record of the pool's taints, a column for each that differs.
func recordRows(pool audit.Pool) [][]string {
	rows := [][]string{{"Taint"}, {"Plan"}, {"Purpose"}, {"Protects"}, {"Owner"}, {"Review by"}, {"Intended"}, {"Exceptions"}, {"Policy"}}
	var last []string
	for _, r := range pool.Taints {
		policy := cmp.Or(r.Policy, "not read")
		if r.Policy == audit.NoPolicy {
			policy = "none: any pod may tolerate it"
		}
		column := []string{cmp.Or(r.Plan, "none"), r.Description, r.Protects, r.Owner, r.ReviewBy, strings.Join(r.Intended, ", "), strings.Join(r.Exceptions, ", "), policy}
		if slices.Equal(column, last) {
			rows[0][len(rows[0])-1] += ", " + r.Taint
			continue
		}
		last = column
		for i, cell := range append([]string{r.Taint}, column...) {
			rows[i] = append(rows[i], cell)
		}
	}
	return slices.DeleteFunc(rows, func(row []string) bool { return strings.Join(row[1:], "") == "" })
}

func recordText(record audit.TaintRecord) string {
	if record.Plan == "" {
		return ""
	}
	text := "set by the plan " + record.Plan
	if record.Owner != "" {
		text += ", owner " + record.Owner
	}
	if record.ReviewBy != "" {
		text += ", review by " + record.ReviewBy
	}
	if record.Description != "" {
		text += ": " + record.Description
	}
	return Clean(text)
}

// tenantRows gives a heading and a row for each tenant of note, and sentences for the rest.
func tenantRows(pool audit.Pool) (rows [][]string, rest []string) {
	resources := poolResources(pool)
	heading := []string{"WORKLOAD", "PODS"}
	for _, resource := range resources {
		heading = append(heading, strings.ToUpper(Clean(resource[strings.LastIndex(resource, "/")+1:])))
	}
	rows = [][]string{append(heading, "PINNED", "TOLERATION")}
	idle, more := 0, 0
	for _, t := range pool.Tenants {
		switch {
		case t.System && t.Pods == 0:
			idle++
		case len(rows) > mostTenants && !t.Camper:
			more++
		default:
			row := []string{Clean(t.Kind + " " + t.Workload), strconv.Itoa(t.Pods)}
			for _, resource := range resources {
				row = append(row, percent(t.Requests[resource], pool.Allocatable[resource]))
			}
			through := cmp.Or(Clean(strings.Join(t.Tolerations, " ")), "none")
			if t.Camper {
				through += "  " + GlyphWarn + " camper"
			}
			rows = append(rows, append(row, string(t.Pinned), through))
		}
	}
	if more > 0 {
		rest = append(rest, fmt.Sprintf("and %d more that hold less; -o json lists them", more))
	}
	if idle > 0 {
		rest = append(rest, "also tolerated by "+words.Count(idle, "system workload")+" with no pod here")
	}
	if len(pool.Tenants) == 0 {
		rest = append(rest, "no audited workload tolerates it or runs here")
	}
	return rows, rest
}

func percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(whole); {
	case part == 0:
		return "-"
	case share < 1:
		return "<1%"
	default:
		return fmt.Sprintf("%.0f%%", share)
	}
}
