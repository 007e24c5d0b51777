package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
)

// The folders testdata/format-N hold what releases have stored in clusters. They are never edited.
func readFixture[T corev1.ConfigMap | corev1.Node](t *testing.T, path string) *T {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", path))
	if err != nil {
		t.Fatal(err)
	}
	object := new(T)
	if err := yaml.UnmarshalStrict(data, object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestEveryFormatHasFixtures(t *testing.T) {
	for format := 1; format <= recordFormat; format++ {
		if files, _ := filepath.Glob(fmt.Sprintf("testdata/format-%d/*.yaml", format)); len(files) == 0 {
			t.Errorf("format %d has none", format)
		}
	}
}

func TestFormat1RecordOpensWhole(t *testing.T) {
	r, err := decode(readFixture[corev1.ConfigMap](t, "format-1/record.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	// record.json is the ConfigMap's content, unpacked. It uses every field.
	stored, err := os.ReadFile("testdata/format-1/record.json")
	if err != nil {
		t.Fatal(err)
	}
	want := &Record{}
	decoder := json.NewDecoder(strings.NewReader(string(stored)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(want); err != nil {
		t.Fatalf("a stored field would be lost: %v", err)
	}
	got, _ := json.Marshal(r)
	if wanted, _ := json.Marshal(want); string(got) != string(wanted) {
		t.Errorf("got %s\nwant %s", got, wanted)
	}

	p, err := r.Plan()
	if err != nil {
		t.Fatal(err)
	}
	if key := eachKey(p, 0); key != r.Batch.Key {
		t.Errorf("its done nodes are under %q, and would be looked for under %q", r.Batch.Key, key)
	}
}

func TestFormat1MarkRollsBack(t *testing.T) {
	editor, err := mark.Edit(readFixture[corev1.Node](t, "format-1/node.yaml"), "patch", mark.Run{ID: "20270306-220000-k3xq"})
	if err != nil {
		t.Fatal(err)
	}
	editor.Revert(func(mark.Change) bool { return false })
	node := editor.Node()
	got := fmt.Sprint(node.Spec.Taints[0].ToString(), len(node.Spec.Taints), node.Spec.Unschedulable, node.Labels, node.Annotations)
	if want := "theirs:NoSchedule1 false map[pool:web] map[" + conventions.ScaleDownDisabled + ":false]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUnreadableRecordsSayWhatToDo(t *testing.T) {
	cm := readFixture[corev1.ConfigMap](t, "format-1/record.yaml")
	cm.Data[formatKey] = "2"
	if _, err := decode(cm); !errors.Is(err, mark.ErrNewer) {
		t.Errorf("a newer format gave %v", err)
	}
	cm.Data[formatKey] = "1"
	for _, keep := range []int{len(cm.BinaryData[recordKey]) / 2, 0} {
		cm.BinaryData[recordKey] = cm.BinaryData[recordKey][:keep]
		if _, err := decode(cm); err == nil || !strings.Contains(err.Error(), "a rollback still works") {
			t.Errorf("a record cut to %d bytes gave %v", keep, err)
		}
	}
}

func TestRecordOf5000TargetsFitsInAConfigMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, workloads := range []int{30_000, 150_000} {
		r := &Record{Run: "run", State: event.StateRunning}
		r.Baseline = &gates.Baseline{Ready: map[string]int{}, DaemonSets: map[string][]string{}}
		for i := range 5000 {
			name := fmt.Sprintf("gke-production-general-%016x-%08x.c.example-project.internal", random.Uint64(), random.Uint32())
			r.Targets = append(r.Targets, name)
			r.Hooks = append(r.Hooks, &Hook{Node: name, BootID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Exited: true, Succeeded: i > 0})
			r.Baseline.DaemonSets[name] = []string{"kube-system/network", "kube-system/storage", "logging/collector"}
		}
		r.Done = map[string][]string{"each 1": r.Targets}
		for i := range workloads {
			ref := cluster.Ref{Kind: "Deployment", Namespace: fmt.Sprint("team-", i%500), Name: fmt.Sprintf("service-%08x", random.Uint32())}
			r.Baseline.Ready[ref.String()] = 1 + i%9
			r.Touched = append(r.Touched, workloadRef(ref))
		}
		cm, err := encode(r, "kube-system", "test", "me")
		if err != nil {
			t.Fatalf("with %d workloads: %v", workloads, err)
		}
		back, err := decode(cm)
		if err != nil {
			t.Fatal(err)
		}
		last := r.TouchedWorkloads()[workloads-1]
		if cm.Size() > 1<<20 || !cmp.Equal(back.DoneNodes(), r.Targets) || len(back.UnfinishedHooks()) != 1 ||
			back.TouchedWorkloads()[len(back.Touched)-1] != last || back.Baseline.Ready[last.String()] != r.Baseline.Ready[last.String()] {
			t.Errorf("with %d workloads it takes %d bytes, or has lost what a resume needs", workloads, cm.Size())
		}
	}
}
