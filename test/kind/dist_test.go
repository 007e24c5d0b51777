//go:build tools

package kind_test

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// The archive is that of `make dist`, built for this machine alone.
func TestArchiveRunsARollout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	run := func(stdin string, argv ...string) {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Stdin = harness.RepoPath(t, "."), strings.NewReader(stdin)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", argv[0], err, out)
		}
	}
	platform, dist := runtime.GOOS+"_"+runtime.GOARCH, filepath.Join(dir, "dist")
	config := regexp.MustCompile(`targets: .*`).ReplaceAllString(string(read(harness.RepoPath(t, ".goreleaser.yaml"))), "targets: ["+platform+"]")
	run(config+"dist: "+dist+"\n", "goreleaser", "release", "--snapshot", "--config=-")

	archives, _ := filepath.Glob(filepath.Join(dist, "taintctl_*_"+platform+".tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("archives: %v", archives)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(read(archives[0])))
	for _, name := range []string{"checksums.txt", "krew/taintctl.yaml"} {
		if text := string(read(filepath.Join(dist, name))); !strings.Contains(text, sum) || !strings.Contains(text, filepath.Base(archives[0])) {
			t.Errorf("%s lacks the archive or its checksum %s:\n%s", name, sum, text)
		}
	}
	run("", "tar", "-xzf", archives[0], "-C", dir)
	program := filepath.Join(dir, "taintctl")
	if runtime.GOOS == "linux" {
		binary, err := elf.Open(program)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = binary.Close() }()
		if binary.Section(".interp") != nil {
			t.Error("the program is not static")
		}
	}

	c := harness.New(t)
	cli := c.WithProgram(program)
	cli.Run("version").ExpectExit(0).ExpectOutput("taintctl v")
	cli.Run("rollout", firstNodePlan(c), "--yes").ExpectExit(0)
	c.ExpectTaints("n1", batchHard)
}
