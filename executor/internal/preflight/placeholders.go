package preflight

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

// placeholderSample has one of each of the first few kinds that the drains would make.
type placeholderSample []*corev1.Pod

func (s *placeholderSample) add(pod *corev1.Pod) {
	if len(*s) < sampleSize && !slices.ContainsFunc(*s, func(other *corev1.Pod) bool {
		return other.Namespace == pod.Namespace && equality.Semantic.DeepEqual(other.Spec.Containers, pod.Spec.Containers)
	}) {
		*s = append(*s, pod)
	}
}

// dryRunPlaceholders reports the first that admission would refuse. A quota may still refuse several together.
func (s *Server) dryRunPlaceholders(ctx context.Context, sample placeholderSample) []checks.Finding {
	for _, pod := range sample {
		// A missing right is reported with the others.
		if refused, err := s.refused(ctx, []right{{Verb: "create", Resource: "pods", Namespace: pod.Namespace}}); err != nil || len(refused) > 0 {
			continue
		}
		// The placeholder of a run that was killed may still have the name.
		pod.GenerateName, pod.Name = pod.Name+"-", ""
		err := s.Store.Retry.DoUntil(ctx, wallclock.Now(), func(ctx context.Context) error {
			_, err := s.Store.API.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		if err != nil && s.Store.Retry.Classify(err) == retry.Refused {
			return []checks.Finding{failure.Blocker(checks.Forbidden, nil,
				fmt.Sprintf("The API server refused a dry run of a placeholder pod in namespace %s\n%s", pod.Namespace, words.OneLine(err.Error())),
				"set placeholderNamespace or placeholderImage on the drain to one that is allowed.")}
		}
	}
	return nil
}
