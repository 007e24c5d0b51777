package audit_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
)

// busyFixture has a camper, a trainer, an unpinned job, a DaemonSet, and a pool that a plan made and one node missed.
func busyFixture(t *testing.T) *fixture {
	s := newFixture(t)
	s.marked("2027-06-01")
	s.node("b2", "pool=batch")
	s.deployment("shop/cache", "requests: {cpu: 4, memory: 16Gi}, "+bearsAll, "g1", "g2", "n1")
	s.deployment("shop/web", "tolerations: [{key: legacy, operator: Exists}]", "n1")
	s.deployment("ml/trainer", "requests: {cpu: 1, nvidia.com/gpu: 1}, "+bearsGPU, "g1")
	s.deployment("data/etl", "tolerations: [{key: dedicated, value: batch}]", "n2")
	s.daemonSet("kube-system/proxy", "nodeSelector: {pool: general}, "+bearsAll, "n1", "n2")
	return s
}

func TestAuditTabulatesPools(t *testing.T) {
	report := busyFixture(t).audit()
	none, blanket := map[string]int64{}, []string{"{operator: Exists}"}
	proxy := audit.Tenant{Workload: "kube-system/proxy", Kind: "DaemonSet", System: true, Tolerations: blanket, Pinned: audit.PinnedElsewhere, Requests: none}
	want := []audit.Pool{{
		Taints: []audit.TaintRecord{{Taint: "dedicated=batch:NoSchedule", Plan: "reserve-batch", Owner: "data-platform", Description: "nightly jobs", ReviewBy: "2027-06-01"}},
		Nodes:  []string{"b1"}, Allocatable: map[string]int64{"cpu": 8000, "memory": 32 << 30},
		Tenants: []audit.Tenant{
			{Workload: "data/etl", Kind: "Deployment", Tolerations: []string{"{key: dedicated, value: batch}"}, Pinned: audit.PinnedNo, Requests: none},
			proxy,
			{Workload: "shop/cache", Kind: "Deployment", Tolerations: blanket, Pinned: audit.PinnedNo, Requests: none},
		},
	}, {
		Taints: []audit.TaintRecord{{Taint: "dedicated=gpu:NoSchedule"}},
		Nodes:  []string{"g1", "g2"}, Allocatable: map[string]int64{"cpu": 16000, "memory": 64 << 30, "nvidia.com/gpu": 8},
		Tenants: []audit.Tenant{
			{
				Workload: "shop/cache", Kind: "Deployment", Tolerations: blanket, Pinned: audit.PinnedNo, Camper: true,
				Pods: 2, Requests: map[string]int64{"cpu": 8000, "memory": 32 << 30},
			},
			{
				Workload: "ml/trainer", Kind: "Deployment", Tolerations: []string{"{key: dedicated, value: gpu, effect: NoSchedule}"}, Pinned: audit.PinnedYes,
				Pods: 1, Requests: map[string]int64{"cpu": 1000, "nvidia.com/gpu": 1},
			},
			proxy,
		},
	}}
	if diff := cmp.Diff(want, report.Pools); diff != "" {
		t.Error(diff)
	}
	if got := []int{report.Nodes, report.Untainted, report.Workloads}; !slices.Equal(got, []int{6, 3, 5}) {
		t.Errorf("nodes, untainted nodes and workloads are %v", got)
	}
}

func TestAuditFilters(t *testing.T) {
	const camper, keyless, loose, unused = "camper shop/cache", "keyless-toleration shop/cache", "not-pinned data/etl", "unused-toleration shop/web"
	for name, c := range map[string]struct {
		filter   func(*audit.Input)
		pools    int
		findings []string
	}{
		"none":            {func(*audit.Input) {}, 2, []string{camper, keyless, loose, "uneven-pool", unused}},
		"namespace":       {func(in *audit.Input) { in.Namespace = "data" }, 2, []string{loose}},
		"nodes":           {func(in *audit.Input) { in.Nodes = labels.Set{"pool": "gpu"}.AsSelector() }, 1, []string{camper, keyless}},
		"untainted nodes": {func(in *audit.Input) { in.Nodes = labels.Set{"pool": "general"}.AsSelector() }, 0, []string{keyless, unused}},
		"key":             {func(in *audit.Input) { in.TaintKey = "dedicated" }, 2, []string{camper, keyless, loose, "uneven-pool"}},
		"key of no taint": {func(in *audit.Input) { in.TaintKey = "legacy" }, 0, []string{keyless, unused}},
	} {
		t.Run(name, func(t *testing.T) {
			s := busyFixture(t)
			c.filter(&s.in)
			report := s.audit()
			if got := s.codes(report.Findings); len(report.Pools) != c.pools || !slices.Equal(got, c.findings) {
				t.Errorf("%d pools and %q, want %d and %q", len(report.Pools), got, c.pools, c.findings)
			}
		})
	}
}

func TestAuditDoesNotDependOnOrder(t *testing.T) {
	s := busyFixture(t)
	want, random := s.audit(), rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(s.objects), func(i, j int) { s.objects[i], s.objects[j] = s.objects[j], s.objects[i] })
		if diff := cmp.Diff(want, s.audit()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestAuditOfNothingHasEmptyLists(t *testing.T) {
	if diff := cmp.Diff(&audit.TaintReport{Pools: []audit.Pool{}, Findings: []checks.Finding{}}, emptyFixture(t).audit()); diff != "" {
		t.Error(diff)
	}
}

func TestAuditIsQuietOnAHealthyManagedCluster(t *testing.T) {
	const (
		controlPlane = "{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}"
		master       = "{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}"
		addons       = "{key: CriticalAddonsOnly, operator: Exists}"
		everyEffect  = "tolerations: [{operator: Exists, effect: NoSchedule}, {operator: Exists, effect: NoExecute}]"
		gpu          = "{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}"
		linux        = "nodeSelector: {kubernetes.io/os: linux}, "
	)
	s := emptyFixture(t)
	s.node("cp", "node-role.kubernetes.io/control-plane=", "node-role.kubernetes.io/control-plane:NoSchedule")
	s.node("sys", "kubernetes.azure.com/agentpool=system", "CriticalAddonsOnly=true:NoSchedule")
	s.node("n1", "cloud.google.com/gke-nodepool=default")
	s.node("n2", "cloud.google.com/gke-nodepool=default", "DeletionCandidateOfClusterAutoscaler=1700000000:PreferNoSchedule")
	s.node("new", "cloud.google.com/gke-nodepool=default", "node.cilium.io/agent-not-ready=true:NoExecute", "node.kubernetes.io/not-ready:NoSchedule")
	s.node("spot", "kubernetes.azure.com/agentpool=spot", "kubernetes.azure.com/scalesetpriority=spot:NoSchedule")
	s.node("arm", "cloud.google.com/gke-nodepool=arm", "kubernetes.io/arch=arm64:NoSchedule")
	s.node("fargate", "eks.amazonaws.com/compute-type=fargate", "eks.amazonaws.com/compute-type=fargate:NoSchedule")
	s.node("gpu", "cloud.google.com/gke-nodepool=gpu", "nvidia.com/gpu=present:NoSchedule").Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("1")
	all := []string{"cp", "sys", "n1", "n2", "spot", "arm", "gpu"}

	s.pod("kube-system/etcd-cp", "tolerations: [{operator: Exists, effect: NoExecute}]", "cp").Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"}
	s.daemonSet("kube-system/kube-proxy", linux+bearsAll, all...)
	s.daemonSet("calico-system/calico-node", everyEffect, all...)
	s.daemonSet("monitoring/node-exporter", linux+"tolerations: [{operator: Exists, effect: NoSchedule}]", all...)
	s.daemonSet("gpu-operator/device-plugin", "nodeSelector: {cloud.google.com/gke-nodepool: gpu}, tolerations: ["+addons+", "+gpu+"]", "gpu")
	s.daemonSet("kube-system/windows-agent", "nodeSelector: {kubernetes.io/os: windows}, "+bearsAll)
	s.daemonSet("kube-system/ip-masq-agent", "tolerations: ["+addons+"]", "sys", "n1", "n2")
	s.deployment("kube-system/coredns", linux+"tolerations: ["+addons+", "+master+"]", "sys", "n1")
	s.deployment("kube-system/konnectivity-agent", everyEffect, "gpu", "n1")
	s.deployment("kube-system/ebs-csi-controller", "tolerations: ["+addons+", {operator: Exists, effect: NoExecute, tolerationSeconds: 300}]", "n1")
	s.deployment("tigera-operator/tigera-operator", everyEffect, "cp")
	s.deployment("gmp-system/gmp-operator", "tolerations: [{key: kubernetes.io/arch, value: amd64, effect: NoSchedule}]", "n1")
	s.deployment("karpenter/karpenter", "priorityClassName: system-cluster-critical, priority: 2000000000, tolerations: ["+addons+"]", "sys")
	s.deployment("ingress-nginx/controller", linux+"tolerations: ["+master+", "+controlPlane+"]", "n1")
	s.deployment("shop/web", "", "n1", "n2")
	s.deployment("shop/serverless", "schedulerName: fargate-scheduler", "fargate")
	s.deployment("shop/worker", "tolerations: [{key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule}]", "spot", "n1")
	s.deployment("ml/trainer", "requests: {nvidia.com/gpu: 1}, tolerations: ["+gpu+"]", "gpu")

	for _, f := range s.audit().Findings {
		t.Errorf("%s: %s", f.Code, f.Message)
	}
}
