package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestListFindsYAMLAndJSON(t *testing.T) {
	root := t.TempDir()
	files := fstest.MapFS{"a.yaml": {}, "b.JSON": {}, "notes.txt": {}, ".hidden.yaml": {}, ".git/c.yaml": {}, "sub.yaml/d.yml": {}}
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	in := func(name string) string { return filepath.Join(root, name) }
	for path, want := range map[string][]string{
		root:            {in("a.yaml"), in("b.JSON"), in("sub.yaml/d.yml")},
		in(".git"):      {in(".git/c.yaml")},
		in("notes.txt"): {in("notes.txt")},
	} {
		if got, err := List(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", path, got, err, want)
		}
	}
	if _, err := List(in("missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing path: got %v", err)
	}
}
