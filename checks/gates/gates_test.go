package gates

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
)

const (
	closedNode = "n1 pool=batch +dedicated=batch:NoSchedule"
	inPool     = "nodeSelector: {pool: batch}"
)

// gateCase is a cluster before a run that has since tainted n1, and after.
type gateCase struct {
	name          string
	before, after []clustertest.App
	// nodes are those after; by default n1 is tainted and n2 and n3 are free.
	nodes []string
	// drained says that the run has moved the pods of the workloads in before.
	drained bool
	more    string
	extra   []runtime.Object
	input   func(*Input)
	// want has each hold as "gate patience", and says is text that they must hold.
	want []string
	says string
}

func TestGates(t *testing.T) {
	web := func(on, spec string) []clustertest.App { return []clustertest.App{{On: on, Spec: spec}} }
	custom := func(on string) []clustertest.App { return []clustertest.App{{Kind: "Database", On: on}} }
	hog := clustertest.App{Name: "hog", On: "n2 n3", CPU: "4"}
	maintenance := func(in *Input) { in.Out = []string{"n1"} }
	otherPlan := func(in *Input) { in.Snapshot.Pod("shop", "web-0").Release.Plan = "other" }
	const soon, late, short = "pending pods 30s", "pending pods 5m0s", "workloads 5m0s"
	for _, c := range []gateCase{
		{name: "a new pod that the taint strands", after: web("-", inPool), want: []string{soon}, says: "dedicated=batch:NoSchedule keeps it off n1"},
		{name: "a pod Pending since before", before: web("-", inPool), after: web("-", inPool)},
		{name: "a pod Pending for its own reasons", after: web("-", "nodeSelector: {pool: none}")},
		{name: "a new pod that lacks only room", after: append(web("-", ""), hog), want: []string{late}},
		{name: "the extra pod of another plan's surge", after: web("n2^ -", inPool), input: otherPlan},
		{name: "each released pod excuses one", after: web("n2^ - -", inPool), input: otherPlan, want: []string{soon}},
		{name: "one that does not serve excuses none", after: web("n2^? -", inPool), input: otherPlan, want: []string{soon}},
		{name: "nor does one of the plan's own", after: web("n1^ -", inPool), want: []string{soon}},
		{name: "a released pod serves while its replacement starts", before: web("n1", ""), after: web("n1^ n2*", ""), drained: true},
		{name: "a waiver gives it the timeout", after: web("-", inPool), more: "allow: [{finding: stranded}]", want: []string{late}},
		{
			name: "acceptPending", before: web("n1", inPool), after: web("-", inPool), drained: true,
			more: "allow: [{finding: stranded, acceptPending: true}]",
		},
		{
			name: "a replacement that fits nowhere even untainted", before: web("n1", ""), after: web("-", "nodeSelector: {pool: none}"), drained: true,
			want: []string{soon, short},
		},
		{name: "a pod that waits for its node", before: web("n1", inPool), after: web("-", inPool), drained: true, input: maintenance},
		{
			name: "a pod that waits for a node that is down", before: web("n1", inPool), after: web("-", inPool), drained: true,
			nodes: []string{closedNode + " broken +node.kubernetes.io/unreachable:NoSchedule", "n2"},
			input: func(in *Input) { in.Out, in.Down = []string{"n1"}, []string{"n1"} },
		},
		{name: "a replacement that is not Ready", before: web("n1 n2", ""), after: web("n3? n2", ""), drained: true, want: []string{short}, says: "1 of 2"},
		{name: "a workload that was never whole", before: web("n1 n2?", ""), after: web("n3 n2?", ""), drained: true},
		{name: "a replica that fails where the run did nothing", before: web("n1 n2 n3", ""), after: web("n2 n2? n3", ""), drained: true},
		{
			name: "or where it ran a hook", before: web("n1 n2 n3", ""), after: web("n2 n2? n3", ""), drained: true,
			input: func(in *Input) { in.Hooked = []string{"n2"} }, want: []string{short},
		},
		{name: "it excuses no replacement", before: web("n1 n2 n3", ""), after: web("n2? n2? n3", ""), drained: true, want: []string{short}, says: "1 of 2"},
		{name: "a custom resource's only pod", before: custom("n1"), drained: true, want: []string{short}, says: "Database shop/web has 0 of 1 replicas"},
		{name: "one that was not Ready", before: custom("n1?"), drained: true, want: []string{short}, says: "0 of its 1 pod"},
		{name: "a pod that its operator removed", before: custom("n1 n2 n3"), after: custom("n2 n2"), drained: true},
		{name: "it excuses no replacement either", before: custom("n1 n2 n3"), after: custom("n2? n2"), drained: true, want: []string{short}, says: "1 of 2"},
		{name: "a run-once pod", before: []clustertest.App{{Kind: "TaskRun", On: "n1", Spec: "restartPolicy: Never"}}, drained: true},
		{name: "a workload scaled down", before: web("n1 n2 n3", ""), after: web("n2", ""), drained: true},
		{name: "a workload deleted", before: web("n1 n2", ""), drained: true},
		{name: "an untouched workload that fails", before: web("n1 n2", ""), after: web("n1? n2?", "")},
		{
			name: "the scheduler's event", after: web("-", inPool), want: []string{soon, "scheduler events 30s"}, says: "untolerated",
			extra: []runtime.Object{&corev1.Event{
				ObjectMeta: clustertest.Meta("event"), Type: corev1.EventTypeWarning, Reason: "FailedScheduling", Message: "had untolerated taint(s)",
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "shop", Name: "web-0", UID: "web-0"},
				LastTimestamp:  metav1.NewTime(clustertest.Now()),
			}},
		},
		{name: "a target that fails may be about to be deleted", nodes: []string{closedNode + " broken"}, want: []string{"nodes 30s"}},
		{name: "more so if the cloud says that it is off", nodes: []string{closedNode + " broken +node.cloudprovider.kubernetes.io/shutdown:NoSchedule"}, want: []string{"nodes 5m0s"}},
		{name: "but not after its hook", nodes: []string{closedNode + " broken"}, input: func(in *Input) { in.Hooked = []string{"n1"} }, want: []string{"nodes 0s"}},
		{name: "another node that fails", nodes: []string{closedNode, "n2 broken"}},
		{name: "a target that an autoscaler is removing", nodes: []string{closedNode + " broken +ToBeDeletedByClusterAutoscaler:NoSchedule"}},
		{name: "a target that is deleted", nodes: []string{"n2"}},
		{name: "the taint removed", nodes: []string{"n1 pool=batch"}, want: []string{"nodes 0s"}, says: "another writer removed"},
		{
			name: "a DaemonSet that is not back after untaint", nodes: []string{"n1 pool=batch"}, want: []string{short},
			before: []clustertest.App{{Kind: "DaemonSet", On: "n1"}}, after: []clustertest.App{{Kind: "DaemonSet", On: "n1?"}},
			input: func(in *Input) { in.Held, in.Returned = nil, []string{"n1"} },
		},
	} {
		t.Run(c.name, c.run)
	}
}

func (c gateCase) run(t *testing.T) {
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: dedicated=batch\nnodes: {names: [n1]}\nsteps: [drain]\n"+c.more))
	if err != nil {
		t.Fatal(err)
	}
	before, targets := cluster.FromObjects(clustertest.Sketch(t, []string{"n1 pool=batch", "n2", "n3"}, c.before)...), p.Nodes.Names
	if c.nodes == nil {
		c.nodes = []string{closedNode, "n2", "n3"}
	}
	in := Input{
		Plan: p, Targets: targets, Now: clustertest.Now(), Baseline: TakeBaseline(before, targets, clustertest.Now()),
		Snapshot: cluster.FromObjects(slices.Concat(clustertest.Sketch(t, c.nodes, c.after), c.extra)...),
		Held:     map[string]Held{"n1": {UID: before.Node("n1").UID, Taints: clustertest.Node(closedNode).Spec.Taints}},
	}
	for _, w := range before.Workloads() {
		if c.drained {
			in.Touched = append(in.Touched, w.Ref)
		}
	}
	for _, pod := range before.PodsOn("n1") {
		if c.drained {
			in.Baseline.SetAsked(before.WorkloadOf(pod).Ref, pod.UID, true)
		}
	}
	if c.input != nil {
		c.input(&in)
	}
	var got, said []string
	for _, h := range Judge(in).Holds {
		got, said = append(got, fmt.Sprint(h.Gate, " ", h.Patience)), append(said, h.Problem)
	}
	if diff := gocmp.Diff(c.want, got); diff != "" {
		t.Errorf("holds (-want +got):\n%s%s", diff, said)
	}
	if !strings.Contains(strings.Join(said, "\n"), c.says) {
		t.Errorf("no hold says %q: %q", c.says, said)
	}
}
