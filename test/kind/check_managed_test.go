package kind_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const retireOldPool = `
	name: retire-old-pool
	taint: retired
	nodes: {selector: pool=old}
	gates: {soak: 0s}` + standardSteps

// managedCluster is dressed as a cloud provider and a platform team would leave one. n1, n2 and n3 are an old pool, one in each zone.
func managedCluster(t *testing.T) *h.Cluster {
	t.Helper()
	c := h.New(t)
	for _, pool := range []string{"old", "new", "new"} {
		for _, zone := range []string{"a", "b", "c"} {
			c.AddNodes(1, h.InZone(zone), h.Labelled("pool="+pool), h.Capacity("cpu=4", "memory=16Gi"))
		}
	}
	priority := func(class string) h.Option {
		return h.Spec(func(spec *corev1.PodSpec) { spec.PriorityClassName = class })
	}
	c.DaemonSet("kube-system/cni", h.Tolerates(""), priority("system-node-critical"), h.Requests("cpu=50m"))
	c.DaemonSet("kube-system/csi-node", h.Tolerates(""), priority("system-node-critical"), h.EmptyDir("socket"))
	c.DaemonSet("logging/agent", h.Tolerates(":NoSchedule", ":NoExecute"), h.EmptyDir("buffer"), h.HostPort(2020), h.Requests("cpu=100m", "memory=128Mi"))
	c.Deployment("kube-system/coredns", 2, h.On("n1", "n5"), h.Tolerates("CriticalAddonsOnly"), priority("system-cluster-critical"),
		h.AntiAffinity(corev1.LabelHostname), h.Requests("cpu=100m", "memory=70Mi"))
	c.PDB("kube-system/coredns", h.MaxUnavailable("1"))

	for _, app := range []string{"web", "checkout", "search"} {
		meshed := h.Spec(func(spec *corev1.PodSpec) {
			spec.InitContainers = []corev1.Container{{Name: "istio-proxy", Image: spec.Containers[0].Image, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
			for name, at := range map[string]string{"istio-data": "/var/lib/istio/data", "workload-socket": "/var/run/secrets/workload-spiffe-uds"} {
				spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
				spec.InitContainers[0].VolumeMounts = append(spec.InitContainers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at})
			}
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
			}}
		})
		c.Deployment("shop/"+app, 6, h.On("n1", "n2", "n3", "n4", "n5", "n6"), meshed, h.Requests("cpu=500m", "memory=1Gi"))
		c.PDB("shop/"+app, h.MaxUnavailable("1"))
	}
	c.Deployment("shop/forgotten", 1, h.NodeSelector("pool=removed"), h.NoWait())
	c.Deployment("ml/greedy", 1, h.Requests("cpu=64"), h.NoWait())
	c.AwaitUnschedulable("shop/forgotten")
	c.AwaitUnschedulable("ml/greedy")
	for _, name := range []string{"invoices", "backup"} {
		c.Apply(fmt.Sprintf(`
			apiVersion: batch/v1
			kind: CronJob
			metadata: {name: %s, namespace: shop}
			spec:
			  schedule: "0 3 29 2 *"
			  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: pause}]}}}}`, name))
	}
	addCustomResourcePods(c)
	return c
}

// addCustomResourcePods gives a Cache two pods, as its operator would. No operator runs, so nothing replaces them.
func addCustomResourcePods(c *h.Cluster) {
	c.Apply(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: caches.example.com}
		spec:
		  group: example.com
		  scope: Namespaced
		  names: {plural: caches, kind: Cache}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	c.AwaitKubectl("wait", "crd/caches.example.com", "--for=condition=Established")
	c.Kubectl("create", "--validate=false", "-f", c.File("cache.yaml", "{apiVersion: example.com/v1, kind: Cache, metadata: {name: sessions, namespace: shop}}"))
	uid := c.Kubectl("get", "caches.example.com", "sessions", "-n", "shop", "-o", "jsonpath={.metadata.uid}")
	for i, node := range []string{"n2", "n7"} {
		c.Pod(fmt.Sprintf("shop/sessions-%d", i), h.On(node), h.Edit(func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Cache", Name: "sessions", UID: types.UID(uid), Controller: new(true)}}
		}))
	}
}

func TestASoundPlanPassesOnAManagedCluster(t *testing.T) {
	t.Parallel()
	c := managedCluster(t)
	plan := c.Plan(retireOldPool)

	report := c.Check(plan)
	h.Equal(t, "the blockers and warnings", append(report.Codes("blocker"), report.Codes("warning")...), nil)
	preview := c.Run("check", plan).ExpectExit(0).Stdout
	t.Log("\n" + preview)
	lines := strings.Split(strings.TrimRight(preview, "\n"), "\n")
	if len(lines) > 24 {
		t.Errorf("the preview has %d lines, more than a screen of 24", len(lines))
	}
	for _, line := range lines {
		if len([]rune(line)) > 80 {
			t.Errorf("this line is wider than a screen of 80: %s", line)
		}
	}
	c.ExpectNoWrites()

	// The real scheduler bears the check out. The Cache's pod goes first, since no operator is there to replace it.
	c.DeletePod("shop/sessions-0")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	for _, node := range []string{"n1", "n2", "n3"} {
		h.Equal(t, "what is left on "+node, c.WorkloadsOn(node), []string{"kube-system/cni", "kube-system/csi-node", "logging/agent"})
	}
	for _, app := range []string{"shop/web", "shop/checkout", "shop/search"} {
		h.Equal(t, "the Ready pods of "+app, len(c.ReadyOn(app)), 6)
	}
}

func TestCheckGivesOneReportLiveAndFromASavedCluster(t *testing.T) {
	t.Parallel()
	c := managedCluster(t)
	c.StatefulSet("shop/db", 2, h.On("n1", "n4"), h.LocalVolumes())
	c.Deployment("shop/legacy", 1, h.On("n2"), h.EmptyDir("uploads"))
	c.PDB("shop/legacy", h.MinAvailable("1"))
	c.Deployment("shop/camper", 1, h.On("n3"), h.Tolerates(""))
	plan := c.Plan(retireOldPool)

	live := c.Run("check", plan, "-o", "json").ExpectExit(3)
	h.Equal(t, "the blockers", live.Report().Codes("blocker"), []string{"budget-blocks shop/legacy", "local-data shop/legacy", "stranded shop/db"})
	for _, format := range []string{"json", "markdown"} {
		h.Equal(t, "a second check as "+format, c.Run("check", plan, "-o", format).ExpectExit(3).Stdout, c.Run("check", plan, "-o", format).Stdout)
	}
	text := c.Run("check", plan).ExpectExit(3).Stdout
	t.Log("\n" + text)
	h.Equal(t, "a second check as text", c.Run("check", plan).Stdout, text)

	type prediction struct {
		Verdict                             string
		Nodes, Waves, Moves, Findings, Room json.RawMessage
	}
	var want prediction
	live.JSON(&want)
	saveCluster(t, c, `kubectl get $kinds -A -o yaml > cluster.yaml && echo "saved: $kinds" >> cluster.yaml`)
	for _, file := range []string{"cluster.json", "cluster.yaml"} {
		var got prediction
		h.Offline(t).Run("check", plan, "-o", "json", "--snapshot", c.Path(file)).ExpectExit(3).JSON(&got)
		h.Equal(t, "the report from "+file, got, want)
	}

	partial := c.File("partial.yaml", c.Kubectl("get", "nodes,pods,deploy,rs,sts,ds,cronjobs,pvc,pv", "-A", "-o", "yaml"))
	h.Offline(t).Check(plan, "--snapshot", partial).Expect("warning", "unchecked", "").Mentions("poddisruptionbudgets")
}
