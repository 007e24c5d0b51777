//go:build nodes

package nodes

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

var runs = flag.Int("runs", 3, "how often each tool empties the node, for each layout")

// layout gives the node of each replica.
type layout struct {
	name  string
	nodes []string
}

// tool empties n1, or has Kubernetes do so.
type tool struct {
	name  string
	empty func(scene)
}

type variant struct {
	app, heading    string
	budget, preStop bool
}

var (
	layouts = []layout{{"spread", []string{"n1", "n2", "n3"}}, {"on one node", []string{"n1", "n1", "n1"}}}
	tools   = []tool{
		{"taintctl", func(s scene) { s.Run("rollout", "--yes", s.plan("n1", "{drain: {effect: NoExecute}}")).ExpectExit(0) }},
		{"kubectl drain", func(s scene) { s.AwaitKubectl("drain", "n1") }},
		{"NoExecute taint", func(s scene) { s.Kubectl("taint", "node", "n1", "maintenance:NoExecute") }},
	}
	variants = []variant{
		{app: "shop/plain", heading: "Neither"},
		{app: "shop/budget", heading: "Budget", budget: true},
		{app: "shop/prestop", heading: "`preStop`", preStop: true},
		{app: "shop/both", heading: "Both", budget: true, preStop: true},
	}
)

// outcome is that of one run of one tool.
type outcome struct {
	took    time.Duration
	tallies map[string]h.Tally
}

// BenchmarkFailedRequests prints the table of docs/performance.md.
func BenchmarkFailedRequests(b *testing.B) {
	table := []string{"| Replicas | Tool |", "|---|---|"}
	for _, v := range variants {
		table[0] += " " + v.heading + " |"
	}
	table[0] += " Control | Sent to each app | Seconds |"
	table[1] += strings.Repeat("---|", len(variants)+3)

	for _, l := range layouts {
		outcomes := map[string][]outcome{}
		for run := range *runs {
			for turn := range tools {
				tool := tools[(run+turn)%len(tools)]
				b.Run(l.name+"/"+tool.name, func(b *testing.B) { outcomes[tool.name] = append(outcomes[tool.name], measure(b, l, tool)) })
			}
		}
		for _, tool := range tools {
			table = append(table, fmt.Sprintf("| %s | %s | %s |", l.name, tool.name, strings.Join(cells(outcomes[tool.name]), " | ")))
		}
	}
	fmt.Printf("\nFailed requests, in each run:\n\n%s\n\n", strings.Join(table, "\n"))
}

// measure counts until n1 is empty and every app is whole again, whenever the tool itself returns.
func measure(b *testing.B, l layout, tool tool) outcome {
	s := newScene(b)
	for _, v := range variants {
		options := []h.Option{h.StartsIn(3 * time.Second)}
		if v.preStop {
			options = append(options, h.PreStop(preStop))
		}
		s.app(v.app, l.nodes, options...)
	}
	for _, v := range variants {
		if v.budget {
			s.budget(v.app)
		}
	}
	load := s.startLoad()

	b.ResetTimer()
	tool.empty(s)
	s.Eventually("n1 to be empty", func() bool { return len(s.PodsOn("n1")) == 0 })
	s.awaitSettled()
	b.StopTimer()
	return outcome{took: b.Elapsed(), tallies: load.Stop()}
}

// cells lists every run's figure, since the spread is as telling as the middle.
func cells(outcomes []outcome) []string {
	each := func(figure func(outcome) int) string {
		var figures []string
		for _, o := range outcomes {
			figures = append(figures, strconv.Itoa(figure(o)))
		}
		return strings.Join(figures, ", ")
	}
	var row []string
	for _, v := range append(slices.Clone(variants), variant{app: control}) {
		row = append(row, each(func(o outcome) int { return len(o.tallies[v.app].Failures) }))
	}
	return append(row,
		each(func(o outcome) int { return o.tallies[control].Sent }),
		each(func(o outcome) int { return int(o.took.Round(time.Second).Seconds()) }))
}
