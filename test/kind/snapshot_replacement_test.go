package kind_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/test/kind/harness"
)

func loadSnapshot(t *testing.T, c *harness.Cluster) *cluster.Snapshot {
	t.Helper()
	s, err := live.Load(t.Context(), c.Client, live.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// saveCluster runs the documented command, which writes cluster.json, and then any more lines of shell.
func saveCluster(t *testing.T, c *harness.Cluster, more ...string) {
	t.Helper()
	kubectl := "kubectl() { command " + harness.ShellLine(c.KubectlCommand()) + ` "$@"; }`
	script := slices.Concat([]string{kubectl}, manifest.SaveCommand(), more)
	c.WithProgram("/bin/sh").Run("-ec", strings.Join(script, "\n")).ExpectExit(0)
}

// admit makes admission add a toleration, overhead and requests to the pods of shop that ask for the runtime class.
func admit(c *harness.Cluster) harness.Option {
	c.Apply(`
		apiVersion: node.k8s.io/v1
		kind: RuntimeClass
		metadata: {name: boxed}
		handler: boxed
		overhead: {podFixed: {cpu: 30m}}
		scheduling: {tolerations: [{key: boxed, operator: Exists}]}
		---
		apiVersion: v1
		kind: LimitRange
		metadata: {namespace: shop, name: defaults}
		spec: {limits: [{type: Container, defaultRequest: {cpu: 70m}}]}`)
	return harness.Spec(func(s *corev1.PodSpec) {
		s.RuntimeClassName = new("boxed")
		s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 9, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{}, MatchLabelKeys: []string{"pod-template-hash", "controller-revision-hash"},
		}}
	})
}

func TestReplacementIsThePodThatTheControllerCreates(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(1, harness.InZone("a"))
	admitted, old := admit(c), harness.Tolerates("old=x:NoSchedule")
	c.Deployment("shop/steady", 1, admitted, old)
	c.Deployment("shop/paused", 1, admitted, old)
	c.StatefulSet("shop/edited", 1, old, harness.On("n1"), harness.LocalVolumes())
	c.StatefulSet("shop/partitioned", 1, admitted, old)
	c.DaemonSet("shop/agent", old)

	const edit = `"template":{"spec":{"tolerations":[{"key":"new","operator":"Exists"}]}}`
	for object, hold := range map[string]string{
		"deployment/paused":       `"paused":true`,
		"statefulset/edited":      `"updateStrategy":{"type":"OnDelete","rollingUpdate":null}`,
		"statefulset/partitioned": `"updateStrategy":{"rollingUpdate":{"partition":1}}`,
		"daemonset/agent":         `"updateStrategy":{"type":"OnDelete","rollingUpdate":null}`,
	} {
		generation := c.Kubectl("patch", "-n=shop", object, "--type=merge", `-p={"spec":{`+hold+`,`+edit+`}}`, "-o=jsonpath={.metadata.generation}")
		c.AwaitKubectl("wait", "-n=shop", object, "--for=jsonpath={.status.observedGeneration}="+generation)
	}

	before := loadSnapshot(t, c)
	for name, tolerates := range map[string]string{"steady": "old", "paused": "old", "edited": "new", "partitioned": "old", "agent": "new"} {
		victim := c.Pods("shop/" + name)[0]
		pod := before.Pod("shop", victim.Name)
		predicted := before.Replacement(pod)
		c.DeletePod("shop/" + victim.Name)
		c.Eventually("a new pod of "+name, func() bool {
			pods := c.Pods("shop/" + name)
			return len(pods) == 1 && pods[0].UID != victim.UID && harness.PodReady(&pods[0])
		})
		actual := loadSnapshot(t, c).Pod("shop", c.Pods("shop/" + name)[0].Name)

		keys := func(p *cluster.Pod) (keys []string) {
			for _, toleration := range p.Spec.Tolerations {
				keys = append(keys, toleration.Key)
			}
			slices.Sort(keys)
			return keys
		}
		if !slices.Contains(keys(actual), tolerates) {
			t.Errorf("%s: the controller made a pod that tolerates %v", name, keys(actual))
		}
		harness.Equal(t, name+": tolerations", keys(predicted), keys(actual))
		harness.Equal(t, name+": CPU", predicted.Spec.Requests.Cpu().String(), actual.Spec.Requests.Cpu().String())
		harness.Equal(t, name+": spread", predicted.Spec.Spread, actual.Spec.Spread)
		harness.Equal(t, name+": claims", predicted.PVCs, actual.PVCs)
		for key, value := range predicted.Labels {
			// A DaemonSet's status does not have the hash of its newest revision.
			if actual.Labels[key] != value && (name != "agent" || key != "controller-revision-hash") {
				t.Errorf("%s: the label %s is %q, not %q", name, key, actual.Labels[key], value)
			}
		}
		if upcoming := keys(before.Upcoming(pod)); name != "steady" && (!slices.Contains(upcoming, "new") || slices.Contains(upcoming, "old")) {
			t.Errorf("%s: the upcoming pod tolerates %v", name, upcoming)
		}
	}
}

func TestSavedClusterReadsLikeTheLiveOne(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(2, harness.Tainted("soft:PreferNoSchedule"))
	c.Deployment("shop/web", 2, admit(c), harness.EmptyDir("cache"), harness.PodLabels("answer=no", "version=1.10"))
	c.StatefulSet("shop/db", 1, harness.On("n2"), harness.LocalVolumes())
	c.DaemonSet("kube-system/agent", harness.HostPort(9100))
	c.Job("shop/report")
	c.Pod("shop/bare")

	digest := func(s *cluster.Snapshot) (lines []string) {
		for _, node := range s.Nodes() {
			lines = append(lines, fmt.Sprint(node.Name, node.Labels, node.Spec.Taints, node.Status.Allocatable.Cpu(), cluster.Ready(node)))
		}
		for _, w := range s.Workloads() {
			for _, p := range s.PodsOf(w.Ref) {
				lines = append(lines, fmt.Sprint(w.Ref, w.DesiredReplicas, w.Deleted, p.Name, p.UID, p.Node, p.Labels, p.Ready, p.PVCs, p.Created.Unix(),
					p.Spec.Requests.Cpu(), len(p.Spec.Tolerations), p.Spec.HostPorts, p.Spec.EmptyDirs, len(p.Spec.Spread)))
			}
		}
		return append(lines, s.Volume(s.Claim("shop", "data-db-0").Spec.VolumeName).Spec.NodeAffinity.String())
	}
	want := digest(loadSnapshot(t, c))

	saveCluster(t, c)
	documented, err := os.ReadFile(c.Path("cluster.json"))
	if err != nil {
		t.Fatal(err)
	}
	const kinds = "nodes,pods,deploy,rs,sts,ds,jobs,cronjobs,pdb,pvc,pv"
	for name, file := range map[string]struct {
		text string
		gaps []cluster.Resource
	}{
		"the documented command": {string(documented), nil},
		"YAML with no list of kinds": {c.Kubectl("get", kinds, "-A", "-o=yaml", "--show-managed-fields"), []cluster.Resource{
			cluster.CronJobs, cluster.CSINodes, cluster.Budgets, cluster.StorageClasses, cluster.VolumeAttachments,
		}},
	} {
		s, err := manifest.Read(name, strings.NewReader(file.text))
		if err != nil {
			t.Fatal(err)
		}
		harness.Equal(t, name, digest(s), want)
		var gaps []cluster.Resource
		for _, gap := range s.Gaps() {
			gaps = append(gaps, gap.Resource)
		}
		harness.Equal(t, name+": gaps", gaps, file.gaps)
	}
}

func TestAppliedBudgetsAgreeWithTheirController(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1)
	c.PDB("shop/web", harness.MinAvailable("1"))
	documents := []string{`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"shop","name":"web"},"spec":{"replicas":5,
		"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"main","image":"busybox:1.37"}]}}}}`}
	rules := []string{`"minAvailable":4`, `"minAvailable":"50%"`, `"maxUnavailable":0`, `"maxUnavailable":"30%"`, `"minAvailable":7`}
	for i, rule := range rules {
		documents = append(documents, fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"namespace":"shop","name":"b%d"},`+
			`"spec":{%s,"selector":{"matchLabels":{"app":"web"}}}}`, i, rule))
	}
	manifests := strings.Join(documents, "\n---\n")
	status := func(s *cluster.Snapshot) (lines []string) {
		for _, b := range s.BudgetsOf(s.PodsOf(cluster.Ref{Kind: "Deployment", Namespace: "shop", Name: "web"})[0]) {
			lines = append(lines, fmt.Sprintln(b.Name, b.Rule, b.Allowed, b.Healthy, b.Desired, b.Expected, b.Observed))
		}
		return lines
	}
	predicted := loadSnapshot(t, c)
	if err := manifest.Apply(predicted, "-", strings.NewReader(manifests), ""); err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "budgets", len(status(predicted)), len(rules)+1)

	// A change of a pod wakes only one of its budgets, so the pods come to rest before there are several.
	c.Apply(documents[0])
	c.Eventually("the first budget to count the new pods, and no old one", func() bool {
		s := c.Budget("shop/web").Status
		return s.CurrentHealthy == 5 && s.ExpectedPods == 5 && len(c.Pods("shop/web")) == 5
	})
	c.Apply(manifests)
	harness.Succeeds(t, "waiting for the budgets to settle as predicted", func() error {
		if got, want := status(loadSnapshot(t, c)), status(predicted); !slices.Equal(got, want) {
			return fmt.Errorf("the controller says\n%s\nand the prediction\n%s", got, want)
		}
		return nil
	})
}
