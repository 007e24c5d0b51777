package live

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

const (
	acceptObjects  = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	acceptMetadata = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + acceptObjects

	// pageSize keeps each request well inside the API server's minute. Pages are streamed, so their size costs no memory here.
	pageSize = 10_000
	// parallelLists bounds the lists in flight.
	parallelLists = 6
	// maxDelay is the longest pause between attempts, so that a restarted API server is found within about a second.
	maxDelay = time.Second
)

// api sends the lists and watches.
type api struct {
	rest rest.Interface
	// answered says that the server is known to exist, and so deserves more patience.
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
	// metadataOnly yields *metav1.PartialObjectMetadata.
	metadataOnly bool
}

func (a *api) request(q query) *rest.Request {
	prefix := "/api/v1"
	if q.kind.Group != "" {
		prefix = path.Join("/apis", q.kind.Group, "v1")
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

// open sends a request, with client-go's log lines kept off the operator's terminal.
func (a *api) open(ctx context.Context, r *rest.Request) (io.ReadCloser, error) {
	body, err := r.Stream(klog.NewContext(ctx, klog.Logger{}))
	if _, refused := errors.AsType[*apierrors.StatusError](err); err == nil || refused {
		a.answered.Store(true)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL, with its selectors, would drown the cause
	}
	return body, err
}

// list reads every page, consistently, and returns the resourceVersion that they are as of.
func (a *api) list(ctx context.Context, q query, each func(cluster.Object)) (string, error) {
	newObject := q.kind.New
	if q.metadataOnly {
		newObject = func() cluster.Object { return &metav1.PartialObjectMetadata{} }
	}
	d := newDecoder(newObject)
	for token := ""; ; {
		r := a.request(q).Param("limit", strconv.Itoa(pageSize))
		if token != "" {
			r.Param("continue", token)
		}
		meta, err := a.page(ctx, r, d, each)
		if token = meta.Continue; err != nil || token == "" {
			return meta.ResourceVersion, err
		}
	}
}

// version returns the resourceVersion that the kind stands at.
func (a *api) version(ctx context.Context, q query) (string, error) {
	q.metadataOnly, q.fields = true, ""
	d := newDecoder(func() cluster.Object { return &metav1.PartialObjectMetadata{} })
	meta, err := a.page(ctx, a.request(q).Param("limit", "1"), d, func(cluster.Object) {})
	return meta.ResourceVersion, err
}

// page gives up on a server that falls silent, however long a talkative one takes.
func (a *api) page(ctx context.Context, r *rest.Request, d *decoder, each func(cluster.Object)) (metav1.ListMeta, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := 10 * time.Second
	if a.answered.Load() {
		patience = time.Minute
	}
	silence := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer silence.Stop()

	var meta metav1.ListMeta
	body, err := a.open(ctx, r)
	if err == nil {
		defer func() { _ = body.Close() }()
		meta, err = readList(&tapped{body, func() { silence.Reset(time.Minute) }}, d, each)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return meta, err
}

var errSilent = errors.New("the API server does not answer")

// tapped reports every read.
type tapped struct {
	io.Reader
	onRead func()
}

func (t *tapped) Read(p []byte) (int, error) {
	t.onRead()
	return t.Reader.Read(p)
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
