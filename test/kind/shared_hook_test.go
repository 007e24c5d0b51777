package kind_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// hook is the script hook.sh. It notes its node, waits for as long as the test holds that node, and runs its lines.
type hook struct {
	t *testing.T
	c *h.Cluster
}

func newHook(t *testing.T, c *h.Cluster, lines ...string) hook {
	c.Script("hook.sh", `
		echo "$TAINTCTL_NODE" >>hooks.log
		while [ -e "hold-$TAINTCTL_NODE" ]; do sleep 0.05; done
		`+strings.Join(lines, "\n"))
	return hook{t, c}
}

func (k hook) hold(node string) { k.c.File("hold-"+node, "") }

func (k hook) release(node string) {
	k.t.Helper()
	removeFile(k.t, k.c.Path("hold-"+node))
}

// nodes lists those that the hook has started on, in order.
func (k hook) nodes() []string {
	k.t.Helper()
	return wordsIn(k.t, k.c.Path("hooks.log"))
}

func (k hook) await(run *h.Process, node string) {
	k.t.Helper()
	run.Await("the hook to start on "+node, func() bool { return slices.Contains(k.nodes(), node) })
}

func (k hook) expect(nodes ...string) {
	k.t.Helper()
	h.Equal(k.t, "nodes that the hook ran on", k.nodes(), nodes)
}

// wordsIn reads a file that a script may not have written yet.
func wordsIn(t *testing.T, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return strings.Fields(string(data))
}

func removeFile(t *testing.T, path string) {
	t.Helper()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
}
