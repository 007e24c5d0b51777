package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	repoRoot = sync.OnceValues(func() (string, error) {
		goMod, err := exec.Command("go", "env", "GOMOD").Output()
		return filepath.Dir(strings.TrimSpace(string(goMod))), err
	})
	taintctlBinary = sync.OnceValues(func() (string, error) { return build("taintctl", "cmd/taintctl") })
	sandboxBinary  = sync.OnceValues(func() (string, error) { return build("sandbox", "test/sandbox") })
)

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
