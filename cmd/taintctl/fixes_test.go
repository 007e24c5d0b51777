package main

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

func takesFlag(t *testing.T, verb remedy.Verb, flag string) bool {
	t.Helper()
	_, root := newRoot("taintctl")
	cmd, _, err := root.Find([]string{string(verb)})
	if err != nil {
		t.Fatal(err)
	}
	return cmd.Flag(flag) != nil
}

func TestEachFlagThatAFixCanNameExists(t *testing.T) {
	_, root := newRoot("taintctl")
	for _, spelling := range remedy.Spellings() {
		for _, verb := range spelling.Verbs {
			cmd, _, err := root.Find([]string{string(verb)})
			if err != nil {
				t.Fatal(err)
			}
			flag := cmd.Flag(spelling.Flag)
			if flag == nil {
				t.Errorf("%s has no --%s", verb, spelling.Flag)
			} else if isSwitch := flag.Value.Type() == "bool"; isSwitch != spelling.Bare {
				t.Errorf("%s --%s is of the type %s", verb, spelling.Flag, flag.Value.Type())
			}
		}
	}
}

// troubledCluster has findings under each command that takes its pool=a.
type troubledCluster struct {
	nodes []string
	apps  []clustertest.App
	// flags are added to each command that takes the first of them.
	flags []string
}

func troubledClusters() []troubledCluster {
	three := []string{"n1 pool=a", "n2", "n3"}
	manyKinds := []clustertest.App{
		{Name: "single", On: "n1"},
		{Name: "held", On: "n1 n2", Budgets: []string{"max 0"}},
		{Name: "pinned", On: "n1", Spec: "nodeSelector: {pool: a}"},
		{Name: "slow", On: "n1 n2", Spec: "terminationGracePeriodSeconds: 3600"},
		{Name: "camper", On: "n1", Spec: "tolerations: [{operator: Exists}]"},
		{Name: "returns", On: "n1", Spec: "tolerations: [{key: k, operator: Exists, effect: NoSchedule}]"},
		{Name: "timed", On: "n1", Spec: "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 7200}]"},
		{Name: "skipped", On: "n1", Labels: map[string]string{"cluster.x-k8s.io/drain": "skip"}},
		{Name: "once", Kind: "Pod", On: "n1", Spec: "restartPolicy: Never"},
		{Name: "job", Kind: "Job", On: "n1"},
		{Name: "agent", Kind: "DaemonSet", On: "n1"},
		{Name: "operated", On: "n1", Under: "App"},
	}
	web := []clustertest.App{{On: "n1 n2"}}
	return []troubledCluster{
		{nodes: three, apps: manyKinds},
		{nodes: three, apps: manyKinds, flags: []string{"surge=false"}},
		{nodes: three, apps: web, flags: []string{"to=pool=none"}},
		{nodes: three, apps: web, flags: []string{"pod-selector=app=none"}},
		{nodes: three, apps: web, flags: []string{"out-of-service"}},
		{nodes: []string{"n1 pool=a"}},
		{nodes: []string{"n1 pool=b"}},
		{nodes: []string{"n1 pool=a broken", "n2"}, apps: web},
		{nodes: []string{"n1 pool=a +k=old:NoSchedule", "n2"}},
		{nodes: []string{"n1 pool=a +k=old:NoSchedule", "n2 pool=a +k=old:NoSchedule", "n3"}},
		{nodes: []string{"n1 pool=a eks.amazonaws.com/nodegroup=g", "n2 eks.amazonaws.com/nodegroup=g"}},
		{nodes: []string{"n1 pool=a", "n2 karpenter.sh/capacity-type=spot"}, apps: web},
		{nodes: []string{"n1 pool=a karpenter.sh/nodepool=p", "n2 karpenter.sh/nodepool=p"}, apps: []clustertest.App{{On: "n1 n2", CPU: "3"}}},
		{
			nodes: []string{"n1 pool=a cpu:2", "n2 pool=a cpu:5", "n3 cpu:6", "n4 cpu:3", "away cordoned cpu:64"}, flags: []string{"batch=1"},
			apps: []clustertest.App{{Name: "small", On: "n1 away", CPU: "2"}, {Name: "large", On: "n2 away", CPU: "5"}},
		},
	}
}

func (c troubledCluster) snapshot(t *testing.T) io.Reader {
	t.Helper()
	var saved bytes.Buffer
	for _, object := range clustertest.Sketch(t, c.nodes, c.apps) {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			t.Fatal(err)
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		if err := json.NewEncoder(&saved).Encode(object); err != nil {
			t.Fatal(err)
		}
	}
	return &saved
}

// findings are those of the plan that the command builds, as the command words them.
func (c troubledCluster) findings(t *testing.T, verb remedy.Verb) []checks.Finding {
	t.Helper()
	var out bytes.Buffer
	if verb == remedy.Drainable {
		var survey struct{ Findings []checks.Finding }
		run(streams{in: c.snapshot(t), out: &out, err: io.Discard}, strings.Fields("taintctl drainable --snapshot - -o json"))
		if err := json.Unmarshal(out.Bytes(), &survey); err != nil {
			t.Fatal(err)
		}
		return survey.Findings
	}

	args := []string{string(verb), "--selector=pool=a"}
	if verb == remedy.Taint {
		args = append(args, "k=v:NoExecute")
	}
	for _, flag := range c.flags {
		if name, _, _ := strings.Cut(flag, "="); takesFlag(t, verb, name) {
			args = append(args, "--"+flag)
		}
	}
	run(streams{out: &out, err: io.Discard}, slices.Concat([]string{"taintctl"}, args, []string{"--print-plan"}))
	p, err := plan.Parse("flags", out.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	preview, err := executor.Check(t.Context(), executor.Config{}, p, executor.CheckOptions{Snapshot: "-", Stdin: c.snapshot(t)})
	if err != nil {
		t.Fatal(err)
	}
	return report.Invocation{Again: args}.AdaptFindings(preview.Findings)
}

// planFields matches what only a plan can say.
func planFields() *regexp.Regexp {
	ofPlans := []string{`\b(intended|exceptions|nodes\.\w+|an each|the each|use a plan|PLAN)\b`, `(out of nodes|with to)[.,]`, `\b(allow|drain|untaint): ?[{\n]`}
	for _, spelling := range remedy.Spellings() {
		ofPlans = append(ofPlans, `\b`+spelling.Field+`: `)
		if spelling.Field != strings.ToLower(spelling.Field) {
			ofPlans = append(ofPlans, `\b`+spelling.Field+`\b`)
		}
	}
	return regexp.MustCompile(strings.Join(ofPlans, "|"))
}

func TestAFixNamesOnlyWhatItsCommandTakes(t *testing.T) {
	flagName := regexp.MustCompile(`--([a-z][a-z-]*)`)
	otherProgram := regexp.MustCompile(`(?m)^kubectl .*|\(aws .*\)`)
	planField := planFields()

	for verb, want := range map[remedy.Verb]string{
		remedy.Drain:     "accept-pending allow grace-period out-of-service pod-selector scale-up selector steer surge timeout to wait-for-jobs",
		remedy.Taint:     "allow grace-period overwrite scale-up selector steer surge timeout to wait-for-jobs",
		remedy.Drainable: "accept-pending allow grace-period out-of-service scale-up timeout to wait-for-jobs",
	} {
		t.Run(string(verb), func(t *testing.T) {
			var named []string
			for _, c := range troubledClusters() {
				for _, f := range c.findings(t, verb) {
					if field := planField.FindString(f.Message + "\n" + f.Fix); field != "" {
						t.Errorf("%s names %q:\n%s\n%s", f.Code, field, f.Message, f.Fix)
					}
					for _, match := range flagName.FindAllStringSubmatch(otherProgram.ReplaceAllString(f.Fix, ""), -1) {
						flag := match[1]
						named = append(named, flag)
						forDrain := verb == remedy.Drainable && strings.Contains(f.Fix, "drain") && takesFlag(t, remedy.Drain, flag)
						if !forDrain && !takesFlag(t, verb, flag) {
							t.Errorf("%s names --%s:\n%s", f.Code, flag, f.Fix)
						}
					}
				}
			}
			slices.Sort(named)
			if got := strings.Join(slices.Compact(named), " "); got != want {
				t.Errorf("the fixes name the flags\n%s, want\n%s", got, want)
			}
		})
	}
}
