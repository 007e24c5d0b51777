//go:build tools

package tools

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWorkflowsPassActionlint(t *testing.T) {
	output(t, repository, nil, "actionlint", ".github/workflows/ci.yaml", "examples/ci/github-actions.yaml")
}

func TestGitLabExampleHasEveryJob(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(repository, "examples/ci/gitlab-ci.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var pipeline map[string]struct{ Script []string }
	if err := yaml.Unmarshal(data, &pipeline); err != nil {
		t.Fatal(err)
	}
	for _, job := range []string{"check", "rollout", "audit"} {
		if len(pipeline[job].Script) == 0 {
			t.Errorf("job %s has no script", job)
		}
	}
}
