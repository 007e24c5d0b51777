package waiver

import (
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
)

func TestTheWaiverThatAcceptsMostCounts(t *testing.T) {
	web := cluster.FromObjects(clustertest.Sketch(t, nil, []clustertest.App{{}})...).Workloads()[0]
	plain := plan.Waiver{Finding: "stranded"}
	accepting := plan.Waiver{Finding: "stranded", Workloads: plan.Globs{"shop/web"}, AcceptPending: true}
	for _, allow := range [][]plan.Waiver{{plain, accepting}, {accepting, plain}} {
		if got := For(&plan.Plan{Allow: allow}, checks.Stranded, web); got == nil || !got.AcceptPending {
			t.Errorf("of %+v got %+v, want the waiver with acceptPending", allow, got)
		}
	}
}
