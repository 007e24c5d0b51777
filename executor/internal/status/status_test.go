package status

import (
	"errors"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
)

// format1Run is a run of the plan patch, whose hook has begun on n2.
func format1Run(t *testing.T) (*state.Record, []*corev1.Node) {
	t.Helper()
	var cm corev1.ConfigMap
	var node corev1.Node
	record, errRecord := os.ReadFile("../state/testdata/format-1/record.yaml")
	marked, errNode := os.ReadFile("../state/testdata/format-1/node.yaml")
	if err := errors.Join(errRecord, errNode, yaml.UnmarshalStrict(record, &cm), yaml.UnmarshalStrict(marked, &node)); err != nil {
		t.Fatal(err)
	}
	return state.Open(&cm).Record, []*corev1.Node{&node}
}

func TestFormat1RunIsDescribed(t *testing.T) {
	record, nodes := format1Run(t)
	status := Describe("patch", record, nil, nodes)
	summary := fmt.Sprintf("%s %d %d %v %v %v %d", status.State, status.Wave, status.Waves, status.Done, status.UnfinishedHooks, status.Taints, len(status.Changed))
	if want := "interrupted 5 9 [n1] [n2] [maintenance=patch] 1"; summary != want {
		t.Errorf("the status is %s, want %s", summary, want)
	}
}

func TestAHookHasNotFailedJustBecauseTheLeaseCannotBeRead(t *testing.T) {
	record, nodes := format1Run(t)
	if status := describeWithoutLease("patch", record, nodes); status.State != event.StateRunning || len(status.UnfinishedHooks) > 0 {
		t.Errorf("a run at work is %s, with unfinished hooks on %v", status.State, status.UnfinishedHooks)
	}
	record.State = event.StateStopped
	if status := describeWithoutLease("patch", record, nodes); status.State != event.StateStopped || len(status.UnfinishedHooks) != 1 {
		t.Errorf("a stopped run is %s, with unfinished hooks on %v", status.State, status.UnfinishedHooks)
	}
}

func TestAFormat1DrainIsKnownToHaveNoPlanFile(t *testing.T) {
	record, nodes := format1Run(t)
	for name, want := range map[string]bool{"patch": false, "drain-fa8d9fe2": true} {
		if got := (&replay{}).result(record, Describe(name, record, nil, nodes)).AdHoc; got != want {
			t.Errorf("a watcher takes %s to be ad hoc: %t, want %t", name, got, want)
		}
	}
}
