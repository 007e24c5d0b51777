package compat_test

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/types"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/test/kind/harness"
)

// offline returns a CLI whose folder has a saved cluster, a plan that passes on it and one that is blocked.
func offline(t *testing.T) harness.CLI {
	t.Helper()
	cli := harness.Offline(t)
	cli.File("cluster.yaml", read(t, "testdata/cluster.yaml"))
	const head = "apiVersion: taintctl/v1\nkind: Plan\nname: retire\ntaint: retired\nsteps: [drain]\n"
	cli.File("passes.yaml", head+"nodes: {names: [gpu-1]}")
	cli.File("blocked.yaml", head+"nodes: {names: [absent]}")
	cli.File("invalid.yaml", head)
	return cli
}

func TestReleasedFlagsAreKept(t *testing.T) {
	cli := harness.Offline(t)
	lines := describeFlags(cli, "help")
	for _, command := range completions(cli, "") {
		if command != "help" {
			lines = append(lines, describeFlags(cli, command)...)
		}
	}
	expectKept(t, "flags.txt", lines)
}

// completions lists what a shell would offer for the last argument.
func completions(cli harness.CLI, args ...string) []string {
	var offered []string
	for line := range strings.Lines(cli.Run(append([]string{"__complete"}, args...)...).ExpectExit(0).Stdout) {
		if !strings.HasPrefix(line, ":") {
			offered = append(offered, strings.Fields(line)[0])
		}
	}
	return offered
}

// describeFlags reads a command's flags from its help. The command "help" gives those that every command takes.
func describeFlags(cli harness.CLI, command string) []string {
	args, name := []string{command, "--help"}, "taintctl "+command
	if command == "help" {
		args, name = []string{command}, "taintctl"
	}
	_, help, _ := strings.Cut(cli.Run(args...).ExpectExit(0).Stdout, "\nFlags:\n")
	unwrapped := regexp.MustCompile(`\n {8,}`).ReplaceAllString(help, " ")
	var lines []string
	for _, flag := range completions(cli, command, "--") {
		lines = append(lines, name+" takes "+flag)
	}
	for _, match := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  +(.*?)(?: \(default ([^:\n]*)\))?$`).FindAllStringSubmatch(unwrapped, -1) {
		shorthand, flag, valueType, usage, byDefault := match[1], match[2], cmp.Or(match[3], "bool"), match[4], match[5]
		if valueType == strings.ToUpper(valueType) {
			valueType = probeType(cli, command, flag)
		}
		lines = append(lines, fmt.Sprintf("%s %s is %s, default %s", name, flag, valueType, cmp.Or(byDefault, "none")))
		if shorthand != "" {
			lines = append(lines, name+" "+flag+" is also "+shorthand)
		}
		if choices, ok := strings.CutPrefix(usage, "one of: "); ok {
			for choice := range strings.SplitSeq(choices, ", ") {
				lines = append(lines, name+" "+flag+" accepts "+choice)
			}
		}
	}
	return lines
}

// probeType finds the type of a flag whose help shows a placeholder, such as FILE, in place of it.
func probeType(cli harness.CLI, command, flag string) string {
	switch {
	case cli.Run(command, flag+"=text", "--help").Code != 0:
		return "restricted"
	case slices.Contains(completions(cli, command, flag+"=text", "--"), flag):
		// Completion offers a flag for a second time only if it can be repeated.
		return "strings"
	}
	return "string"
}

// The codes 4 and 5 need a cluster, so test/kind holds them.
func TestReleasedExitCodesAreKept(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	cli := offline(t)
	cli.File("unauthorized.yaml", fmt.Sprintf(
		"{current-context: test, contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}", server.URL))
	var lines []string
	for _, command := range []string{
		"version", "schema", "init", "init unknown", "unknown", "check --unknown",
		"validate passes.yaml", "validate invalid.yaml", "validate absent.yaml", "rbac passes.yaml", "rbac invalid.yaml",
		"check passes.yaml --snapshot cluster.yaml", "check blocked.yaml --snapshot cluster.yaml", "check invalid.yaml --snapshot cluster.yaml",
		"audit --snapshot cluster.yaml", "audit --snapshot cluster.yaml --fail-on warning",
		"why trainer -n ml --snapshot cluster.yaml", "why absent -n shop --snapshot cluster.yaml",
		"check passes.yaml --kubeconfig unauthorized.yaml", "rollout passes.yaml --yes --kubeconfig unauthorized.yaml",
		"rollback retire --yes --kubeconfig unauthorized.yaml", "status --kubeconfig unauthorized.yaml",
	} {
		lines = append(lines, fmt.Sprintf("taintctl %s exits %d", command, cli.Run(strings.Fields(command)...).Code))
	}
	expectKept(t, "exit-codes.txt", lines)
}

func TestReleasedMetricsAreKept(t *testing.T) {
	printed := offline(t).Run("audit", "--snapshot", "cluster.yaml", "-o", "prometheus").ExpectExit(0).Stdout
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(printed))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for name, family := range families {
		lines = append(lines, name+" is a "+family.GetType().String())
		for _, label := range family.GetMetric()[0].GetLabel() {
			lines = append(lines, name+" has the label "+label.GetName())
		}
	}
	expectKept(t, "metrics.txt", lines)
}

func TestReleasedFindingCodesAreKept(t *testing.T) {
	var lines []string
	scope := loadTypes(t, module+"checks")[0].Scope()
	for _, name := range scope.Names() {
		if code, ok := scope.Lookup(name).(*types.Const); ok && typeString(code.Type()) == "checks.Code" {
			lines = append(lines, "check "+constant.StringVal(code.Val()))
		}
	}
	for _, code := range audit.Codes() {
		lines = append(lines, "audit "+string(code))
	}
	expectKept(t, "finding-codes.txt", lines)
}
