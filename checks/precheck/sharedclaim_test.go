package precheck

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

const mountsFiles = "volumes: [{name: v, persistentVolumeClaim: {claimName: files}}]"

// withFiles adds the claim that mountsFiles names.
func withFiles(t *testing.T, mode corev1.PersistentVolumeAccessMode, deleted bool, f fixture) fixture {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: clustertest.Meta("files")}
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	claim.Spec = corev1.PersistentVolumeClaimSpec{VolumeName: "pv", AccessModes: []corev1.PersistentVolumeAccessMode{mode}}
	claim.Status.Phase = corev1.ClaimBound
	if deleted {
		claim.DeletionTimestamp = new(metav1.NewTime(clustertest.Now()))
	}
	return adding(t, f, claim, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}})
}

func TestSharedClaim(t *testing.T) {
	const waived = "allow: [finding: shared-claim, finding: downtime]"
	sharer := func(name, on string) clustertest.App {
		return clustertest.App{Name: name, On: on, CPU: "2", Spec: mountsFiles}
	}
	both := []clustertest.App{sharer("a", "n1"), sharer("b", "n1")}
	once := func(f fixture) fixture { return withFiles(t, corev1.ReadWriteOnce, false, f) }
	down := []string{"warning downtime a", "warning downtime b"}
	allowed := []string{"allowed shared-claim a", "allowed shared-claim b", "allowed downtime a", "allowed downtime b"}
	runFixtures(t, []fixture{
		once(fixture{name: "two workloads", apps: both, want: append([]string{"blocker shared-claim a", "blocker shared-claim b"}, down...), says: []string{"claim files with pod b-0"}}),
		once(fixture{name: "one pod", apps: both[:1], want: down[:1]}),
		once(fixture{name: "a young Job is waited for", apps: []clustertest.App{both[0], {Kind: "Job", Name: "backup", On: "n1+", Spec: mountsFiles}}, want: down[:1]}),
		once(fixture{name: "waived", apps: both, more: waived, want: allowed}),
		once(fixture{
			name: "no node takes both", apps: both, more: waived, nodes: []string{"n1 pool=batch", "n2 cpu:3", "n3 cpu:3"},
			want: append([]string{"blocker no-capacity a", "blocker no-capacity b"}, allowed...),
		}),
		withFiles(t, corev1.ReadWriteMany, false, fixture{name: "ReadWriteMany", apps: both, want: down}),
	})
}

func TestAClaimThatHasBeenDeleted(t *testing.T) {
	report := Run(withFiles(t, corev1.ReadWriteOnce, true, fixture{apps: []clustertest.App{{On: "n1", Spec: mountsFiles}}}).build(t))
	if !slices.Contains(findingNames(report.Findings), "blocker local-data web") {
		t.Errorf("the pod alone keeps the claim, and yet:\n%s", findingsText(report.Findings))
	}
	report = Run(withFiles(t, corev1.ReadWriteMany, true, fixture{apps: []clustertest.App{{On: "n1 n2", Spec: mountsFiles}}}).build(t))
	if names := findingNames(report.Findings); slices.Contains(names, "blocker local-data web") || !slices.Contains(names, "blocker cannot-return web") {
		t.Errorf("another pod keeps the claim, which no new pod can use, and yet:\n%s", findingsText(report.Findings))
	}
}

func TestSharedClaimsAreCalledByTheirKinds(t *testing.T) {
	for want, tied := range map[string]cluster.ClaimGroup{
		"shares the ReadWriteOnce claim files with pod b":                                 {PVCs: []string{"files"}},
		"shares the resource claim gpu with pod b":                                        {ResourceClaims: []string{"gpu"}},
		"shares the resource claim gpu with pod b, and the ReadWriteOnce claim files too": {PVCs: []string{"files"}, ResourceClaims: []string{"gpu"}},
	} {
		if got := describeSharers(sharers{tied: tied, staying: []string{"b"}}, nil).says; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
