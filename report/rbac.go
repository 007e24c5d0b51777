package report

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/internal/rbac"
)

// PodWritesLeftOut says what the printed roles cannot do without those of the rules that write pods.
func PodWritesLeftOut(rules rbac.Rules, why error) []Line {
	var lost []string
	if len(rules.Surge) > 0 {
		lost = append(lost, "No surge: a drain evicts first, an only replica blocks it, and a released pod cannot be given back.")
	}
	if len(rules.DryRuns) > 0 {
		lost = append(lost, "No dry runs: whether admission would take a replacement is unchecked.")
	}
	if len(rules.HookPods) > 0 {
		lost = append(lost, "No hook pods: the plan is blocked, since it has a command with an image.")
	}
	if len(rules.ScaleUp) > 0 {
		lost = append(lost, "No placeholders: the plan is blocked, since it has scaleUp.")
	}
	cause, _, _ := strings.Cut(why.Error(), "\n")
	return slices.Concat(
		say(GlyphWarn, "The rights to write pods are left out, since "+Clean(cause)),
		indented("    ", append(lost, "For a cluster that serves such policies, --with-policy prints those rights with the policies that confine them.")))
}
