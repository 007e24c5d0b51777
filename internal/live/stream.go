package live

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
	"k8s.io/klog/v2"

	"github.com/taintctl/taintctl/internal/cluster"
)

var errClosed = errors.New("the API server closed the watch")

// cutError says that something, such as a proxy, closed the connection of a watch.
type cutError struct{ error }

// watch opens a watch that the server ends after the timeout. It returns the
// bare stream, because client-go's Watch does not say why a watch ended.
func (a *api) watch(ctx context.Context, q query, from string, timeout time.Duration) (io.ReadCloser, error) {
	options := &metav1.ListOptions{Watch: true, ResourceVersion: from, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(timeout.Seconds()))}
	body, err := a.request(q).Throttle(nil).VersionedParams(options, scheme.ParameterCodec).Stream(klog.NewContext(ctx, klog.Logger{}))
	return body, a.cause(ctx, err)
}

// errorRecorder keeps the error of the latest read, which the frame decoder may replace with one of its own.
type errorRecorder struct {
	reader io.Reader
	err    error
}

func (r *errorRecorder) Read(p []byte) (n int, err error) {
	n, r.err = r.reader.Read(p)
	return n, r.err
}

// readEvents calls each for every event of a watch, and returns why it ended. It takes JSON too, since a proxy may insist on it.
func readEvents(body io.Reader, each func(watch.EventType, cluster.Object)) error {
	connection := &errorRecorder{reader: body}
	buffered, mediaType := bufio.NewReader(connection), runtime.ContentTypeProtobuf
	if head, _ := buffered.Peek(1); string(head) == "{" {
		mediaType = runtime.ContentTypeJSON
	}
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	frames := format.StreamSerializer.NewFrameReader(io.NopCloser(buffered))
	events := restwatch.NewDecoder(streaming.NewDecoder(frames, format.StreamSerializer), format.Serializer)
	for {
		what, decoded, err := events.Decode()
		if o, ok := decoded.(cluster.Object); ok && what != watch.Error {
			each(what, o)
			continue
		}
		switch {
		case err == nil:
			return apierrors.FromObject(decoded)
		case utilnet.IsHTTP2ConnectionLost(connection.err):
			return connection.err // it had been dead for some time, so events may be late
		case connection.err != nil && !errors.Is(connection.err, io.EOF):
			return cutError{connection.err}
		case errors.Is(err, io.EOF):
			return errClosed
		}
		return err
	}
}

// endedNormally reports whether a watch ended with no sign that it had stopped delivering:
// the server ends each in time, and so may a proxy or the client's request timeout.
func endedNormally(err error) bool {
	_, cut := errors.AsType[cutError](err)
	return cut || errors.Is(err, errClosed)
}
