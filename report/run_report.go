package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// RunMarkdown gives the account of a run, for a change ticket.
func RunMarkdown(r event.RunReport) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s: %s\n\n", markdown(r.Name), markdown(string(r.State)))
	until := "ended"
	if !r.State.Finished() {
		until = "was last heard of"
	}
	run := markdown(r.Run)
	if r.Cluster != "" {
		run += " in " + markdown(r.Cluster)
	}
	fmt.Fprintf(&b, "Run %s started on %s UTC, and %s %s later. It has %s, and moved %s.\n\n", run, r.Started.UTC().Format(time.DateTime),
		until, Duration(r.Updated.Sub(r.Started).Round(time.Second)), words.Count(r.Targets, "target"), words.Count(r.Moved, "pod"))
	if r.Cause != nil {
		b.WriteString(paragraphMarkdown("Cause:", r.Cause.Message))
	}
	if len(r.DoneEarlier) > 0 {
		b.WriteString(paragraphMarkdown("Left out, since an earlier run had finished them:", strings.Join(r.DoneEarlier, ", ")))
	}
	if r.Trimmed {
		b.WriteString("Some details were left out, for the record to fit its ConfigMap.\n\n")
	}
	clock := func(t time.Time) string {
		t = t.UTC()
		switch {
		case t.IsZero():
			return ""
		case t.Format(time.DateOnly) == r.Started.UTC().Format(time.DateOnly):
			return t.Format(time.TimeOnly)
		}
		return t.Format(time.DateTime)
	}
	section(&b, "Operators", []string{"Time", "Action", "By"}, r.Actions, func(a event.Action) []string {
		if a.Changed != "" {
			a.Action += ", with " + a.Changed
		}
		return []string{clock(a.Time), a.Action, a.By}
	})
	section(&b, "Skipped", []string{"Node", "Cause"}, r.Skipped, func(s checks.Skip) []string { return []string{s.Node, s.Cause} })
	section(&b, "Nodes", []string{"Node", "State", "Closed", "Drained", "Hook started", "Hook ended", "Opened"}, r.Nodes, func(n event.NodeTimes) []string {
		return []string{n.Node, string(n.State), clock(n.Closed), clock(n.Drained), clock(n.HookStarted), clock(n.HookEnded), clock(n.Opened)}
	})
	known := slices.DeleteFunc(slices.Clone(r.Nodes), func(n event.NodeTimes) bool { return n.Zone == "" && n.Before == event.Versions{} })
	section(&b, "Machines", []string{"Node", "Zone", "Kernel before", "Kernel after", "Kubelet before", "Kubelet after"}, known, func(n event.NodeTimes) []string {
		return []string{n.Node, n.Zone, n.Before.Kernel, n.After.Kernel, n.Before.Kubelet, n.After.Kubelet}
	})
	section(&b, "Moves", []string{"Workload", "Pods", "From", "To"}, r.Moves, func(m event.WorkloadMoves) []string {
		return []string{m.Kind + " " + m.Workload, strconv.Itoa(m.Pods), strings.Join(m.From, ", "), cmp.Or(strings.Join(m.To, ", "), "no other node")}
	})
	section(&b, "Downtime", []string{"Workload", "Down for"}, r.Downtime, func(d event.Downtime) []string {
		return []string{d.Kind + " " + d.Workload, downFor(d)}
	})
	var p plan.Plan
	if p.UnmarshalJSON(r.Plan) == nil {
		section(&b, "Waivers", []string{"Finding", "Workloads", "Limited to"}, p.Allow, func(w plan.Waiver) []string {
			return []string{w.Finding, cmp.Or(strings.Join(w.Workloads, ", "), "all"), strings.TrimSpace(w.Kind + " " + strings.Join(w.Volumes, ", "))}
		})
	}
	if text, err := yaml.JSONToYAML(r.Plan); err == nil && len(r.Plan) > 0 {
		b.WriteString("## Plan\n\n" + markdownBlock(CleanLines(string(text))))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

// section writes a table under a heading, unless it has no rows.
func section[T any](b *strings.Builder, title string, header []string, items []T, cells func(T) []string) {
	if len(items) == 0 {
		return
	}
	rows := [][]string{header}
	for _, item := range items {
		rows = append(rows, cells(item))
	}
	fmt.Fprintf(b, "## %s\n\n%s\n", title, markdownTable(rows))
}
