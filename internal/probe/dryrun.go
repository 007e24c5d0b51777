package probe

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// dryRun returns an error only if ctx has ended.
func (c *Client) dryRun(ctx context.Context, draft cluster.Draft, failing *breaker, found *findings) error {
	pod, admitted := draft.Pod(), &corev1.Pod{}
	answered := func(err error) bool {
		return err == nil || apierrors.IsAlreadyExists(err) || retry.DeniedByAdmission(err) || c.retry.Classify(err) == retry.Refused && !apierrors.IsUnauthorized(err)
	}
	err := failing.send(ctx, c.retry, answered, func(ctx context.Context) error {
		return c.api.CoreV1().RESTClient().Post().UseProtobufAsDefault().Namespace(pod.Namespace).Resource(string(cluster.Pods)).
			Param("dryRun", metav1.DryRunAll).Body(pod).MaxRetries(0).WarningHandlerWithContext(rest.NoWarnings{}).Do(ctx).Into(admitted)
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	answer := answerOf(draft, err)
	if err == nil {
		answer.Made = comeback.MadeOf(pod, admitted)
	}
	found.addDryRun(draft.Template, answer)
	if answer.Verdict == comeback.Unknown {
		found.addGap(whyUnknown(draft, err), draft.Template.Owner.String())
	}
	return nil
}

// answerOf reads the API server's reply to a dry run of the draft.
func answerOf(draft cluster.Draft, err error) comeback.DryRun {
	verdict := verdictOf(draft, err)
	if verdict == comeback.Admitted {
		return comeback.DryRun{Verdict: verdict}
	}
	return comeback.DryRun{Verdict: verdict, Says: words.OneLine(aboutNoPod.ReplaceAllString(err.Error(), "")), Charged: chargedBy(err.Error())}
}

// chargedBy reads the amounts in a quota's refusal, which has them nowhere but in its message. It is nil for any other.
func chargedBy(refusal string) corev1.ResourceList {
	match := overQuota.FindStringSubmatch(refusal)
	if match == nil {
		return nil
	}
	charged := corev1.ResourceList{}
	for item := range strings.SplitSeq(match[1], ",") {
		name, text, _ := strings.Cut(item, "=")
		if amount, err := resource.ParseQuantity(text); err == nil {
			charged[corev1.ResourceName(name)] = amount
		}
	}
	return charged
}

func verdictOf(draft cluster.Draft, err error) comeback.Verdict {
	_, fromServer := errors.AsType[*apierrors.StatusError](err)
	switch {
	// A name is found taken only after admission, and a namespace that is going needs no replacement.
	case err == nil, apierrors.IsAlreadyExists(err) && !retry.DeniedByAdmission(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return comeback.Admitted
	case !fromServer, refusesDryRuns(draft, err):
		return comeback.Unknown
	case retry.DeniedByAdmission(err):
		return comeback.Refused
	case strings.Contains(err.Error(), "failed calling webhook"):
		return comeback.WebhookDown
	case cluster.ExceedsQuota(err.Error()):
		return comeback.OverQuota
	// A quota that is new has no status for a moment.
	case apierrors.IsForbidden(err) && !strings.Contains(err.Error(), "status unknown for quota"):
		return comeback.Refused
	// A copy has been through admission before, and may get a second sidecar.
	case apierrors.IsInvalid(err) && !draft.Copied:
		return comeback.Refused
	}
	return comeback.Unknown
}

var (
	// aboutNoPod matches the start of a refusal that has the made-up name, which differs each time.
	aboutNoPod = regexp.MustCompile(`^(pods "[^"]*" is forbidden|Pod "[^"]*" is invalid): `)
	overQuota  = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: `)
	dryRunWord = regexp.MustCompile(`(?i)\bdry.?runs?\b`)
)

// refusesDryRuns recognises a webhook that has refused the request and not the pod. Only its words can tell.
func refusesDryRuns(draft cluster.Draft, err error) bool {
	namedSo := dryRunWord.MatchString(draft.Template.Owner.ID())
	return strings.Contains(err.Error(), "webhook") && dryRunWord.MatchString(err.Error()) && !namedSo
}

// whyUnknown is a phrase that the draft's owner can follow.
func whyUnknown(draft cluster.Draft, err error) string {
	switch {
	case refusesDryRuns(draft, err):
		return "a webhook refuses the dry run of a pod of"
	case apierrors.IsInvalid(err):
		return "a copy of the running pod cannot stand in for the replacement in"
	}
	return "the API server did not answer the dry run of a pod of"
}
