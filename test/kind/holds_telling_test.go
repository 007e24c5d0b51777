package kind_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestStatusListsFirstTheNodesThatAreOut(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.AddNode("ip-10-0-0-7.ec2.internal", h.Cordoned())
	c.Run("drain", "n1", "--reason=failed disk", "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n2", batchHard, "--name=pool", "--soak=0s", "--yes").ExpectExit(0)

	lines := strings.Split(c.Run("status").ExpectExit(0).Stdout, "\n")
	for i, want := range []string{
		`^NODE +OUT FOR +REASON +TO GIVE IT BACK +BY$`,
		`^ip-10-0-0-7.ec2.internal +\S+ +cordoned, not by taintctl +taintctl restore ip-10-0-0-7.ec2.internal --uncordon +-$`,
		`^n1 +\d\S* +failed disk +taintctl restore n1 +system:serviceaccount:`,
		`^$`,
		`^NAME +STATE`,
	} {
		if !regexp.MustCompile(want).MatchString(lines[i]) {
			t.Errorf("line %d is %q, want %s", i+1, lines[i], want)
		}
	}
	c.Run("status", "n1").ExpectExit(0).ExpectOutput("n1 is out of service", "failed disk", "Since", "taintctl restore n1")
	c.Run("status", "node/n2").ExpectExit(0).ExpectOutput("in service", "taintctl rollback pool --run")
	c.Run("status", "n3").ExpectExit(0).ExpectOutput("n3 is open")
	c.Run("status", "ip-10-0-0-7.ec2.internal").ExpectExit(0).ExpectOutput("--uncordon")
	c.Run("status", "n9").ExpectExit(2).ExpectOutput("no node has that name")
}

// copyRecord stores the plan's record under other names, as if each of those plans had run too.
func copyRecord(t *testing.T, c *h.Cluster, plan string, count int) {
	t.Helper()
	configMaps := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	original, err := configMaps.Get(t.Context(), "taintctl-"+plan, metav1.GetOptions{})
	for i := 0; i < count && err == nil; i++ {
		name := fmt.Sprintf("copy-%03d", i)
		_, err = configMaps.Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "taintctl-" + name, Labels: map[string]string{"taintctl/plan": name}}, Data: original.Data, BinaryData: original.BinaryData,
		}, metav1.CreateOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEarlierDrainsAreListedOnceAndThenCleanedUp(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(4)
	c.Run("drain", "n1", "--name=holding", "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n2", batchHard, "--name=lasting", "--soak=0s", "--yes").ExpectExit(0)
	c.Run("rollout", c.Plan("name: from-a-file\ntaint: maintenance\nnodes: {names: [n3]}\ngates: {soak: 0s}\nsteps: [drain, untaint]"), "--yes").ExpectExit(0)
	c.Run("drain", "n3", "--name=lapsed", "--yes").ExpectExit(0)
	c.Kubectl("uncordon", "n3")
	c.Run("drain", "n4", "--name=later", "--yes").ExpectExit(0)
	copyRecord(t, c, "later", 300)
	mark := c.Node("n4").Annotations["taintctl/later"]
	c.Kubectl("uncordon", "n4")
	c.EditNode("n4", func(n *corev1.Node) {
		for i := range 300 {
			n.Annotations[fmt.Sprintf("taintctl/copy-%03d", i)] = mark
		}
	})

	proxy := c.Proxy()
	proxy.Run("drain", "n4", "--dry-run").ExpectExit(0)
	lists := proxy.Calls(func(call h.Call) bool {
		return call.List() && call.Resource == "configmaps" && call.Query.Has("labelSelector")
	})
	h.Equal(t, "lists of the records", len(lists), 1)

	c.Run("restore", "n2", "--yes").ExpectExit(0)
	records := strings.Fields(c.Kubectl("get", "configmaps", "-n", "kube-system", "--selector=taintctl/plan", "-o=jsonpath={..labels.taintctl/plan}"))
	h.Equal(t, "records: the newest hundred, and three that are of use", len(records), 103)
	for name, want := range map[string]bool{"holding": true, "lasting": true, "from-a-file": true, "lapsed": false} {
		h.Equal(t, "the record of "+name+" is there", slices.Contains(records, name), want)
	}
	for _, trace := range traces(c) {
		if _, name, isMark := strings.Cut(trace, " taintctl/"); isMark && !slices.Contains(records, name) {
			t.Errorf("%s has outlived its record", trace)
		}
	}
	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})
}

func TestTheReportOfAResumedDrainSaysWhereThePodsWent(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*h.Cluster){
		"after a timeout": func(c *h.Cluster) { c.Run("drain", "n1", "--name=patch", "--timeout=3s", "--yes").ExpectExit(5) },
		"after a kill": func(c *h.Cluster) {
			run := c.Start("drain", "n1", "--name=patch", "--yes")
			c.AwaitUnschedulable("db/pg")
			run.Kill()
			dropLease(c)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2, h.Capacity("cpu=1"))
			c.StatefulSet("db/pg", 1, h.On("n1"), h.Requests("cpu=1"))
			// Its replacement finds n2 closed, which the drain could not foresee.
			c.EvictionWebhook("db", func(string) (int32, string) {
				c.EditNode("n2", h.Cordoned())
				return 0, ""
			})
			stop(c)
			c.Kubectl("uncordon", "n2")
			c.AwaitReady("db/pg", 1)

			c.Run("drain", "n1", "--name=patch", "--yes").ExpectExit(0)

			report := reportOf(c.CLI)
			h.Equal(t, "moves", report.Moves, []workloadMoves{{"db/pg", 1, []string{"n1"}, []string{"n2"}}})
			h.Equal(t, "moved", report.Moved, 1)
		})
	}
}

func TestTheReportHasANodeThatWasOpenedJustBeforeAKill(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, {untaint: {soak: 1m}}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "soak")
	run.Kill()
	killed := time.Now()
	dropLease(c)

	c.Run("rollout", planForN1(c, "{drain: {evict: all}}, {untaint: {soak: 2s}}"), "--yes").ExpectExit(0)

	report := reportOf(c.CLI)
	if len(report.Nodes) != 1 || report.Nodes[0].Opened.IsZero() || report.Nodes[0].Opened.After(killed.Add(time.Second)) {
		t.Errorf("the report has %+v, and n1 was opened before %s", report.Nodes, killed)
	}
}

func TestStatusSaysThatANodesHookFailed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	plan := c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1]}
		gates: {soak: 0s}
		steps:
		  - each: {steps: [drain, {run: {name: upgrade, command: [sh, -c, "exit 100"]}}, untaint]}`)

	out := c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("hook upgrade failed on n1: exit status 100").Output()
	if strings.Contains(out, "by hand") {
		t.Errorf("kubectl is offered for a node that is kept closed on purpose:\n%s", out)
	}
	c.Run("status").ExpectExit(0).ExpectOutput("the hook of plan patch did not succeed", "taintctl status patch")
	c.Run("status", "patch").ExpectExit(0).ExpectOutput("2 of 3, in batch 1 of 1: run upgrade", "--retry-hooks", "taintctl rollback patch")
}
