package lease

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/report"
)

func TestTheCommandsForAHeldLeaseReachTheSameCluster(t *testing.T) {
	held := Client{Plan: "patch"}.HeldError(&coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: new("ana")}})
	called := report.Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, StateNamespace: "ops"}
	const want = `let it finish, or stop it.
kubectl taintctl status patch --watch --context=prod --state-namespace=ops
kubectl taintctl abort patch --context=prod --state-namespace=ops`
	if got := called.AdaptFindings(failure.Findings(held))[0].Fix; got != want {
		t.Errorf("the fix is\n%s\nwant\n%s", got, want)
	}
}
