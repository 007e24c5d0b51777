package probe

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
	"github.com/taintctl/taintctl/internal/retry"
)

func TestAnswerOf(t *testing.T) {
	pods := corev1.Resource("pods")
	forbidden := func(says string) error { return apierrors.NewForbidden(pods, "db-9999", errors.New(says)) }
	status := func(code int32, says string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: says}}
	}
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "db-9999", nil)
	for name, c := range map[string]struct {
		err    error
		owner  string
		copied bool
		want   comeback.Verdict
		says   string
	}{
		"admitted":              {want: comeback.Admitted},
		"the name is taken":     {err: apierrors.NewAlreadyExists(pods, "db-9999"), want: comeback.Admitted},
		"Pod Security":          {err: forbidden("violates PodSecurity"), want: comeback.Refused, says: "violates PodSecurity"},
		"a full quota":          {err: forbidden("exceeded quota: all, requested: pods=1"), want: comeback.OverQuota},
		"a quota that is new":   {err: forbidden("status unknown for quota: all"), want: comeback.Unknown},
		"a webhook denies":      {err: status(http.StatusInternalServerError, `admission webhook "a" denied the request: no`), want: comeback.Refused},
		"a webhook is down":     {err: status(http.StatusInternalServerError, `failed calling webhook "a": no endpoints`), want: comeback.WebhookDown},
		"it has side effects":   {err: status(http.StatusBadRequest, `admission webhook "a" does not support dry run`), want: comeback.Unknown},
		"it denies dry runs":    {err: status(http.StatusForbidden, `admission webhook "a" denied the request: no dry-runs`), want: comeback.Unknown},
		"it names the workload": {err: status(http.StatusForbidden, `admission webhook "a" denied the request: dry-run lacks a team`), owner: "dry-run", want: comeback.Refused},
		"not valid":             {err: invalid, want: comeback.Refused},
		"a copy is not valid":   {err: invalid, copied: true, want: comeback.Unknown},
		"throttled":             {err: apierrors.NewTooManyRequests("later", 1), want: comeback.Unknown},
		"no answer":             {err: io.EOF, want: comeback.Unknown},
	} {
		draft := cluster.Draft{Template: cluster.TemplateID{Owner: cluster.Ref{Namespace: "shop", Name: c.owner}}, Copied: c.copied}
		if got := answerOf(draft, c.err); got.Verdict != c.want || c.says != "" && got.Says != c.says {
			t.Errorf("%s: %+v, want verdict %d and %q", name, got, c.want, c.says)
		}
	}
}

func TestNoRequestIsSentAfterTooManyHaveFailed(t *testing.T) {
	var b breaker
	sent := 0
	send := func(answered bool) error {
		return b.send(t.Context(), &retry.Policy{}, func(error) bool { return answered }, func(context.Context) error {
			sent++
			return apierrors.NewBadRequest("no")
		})
	}
	for _, answered := range []bool{true, false} {
		for range mostFailures {
			if err := send(answered); errors.Is(err, errGivenUp) {
				t.Fatalf("it has given up after %d requests", sent)
			}
		}
	}
	if err := send(true); !errors.Is(err, errGivenUp) || sent != 2*mostFailures {
		t.Errorf("after %d requests: %v", sent, err)
	}
}

func TestChargedBy(t *testing.T) {
	charged := chargedBy("exceeded quota: all, requested: limits.memory=1Gi,requests.cpu=1500m, used: limits.memory=2Gi,requests.cpu=1, limited: limits.memory=2Gi,requests.cpu=2")
	memory, cpu := charged[corev1.ResourceLimitsMemory], charged[corev1.ResourceRequestsCPU]
	if len(charged) != 2 || memory.String() != "1Gi" || cpu.String() != "1500m" {
		t.Errorf("it is charged %v", charged)
	}
}
