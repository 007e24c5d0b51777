package report

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
)

func TestMovesNamesOnlyWhatWillBeDown(t *testing.T) {
	r := &checks.Report{
		Moves: []checks.Move{
			{Kind: "Deployment", Workload: "shop/web", Method: "surge"},
			{Kind: "Deployment", Workload: "shop/web", Method: "surge"},
			{Kind: "Deployment", Workload: "shop/mixed", Method: "evict"},
			{Kind: "Deployment", Workload: "shop/mixed", Method: "surge"},
			{Kind: "Deployment", Workload: "shop/admin", Method: "evict"},
			{Kind: "StatefulSet", Workload: "shop/db", Method: "evict"},
		},
		Findings: []checks.Finding{
			{Code: checks.Downtime, Kind: "Deployment", Workload: "shop/admin", Message: "is down\nit cannot surge, since its strategy is Recreate"},
			{Code: checks.Downtime, Severity: checks.Allowed, Kind: "StatefulSet", Workload: "shop/db", Message: "is down"},
			{Code: checks.AbruptStop, Kind: "Deployment", Workload: "shop/mixed"},
		},
	}
	want := `Moves     6 pods of 4 workloads
          1 workload moves with no gap: its replacement starts first
          2 workloads will be down:
            Deployment shop/admin  it cannot surge, since its strategy is Recreate
            StatefulSet shop/db    its only replica stops before another starts`
	if got := strings.Join(plainText(Moves(r, 0)), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
