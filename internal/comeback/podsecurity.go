package comeback

import (
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/taintctl/taintctl/internal/cluster"
)

// standards are the checks of the API server's own admission plugin.
var standards = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(fmt.Sprintf("the default checks of Pod Security are not valid: %v", err))
	}
	return evaluator
})

// podSecurityViolation holds the draft to the level that its namespace's labels enforce. It is empty if the draft meets it.
// hardened says that the running pod meets what a mutating webhook could have filled in.
func podSecurityViolation(s *cluster.Snapshot, draft cluster.Draft, hardened bool) string {
	namespace := draft.Template.Owner.Namespace
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	// For a label that is not valid, the result is what admission falls back to.
	levels, _ := api.PolicyToEvaluate(s.NamespaceLabels(namespace), api.Policy{Enforce: open, Audit: open, Warn: open})
	// Most clusters exempt kube-system, in a file that the API does not show.
	if levels.Enforce.Level == api.LevelPrivileged || namespace == metav1.NamespaceSystem {
		return ""
	}
	judged := levels.Enforce
	if hardened {
		judged.Level = api.LevelBaseline
	}
	pod := draft.Pod()
	result := policy.AggregateCheckResults(standards().EvaluatePod(judged, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return ""
	}
	return fmt.Sprintf("its namespace enforces Pod Security %q, which refuses its replacement: %s", levels.Enforce.String(), result.ForbiddenReason())
}
