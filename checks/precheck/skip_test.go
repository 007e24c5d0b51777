package precheck

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestPredictSkipping(t *testing.T) {
	stuck := func(name, on string) clustertest.App {
		return clustertest.App{Name: name, On: on, Budgets: []string{"max 0"}}
	}
	for _, c := range []struct {
		fixture
		most    int
		verdict checks.Verdict
		skipped []string
	}{
		{fixture{name: "nothing blocks"}, 1, checks.Pass, nil},
		{fixture{name: "one node is stuck", apps: []clustertest.App{stuck("web", "n2")}}, 1, checks.Pass, []string{"n2"}},
		{fixture{name: "no skip is allowed", apps: []clustertest.App{stuck("web", "n2")}}, 0, checks.Blocked, nil},
		{fixture{name: "more are stuck than may be", apps: []clustertest.App{stuck("web", "n1 n2")}}, 1, checks.Blocked, nil},
		{fixture{name: "the second is found once the first is out of the way", apps: []clustertest.App{stuck("web", "n1"), stuck("api", "n3")}}, 2, checks.Pass, []string{"n1", "n3"}},
		{fixture{name: "two causes on one node", apps: []clustertest.App{stuck("web", "n2"), {Kind: "Pod", Name: "bare", On: "n2"}}}, 1, checks.Pass, []string{"n2"}},
		{fixture{name: "a blocker of the plan is never skipped", nodes: []string{"n1 +dedicated=gpu:NoSchedule", "n2", "n3"}, apps: []clustertest.App{stuck("web", "n2")}}, 3, checks.Blocked, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.targets, c.steps = "all: true", rollingSteps
			in := c.build(t)
			report := PredictSkipping(in, in.Targets, c.most).Report
			var skipped []string
			for _, s := range report.Skipped {
				skipped = append(skipped, s.Node)
			}
			if diff := cmp.Diff(c.skipped, skipped); diff != "" || report.Verdict != c.verdict {
				t.Errorf("verdict is %s; skipped (-want +got):\n%s\n%s", report.Verdict, diff, findingsText(report.Findings))
			}
			if want := 3 * (3 - len(skipped)); len(report.Waves) != want {
				t.Errorf("%d waves remain, want %d", len(report.Waves), want)
			}
		})
	}
}
