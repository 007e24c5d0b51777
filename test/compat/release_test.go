package compat_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

var record = flag.String("record", "", "write the fixtures of the release with this `name` from the working tree")

const releasesDir = "testdata/releases"

// forEachRelease runs the test on the folder of every release.
func forEachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Helper()
	for _, dir := range glob(t, releasesDir+"/*") {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

// expectKept fails for each line of a release's file that is not among today's. New lines are allowed.
func expectKept(t *testing.T, file string, today []string) {
	t.Helper()
	lines := sets.New(today...)
	if *record != "" {
		save(t, file, strings.Join(sets.List(lines), "\n")+"\n")
	}
	forEachRelease(t, func(t *testing.T, dir string) {
		for line := range strings.SplitSeq(strings.TrimSpace(read(t, filepath.Join(dir, file))), "\n") {
			if !lines.Has(line) {
				t.Errorf("scripts may rely on this, and it has changed or gone: %s", line)
			}
		}
	})
}

// save writes a file of the release that is being recorded.
func save(t *testing.T, file, text string) {
	t.Helper()
	path := filepath.Join(releasesDir, *record, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// glob ends the test if nothing matches, so that missing fixtures cannot pass.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s (error: %v)", pattern, err)
	}
	return paths
}
