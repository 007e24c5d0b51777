package compat_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/kind/harness"
)

// Beside each plan is the canonical JSON that its release made of it. Today's may have more fields, and no other difference
// but for a default whose change has an upgrade step.
func TestReleasedPlansMeanTheSame(t *testing.T) {
	if *record != "" {
		recordPlans(t)
	}
	stepsPath := regexp.MustCompile(`^.*\.steps\[\d+\]\.`)
	excused, needed := excusedIn(t, "plans"), sets.New[string]()
	forEachRelease(t, func(t *testing.T, dir string) {
		for _, path := range glob(t, dir+"/plans/*.yaml") {
			t.Run(filepath.Base(path), func(t *testing.T) {
				released := json.RawMessage(read(t, strings.TrimSuffix(path, ".yaml")+".json"))
				loaded, err := plan.Load(path)
				if err != nil {
					t.Fatal(err)
				}
				before, today := values(t, released), values(t, loaded)
				var stored plan.Plan
				if err := json.Unmarshal(released, &stored); err != nil {
					t.Fatal(err)
				}
				changed := before.Difference(today)
				for _, line := range sets.List(changed) {
					option := stepsPath.ReplaceAllString(line, "")
					needed.Insert(option)
					if !excused.Has(option) {
						t.Errorf("this is no longer so: %s", line)
					}
				}
				// The stored plan keeps all that it said, and is otherwise the plan in the file.
				kept := values(t, &stored)
				harness.Equal(t, "what only the stored plan says", sets.List(kept.Difference(today)), sets.List(changed))
				harness.Equal(t, "the settings that only the file has", sets.List(settings(today).Difference(settings(kept))), nil)
			})
		}
	})
	for _, line := range sets.List(excused.Difference(needed)) {
		t.Errorf("this needs no excuse: %s", line)
	}
}

// settings gives the lines without their values.
func settings(lines sets.Set[string]) sets.Set[string] {
	paths := sets.New[string]()
	for line := range lines {
		path, _, _ := strings.Cut(line, " ")
		paths.Insert(path)
	}
	return paths
}

// values gives a line for each scalar in the JSON, and for the length of each list.
func values(t *testing.T, value any) sets.Set[string] {
	t.Helper()
	lines := sets.New[string]()
	walk("", decoded(t, value), true, func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			lines.Insert(path + " is an object")
		case []any:
			lines.Insert(fmt.Sprintf("%s has %d items", path, len(value)))
		default:
			lines.Insert(fmt.Sprintf("%s is %#v", path, value))
		}
	})
	return lines
}

func recordPlans(t *testing.T) {
	t.Helper()
	sources := map[string]string{}
	for _, path := range append(glob(t, "../../examples/plans/*.yaml"), "../../plan/testdata/every-field.yaml") {
		sources[strings.TrimSuffix(filepath.Base(path), ".yaml")] = read(t, path)
	}
	cli := harness.Offline(t)
	for _, purpose := range completions(cli, "init", "") {
		sources["init-"+purpose] = cli.Run("init", purpose).ExpectExit(0).Stdout
	}
	for name, source := range sources {
		p, err := plan.Parse(name, []byte(source))
		if err != nil {
			t.Fatal(err)
		}
		canonical, err := p.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		save(t, "plans/"+name+".yaml", source)
		save(t, "plans/"+name+".json", string(canonical)+"\n")
	}
}
