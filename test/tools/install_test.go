//go:build tools

package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	repository = "../.."
	module     = "github.com/taintctl/taintctl"
)

func output(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// published commits the working tree to a new repository. The same tree gives
// the same commit, so the module cache and the build cache know it again.
func published(t *testing.T) (gitDir, commit string) {
	t.Helper()
	gitDir = t.TempDir()
	output(t, gitDir, nil, "git", "init", "--quiet", "--bare", "--initial-branch=main")
	env := []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, "GIT_"+role+"_NAME=test", "GIT_"+role+"_EMAIL=test@example.com", "GIT_"+role+"_DATE=2026-01-01T00:00:00Z")
	}
	output(t, repository, env, "git", "add", "--all")
	output(t, repository, env, "git", "commit", "--quiet", "--message=Publish")
	return gitDir, output(t, repository, env, "git", "rev-parse", "HEAD")
}

// tryInstalled uses the program away from any checkout, and returns its version.
func tryInstalled(t *testing.T, bin string) string {
	t.Helper()
	program, dir := filepath.Join(bin, "taintctl"), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "plan.yaml"), []byte(output(t, dir, nil, program, "init")), 0o600); err != nil {
		t.Fatal(err)
	}
	output(t, dir, nil, program, "validate", "plan.yaml")
	return output(t, dir, nil, program, "version")
}

func TestInstallFromAClone(t *testing.T) {
	gitDir, commit := published(t)
	clone, bin := t.TempDir(), t.TempDir()
	output(t, clone, nil, "git", "clone", "--quiet", gitDir, ".")
	output(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-buildvcs=true", "./cmd/taintctl")
	if version := tryInstalled(t, bin); !strings.Contains(version, commit[:12]) {
		t.Errorf("%q does not name commit %s", version, commit)
	}
}

func TestInstallFromAGitURL(t *testing.T) {
	gitDir, commit := published(t)
	bin := t.TempDir()
	output(t, t.TempDir(), []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + gitDir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/taintctl@"+commit)
	if version := tryInstalled(t, bin); !strings.Contains(version, commit[:12]) {
		t.Errorf("%q does not name commit %s", version, commit)
	}
}
