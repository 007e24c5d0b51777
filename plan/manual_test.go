package plan

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func readAll(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = string(data)
		}
	}
	if len(files) == 0 {
		t.Fatalf("nothing matches %q", patterns)
	}
	return files
}

func TestExamplesAreValid(t *testing.T) {
	judge, recipes := schemaValidator(t), readAll(t, "../docs/plan.md")["../docs/plan.md"]
	for path, source := range readAll(t, "../examples/plans/*.yaml") {
		if _, err := Load(path); err != nil {
			t.Error(err)
		}
		if err := judge([]byte(source)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if !strings.Contains(recipes, "("+filepath.ToSlash(path)+")") {
			t.Errorf("docs/plan.md does not link to %s", path)
		}
	}
}

func TestPlansInTheManualAreValid(t *testing.T) {
	judge, whole := schemaValidator(t), 0
	for path, page := range readAll(t, "../*.md", "../docs/*.md") {
		for _, at := range regexp.MustCompile("(?s)```ya?ml\n(.*?)```").FindAllStringSubmatchIndex(page, -1) {
			source := page[at[2]:at[3]]
			if strings.Contains(source, "apiVersion: taintctl/") {
				whole++
			} else {
				source = completeExcerpt(source)
			}
			if source == "" {
				continue
			}
			// The blank lines make a problem's line number match the page's.
			if _, err := Parse(path, []byte(strings.Repeat("\n", strings.Count(page[:at[2]], "\n"))+source)); err != nil {
				t.Error(err)
			}
			if err := judge([]byte(source)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	if whole == 0 {
		t.Error("the manual shows no whole plan")
	}
}

// completeExcerpt adds to an excerpt of a plan the fields that it lacks. For other YAML it returns "".
func completeExcerpt(excerpt string) string {
	var fields map[string]any
	if yaml.Unmarshal([]byte(excerpt), &fields) != nil {
		return ""
	}
	if _, ours := planCodec().schema.Properties[regexp.MustCompile(`(?m)^\w+`).FindString(excerpt)]; !ours ||
		fields["apiVersion"] != nil || fields["kind"] != nil || fields["jobs"] != nil {
		return ""
	}
	whole := []string{excerpt}
	for line := range strings.Lines(minimal) {
		if key, _, _ := strings.Cut(line, ":"); fields[key] == nil {
			whole = append(whole, line)
		}
	}
	return strings.Join(whole, "")
}
