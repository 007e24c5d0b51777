package precheck

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
)

func eachWith(options string) string { return "[each: {" + options + ", steps: " + rebootSteps + "}]" }

func spelled(batches [][]string) string {
	var texts []string
	for _, batch := range batches {
		texts = append(texts, strings.Join(batch, " "))
	}
	return strings.Join(texts, " | ")
}

func TestBatches(t *testing.T) {
	zoned := []string{"n1 z=a", "n2 z=b", "n3 z=a", "n4 z=b", "n5 z=a", "n6", "n7"}
	six := []string{"n1", "n2", "n3", "n4", "n5", "n6"}
	database := clustertest.App{Kind: "StatefulSet", Name: "db", On: "n1 n2 n3", LocalVolumes: true, Budgets: []string{"max 1"}}
	for _, c := range []struct {
		fixture
		settled []string
		want    string
	}{
		{fixture{name: "a value at a time", nodes: zoned, steps: eachWith("batch: all, batchBy: z")}, nil, "n1 n3 n5 | n2 n4 | n6 | n7"},
		{fixture{name: "a size within each value", nodes: zoned, steps: "[drain: {batch: 2, batchBy: z}]"}, nil, "n1 n3 | n5 | n2 n4 | n6 | n7"},
		{fixture{name: "the canary's value first", nodes: zoned, targets: "all: true, canary: n4", steps: "[taint: {effect: NoSchedule, batchBy: z, nodes: 4}]"}, nil, "n4 n2 | n1 n3"},
		{fixture{name: "the limit caps a value", nodes: zoned, steps: eachWith("batch: all, batchBy: z"), more: "limits: {maxUnavailable: 2}"}, nil, "n1 n3 | n5 | n2 n4 | n6 | n7"},
		{fixture{name: "auto takes a quarter", nodes: append(slices.Clone(six), "n7", "n8"), steps: eachWith("batch: auto")}, nil, "n1 n2 | n3 n4 | n5 n6 | n7 n8"},
		{fixture{name: "auto leaves a node open", nodes: six[:3], steps: eachWith("batch: auto"), more: "limits: {maxUnavailable: all}"}, nil, "n1 n2 | n3"},
		{fixture{name: "auto parts replicas on local volumes", nodes: six, apps: []clustertest.App{database}, steps: eachWith("batch: auto"), more: "limits: {maxUnavailable: 2}"},
			nil, "n1 n4 | n2 n5 | n3 n6"},
		{fixture{name: "nodes that are done are at odds with none", nodes: six, apps: []clustertest.App{database}, steps: eachWith("batch: auto"), more: "limits: {maxUnavailable: 3}"},
			[]string{"n1", "n2"}, "n1 n2 n3 | n4 n5 n6"},
		{fixture{name: "auto keeps room", nodes: six[:4], apps: []clustertest.App{{On: "n1 n2 n3 n4", CPU: "2"}}, steps: eachWith("batch: auto"), more: "limits: {maxUnavailable: 3}"},
			nil, "n1 n2 | n3 n4"},
		{fixture{name: "a node that is blocked alone shrinks no batch", nodes: six, apps: []clustertest.App{{On: "n2", Budgets: []string{"max 0"}}}, steps: eachWith("batch: auto"), more: "limits: {maxUnavailable: 3}"},
			nil, "n1 n2 n3 | n4 n5 n6"},
		{fixture{name: "auto within each value", nodes: zoned[:5], steps: eachWith("batch: auto, batchBy: z"), more: "limits: {maxUnavailable: 4}"}, nil, "n1 n3 n5 | n2 n4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.targets == "" {
				c.targets = "all: true"
			}
			if diff := cmp.Diff(c.want, spelled(Batches(c.build(t), c.settled)[0])); diff != "" {
				t.Errorf("batches (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTargetsWithoutTheBatchLabelAreNamed(t *testing.T) {
	runFixtures(t, []fixture{
		{name: "missing", steps: "[drain: {batchBy: rack}]", want: []string{"warning no-batch-label"}, says: []string{"rack is missing from 1 target", "n1"}},
		{name: "there", steps: "[drain: {batchBy: pool}]"},
	})
}

// randomFleet has five or six nodes, with replicas that are tied to theirs and others that need room.
func randomFleet(random *rand.Rand) fixture {
	count := 5 + random.IntN(2)
	f := fixture{targets: "all: true", steps: eachWith("batch: auto"), more: fmt.Sprintf("limits: {maxUnavailable: %d}", 2+random.IntN(3))}
	for i := range count {
		f.nodes = append(f.nodes, fmt.Sprintf("n%d", i+1))
	}
	someNodes := func(n int) string {
		var on []string
		for _, i := range random.Perm(count)[:n] {
			on = append(on, f.nodes[i])
		}
		return strings.Join(on, " ")
	}
	for i := range 1 + random.IntN(4) {
		app := clustertest.App{Kind: "StatefulSet", Name: fmt.Sprintf("db%d", i), On: someNodes(2 + random.IntN(2)), CPU: "100m", LocalVolumes: true}
		if random.IntN(2) == 0 {
			app.Budgets = []string{"max 1"}
		}
		f.apps = append(f.apps, app)
	}
	for i := range random.IntN(4) {
		f.apps = append(f.apps, clustertest.App{Name: fmt.Sprintf("app%d", i), On: someNodes(2 + random.IntN(count-1)), CPU: "1100m"})
	}
	return f
}

// passesIn reports whether the targets can be shared out among so many more batches, in any order that starts with the first.
func passesIn(in Input, batches [][]string, rest []string, more, size int) bool {
	in.Waves = in.Plan.WavesIn(in.Targets, plan.Batches{0: batches})
	if len(rest) > more*size || len(batches) > 0 && Run(in).Verdict == checks.Blocked {
		return false
	}
	for subset := 1; subset < 1<<len(rest); subset++ {
		var batch, left []string
		for i, name := range rest {
			if subset>>i&1 == 1 {
				batch = append(batch, name)
			} else {
				left = append(left, name)
			}
		}
		if len(batch) <= size && (len(batches) > 0 || subset&1 == 1) && passesIn(in, append(slices.Clip(batches), batch), left, more-1, size) {
			return true
		}
	}
	return len(rest) == 0
}

func TestAutoMatchesExhaustiveSearch(t *testing.T) {
	t.Parallel()
	random, matched, constrained := rand.New(rand.NewPCG(1, 2)), 0, 0
	for tried := 0; tried < 100; {
		in := randomFleet(random).build(t)
		in.Waves = in.Plan.WavesIn(in.Targets, plan.Batches{0: singly([][]string{in.Targets})})
		if Run(in).Verdict == checks.Blocked {
			continue
		}
		tried++
		chosen, size := Batches(in, nil), in.Plan.Limits.MaxUnavailable.Value
		in.Waves = in.Plan.WavesIn(in.Targets, chosen)
		got := chosen[0]
		if Run(in).Verdict == checks.Blocked || got[0][0] != in.Targets[0] || !slices.Equal(slices.Sorted(slices.Values(slices.Concat(got...))), in.Targets) ||
			slices.ContainsFunc(got, func(batch []string) bool { return len(batch) > size }) {
			t.Fatalf("cluster %d: the batches %s are not sound", tried, spelled(got))
		}
		if (len(got)-1)*size >= len(in.Targets) {
			constrained++
		}
		if !passesIn(in, nil, in.Targets, len(got)-1, size) {
			matched++
		}
	}
	t.Logf("%d of 100 have the fewest batches; in %d, the limit alone would allow fewer", matched, constrained)
	if matched < 95 || constrained < 25 {
		t.Errorf("want at least 95 and 25")
	}
}

// BenchmarkAutoBatches plans the maintenance of every node, and checks the plan as a preview does.
func BenchmarkAutoBatches(b *testing.B) {
	for _, tight := range []bool{false, true} {
		b.Run(fmt.Sprintf("nodes=1000/tight=%t", tight), func(b *testing.B) {
			in := benchInput(b, clustertest.Objects(clustertest.Options{Nodes: 1000, Seed: 1, Tight: tight}), eachWith("batch: auto"), "")
			in.Plan.Nodes = plan.Nodes{All: true}
			in.Targets, _ = Targets(in.Plan, in.Snapshot)
			for b.Loop() {
				chosen := Batches(in, nil)
				in.Waves = in.Plan.WavesIn(in.Targets, chosen)
				b.ReportMetric(float64(len(blockersOf(Run(in).Findings))), "blockers")
				b.ReportMetric(float64(len(chosen[0])), "batches")
			}
		})
	}
}
