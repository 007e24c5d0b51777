package harness

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// suite is what the tests of one process share.
var suite struct {
	mu   sync.Mutex
	idle []*controlPlane
	// kindTurn is held by the test that has the one kind cluster.
	kindTurn sync.Mutex
}

var (
	repoRoot = sync.OnceValues(func() (string, error) {
		goMod, err := exec.Command("go", "env", "GOMOD").Output()
		return filepath.Dir(strings.TrimSpace(string(goMod))), err
	})
	taintctlBinary = sync.OnceValues(func() (string, error) { return build("taintctl", "cmd/taintctl") })
	sandboxBinary  = sync.OnceValues(func() (string, error) { return build("sandbox", "test/sandbox") })
)

// Main runs a package's tests and then stops the sandboxes that they started.
func Main(m *testing.M) {
	klog.SetLogger(logr.Discard()) // Watches complain whenever a sandbox stops.
	// Children inherit an ignored signal, as under nohup, but not a handled one.
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	code := m.Run()
	for _, cp := range suite.idle {
		cp.stop()
	}
	os.Exit(code)
}

// RepoPath returns the absolute path of a file of the repository.
func RepoPath(t testing.TB, path string) string {
	t.Helper()
	root, err := repoRoot()
	if err != nil {
		t.Fatalf("finding the repository: %v", err)
	}
	return filepath.Join(root, path)
}

// Binary returns the path of taintctl, built once from the working tree. If
// TAINTCTL_TEST_BINARY is set, it names the program to test instead.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TAINTCTL_TEST_BINARY"); path != "" {
		return path
	}
	path, err := taintctlBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build keeps its output in bin/, so that go can skip the link when nothing changed.
func build(name, dir string) (string, error) {
	root, err := repoRoot()
	if err != nil {
		return "", fmt.Errorf("finding the repository: %w", err)
	}
	path := filepath.Join(root, "bin", "test", name)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, ".")
	cmd.Dir = filepath.Join(root, dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// New lends the test an empty cluster until it ends.
func New(t testing.TB) *Cluster {
	t.Helper()
	start := func() (*controlPlane, error) { return startSandbox() }
	if dir := os.Getenv("TAINTCTL_TEST_KIND_DIR"); dir != "" {
		suite.kindTurn.Lock()
		t.Cleanup(suite.kindTurn.Unlock)
		start = func() (*controlPlane, error) { return attachToKind(dir) }
	}
	cp := takeIdle()
	if cp == nil {
		var err error
		if cp, err = start(); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { giveBack(t, cp) })
	return newCluster(t, cp)
}

// Audit says whether a sandbox keeps an audit log, which costs some speed.
type Audit bool

// The two settings of [Audit]. Without the log, [Cluster.Requests] ends the test.
const (
	WithAudit    Audit = true
	WithoutAudit Audit = false
)

// Dedicated starts a sandbox that ends with the test. That is quicker than
// [New] for a test that creates thousands of objects.
func Dedicated(t testing.TB, audit Audit) *Cluster {
	t.Helper()
	return dedicated(t, fmt.Sprintf("-audit=%t", audit))
}

// Bare is [Dedicated] with only etcd and the API server, for a benchmark that writes
// its objects straight into etcd. Nothing acts on them, so the builders do not work.
func Bare(t testing.TB) (c *Cluster, etcdURL string) {
	t.Helper()
	c = dedicated(t, "-bare")
	return c, c.cp.Etcd
}

func dedicated(t testing.TB, flag string) *Cluster {
	t.Helper()
	cp, err := startSandbox(flag)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cp.stop)
	return newCluster(t, cp)
}

func takeIdle() *controlPlane {
	suite.mu.Lock()
	defer suite.mu.Unlock()
	if len(suite.idle) == 0 {
		return nil
	}
	cp := suite.idle[0]
	suite.idle = suite.idle[1:]
	return cp
}

func giveBack(t testing.TB, cp *controlPlane) {
	if cp.discard {
		cp.stop()
		return
	}
	if err := cp.reset(); err != nil {
		t.Errorf("emptying the cluster: %v", err)
		cp.stop()
		return
	}
	suite.mu.Lock()
	defer suite.mu.Unlock()
	suite.idle = append(suite.idle, cp)
}

// relay hides a file behind a pipe, so that a child does not inherit it: go test
// waits for all that hold its output open.
type relay struct{ io.Writer }
