package live

import (
	"cmp"

	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"path"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

const (
	acceptObjects  = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	acceptMetadata = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + acceptObjects

	// A page is in memory whole, and each costs the server time in proportion to the rest of the list.
	// So pages start at minPageSize, and grow to hold a long list in about pagesPerList.
	minPageSize, pagesPerList = 250, 100
	// selectedPageSize is for metadata and events, which are small, and whose lists do not say how long they are.
	selectedPageSize = 5000
	// parallelLists bounds the lists in flight.
	parallelLists = 6
	// maxDelay is the longest pause between attempts, so that a restarted API server is found within about a second.
	maxDelay = time.Second
)

// api sends the lists and watches.
type api struct {
	rest rest.Interface
	// answered says that the server is known to exist, and so is given longer timeouts.
	answered atomic.Bool
}

func newAPI(client kubernetes.Interface) (*api, error) {
	if client != nil {
		if r, ok := client.CoreV1().RESTClient().(*rest.RESTClient); !ok || r != nil {
			return &api{rest: client.CoreV1().RESTClient()}, nil
		}
	}
	return nil, errors.New("the client is not connected to an API server: make one with kubernetes.NewForConfig")
}

// query selects objects of one kind.
type query struct {
	kind                      cluster.Kind
	namespace, fields, labels string
	// version is empty for v1.
	version string
	// metadataOnly yields *metav1.PartialObjectMetadata.
	metadataOnly bool
}

func (a *api) request(q query) *rest.Request {
	prefix := "/api/v1"
	if q.kind.Group != "" {
		prefix = path.Join("/apis", q.kind.Group, cmp.Or(q.version, "v1"))
	}
	accept := acceptObjects
	if q.metadataOnly {
		accept = acceptMetadata
	}
	r := a.rest.Get().AbsPath(prefix).NamespaceIfScoped(q.namespace, q.kind.Namespaced && q.namespace != "").
		Resource(string(q.kind.Resource)).SetHeader("Accept", accept).MaxRetries(0).WarningHandlerWithContext(rest.NoWarnings{})
	if q.fields != "" {
		r.Param("fieldSelector", q.fields)
	}
	if q.labels != "" {
		r.Param("labelSelector", q.labels)
	}
	return r
}

var errSilent = errors.New("the API server does not answer")

// cause notes whether the server answered a request, and returns why it failed, without the long URL.
func (a *api) cause(ctx context.Context, err error) error {
	if _, refused := errors.AsType[*apierrors.StatusError](err); err == nil || refused {
		a.answered.Store(true)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// list calls each for the objects of every page, read consistently, and returns the resourceVersion that they are as of.
func (a *api) list(ctx context.Context, q query, each func(cluster.Object)) (version string, err error) {
	// One page is handed on while the server makes the next.
	var handing errgroup.Group
	handing.SetLimit(1)
	defer func() { err = cmp.Or(err, handing.Wait()) }()

	limit := int64(minPageSize)
	if q.metadataOnly || q.fields != "" {
		limit = selectedPageSize
	}
	for token := ""; ; {
		page, err := a.page(ctx, q, limit, token)
		// On a busy server, a long list would never end if one failed page began it again. Only an expired token must.
		if token != "" && err != nil && !retry.Expired(err) {
			_ = a.retry(ctx, func() error {
				page, err = a.page(ctx, q, limit, token)
				if retry.Expired(err) {
					return nil
				}
				return err
			})
		}
		if err != nil {
			return "", err
		}
		handing.Go(func() error {
			return meta.EachListItem(page, func(o runtime.Object) error { each(o.(cluster.Object)); return nil })
		})
		token = page.GetContinue()
		if token == "" {
			return page.GetResourceVersion(), nil
		}
		if remaining := page.GetRemainingItemCount(); remaining != nil {
			limit = max(limit, *remaining/pagesPerList)
		}
	}
}

// version returns the resourceVersion that the kind stands at.
func (a *api) version(ctx context.Context, q query) (string, error) {
	q.metadataOnly, q.fields = true, ""
	page, err := a.page(ctx, q, 1, "")
	if err != nil {
		return "", err
	}
	return page.GetResourceVersion(), nil
}

type listObject interface {
	metav1.ListInterface
	runtime.Object
}

// nodePoolList is not in client-go's scheme, whose decoder then fills it from JSON.
type nodePoolList struct {
	metav1.TypeMeta
	metav1.ListMeta `json:"metadata"`
	Items           []conventions.NodePool `json:"items"`
}

func (l *nodePoolList) DeepCopyObject() runtime.Object { return new(*l) }

// page gives the server its own limit of a minute, but only ten seconds to begin its first reply.
func (a *api) page(ctx context.Context, q query, limit int64, token string) (listObject, error) {
	ctx, cancel := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer cancel(nil)
	timeout := 10 * time.Second
	if a.answered.Load() {
		timeout = time.Minute
	}
	timer := time.AfterFunc(timeout, func() { cancel(errSilent) })
	defer timer.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: func() { timer.Reset(time.Minute) }})

	var page runtime.Object = &metav1.PartialObjectMetadataList{}
	if q.kind.Resource == cluster.NodePools {
		page = &nodePoolList{}
	} else if !q.metadataOnly {
		var err error
		page, err = scheme.Scheme.New(schema.GroupVersionKind{Group: q.kind.Group, Version: "v1", Kind: q.kind.Name + "List"})
		if err != nil {
			return nil, err
		}
	}
	err := a.request(q).VersionedParams(&metav1.ListOptions{Limit: limit, Continue: token}, scheme.ParameterCodec).Do(ctx).Into(page)
	list := page.(listObject)
	if err == nil && list.GetResourceVersion() == "" {
		return nil, errors.New("the reply is not a Kubernetes list")
	}
	return list, a.cause(ctx, err)
}

// retry repeats a read through transient failures: for half a minute once the server has answered, and briefly before,
// when the address may just be wrong. Each read has its own policy, so that only its own outage makes it doubt a 403.
func (a *api) retry(ctx context.Context, read func() error) error {
	var policy retry.Policy
	delays, deadline := retry.Delays{Max: maxDelay}, wallclock.Now().Add(3*time.Second)
	for extended := false; ctx.Err() == nil; {
		err := read()
		if !extended && a.answered.Load() {
			extended, deadline = true, policy.Deadline()
		}
		if err == nil || policy.Classify(err) == retry.Refused || wallclock.Now().After(deadline) {
			return err
		}
		wallclock.Sleep(ctx, delays.Next(err))
	}
	return context.Cause(ctx)
}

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
	// The Eviction API has been policy/v1 since this release.
	oldest := utilversion.MajorMinor(1, 22)
	if has, err := utilversion.ParseGeneric(info.GitVersion); err == nil && has.Major() > 0 && has.LessThan(oldest) {
		return "", fmt.Errorf("the cluster at %s runs Kubernetes %s, and taintctl needs %s or later\nUpgrade the cluster, or use kubectl there", server, info.GitVersion, oldest)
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
