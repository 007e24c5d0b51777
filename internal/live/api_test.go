package live

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
)

type marshaler interface{ Marshal() ([]byte, error) }

func marshal(t testing.TB, m marshaler) []byte {
	t.Helper()
	data, err := m.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func clientOf(t testing.TB, host string) kubernetes.Interface {
	t.Helper()
	client, err := kubernetes.NewForConfig(&rest.Config{Host: host, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// The real server cannot be made to expire a page, or to order two lists, on cue.
func TestLoadRecoversFromFaultsBetweenPagesAndLists(t *testing.T) {
	page := func(token string, pod *corev1.Pod) []byte {
		return enveloped(t, &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "5", Continue: token}, Items: []corev1.Pod{*pod}})
	}
	const empty = `{"metadata":{"resourceVersion":"5"},"items":[]}`
	var mu sync.Mutex
	replies := map[string][][]byte{
		"/api/v1/pods": {
			page("more", newPod("deleted-since", "")), nil, page("more", newPod("a", "")), page("", newPod("b", "db")),
		},
		"/apis/apps/v1/statefulsets": {
			[]byte(empty), []byte(strings.Replace(empty, "[]", `[{"metadata":{"namespace":"shop","name":"db"}}]`, 1)),
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		reply := []byte(empty)
		if queue := replies[r.URL.Path]; len(queue) > 0 {
			reply, replies[r.URL.Path] = queue[0], queue[1:]
		}
		if reply == nil {
			w.WriteHeader(http.StatusGone)
		}
		serve(w, reply)
	}))
	defer server.Close()

	counts := map[cluster.Resource]int{}
	s, err := Load(t.Context(), clientOf(t, server.URL), Options{Progress: func(r cluster.Resource, n int) { counts[r] = n }})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "pods", podNames(s.PodsOn("n1")), []string{"a", "b"})
	expect(t, "progress", counts[cluster.Pods], 2)
	expect(t, "an owner younger than its first list is deleted", s.WorkloadOf(s.Pod("shop", "b")).Deleted, false)
}

func TestLoadGivesUpOnAServerThatRefusesOrHangsUp(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	_, err := Load(t.Context(), clientOf(t, server.URL), Options{})
	expect(t, "unauthorized", apierrors.IsUnauthorized(err), true)

	silent := httptest.NewUnstartedServer(nil)
	silent.Config.ConnState = func(c net.Conn, _ http.ConnState) { _ = c.Close() }
	silent.Start()
	defer silent.Close()
	_, err = Load(t.Context(), clientOf(t, silent.URL), Options{})
	expectError(t, err, "listing ")
}

// enveloped encodes an object of the core group as the API server does in protobuf.
func enveloped(t testing.TB, o runtime.Object) []byte {
	t.Helper()
	data, err := runtime.Encode(scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion), o)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func serve(w http.ResponseWriter, reply []byte) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	if bytes.HasPrefix(reply, []byte("{")) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	_, _ = w.Write(reply)
}

// podsFrom returns a way to list the pods of a server with this handler.
func podsFrom(t *testing.T, handler http.HandlerFunc) func() (count int, version string, err error) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	a, err := newAPI(clientOf(t, server.URL))
	if err != nil {
		t.Fatal(err)
	}
	return func() (count int, version string, err error) {
		pods := cluster.Kind{Resource: cluster.Pods, Name: cluster.KindPod, Namespaced: true}
		version, err = a.list(t.Context(), query{kind: pods}, func(cluster.Object) { count++ })
		return count, version, err
	}
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	data := enveloped(t, &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []corev1.Pod{*newPod("a", ""), *newPod("b", "")}})
	var size atomic.Int64
	list := podsFrom(t, func(w http.ResponseWriter, _ *http.Request) { serve(w, data[:size.Load()]) })
	for n := range len(data) + 1 {
		size.Store(int64(n))
		count, version, err := list()
		if err == nil && (count != 2 || version != "7") || err != nil && n == len(data) {
			t.Fatalf("%d of %d bytes gave %d pods and the error %v", n, len(data), count, err)
		}
	}
}

func TestPagesGrowWithTheList(t *testing.T) {
	for remaining, want := range map[int64]string{1000: "250", 150_000: "1500"} {
		limits := make(chan string, 2)
		_, _, err := podsFrom(t, func(w http.ResponseWriter, r *http.Request) {
			page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
			limits <- r.FormValue("limit")
			if r.FormValue("continue") == "" {
				page.Continue, page.RemainingItemCount = "more", &remaining
			}
			serve(w, enveloped(t, page))
		})()
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "limits", []string{<-limits, <-limits}, []string{"250", want})
	}
}

func TestAWatchSaysWhyItEnded(t *testing.T) {
	frame := func(what watch.EventType, o runtime.Object) string {
		data := marshal(t, &metav1.WatchEvent{Type: string(what), Object: runtime.RawExtension{Raw: enveloped(t, o)}})
		return string(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	added, refusal := frame(watch.Added, newPod("a", "")), frame(watch.Error, &apierrors.NewResourceExpired("too old").ErrStatus)
	reset, lost := errors.New("stream error"), errors.New("http2: client connection lost")
	for name, c := range map[string]struct {
		rest            string
		end             error
		normal, expired bool
	}{
		"closed by the server": {end: io.EOF, normal: true},
		"refused":              {rest: refusal, end: io.EOF, expired: true},
		"cut between events":   {end: reset, normal: true},
		"cut within an event":  {rest: added[:20], end: reset, normal: true},
		"closed within one":    {rest: added[:20], end: io.EOF},
		"found dead":           {end: lost},
		"not a watch":          {rest: "<html>Please sign in</html>", end: io.EOF},
	} {
		var names []string
		body := io.MultiReader(strings.NewReader(added+c.rest), iotest.ErrReader(c.end))
		err := readEvents(body, func(_ watch.EventType, o cluster.Object) { names = append(names, o.GetName()) })
		expect(t, name+": pods", names, []string{"a"})
		expect(t, name+": ended normally", endedNormally(err), c.normal)
		expect(t, name+": expired", retry.Expired(err), c.expired)
	}
}

func TestRetryLastsLongerOnceTheServerHasAnswered(t *testing.T) {
	down, forbidden := errors.New("connection refused"), apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role"))
	for name, c := range map[string]struct {
		answered bool
		// replies are given in turn, and the last for ever.
		replies     []error
		least, most time.Duration
	}{
		"never answered":             {false, []error{down}, 3 * time.Second, 5 * time.Second},
		"answered before":            {true, []error{down}, 30 * time.Second, 32 * time.Second},
		"forbidden":                  {true, []error{forbidden}, 0, 0},
		"forbidden while warming up": {true, []error{down, forbidden, nil}, 0, time.Second},
		"forbidden after an outage":  {true, []error{down, forbidden}, 10 * time.Second, 12 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			var a api
			a.answered.Store(c.answered)
			start, reads := time.Now(), 0
			err := a.retry(t.Context(), func() error { reads++; return c.replies[min(reads, len(c.replies))-1] })
			if took := time.Since(start); !errors.Is(err, c.replies[len(c.replies)-1]) || took < c.least || took > c.most {
				t.Errorf("%s: got %v after %s", name, err, took)
			}
		})
	}
}

func TestReachTriesAgainAndSaysWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		// replies are given in turn, and the last for ever.
		replies       []int
		version, says string
	}{
		"at once":                   {replies: []int{http.StatusOK}, version: "v1.37.2"},
		"at the third attempt":      {replies: []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusOK}, version: "v1.37.2"},
		"with a renewed credential": {replies: []int{http.StatusUnauthorized, http.StatusOK}, version: "v1.37.2"},
		"with the version hidden":   {replies: []int{http.StatusForbidden}},
		"never":                     {replies: []int{http.StatusServiceUnavailable}, says: "cannot reach the cluster at here"},
		"as nobody":                 {replies: []int{http.StatusUnauthorized}, says: "Log in again"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.replies[min(int(asked.Add(1)), len(c.replies))-1])
				fmt.Fprint(w, `{"gitVersion": "v1.37.2"}`)
			}))
			defer server.Close()
			version, err := Reach(t.Context(), clientOf(t, server.URL), "here")
			expect(t, "version", version, c.version)
			if c.says != "" {
				expectError(t, err, c.says)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAPageThatFailsIsAskedForAgainWithoutTheOthers(t *testing.T) {
	var asked []string
	list := podsFrom(t, func(w http.ResponseWriter, r *http.Request) {
		token := r.URL.Query().Get("continue")
		asked = append(asked, token)
		if len(asked) == 2 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next := map[string]string{"": "second"}[token]
		serve(w, enveloped(t, &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "5", Continue: next}, Items: []corev1.Pod{*newPod("on-"+token, "")}}))
	})
	if count, _, err := list(); count != 2 || err != nil {
		t.Errorf("got %d pods and %v", count, err)
	}
	expect(t, "tokens", asked, []string{"", "second", "second"})
}

func TestAServerThatIsTooOldIsRefused(t *testing.T) {
	for version, refused := range map[string]bool{"v1.21.14-eks-1": true, "v1.22.0-gke.1": false, "v1.34.3+k3s1": false, "v0.0.0-master": false, "": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"gitVersion": %q}`, version) }))
		_, err := Reach(t.Context(), clientOf(t, server.URL), "here")
		server.Close()
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "needs 1.22 or later") {
			t.Errorf("%q: %v", version, err)
		}
	}
}
