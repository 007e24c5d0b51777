package probe

import (
	"context"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/internal/cluster"
)

// onlyMetadata has no fallback, so that a Secret's data is never sent.
const onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// lookUp returns an error only if ctx has ended.
func (c *Client) lookUp(ctx context.Context, object cluster.Ref, failing *breaker, found *findings) error {
	kind, _ := cluster.NamedKindOf(object.Kind)
	prefix := "/api/v1"
	if kind.Group != "" {
		prefix = path.Join("/apis", kind.Group, "v1")
	}
	answered := func(err error) bool { return err == nil || apierrors.IsNotFound(err) }
	err := failing.send(ctx, c.retry, answered, func(ctx context.Context) error {
		return c.api.CoreV1().RESTClient().Get().AbsPath(prefix).NamespaceIfScoped(object.Namespace, kind.Namespaced).Resource(string(kind.Resource)).
			Name(object.Name).SetHeader("Accept", onlyMetadata).MaxRetries(0).Do(ctx).Error()
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case answered(err):
		found.addObject(object, err == nil)
	default:
		found.addGap("the API server did not answer for the "+string(kind.Resource), path.Join(object.Namespace, object.Name))
	}
	return nil
}
