package rbac_test

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/taintctl/taintctl/internal/rbac"
	"github.com/taintctl/taintctl/test/plantest"
)

// onPods lists what the rules allow on pods and their subresources, but for listing and watching.
func onPods(rules ...[]rbacv1.PolicyRule) string {
	var rights []string
	for _, rule := range slices.Concat(rules...) {
		if strings.HasPrefix(rule.Resources[0], "pods") {
			rights = append(rights, strings.Join(rule.Verbs, ",")+" "+rule.Resources[0])
		}
	}
	return strings.Join(rights, "; ")
}

func TestRightsOnPods(t *testing.T) {
	const evict, surge = "create pods/eviction", "get,patch pods; patch pods/status"
	for steps, want := range map[string]struct{ plain, surge, own string }{
		"taint: {effect: NoSchedule}":            {},
		"untaint":                                {},
		"drain":                                  {plain: evict, surge: surge},
		"each: {steps: [drain, untaint]}":        {plain: evict, surge: surge},
		"drain: {surge: false}":                  {plain: evict},
		"untaint: {plans: [other]}":              {plain: evict, surge: surge},
		"drain: {surge: false, scaleUp: true}":   {plain: evict, own: "create,delete pods"},
		"run: {image: busybox, command: [sync]}": {own: "create,get,delete pods; get pods/log"},
	} {
		t.Run(steps, func(t *testing.T) {
			p := plantest.Parse(t, "steps: ["+steps+"]")
			rules := rbac.ToOperate(p)
			if got := onPods(rules.Cluster, rules.State); got != want.plain {
				t.Errorf("without a policy: got %q, want %q", got, want.plain)
			}
			if got := onPods(rules.Surge); got != want.surge {
				t.Errorf("for a surge: got %q, want %q", got, want.surge)
			}
			if got := onPods(rules.HookPods, rules.ScaleUp["default"]); got != want.own {
				t.Errorf("for its own pods: got %q, want %q", got, want.own)
			}
			if got := onPods(rbac.ToRun(p).Surge); got != "" {
				t.Errorf("a run cannot do without %q", got)
			}
			if check := rbac.ToCheck(p); onPods(check.Cluster, check.State, check.Surge) != "" || check.CreatesPods() {
				t.Errorf("a check has rights on pods: %v", check)
			}
		})
	}
}
