package harness

import (
	"fmt"
	"os"
	"os/signal"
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
	// turn is held by the test that has the one cluster of kind or of real nodes.
	turn sync.Mutex
}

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

// New lends the test an empty cluster until it ends.
func New(t testing.TB) *Cluster {
	t.Helper()
	start := func() (*controlPlane, error) { return startSandbox(pacing(t)) }
	kindDir, realNodes := os.Getenv("TAINTCTL_TEST_KIND_DIR"), os.Getenv(realNodesVariable)
	switch {
	case realNodes != "":
		start = func() (*controlPlane, error) { return attachToRealNodes(realNodes) }
	case kindDir != "":
		start = func() (*controlPlane, error) { return attachToKind(kindDir) }
	}
	if kindDir != "" || realNodes != "" {
		suite.turn.Lock()
		t.Cleanup(suite.turn.Unlock)
	}
	cp := takeIdle()
	if cp == nil {
		var err error
		cp, err = start()
		if err != nil {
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

// Staggered is [Dedicated], with an audit log, for a benchmark that waits for many kubelets. Each renews its Lease every ten seconds, at a time of its own.
func Staggered(t testing.TB) *Cluster {
	t.Helper()
	return dedicated(t, "-audit", "-heartbeat=10s", "-staggered")
}

// Bare is [Dedicated] with only etcd and the API server, for a benchmark that writes
// its objects straight into etcd. Nothing acts on them, so the builders do not work.
func Bare(t testing.TB) (c *Cluster, etcdURL string) {
	t.Helper()
	c = dedicated(t, "-bare")
	return c, c.cp.Etcd
}

func dedicated(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	cp, err := startSandbox(append(flags, pacing(t))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cp.stop)
	return newCluster(t, cp)
}

// pacing is the sandbox's flag for a test, which shares the machine with others, or for a benchmark, which has it alone.
func pacing(t testing.TB) string {
	if _, timed := t.(*testing.B); timed {
		return "-heartbeat=10s" // A real kubelet's pace, since renewals share the cores with what is timed.
	}
	return "-crowded"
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
