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

// expectKept fails for each line of the last release's file that is neither among today's nor excused. New lines are allowed.
func expectKept(t *testing.T, file string, today []string) {
	t.Helper()
	if *record != "" {
		save(t, file, joinLines(sets.New(today...)))
		return
	}
	paths := glob(t, releasesDir+"/*/"+file)
	if len(paths) > 1 {
		t.Fatalf("only the last release keeps its %s: delete the others of %s", file, paths)
	}
	gone := splitLines(read(t, paths[0])).Difference(sets.New(today...))
	excused := excusedIn(t, file)
	for _, line := range sets.List(gone.Difference(excused)) {
		t.Errorf("users may rely on this, and it has changed or gone: %s", line)
	}
	for _, line := range sets.List(excused.Difference(gone)) {
		t.Errorf("this needs no excuse: %s", line)
	}
}

// excusedIn returns the lines of the file for which the changelog gives an upgrade step.
func excusedIn(t *testing.T, file string) sets.Set[string] {
	t.Helper()
	changelog := read(t, "../../CHANGELOG.md")
	excused := sets.New[string]()
	for excuse := range splitLines(read(t, "testdata/excused.txt")) {
		parts := strings.Split(excuse, " | ")
		switch {
		case strings.HasPrefix(excuse, "#"):
		case len(parts) != 3 || strings.TrimSpace(parts[2]) == "":
			t.Errorf("an excuse is FILE | LINE | WORDS, not: %s", excuse)
		case !strings.Contains(changelog, parts[2]):
			t.Errorf("CHANGELOG.md does not say: %s", parts[2])
		case parts[0] == file:
			excused.Insert(parts[1])
		}
	}
	return excused
}

func splitLines(text string) sets.Set[string] {
	return sets.New(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })...)
}

func joinLines(lines sets.Set[string]) string { return strings.Join(sets.List(lines), "\n") + "\n" }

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
