package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func problemsOf(t *testing.T, source string) Problems {
	t.Helper()
	p, err := Parse("plan.yaml", []byte(source))
	problems, ok := errors.AsType[Problems](err)
	if !ok || p != nil {
		t.Fatalf("got the plan %v and the error %v, want problems, for:\n%.400s", p, err, source)
	}
	return problems
}

// badPlan is a plan with one mistake, which must give exactly one problem.
type badPlan struct{ source, at, says string }

func expectOneProblem(t *testing.T, plans []badPlan) {
	t.Helper()
	for _, f := range plans {
		got := problemsOf(t, f.source)
		if len(got) != 1 || !strings.HasPrefix(got.Error(), "plan.yaml:"+f.at+":") || !strings.Contains(got[0].Message, f.says) {
			t.Errorf("want one problem at %s that says %q, got\n%v\nfor:\n%.400s", f.at, f.says, got, f.source)
		}
	}
}

func minimalWith(old, replacement string) string {
	return strings.Replace(minimal, old, replacement, 1)
}

func TestAllProblemsComeTogetherInFileOrder(t *testing.T) {
	got := problemsOf(t, `apiVersion: taintctl/v1
kind: Plan
name: Reserve
name: reserve
steps:
  - taint: {efect: NoSchedule, batch: 0}
  - drian
taint: dedicated=batch:NoSchedule
gates:
  soak: 30
`)
	want := `plan.yaml:1:1: nodes is missing from the plan: add a line such as nodes: {selector: pool=batch}
plan.yaml:3:7: name: "Reserve" is not a DNS label: use up to 63 lower-case letters, digits and '-', with a letter or digit at each end
plan.yaml:4:1: duplicate key "name", first on line 3: keep one of them
plan.yaml:6:13: unknown field "efect" in taint: did you mean effect?
plan.yaml:6:39: batch: "0" is no nodes at all: use at least 1 or 1%
plan.yaml:7:5: unknown step "drian": did you mean drain?
plan.yaml:8:8: taint: "dedicated=batch:NoSchedule" has an effect, and effects belong to steps: write "dedicated=batch" here, and a step such as - taint: {effect: NoSchedule}
plan.yaml:10:9: soak: "30" has no unit: write 30s for seconds or 30m for minutes`
	if diff := cmp.Diff(want, got.Error()); diff != "" {
		t.Error(diff)
	}
}

func TestProblemsOfTheFile(t *testing.T) {
	expectOneProblem(t, []badPlan{
		{"", "1:1", "the plan is empty"},
		{"# nothing\n---\n", "1:1", "the plan is empty"},
		{"hello", "1:1", "this is text, not a plan"},
		{"- drain", "1:1", "this is a list, not a plan"},
		{"\x7fELF\x02\x01", "1:5", "control character"},
		{minimal + "owner: \xc9quipe", "7:8", "save the file as UTF-8"},
		{minimal + "---\n" + minimal, "8:1", "a file holds one plan"},
		{minimal + "---\n---\n" + minimal, "9:1", "a file holds one plan"},
		{"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {}", "1:13", "Kubernetes manifest"},
		{"apiVersion: upgrade.cattle.io/v1\nkind: Plan\nspec: {}", "1:13", "Kubernetes manifest"},
		{"apiVersion: v1\nkind: Service\n---\napiVersion: v1\nkind: Pod", "1:13", "Kubernetes manifest"},
		{"```yaml\n" + minimal + "```", "1:1", "Markdown fence"},
		{minimal + "gates:\n\tsoak: 1s", "8:1", "indent with spaces"},
		{minimal + "gates:\n  soak: 1s\n  \ttimeout: 1s", "9:3", "indent with spaces"},
		{head + "steps:\n\t- drain", "7:1", "indent with spaces"},
		{minimalWith("name: ", "name:\u00a0"), "3:6", "non-breaking space"},
		{minimal + "gates:\n\u00a0\u00a0soak: 1s", "8:1", "non-breaking space"},
		{head + "steps:\n  -\u00a0drain", "7:4", "non-breaking space"},
		{head + "steps:\n  – drain", "7:3", "plain hyphen"},
		{minimalWith("reserve", "reserve\u200b"), "3:14", "invisible character"},
		{minimalWith("dedicated=batch", "“dedicated=batch”"), "4:8", "curly quote"},
		{minimalWith("name:", "“name”:"), "3:1", "curly quote"},
		{head + "steps:\n  - run: {command: [x, –quick]}", "7:24", "plain hyphen"},
		{minimalWith("reserve", `"reserve`), "3:7", "not valid YAML"},
		{minimalWith("[drain]", "[drain"), "6:8", "not valid YAML"},
		{minimalWith("reserve", "{{ .Values.name }}"), "3", "template"},
		{minimal + "intended: [*/agent]", "7:12", "starts with * in quotes"},
		{minimalWith("{selector: pool=batch}", "\n  selector: !spot pool=batch"), "6:13", "starts with ! in quotes"},
		{minimal + "owner: the\tteam", "7", "tab inside text"},
		{minimal + "owner: \"the\tteam\"", "7", "tab inside text"},
		{minimal + "gates: {<<: 5m}", "7:9", "merges maps"},
		{minimal + "gates: &self {soak: *self}", "7:21", "no anchor"},
	})
}

func TestProblemsOfFields(t *testing.T) {
	expectOneProblem(t, []badPlan{
		{minimalWith("/v1", "/v2"), "1:13", "taintctl/v1"},
		{minimalWith("kind: Plan\n", ""), "1:1", "kind is missing"},
		{minimalWith("name:", "Name:"), "3:1", "did you mean name?"},
		{minimalWith("reserve", strings.Repeat("a", 64)), "3:7", "DNS label"},
		{minimalWith("reserve", "a.b"), "3:7", "DNS label"},
		{minimalWith("reserve", "[a]"), "3:7", "not a list"},
		{minimal + "on_failure: halt", "7:1", "did you mean onFailure?"},
		{minimal + "colour: red", "7:1", "use apiVersion, kind, name"},
		{minimal + "soak: 1s", "7:1", "indent it under gates"},
		{minimal + "metadata: {name: a}", "7:1", "a plan is flat"},
		{minimal + "onFailure: stop", "7:12", "use rollback or halt"},
		{minimal + "context:", "7:1", "context has no value"},
		{minimal + `context: ""`, "7:10", "context has no value"},
		{minimal + "reviewBy: 01/03/2027", "7:11", "year-month-day"},
		{minimal + "reviewBy: 2027-02-30", "7:11", "not a date"},
		{minimal + "description: " + strings.Repeat("é", 1025), "7:14", "over the limit of 1024"},
		{minimal + "owner: " + strings.Repeat("a", 257), "7:8", "over the limit of 256"},
		{minimal + `owner: "\e[2J"`, "7:8", "control character"},
		{minimalWith("dedicated=batch", "dedicated-"), "4:8", "untaint: {adopt: true}"},
		{minimalWith("dedicated=batch", "a=1,b=2"), "4:8", "as a list"},
		{minimalWith("dedicated=batch", "=batch"), "4:8", "key is missing"},
		{minimalWith("dedicated=batch", "a/b/c"), "4:8", "not a valid key"},
		{minimalWith("dedicated=batch", "a=b c"), "4:8", "not a valid value"},
		{minimalWith("dedicated=batch", "[a=1, a=2]"), "4:14", "listed twice"},
		{minimalWith("dedicated=batch", "{key: a, value: b}"), "4:9", "expected key or key=value"},
		{minimalWith("dedicated=batch", "[]"), "4:8", "taint is empty"},
		{minimalWith("{selector: pool=batch}", "{}"), "5:8", "add selector or names"},
		{minimalWith("{selector: pool=batch}", "pool=batch"), "5:8", "expected {selector: pool=batch}"},
		{minimalWith("pool=batch", "pool in batch"), "5:19", "not a label selector"},
		{minimalWith("pool=batch", "{pool: batch}"), "5:20", "kubectl -l"},
		{minimalWith("pool=batch", "pool=batch,zone=a"), "5:30", "a comma ends a value"},
		{minimalWith("pool=batch", `""`), "5:19", "selector has no value"},
		{minimalWith("pool=batch", "pool=batch, names: []"), "5:38", "names is empty"},
		{minimalWith("selector: pool=batch", "names: [n1, n1]"), "5:21", "listed twice"},
		{minimalWith("selector: pool=batch", "names: n1 n2"), "5:16", "as a list"},
		{minimalWith("selector: pool=batch", "names: [node/n1]"), "5:17", "leave out node/"},
		{minimalWith("selector: pool=batch", "names: [gpu-*]"), "5:17", "use selector"},
		{minimalWith("selector: pool=batch", "names: [n1], canary: n2"), "5:30", "not among names"},
		{minimal + "labels: [a=b]", "7:9", "expected a map"},
		{minimal + "labels: {a b: c}", "7:10", "not a valid key"},
		{minimal + "labels: {a: b/c}", "7:13", "not a valid value"},
		{minimal + "labels:\n  a:", "8:3", "label a has no value"},
		{minimal + "intended: [shop]", "7:12", `write "shop/*"`},
		{minimal + "intended: [Deployment/web]", "7:12", "not Kind/name"},
		{minimal + "intended: [a/b/c]", "7:12", "not namespace/name"},
		{minimal + "intended: a/b, a/c", "7:11", "write a list"},
		{minimal + `intended: ["a/[b"]`, "7:12", "not a valid pattern"},
		{minimal + "gates: {soak: -1s}", "7:15", "negative"},
		{minimal + "gates: {soak: 1d}", "7:15", "use the units s, m and h"},
		{minimal + "gates: {soak: 1 5m}", "7:15", "not a duration"},
		{minimal + "gates: {timeout: 0s}", "7:18", "longer than zero"},
		{minimal + "gates: {commands: [{name: a, command: [x]}, {name: a, command: [y]}]}", "7:52", "two gates"},
		{minimal + "limits: {maxUnavailable: 101%}", "7:26", "at most 100%"},
		{minimal + "limits: {maxUnavailable: 1.5}", "7:26", "whole number"},
		{minimal + "window:", "7:1", "neither days nor hours"},
		{minimal + `window: {from: "22:00"}`, "7:10", "from and to go together"},
		{minimal + "window: {days: [Mon-Fri]}", "7:17", "list each one"},
		{minimal + "window: {days: [Satrday]}", "7:17", "did you mean Saturday?"},
		{minimal + "window: {days: []}", "7:16", "days is empty"},
		{minimal + "window: {from: 10pm, to: 4:00}", "7:16", "24-hour clock"},
		{minimal + "window: {from: 24:00, to: 4:00}", "7:16", "a day starts at"},
		{minimal + "window: {days: Sat, timeZone: Berlin}", "7:31", "IANA name"},
		{minimal + "window: {days: Sat, timeZone: Local}", "7:31", "would differ between the machines"},
		{minimal + "allow: [{finding: localdata}]", "7:19", "did you mean local-data?"},
		{minimal + "allow: [{finding: forbidden}]", "7:19", "cannot be waived"},
		{minimal + "allow: [local-data]", "7:9", "expected {finding: local-data"},
		{minimal + "allow: [{finding: local-data, workloads: []}]", "7:42", "workloads is empty"},
		{minimal + "allow: [{finding: local-data, acceptPending: true}]", "7:46", "only with finding: stranded"},
		{minimal + "allow: [{finding: whole-cluster, kind: Job}]", "7:10", "would never apply"},
		{minimal + "allow: [{finding: stranded, kind: jobs}]", "7:35", "did you mean Job?"},
	})
}

func TestProblemsOfSteps(t *testing.T) {
	step := func(text string) string { return head + "steps:\n  - " + text }
	expectOneProblem(t, []badPlan{
		{head + "steps:", "6:1", "steps is empty"},
		{step(""), "7", "step has no value"},
		{step("taint"), "7:5", "effect is missing"},
		{step("taint: NoSchedule"), "7:12", "expected options such as {effect: NoSchedule}"},
		{step("taint: {effect: noexecute}"), "7:21", "use - drain: {effect: NoExecute}"},
		{step("taint: {effect: NoShedule}"), "7:21", "did you mean NoSchedule?"},
		{step("taint: {effect:NoSchedule}"), "7:13", "space after the colon"},
		{step("taint:\n    effect: NoSchedule"), "8:5", "indent the options of taint"},
		{step("drain:\n    untaint:"), "8:5", "start its line with a hyphen"},
		{step("cordon"), "7:5", "drain: {cordon: true}"},
		{step("drain: {effect: PreferNoSchedule}"), "7:21", "could land back"},
		{step("drain:\n      batch:"), "8:7", "batch has no value"},
		{step("drain: {surge: 1}"), "7:20", "use true or false"},
		{step("drain: {gracePeriod: 500ms}"), "7:26", "whole seconds"},
		{step("drain: {excludeFromLoadBalancers: true}"), "7:39", "give a duration"},
		{step("pause: {for: 0s}"), "7:18", "longer than zero"},
		{step("pause: {for: 1m, timeout: 1h}"), "7:31", "keep for or timeout"},
		{step("run: {command: ./patch.sh --quick}"), "7:20", "write it as a list"},
		{step(`run: {command: [""]}`), "7:20", "program's name is empty"},
		{step(`run: {command: ["a\0"]}`), "7:21", "NUL"},
		{step("run: {command: [x], batch: 2}"), "7:25", "inside an each"},
		{step("each: {batch: 2}"), "7:12", "steps is missing"},
		{step("each: {steps: [{each: {steps: [drain]}}]}"), "7:21", "does not nest"},
		{step("each: {steps: [{drain: {batch: 2}}]}"), "7:29", "takes no batch"},
		{step("each: {steps: [{untaint: {nodes: 2}}]}"), "7:31", "takes no nodes"},
		{step("drain: &slow {timeout: 5}\n  - drain: *slow"), "7:28", "no unit"},
	})
}

func TestSecretsAreRefusedAndNotRepeated(t *testing.T) {
	const secret = "s3cr3t"
	for fields, says := range map[string]string{
		"url: https://admin:s3cr3t@prometheus":                                             "holds credentials",
		"url: admin:s3cr3t@prometheus":                                                     "not an http or https URL",
		`url: "https://prometheus?token=s3cr3t"`:                                           "base URL",
		"url: https://prometheus/s3cr3t/api/v1/query":                                      "without /api/v1",
		"url: https://p, basicAuth: {username: a, password: s3cr3t}":                       "in passwordEnv",
		"url: https://p, headers: [{name: X-Key, value: s3cr3t}]":                          "in valueEnv",
		`url: https://p, headers: [{name: "X-Key: s3cr3t", valueEnv: A}]`:                  "the header's name alone",
		"url: https://p, bearerTokenEnv: A, headers: [{name: authorization, valueEnv: B}]": "keep one",
		"url: https://prometheus, bearerTokenEnv: eyJ.s3cr3t":                              "not the token itself",
		"url: https://prometheus, bearerToken: s3cr3t":                                     "holds no secrets",
	} {
		got := problemsOf(t, minimal+"gates: {prometheus: [{name: a, query: up, "+fields+"}]}").Error()
		if !strings.Contains(got, says) || strings.Contains(got, secret) {
			t.Errorf("%s: got %q, want %q without the secret", fields, got, says)
		}
	}
}

func TestLimits(t *testing.T) {
	var bomb, nested strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := range 100 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
		fmt.Fprintf(&nested, "%*sa:\n", i, "")
	}
	expectOneProblem(t, []badPlan{
		{minimal + "#" + strings.Repeat(" ", maxBytes), "1:1", "over 1 MiB"},
		{"a: [" + strings.Repeat("1,", maxTokens) + "]", "1", "over 50000 YAML tokens"},
		{"a: " + strings.Repeat("[", 10_000), "1", "over 32 levels"},
		{strings.Repeat("- ", 10_000), "1:65", "over 32 levels"},
		{strings.Repeat("a:\n", maxKeys+1), "5001", "over 5000 keys"},
		{strings.Repeat("a", maxKeyBytes+1) + ": b", "1:1", "over 512 bytes"},
		{nested.String(), "33", "over 32 levels"},
		{bomb.String(), "6", "aliases expand"},
		{head + "steps: [" + strings.Repeat("drain,", 1000) + "]", "1:1", "with its defaults filled in"},
	})
	if got := problemsOf(t, head+"steps: ["+strings.Repeat("x,", 1000)+"]"); len(got) != maxProblems+1 || !strings.Contains(got[maxProblems].Message, "more problems") {
		t.Errorf("got %d problems, ending in %v", len(got), got[len(got)-1])
	}
}

func TestTheLargestClusterFitsTheLimits(t *testing.T) {
	var names strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&names, "\n    - ip-10-0-%d-%d.eu-central-1.compute.internal", i/250, i%250)
	}
	if p := mustParse(t, minimalWith("{selector: pool=batch}", "\n  names:"+names.String())); len(p.Nodes.Names) != 5000 {
		t.Errorf("got %d names", len(p.Nodes.Names))
	}
}

func TestOnlyTheCauseOfAProblemIsReported(t *testing.T) {
	const head = "apiVersion: taintctl/v1\nkind: Plan\nname: a\ntaint: a\n"
	item := `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}},` + "\n"
	saved := func(items int) string {
		return "{\n    \"apiVersion\": \"v1\",\n\"items\": [" + strings.Repeat(item, items) + "], \"kind\": \"List\"}"
	}
	expectOneProblem(t, []badPlan{
		{head + "nodes:\n  selector: !spot\nsteps: [drain]\n", "6:13", "put text that starts with ! in quotes"},
		{head + "nodes: {names: [n1]}\nsteps: [drain]\nallow:\n  - {finding: stranded}\nallow:\n  - {finding: local-data}\n", "9:1", "put the items of both under one"},
		{head + "nodes: {names: [n1]}\nsteps: [drain]\ngates: {commands: [{name: a, command: [a]}, {name: 'a ', command: [a]}]}\n", "7:52", "two gates are called"},
		{saved(2_000), "1:1", "a saved cluster in --snapshot"},
		{saved(20_000), "1:1", "a saved cluster in --snapshot"},
		{"# Source: chart\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  a: " + strings.Repeat("x", maxBytes), "1:1", "Kubernetes manifest"},
		{head + "description: " + strings.Repeat("x", maxBytes), "1:1", "over 1 MiB"},
	})
}
