package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"
)

// Cluster is one test's cluster. Its [CLI] runs taintctl there with every right.
type Cluster struct {
	CLI
	// Client is an administrator's, with no rate limit. What it does is not among [Cluster.Requests].
	Client kubernetes.Interface

	cp         *controlPlane
	mapper     *restmapper.DeferredDiscoveryRESTMapper
	namespaces map[string]bool
	numbered   int
	audit      auditReader
}

func newCluster(t testing.TB, cp *controlPlane) *Cluster {
	t.Helper()
	c := &Cluster{
		CLI:        Offline(t),
		Client:     cp.client,
		cp:         cp,
		mapper:     restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(cp.client.Discovery())),
		namespaces: map[string]bool{},
	}
	c.Kubeconfig = c.kubeconfigWith(cp.operatorToken)
	if cp.AuditLog != "" {
		info, err := os.Stat(cp.AuditLog)
		c.must(err)
		c.audit.offset = info.Size()
	}
	return c
}

// For returns the same cluster for a subtest, which may run beside others.
func (c *Cluster) For(t testing.TB) *Cluster { return newCluster(t, c.cp) }

// Discard keeps the sandbox from being lent to another test.
func (c *Cluster) Discard() { c.cp.discard = true }

// StopAPIServer kills the API server. The rest of the control plane runs on. Call it while no pod is
// coming or going: a cut-off delete leaves its pod for ever, and a controller repeats a create whose reply it lost.
func (c *Cluster) StopAPIServer() {
	c.t.Helper()
	c.needSandbox("stopping the API server")
	c.Discard() // The controllers' watches back off, which would slow the next test.
	c.must(c.cp.command("stop-apiserver"))
}

// StartAPIServer starts it again on the same port, and returns once it is ready.
func (c *Cluster) StartAPIServer() {
	c.t.Helper()
	c.must(c.cp.command("start-apiserver"))
}

// RestartAPIServer is [Cluster.StopAPIServer], then [Cluster.StartAPIServer].
func (c *Cluster) RestartAPIServer() {
	c.t.Helper()
	c.StopAPIServer()
	c.StartAPIServer()
}

func (c *Cluster) needSandbox(what string) {
	c.t.Helper()
	if c.cp.attached() {
		c.t.Fatalf("%s needs simulated kubelets: leave this test out of KIND_TESTS in the Makefile", what)
	}
}

// AdminKubeconfig is the path of an administrator's kubeconfig, for a controller that the test runs.
func (c *Cluster) AdminKubeconfig() string { return c.cp.Kubeconfig }

// KubectlCommand returns the argv that runs the cluster's kubectl as an
// administrator. It needs no environment, so it also serves as a plan's hook.
func (c *Cluster) KubectlCommand(args ...string) []string {
	return append([]string{c.cp.Kubectl, "--kubeconfig=" + c.cp.Kubeconfig, "--cache-dir=" + c.Path("kubectl-cache")}, args...)
}

// Kubectl runs [Cluster.KubectlCommand] and returns its stdout.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	stdout, err := c.TryKubectl(args...)
	c.must(err)
	return stdout
}

// TryKubectl is [Cluster.Kubectl] for a command that may fail.
func (c *Cluster) TryKubectl(args ...string) (string, error) {
	argv := c.KubectlCommand(args...)
	cmd := exec.CommandContext(c.t.Context(), argv[0], argv[1:]...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = []string{"HOME=" + c.t.TempDir()}, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), nil
}

// AwaitKubectl is [Cluster.Kubectl] for `wait` and `rollout status`, with [Patience] as their timeout.
// Left to themselves, one gives up after 30 seconds and the other never does.
func (c *Cluster) AwaitKubectl(args ...string) {
	c.t.Helper()
	c.Kubectl(append(args, "--timeout="+Patience.String())...)
}
