package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// findingCase is a cluster, with all its findings and some of what they say. One with no findings is a look-alike.
type findingCase struct {
	name       string
	build      func(*fixture)
	want, says []string
}

func expectFindings(t *testing.T, cases []findingCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newFixture(t)
			c.build(s)
			findings := s.audit().Findings
			var text strings.Builder
			for _, f := range findings {
				fmt.Fprintf(&text, "%s %s %v: %s\nFix: %s\n", f.Severity, f.Code, f.Nodes, f.Message, f.Fix)
				if f.Message == "" || f.Fix == "" || f.Nodes == nil {
					t.Errorf("incomplete finding: %+v", f)
				}
			}
			if got := s.codes(findings); !slices.Equal(got, c.want) {
				t.Fatalf("findings are %q, want %q:\n%s", got, c.want, &text)
			}
			s.mentions(text.String(), c.says...)
		})
	}
}

// app builds the Deployment shop/app.
func app(spec string, nodes ...string) func(*fixture) {
	return func(s *fixture) { s.deployment("shop/app", spec, nodes...) }
}

const (
	bearsAll = "tolerations: [{operator: Exists}]"
	bearsGPU = "tolerations: [{key: dedicated, value: gpu, effect: NoSchedule}]"
	inPool   = "nodeSelector: {pool: gpu}, "
)

func TestAuditKeylessTolerationsAndCampers(t *testing.T) {
	camper := []string{"camper shop/app", "keyless-toleration shop/app"}
	expectFindings(t, []findingCase{
		{"keyless, on plain nodes", app(bearsAll, "n1"), camper[1:], []string{"stays for ever", "\n- {operator: Exists}"}},
		{"keyless for one effect", app("tolerations: [{operator: Exists, effect: NoSchedule}]", "n1"), camper[1:], []string{"cordoned"}},
		{"keyless for the soft effect only", app("tolerations: [{operator: Exists, effect: PreferNoSchedule}]", "n1"), nil, nil},
		{"keyless on a DaemonSet", func(s *fixture) { s.daemonSet("logs/agent", bearsAll, "n1", "n2", "g1", "g2") }, nil, nil},
		{"keyless on a system Deployment", func(s *fixture) { s.deployment("kube-system/tunnel", bearsAll, "g1") }, nil, nil},
		{"keyless on a finished pod", func(s *fixture) { s.pod("shop/once", bearsAll, "g1").Status.Phase = corev1.PodSucceeded }, nil, nil},
		{
			"camper", app("requests: {cpu: 6, memory: 8Gi}, "+bearsAll, "g1", "g2", "n1"), camper,
			[]string{"[g1 g2]", "2 pods  on dedicated=gpu:NoSchedule, holding 75% of the CPU, 25% of the memory"},
		},
		{
			"keyless but pinned is no camper, and its fix keeps it schedulable", app(inPool+bearsAll, "g1"), camper[1:],
			[]string{"replace {operator: Exists}", "\n- {key: dedicated, value: gpu, effect: NoSchedule}"},
		},
		{"keyless but asking for a GPU is no camper", app("requests: {nvidia.com/gpu: 1}, "+bearsAll, "g1"), camper[1:], nil},
		{"camper from before the taint", app("", "g1"), camper[:1], []string{"from before the taint", "restart the workload"}},
		{"camper whose template is already put right", func(s *fixture) {
			d, _ := s.deployment("shop/app", bearsAll, "g1")
			d.Spec.Template.Spec.Tolerations = nil
		}, camper[:1], []string{"restart the workload"}},
		{"a pod under a soft taint is no camper", func(s *fixture) {
			s.node("b1", "pool=batch", "dedicated=batch:PreferNoSchedule")
			s.deployment("shop/app", "", "b1")
		}, nil, nil},
		{"a pod on a cordoned node is no camper", func(s *fixture) {
			s.node("n3", "pool=general", "node.kubernetes.io/unschedulable:NoSchedule")
			s.deployment("shop/app", "", "n3")
		}, nil, nil},
		{"a pod that a live run has yet to move is no camper", func(s *fixture) {
			s.marked("")
			s.in.Runs["reserve-batch"] = audit.LatestRun{ID: "r1", Live: true}
			s.deployment("shop/app", "", "b1")
		}, nil, nil},
	})
}

func TestAuditPinning(t *testing.T) {
	const term = "{matchExpressions: [{key: pool, operator: In, values: [gpu]}]}"
	loose, missing := []string{"not-pinned shop/app"}, []string{"missing-toleration shop/app"}
	expectFindings(t, []findingCase{
		{"tolerates and is not pinned", app(bearsGPU, "g1", "n1"), loose, []string{"1 pod  elsewhere", "\nnodeSelector: {pool: gpu}"}},
		{"a selector that every node matches pins nothing", app("nodeSelector: {kubernetes.io/os: linux}, "+bearsGPU, "g1"), loose, nil},
		{"pinned by a selector", app(inPool+bearsGPU, "g1"), nil, nil},
		{"pinned by a device", app("requests: {nvidia.com/gpu: 1}, "+bearsGPU, "g1"), nil, nil},
		{"pinned by affinity", app("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+term+"]}}}, "+bearsGPU, "g1"), nil, nil},
		{"drawn by a preference", app("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: "+term+"}]}}, "+bearsGPU, "n1"), nil, nil},
		{"pinned by a local volume", func(s *fixture) {
			volume := &corev1.PersistentVolume{ObjectMeta: s.meta("/disk")}
			volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{"g1"}}},
			}}}}
			s.objects = append(s.objects, volume, &corev1.PersistentVolumeClaim{ObjectMeta: s.meta("shop/data"), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}})
			s.deployment("shop/app", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "+bearsGPU, "g1")
		}, nil, nil},
		{"consent to spot nodes needs no pin", func(s *fixture) {
			s.node("s1", "pool=spot", "cloud.google.com/gke-spot=true:NoSchedule")
			s.deployment("shop/app", "tolerations: [{key: cloud.google.com/gke-spot, operator: Exists}]", "n1")
		}, nil, nil},
		{"a node that is out for repair makes no pool", func(s *fixture) {
			s.objects = append(s.objects, clustertest.Node("r1 pool=gpu +dedicated=gpu:NoSchedule"), clustertest.Node("w1 pool=web"),
				clustertest.Node("w2 pool=web +repair=disk:NoSchedule cordoned ours"))
		}, []string{"unchecked"}, []string{"its record was not read"}},
		{"one untainted node in the pool does not unpin", func(s *fixture) {
			s.node("g3", "pool=gpu")
			s.deployment("shop/app", inPool+bearsGPU, "g1")
		}, []string{"uneven-pool"}, nil},

		{"pinned and not tolerating", app(inPool, ""), missing, []string{"blocker", "[g1 g2]", "add this toleration", "\n- {key: dedicated, value: gpu, effect: NoSchedule}"}},
		{"pinned, running and not tolerating", app(inPool, "g1"), missing, []string{"no node to restart on"}},
		{
			"the wrong value", app(inPool+"tolerations: [{key: dedicated, value: gpus, effect: NoSchedule}]", ""), missing,
			[]string{`the value "gpus"`, "replace {key: dedicated, value: gpus, effect: NoSchedule} with"},
		},
		{"the wrong key", app(inPool+"tolerations: [{key: dedicatd, value: gpu}]", ""), missing, []string{`the key "dedicatd"`}},
		{"the wrong effect", app(inPool+"tolerations: [{key: dedicated, value: gpu, effect: NoExecute}]", ""), missing, []string{"the effect NoExecute"}},
		{"a near miss that serves another pool is kept", func(s *fixture) {
			s.marked("")
			s.deployment("shop/app", inPool+"tolerations: [{key: dedicated, value: batch}]", "")
		}, missing, []string{"add this toleration"}},
		{"selecting no node at all is not a taint's doing", app("nodeSelector: {pool: tpu}", ""), nil, nil},
		{"pinned to a pool with a soft taint", func(s *fixture) {
			s.node("b1", "pool=batch", "dedicated=batch:PreferNoSchedule")
			s.deployment("shop/app", "nodeSelector: {pool: batch}", "b1")
		}, nil, nil},
	})
}

func TestAuditAllowsForInjectedDeviceTolerations(t *testing.T) {
	const asks = "requests: {example.com/fpga: 1}"
	idle := func(s *fixture) {
		s.node("f1", "pool=fpga", "example.com/fpga=present:NoSchedule").Status.Allocatable["example.com/fpga"] = resource.MustParse("2")
		s.deployment("shop/idle", asks)
	}
	expectFindings(t, []findingCase{
		{"with no sign of the plugin", idle, []string{"missing-toleration shop/idle"}, []string{"warning", "ExtendedResourceToleration"}},
		{"with a pod that it has edited", func(s *fixture) {
			idle(s)
			_, pods := s.deployment("shop/busy", asks, "f1")
			pods[0].Spec.Tolerations = append(pods[0].Spec.Tolerations, corev1.Toleration{Key: "example.com/fpga", Operator: "Exists", Effect: "NoSchedule"})
		}, nil, nil},
	})
}

func TestAuditTolerationLists(t *testing.T) {
	list := func(items ...string) func(*fixture) {
		return app(inPool+"tolerations: [{key: dedicated, value: gpu, effect: NoSchedule}, "+strings.Join(items, ", ")+"]", "g1")
	}
	const (
		forEver     = "{key: dedicated, value: gpu, effect: NoExecute}"
		forAMinute  = "{key: dedicated, value: gpu, effect: NoExecute, tolerationSeconds: 60}"
		unreachable = "{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute"
		master      = "{key: node-role.kubernetes.io/master, operator: Exists}"
	)
	unused, shadowed, slow := []string{"unused-toleration shop/app"}, []string{"shadowed-toleration shop/app"}, []string{"slow-failover shop/app"}
	expectFindings(t, []findingCase{
		{"matches no taint", list("{key: legacy, operator: Exists}"), unused, []string{"\n- {key: legacy, operator: Exists}"}},
		{"nearly matches one", app("tolerations: [{key: dedicated, value: GPU}]", "n1"), unused, []string{`the value "GPU"`}},
		{"a second effect of a taint in use", list(forEver), nil, nil},
		{"a conventional key that this cluster lacks", list("{key: CriticalAddonsOnly, operator: Exists}", "{key: nvidia.com/gpu, operator: Exists}"), nil, nil},

		{"shadowed", list(forEver, forAMinute), shadowed, []string{"would stay for ever on a NoExecute node, not for 1m"}},
		{"shadowed by a wider one", list("{key: dedicated, operator: Exists}", forAMinute), shadowed, nil},
		{"the narrow one first", list(forAMinute, "{key: dedicated, operator: Exists}"), nil, nil},
		{"the same seconds twice", list(forAMinute, forAMinute), nil, nil},

		{"unreachable for ever", list(unreachable + "}"), slow, []string{"unreachable  for ever"}},
		{"not ready for a day", list("{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 86400}"), slow, []string{"for 24h"}},
		{"unreachable for longer than a Duration holds", list(unreachable + ", tolerationSeconds: 9000000000000000}"), slow, []string{"2500000000000h"}},
		{"unreachable for ten minutes", list(unreachable + ", tolerationSeconds: 600}"), nil, nil},
		{"a long default that admission gave", func(s *fixture) {
			_, pods := s.deployment("shop/app", "", "n1")
			pods[0].Spec.Tolerations[0].TolerationSeconds = new(int64(3600))
		}, nil, nil},

		{"a deprecated key", list(master), []string{"deprecated-key shop/app"}, []string{"\n- {key: node-role.kubernetes.io/control-plane, operator: Exists}"}},
		{"a deprecated key beside its successor", list(master, "{key: node-role.kubernetes.io/control-plane, operator: Exists}"), nil, nil},
	})
}

func TestAuditDaemonSets(t *testing.T) {
	excluded := []string{"daemonset-excluded logs/agent"}
	expectFindings(t, []findingCase{
		{"shut out of two pools", func(s *fixture) {
			s.marked("")
			s.daemonSet("logs/agent", "", "n1", "n2", "g1")
		}, excluded, []string{"[b1 g1 g2]", "1 pod  still there", "value: batch", "value: gpu"}},
		{"beside a workload that asks for a DeviceClass as a resource", func(s *fixture) {
			s.deployment("a/trainer", "requests: {deviceclass.resource.kubernetes.io/gpu: 1}", "n1")
			s.daemonSet("logs/agent", "", "n1", "n2")
		}, excluded, []string{"[g1 g2]"}},
		{"not selecting the pool", func(s *fixture) { s.daemonSet("logs/agent", "nodeSelector: {pool: general}", "n1", "n2") }, nil, nil},
		{"kept off the control plane", func(s *fixture) {
			s.node("cp", "", "node-role.kubernetes.io/control-plane:NoSchedule")
			s.daemonSet("logs/agent", bearsGPU, "n1", "n2", "g1", "g2")
		}, nil, nil},
	})
}

func TestAuditNodes(t *testing.T) {
	keys := func(n int) (taints []string) {
		for i := range n {
			taints = append(taints, fmt.Sprintf("team-%d:NoSchedule", i))
		}
		return taints
	}
	onePerKey := func(n int) func(*fixture) {
		return func(s *fixture) {
			for i, taint := range keys(n) {
				s.node(fmt.Sprint("t", i), "", taint)
			}
		}
	}
	uneven := []string{"uneven-pool"}
	expectFindings(t, []findingCase{
		{"a node lacks its pool's taint", func(s *fixture) { s.node("g3", "pool=gpu") }, uneven, []string{"[g3]", "pool=gpu", "1 node  no taint: g3"}},
		{"a node has another effect", func(s *fixture) { s.node("g3", "pool=gpu", "dedicated=gpu:PreferNoSchedule") }, uneven, nil},
		{"two labels for one pool give one finding", func(s *fixture) {
			s.node("b1", "eks.amazonaws.com/nodegroup=b,batch=yes", "batch=yes:NoSchedule")
			s.node("b2", "eks.amazonaws.com/nodegroup=b,batch=yes")
		}, uneven, []string{"[b2]"}},
		{"a node's condition is no disagreement", func(s *fixture) {
			s.node("g3", "pool=gpu", "dedicated=gpu:NoSchedule", "node.kubernetes.io/not-ready:NoExecute", "ToBeDeletedByClusterAutoscaler=1:NoSchedule")
		}, nil, nil},
		{"a live run is halfway", func(s *fixture) {
			s.marked("")
			s.node("b2", "pool=batch")
			s.in.Runs["reserve-batch"] = audit.LatestRun{ID: "r1", Live: true}
		}, nil, nil},

		{"six taints", func(s *fixture) { s.node("x", "", keys(6)...) }, []string{"too-many-taints"}, []string{"6 taint keys are on x"}},
		{"five, a second effect and a condition", func(s *fixture) {
			s.node("x", "", append(keys(5), "team-0:NoExecute", "node.kubernetes.io/unschedulable:NoSchedule")...)
		}, nil, nil},
		{"21 keys", onePerKey(20), []string{"too-many-keys"}, []string{"21 taint keys"}},
		{"20 keys", onePerKey(19), nil, nil},

		{"a deprecated taint", func(s *fixture) { s.node("cp", "", "node-role.kubernetes.io/master:NoSchedule") }, []string{"deprecated-key"}, []string{"[cp]"}},
		{"its successor", func(s *fixture) { s.node("cp", "", "node-role.kubernetes.io/control-plane:NoSchedule") }, nil, nil},
	})
}

func TestAuditMarks(t *testing.T) {
	latest := func(run audit.LatestRun) func(*fixture) {
		return func(s *fixture) {
			s.marked("")
			s.in.Runs["reserve-batch"] = run
		}
	}
	expectFindings(t, []findingCase{
		{"a review due yesterday", func(s *fixture) { s.marked("2027-02-28") }, []string{"review-overdue"}, []string{"2027-02-28", "ask data-platform", "nightly jobs"}},
		{"a review due today", func(s *fixture) { s.marked("2027-03-01") }, nil, nil},
		{"a review of a taint that is gone", func(s *fixture) { s.marked("2020-01-01").Spec.Taints = nil }, nil, nil},

		{"a stopped run", latest(audit.LatestRun{ID: "r1"}), []string{"unfinished-run"}, []string{"[b1]", "\ntaintctl rollback reserve-batch"}},
		{"a live run", latest(audit.LatestRun{ID: "r1", Live: true}), nil, nil},
		{"a finished run", latest(audit.LatestRun{ID: "r1", Finished: true}), nil, nil},
		{"a later run stopped, which did not write this taint", latest(audit.LatestRun{ID: "r2"}), nil, nil},

		{"no record", func(s *fixture) { s.marked(""); s.in.Runs = nil }, []string{"unchecked"}, []string{"reserve-batch"}},
		{"no record, and no mark to need one", func(s *fixture) { s.in.Runs = nil }, nil, nil},
		{"a damaged mark", func(s *fixture) { s.marked("").Annotations["taintctl/reserve-batch"] = "{" }, []string{"unchecked"}, []string{"damaged"}},
	})
}

func TestAuditSaysWhenItCannotTellWhereDevicesAre(t *testing.T) {
	const claims = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}], "
	unchecked := []string{"unchecked shop/app"}
	for name, c := range map[string]struct {
		spec, on, taintKey string
		unserved           bool
		want               []string
	}{
		"a pool keeps it out":         {want: unchecked},
		"it tolerates the pool":       {spec: bearsGPU},
		"the filter leaves that out":  {taintKey: "other"},
		"the server knows no devices": {unserved: true},
		"it is shut out in any case":  {spec: "nodeSelector: {pool: gpu}", want: []string{"missing-toleration shop/app"}},
		"none is published":           {spec: bearsAll, on: "g1", unserved: true, want: []string{"keyless-toleration shop/app", "unchecked shop/app"}},
		"it may be no camper":         {spec: bearsAll, on: "g1", want: []string{"keyless-toleration shop/app", "unchecked shop/app"}},
	} {
		s := newFixture(t)
		s.deployment("shop/app", claims+c.spec, c.on)
		s.in.Snapshot, s.in.TaintKey = s.snapshot(), c.taintKey
		s.in.Snapshot.SetGap(cluster.Gap{Resource: cluster.ResourceSlices, Forbidden: !c.unserved, Unserved: c.unserved})
		if got := s.codes(audit.Run(s.in).Findings); !slices.Equal(got, c.want) {
			t.Errorf("%s: the findings are %q, want %q", name, got, c.want)
		}
	}
}
