//go:build karpenter

package karpenter

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	// A machine has 3.9 CPUs for pods, which three of these fill.
	third    = "cpu=1200m"
	machines = `[{"name": "m.large", "architecture": "amd64", "operatingSystems": ["linux"], "resources": {"cpu": "4", "memory": "16Gi"},
		"offerings": [{"Price": 0.1, "Requirements": [
			{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
			{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["a"]}]}]}]`
)

// start returns a cluster with no nodes, on which Karpenter runs the NodePool general. It consolidates as eagerly as it can.
func start(t *testing.T) *h.Cluster {
	t.Parallel()
	c := h.Dedicated(t, h.WithAudit)
	log, err := os.Create(c.Path("karpenter.log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(h.RepoPath(t, "bin/karpenter"), "--instance-types-file-path="+c.File("machines.json", machines))
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"SANDBOX_KUBECONFIG=" + c.AdminKubeconfig()}, log, log
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("%v\nmake bin/karpenter builds it", err)
	}
	t.Cleanup(func() {
		_, _ = stdin.Close(), cmd.Wait()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Karpenter's log ends:\n%s", text[max(0, len(text)-6000):])
		}
	})

	pool := c.File("pool.yaml", `
		{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: general}, spec: {}}
		---
		apiVersion: karpenter.sh/v1
		kind: NodePool
		metadata: {name: general}
		spec:
		  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: 100%}]}
		  template:
		    spec:
		      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: general}
		      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]`)
	h.Succeeds(t, "creating the NodePool", func() error {
		_, err := c.TryKubectl("apply", "--filename", pool)
		return err
	})
	c.AwaitKubectl("wait", "nodepool/general", "--for=condition=Ready")
	return c
}

func bootsIn(c *h.Cluster, d time.Duration) {
	c.Kubectl("patch", "kwoknodeclass/general", "--type=merge", "--patch", fmt.Sprintf(`{"spec":{"nodeRegistrationDelay":%q}}`, d))
}

// fill has Karpenter make so many nodes, and fills them with as many Deployments, of three replicas under a budget.
func fill(t *testing.T, c *h.Cluster, nodes int) (workloads []string) {
	for i := range nodes {
		workloads = append(workloads, fmt.Sprint("shop/app", i))
		c.Deployment(workloads[i], 3, h.Requests(third), h.NoWait())
	}
	for _, name := range workloads {
		c.AwaitReady(name, 3)
		c.PDB(name, h.MaxUnavailable("1"))
	}
	awaitSettled(t, c, nodes)
	return workloads
}

// awaitSettled waits until Karpenter has just so many nodes, all initialized.
func awaitSettled(t *testing.T, c *h.Cluster, nodes int) {
	t.Helper()
	c.Eventually(fmt.Sprint(nodes, " nodes of Karpenter's"), func() bool {
		initialized := strings.Fields(c.Kubectl("get", "nodes", "--selector=karpenter.sh/initialized=true", "--output=name"))
		return len(initialized) == nodes && len(claims(c)) == nodes
	})
}

func claims(c *h.Cluster) []string {
	return strings.Fields(c.Kubectl("get", "nodeclaims", "--output=name"))
}

// unschedulable sums the time for which the scheduler had refused the pods of these workloads, and counts those pods.
func unschedulable(seen *h.Observer) (total time.Duration, pods int) {
	since := map[string]time.Time{}
	for _, change := range seen.Changes() {
		pod := change.Pod
		if pod == nil || pod.Namespace != "shop" {
			continue
		}
		began, waiting := since[string(pod.UID)]
		switch refused := h.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable; {
		case refused && !waiting:
			since[string(pod.UID)], pods = change.Seen, pods+1
		case !refused && waiting:
			total += change.Seen.Sub(began)
			delete(since, string(pod.UID))
		}
	}
	return total, pods
}

func expectNoneUnschedulable(t *testing.T, seen *h.Observer) {
	t.Helper()
	if total, pods := unschedulable(seen); pods > 0 {
		t.Errorf("%d pods were unschedulable, for %s in all", pods, total)
	}
}

// example writes an example plan with no waits that always take their whole time, and returns a CLI whose hooks find the cluster's kubectl.
func example(t *testing.T, c *h.Cluster, name string) (_ h.CLI, plan string) {
	text, err := os.ReadFile(h.RepoPath(t, "examples/autoscalers/"+name))
	if err != nil {
		t.Fatal(err)
	}
	kubectl := c.Script("kubectl", "exec "+h.ShellLine(c.KubectlCommand())+` "$@"`)
	return c.WithEnv("PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")), c.File(name, strings.ReplaceAll(string(text), "for: 10m", "for: 100ms")+"gates: {soak: 0s}\n")
}
