package live

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// Reach makes the first request to a cluster and returns its version, which is empty if RBAC hides it. It tells a cluster
// that is out of reach from a large one, for which a load waits, and gives up within 15 seconds. Messages name the server.
func Reach(ctx context.Context, client kubernetes.Interface, server string) (string, error) {
	a, err := newAPI(client)
	if err != nil {
		return "", err
	}
	info, err := a.serverVersion(ctx)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case apierrors.IsUnauthorized(err):
		return "", fmt.Errorf("the cluster at %s did not accept your credentials\n%s", server,
			"Log in again, or choose another cluster with --context or --kubeconfig.")
	case err != nil && !apierrors.IsForbidden(err):
		return "", fmt.Errorf("cannot reach the cluster at %s: %w\n%s", server, err,
			"Check your network or VPN and that the cluster is up, or choose another with --context or --kubeconfig.")
	}
	return info.GitVersion, nil
}

// serverVersion makes the three attempts that the policy grants even past a deadline.
// A credential plugin that is slow to answer uses up only the first.
func (a *api) serverVersion(ctx context.Context) (info version.Info, err error) {
	var body []byte
	err = new(retry.Policy).Until(ctx, wallclock.Now(), func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
		defer cancel()
		body, err = a.rest.Get().AbsPath("/version").SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).DoRaw(ctx)
		return err
	})
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info, err
}
