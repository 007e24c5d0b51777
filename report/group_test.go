package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

func manyFindings() (findings []checks.Finding) {
	add := func(f checks.Finding, fix remedy.Fix) {
		f.Fix, f.Remedy, f.Waivable = fix.String(), &fix, fix.Waiver != nil
		findings = append(findings, f)
	}
	for _, name := range []string{"shop/cart", "shop/db"} {
		add(checks.Finding{Code: checks.LocalData, Severity: checks.Blocker, Workload: name, Message: "Deployment " + name + " would lose data"},
			remedy.Fix{Advice: remedy.Text("save it."), Lead: "To lose it", Waiver: new(waiver.Of(checks.LocalData, name))})
	}
	add(checks.Finding{Code: checks.WholeCluster, Severity: checks.Blocker, Message: "No node would be left"},
		remedy.Fix{Advice: remedy.Text("add nodes."), Lead: "If this is meant", Waiver: new(waiver.Of(checks.WholeCluster, ""))})
	for i, reach := range []checks.Reach{checks.ServesItself, checks.ServesItself, checks.ServesTraffic, checks.ServesCluster} {
		add(checks.Finding{
			Code: checks.Downtime, Severity: checks.Warning, Workload: fmt.Sprint("shop/w", i), Reach: reach,
			Message: fmt.Sprintf("Deployment shop/w%d is down\na detail", i),
		}, remedy.Fix{
			Advice: remedy.Format("add a replica, or %s.", remedy.Set(remedy.On(remedy.Surge))),
			Paste:  []remedy.Phrase{remedy.Kubectl("get", "pdb", "-n", "shop")},
		})
	}
	return findings
}

func TestFindingsAreGroupedByCode(t *testing.T) {
	p := blockedPreview(t)
	p.Findings, p.Plan.Allow = manyFindings(), []plan.Waiver{{Finding: "stranded", Workloads: plan.Globs{"*/agent"}, AcceptPending: true}}
	matchGolden(t, "grouped.txt", printed(Invocation{}.Preview(p)))
	matchGolden(t, "grouped.md", Invocation{}.PreviewMarkdown(p))
	if verbose := printed(Grouped(p.Findings, true)); strings.Count(verbose, "a detail") != 4 || strings.Count(verbose, "add a replica") != 1 {
		t.Errorf("verbose should have every warning in full, and their fix once:\n%s", verbose)
	}
}

func TestACommandWithNoPlanFileIsOfferedFlags(t *testing.T) {
	i := Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, Again: []string{"drain", "n1"}}
	findings := i.AdaptFindings(i.AdaptFindings(manyFindings()))
	got := printed(Grouped(findings, false)) + printed(i.Waivers(nil, findings))
	for _, want := range []string{
		"or leave out --surge=false.", "    kubectl --context=prod get pdb -n shop\n",
		"kubectl taintctl drain n1 --allow local-data=shop/cart --allow local-data=shop/db --allow whole-cluster --context=prod\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
