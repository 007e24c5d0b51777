//go:build nodes

package nodes

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

var (
	runs           = flag.Int("runs", 3, "how often each tool empties the node, for each protection")
	onlyLayout     = flag.String("layout", ".", "a regular expression for the layouts to run")
	onlyTool       = flag.String("tool", ".", "a regular expression for the tools to run")
	onlyProtection = flag.String("protection", "neither", "a regular expression for the protections to run")
)

// layout is one app, with the node of each replica. All are under load side by side, so one drain measures them all.
type layout struct {
	name, app string
	nodes     []string
	start     func(s scene, app string, nodes []string, options ...h.Option)
}

// tool empties n1, or has Kubernetes do so.
type tool struct {
	name  string
	empty func(scene)
}

// protection is what the apps' owner has done for them.
type protection struct {
	name            string
	budget, preStop bool
}

var (
	layouts = []layout{
		{"One replica", "shop/single", []string{"n1"}, scene.app},
		{"Three, spread", "shop/spread", []string{"n1", "n2", "n3"}, scene.app},
		{"Three on the node", "shop/packed", []string{"n1", "n1", "n1"}, scene.app},
		{"StatefulSet of three", "shop/stateful", []string{"n1", "n2", "n3"}, scene.statefulApp},
	}
	tools = []tool{
		{"taintctl", func(s scene) { s.Run("rollout", "--yes", s.plan("n1", "drain")).ExpectExit(0) }},
		{"kubectl drain", func(s scene) { s.AwaitKubectl("drain", "n1") }},
		{"NoExecute taint", func(s scene) { s.Kubectl("taint", "node", "n1", "maintenance:NoExecute") }},
	}
	protections = []protection{
		{name: "Neither"},
		{name: "Budget", budget: true},
		{name: "`preStop`", preStop: true},
		{name: "Both", budget: true, preStop: true},
	}
)

// chosen returns those whose names match the pattern, in any case.
func chosen[T any](b *testing.B, all []T, pattern string, name func(T) string) []T {
	wanted, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		b.Fatal(err)
	}
	var names []string
	var matching []T
	for _, one := range all {
		names = append(names, name(one))
		if wanted.MatchString(name(one)) {
			matching = append(matching, one)
		}
	}
	if len(matching) == 0 {
		b.Fatalf("%q matches none of %q", pattern, names)
	}
	return matching
}

// outcome is that of one run of one tool.
type outcome struct {
	took time.Duration
	// sent is how many requests each app got from each kind of client.
	sent int
	// failedNew and failedKeptAlive count by app, for each kind of client.
	failedNew, failedKeptAlive map[string]int
}

// BenchmarkFailedRequests prints the table of docs/performance.md.
func BenchmarkFailedRequests(b *testing.B) {
	layouts := chosen(b, layouts, *onlyLayout, func(l layout) string { return l.name })
	tools := chosen(b, tools, *onlyTool, func(t tool) string { return t.name })
	protections := chosen(b, protections, *onlyProtection, func(p protection) string { return p.name })

	headings := []string{"Budget or `preStop`", "Tool", "Connections"}
	var apps []string
	for _, l := range layouts {
		headings, apps = append(headings, l.name), append(apps, l.app)
	}
	headings, apps = append(headings, "Control", "Sent to each app", "Seconds"), append(apps, control)
	table := []string{tableRow(headings), "|" + strings.Repeat("---|", len(headings))}

	for _, p := range protections {
		outcomes := map[string][]outcome{}
		for run := range *runs {
			for turn := range tools {
				tool := tools[(run+turn)%len(tools)]
				b.Run(p.name+"/"+tool.name, func(b *testing.B) { outcomes[tool.name] = append(outcomes[tool.name], measure(b, layouts, p, tool)) })
			}
		}
		for _, tool := range tools {
			table = append(table,
				tableRow([]string{p.name, tool.name, "new"}, cells(outcomes[tool.name], apps, func(o outcome) map[string]int { return o.failedNew })),
				tableRow([]string{p.name, tool.name, "kept alive"}, cells(outcomes[tool.name], apps, func(o outcome) map[string]int { return o.failedKeptAlive })))
		}
	}
	fmt.Printf("\nFailed requests, in each run:\n\n%s\n\n", strings.Join(table, "\n"))
}

func tableRow(cells ...[]string) string {
	return "| " + strings.Join(slices.Concat(cells...), " | ") + " |"
}

// measure counts until n1 is empty and every app is whole again, whenever the tool itself returns.
func measure(b *testing.B, layouts []layout, p protection, tool tool) outcome {
	s := newScene(b)
	options := []h.Option{h.StartsIn(3 * time.Second)}
	if p.preStop {
		options = append(options, h.PreStop(preStop))
	}
	for _, l := range layouts {
		l.start(s, l.app, l.nodes, options...)
	}
	if p.budget {
		for _, l := range layouts {
			s.budget(l.app)
		}
	}
	load := s.startLoad()
	keptAlive := map[string]*keepAliveLoad{}
	for app := range s.replicas {
		keptAlive[app] = s.startKeepAliveLoad(app)
	}

	b.ResetTimer()
	tool.empty(s)
	s.Eventually("n1 to be empty", func() bool { return len(s.PodsOn("n1")) == 0 })
	s.awaitSettled()
	b.StopTimer()

	tallies := load.Stop()
	o := outcome{took: b.Elapsed(), sent: tallies[control].Sent, failedNew: map[string]int{}, failedKeptAlive: map[string]int{}}
	for app, tally := range tallies {
		o.failedNew[app] = len(tally.Failures)
		o.failedKeptAlive[app] = keptAlive[app].stop()
	}
	b.Logf("failed on new connections: %v; on those kept alive: %v", o.failedNew, o.failedKeptAlive)
	return o
}

// cells lists every run's figure, since the spread is as telling as the middle.
func cells(outcomes []outcome, apps []string, failed func(outcome) map[string]int) []string {
	each := func(figure func(outcome) int) string {
		var figures []string
		for _, o := range outcomes {
			figures = append(figures, strconv.Itoa(figure(o)))
		}
		return strings.Join(figures, ", ")
	}
	var row []string
	for _, app := range apps {
		row = append(row, each(func(o outcome) int { return failed(o)[app] }))
	}
	return append(row,
		each(func(o outcome) int { return o.sent }),
		each(func(o outcome) int { return int(o.took.Round(time.Second).Seconds()) }))
}
