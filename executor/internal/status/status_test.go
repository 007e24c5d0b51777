package status

import (
	"errors"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/executor/internal/state"
)

func TestFormat1RunIsDescribed(t *testing.T) {
	var cm corev1.ConfigMap
	var node corev1.Node
	record, errRecord := os.ReadFile("../state/testdata/format-1/record.yaml")
	marked, errNode := os.ReadFile("../state/testdata/format-1/node.yaml")
	if err := errors.Join(errRecord, errNode, yaml.UnmarshalStrict(record, &cm), yaml.UnmarshalStrict(marked, &node)); err != nil {
		t.Fatal(err)
	}
	status := Describe("patch", state.Open(&cm).Record, nil, []*corev1.Node{&node})
	summary := fmt.Sprintf("%s %d %d %v %v %v %d", status.State, status.Wave, status.Waves, status.Done, status.UnfinishedHooks, status.Taints, len(status.Changed))
	if want := "interrupted 5 9 [n1] [n2] [maintenance=patch] 1"; summary != want {
		t.Errorf("the status is %s, want %s", summary, want)
	}
}
