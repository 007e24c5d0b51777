package kind_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

var recordRelease = flag.String("record", "", "write the fixtures of the release with this `name` from the binary under test")

const releasesDir = "test/compat/testdata/releases"

// forEachReleased runs the test, in parallel, on each fixture folder that matches the pattern in the folder of a release.
func forEachReleased(t *testing.T, pattern string, test func(t *testing.T, dir string)) {
	t.Helper()
	root := h.RepoPath(t, releasesDir)
	dirs, err := filepath.Glob(filepath.Join(root, "*", pattern))
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no release has %s (error: %v)", pattern, err)
	}
	for _, dir := range dirs {
		t.Run(dir[len(root)+1:], func(t *testing.T) {
			t.Parallel()
			test(t, dir)
		})
	}
}

func readFixture(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// saveFixture writes a file of the release that is being recorded.
func saveFixture(t *testing.T, file, text string) {
	t.Helper()
	path := filepath.Join(h.RepoPath(t, releasesDir), *recordRelease, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
