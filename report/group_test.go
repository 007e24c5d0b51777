package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/plan"
)

func manyFindings() (findings []checks.Finding) {
	for _, name := range []string{"cart", "db"} {
		findings = append(findings, checks.Finding{
			Code: checks.LocalData, Severity: checks.Blocker, Workload: "shop/" + name, Waivable: true,
			Message: "Deployment shop/" + name + " would lose data", Fix: "save it. To lose it:\nallow:\n  - {finding: local-data, workloads: [shop/" + name + "]}",
		})
	}
	findings = append(findings, checks.Finding{Code: checks.WholeCluster, Severity: checks.Blocker, Waivable: true, Message: "No node would be left", Fix: "add nodes. If this is meant:\nallow:"})
	for i, reach := range []checks.Reach{checks.ServesItself, checks.ServesItself, checks.ServesTraffic, checks.ServesCluster} {
		findings = append(findings, checks.Finding{
			Code: checks.Downtime, Severity: checks.Warning, Workload: fmt.Sprint("shop/w", i), Reach: reach,
			Message: fmt.Sprintf("Deployment shop/w%d is down\na detail", i), Fix: "add a replica, or set surge: true on the drain.\nkubectl get pdb -n shop",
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
		"or pass --surge.", "    kubectl --context=prod get pdb -n shop\n",
		"kubectl taintctl drain n1 --allow local-data=shop/cart --allow local-data=shop/db --allow whole-cluster --context=prod\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
