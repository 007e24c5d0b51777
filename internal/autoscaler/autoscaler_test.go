package autoscaler

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/plan"
)

func pool(t *testing.T, name, fields string) *conventions.NodePool {
	p := &conventions.NodePool{}
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), p); err != nil {
		t.Fatal(err)
	}
	p.Name = name
	return p
}

func status(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: conventions.AutoscalerStatus}, Data: map[string]string{"status": text}}
}

// needOf is that of a pod of 2 CPUs on a node in zone a.
func needOf(t *testing.T, app clustertest.App, to string, others ...runtime.Object) (*cluster.Snapshot, Need, bool) {
	app.On, app.CPU = "n1 "+app.On, "2"
	s := cluster.FromObjects(append(others, clustertest.Sketch(t, []string{"n1 topology.kubernetes.io/zone=a karpenter.sh/nodepool=p added=later", "n2 topology.kubernetes.io/zone=b"}, []clustertest.App{app})...)...)
	need, ok := NeedOf(s, s.Replacement(s.PodsOn("n1")[0]), s.Node("n1"), to)
	return s, need, ok
}

func requiring(expressions string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + expressions + "]}}}"
}

func keepingApart(kind, key string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", labelSelector: {matchLabels: {app: web}}}]}}"
}

func TestNeed(t *testing.T) {
	const host = "{matchExpressions: [{key: kubernetes.io/hostname, operator: %s, values: [n1]}]}"
	for name, c := range map[string]struct {
		app clustertest.App
		to  string
		// want is the terms, or empty if no node would do.
		want string
	}{
		"nothing":              {want: "[[]]"},
		"its selector, and to": {app: clustertest.App{Spec: "nodeSelector: {disk: ssd}"}, to: "!spot", want: "[[{spot DoesNotExist []} {disk In [ssd]}]]"},
		"its own zone, to stay spread": {
			app:  clustertest.App{Spec: "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]"},
			want: "[[{topology.kubernetes.io/zone In [a]}]]",
		},
		"any zone but its siblings'": {
			app: clustertest.App{On: "n2", Spec: keepingApart("podAntiAffinity", corev1.LabelTopologyZone)}, want: "[[{topology.kubernetes.io/zone NotIn [b]}]]",
		},
		"any node but one":        {app: clustertest.App{Spec: requiring(fmt.Sprintf(host, "NotIn"))}, want: "[[]]"},
		"one node, or a kind":     {app: clustertest.App{Spec: requiring(fmt.Sprintf(host, "In") + ", {matchExpressions: [{key: gpu, operator: Exists}]}")}, want: "[[{gpu Exists []}]]"},
		"one node":                {app: clustertest.App{Spec: requiring(fmt.Sprintf(host, "In"))}},
		"a local volume":          {app: clustertest.App{Kind: "StatefulSet", LocalVolumes: true}},
		"the node of another pod": {app: clustertest.App{Spec: keepingApart("podAffinity", corev1.LabelHostname)}},
	} {
		var got string
		if _, need, ok := needOf(t, c.app, c.to); ok {
			got = fmt.Sprint(need.Terms)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSupply(t *testing.T) {
	const (
		arm   = "spec: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}}}"
		taint = "spec: {template: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}}"
		group = "- {name: %s, health: {cloudProviderTarget: 3, maxSize: %d}}\n"
	)
	one := func(fields string) []runtime.Object { return []runtime.Object{pool(t, "p", fields)} }
	for name, c := range map[string]struct {
		spec    string
		objects []runtime.Object
		// takes is how many of three such pods may get a node, and says why the next does not.
		takes int
		says  string
	}{
		"no autoscaler in sight":                        {takes: 3},
		"a pool with no limit":                          {objects: one(""), takes: 3},
		"up to its limit":                               {objects: one("spec: {limits: {cpu: 13}}, status: {resources: {cpu: 8}}"), takes: 2, says: "limit of 13 cpu: it has 8, and at least 6 more"},
		"a limit on something else":                     {objects: one("spec: {limits: {example.com/gpu: 0}}"), takes: 3},
		"one node more holds any number":                {objects: one("spec: {limits: {nodes: 3}}, status: {resources: {nodes: 2}}"), takes: 3},
		"no node more":                                  {objects: one("spec: {limits: {nodes: 2}}, status: {resources: {nodes: 2}}"), says: "limit of 2 nodes"},
		"a second pool":                                 {objects: append(one("spec: {limits: {cpu: 0}}"), pool(t, "q", "")), takes: 3},
		"between two pools, only each pod alone counts": {objects: append(one("spec: {limits: {cpu: 2}}"), pool(t, "q", "spec: {limits: {cpu: 3}}")), takes: 3},
		"a taint":                          {objects: one(taint), says: "the taint gpu:NoSchedule"},
		"a taint that it tolerates":        {spec: "tolerations: [{key: gpu, operator: Exists}]", objects: one(taint), takes: 3},
		"a requirement":                    {spec: "nodeSelector: {kubernetes.io/arch: amd64}", objects: one(arm), says: "kubernetes.io/arch In amd64"},
		"a label that clouds set":          {spec: "nodeSelector: {topology.kubernetes.io/zone: b}", objects: one(arm), takes: 3},
		"a label that its nodes have":      {spec: "nodeSelector: {added: later}", objects: one(arm), takes: 3},
		"a label of its template":          {spec: "nodeSelector: {team: a}", objects: one("spec: {template: {metadata: {labels: {team: a}}}}"), takes: 3},
		"a label that it never sets":       {spec: "nodeSelector: {eks.amazonaws.com/nodegroup: old}", objects: one(""), says: "eks.amazonaws.com/nodegroup In old"},
		"another pool's name":              {spec: "nodeSelector: {karpenter.sh/nodepool: q}", objects: one(""), says: "karpenter.sh/nodepool In q"},
		"an operator of Karpenter's own":   {spec: "nodeSelector: {cores: '8'}", objects: one("spec: {template: {spec: {requirements: [{key: cores, operator: Gte, values: ['4']}]}}}"), takes: 3},
		"a static pool":                    {objects: one("spec: {replicas: 2}"), says: "fixed number"},
		"a pool that is not Ready":         {objects: one("status: {conditions: [{type: Ready, status: 'False'}]}"), says: "not Ready"},
		"every group at its maximum":       {objects: []runtime.Object{status("nodeGroups:\n" + fmt.Sprintf(group, "a", 3))}, says: "maximum: a (3)"},
		"one group below it":               {objects: []runtime.Object{status("nodeGroups:\n" + fmt.Sprintf(group+group, "a", 3, "b", 4))}, takes: 3},
		"a status in prose proves nothing": {objects: append(one(taint), status("Cluster-autoscaler status at 12:00:\nCluster-wide: Health: Healthy")), takes: 3},
	} {
		s, need, _ := needOf(t, clustertest.App{Spec: c.spec}, "", c.objects...)
		supply, takes, says := NewSupply(s), 0, ""
		for ; takes < 3; takes++ {
			says = strings.Join(supply.Take(need), "\n")
			if says != "" {
				break
			}
		}
		if takes != c.takes || !strings.Contains(says, c.says) {
			t.Errorf("%s: it takes %d and says %q, want %d and %q", name, takes, says, c.takes, c.says)
		}
	}
}

func TestALimitProvesNothingOnceANodeOfThePoolIsToGo(t *testing.T) {
	s, need, _ := needOf(t, clustertest.App{}, "", pool(t, "p", "spec: {limits: {cpu: 8}}, status: {resources: {cpu: 8}}"))
	supply := NewSupply(s)
	supply.Release(s.Node("n1"))
	if supply.Take(need) != nil {
		t.Error("the need was refused")
	}
}

func TestPlaceholderKeepsOffTheWorkloadWithoutJoiningIt(t *testing.T) {
	_, need, _ := needOf(t, clustertest.App{Spec: keepingApart("podAntiAffinity", corev1.LabelHostname)}, "")
	pod := need.Placeholder("p", plan.Step{PlaceholderImage: "mirror/pause"}, "uid", Priority{})
	terms := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	got := fmt.Sprint(pod.Namespace, " ", pod.Labels["app"], pod.Spec.Containers[0].Image, " ", pod.Spec.Containers[0].Resources.Requests.Cpu(),
		terms[1].Namespaces, terms[0].LabelSelector.MatchLabels[siblingsLabel] == pod.Labels[siblingsLabel])
	if want := "default mirror/pause 2 [shop] true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
