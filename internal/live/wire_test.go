package live

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

func enveloped(t testing.TB, m marshaler) []byte {
	t.Helper()
	return append([]byte(magic), marshal(t, &runtime.Unknown{Raw: marshal(t, m)})...)
}

// This fails when a trim function comes to read a field that neededFields lacks.
func TestPruningLosesNothingThatIsKept(t *testing.T) {
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0.3).NumElements(0, 2)
	for _, k := range cluster.Kinds() {
		d := newDecoder(k.New)
		for range 40 {
			source, whole := k.New(), k.New()
			filler.Fill(source)
			data := marshal(t, source.(marshaler))
			if err := whole.Unmarshal(data); err != nil {
				t.Fatal(err)
			}
			pruned, err := d.decode(data)
			if err != nil {
				t.Fatal(err)
			}
			s := cluster.New()
			if s.Put(k, whole); s.Put(k, pruned) {
				t.Fatalf("a pruned %s trims to something else than %+v", k.Name, whole)
			}
		}
	}
}

func TestAPodThatIsBeingShrunkCountsForWhatItHolds(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	pod := newPod("p", "db")
	pod.OwnerReferences[0].APIVersion = "x.io/v1"
	pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: cpu("1")}}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizeInProgress}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Resources: &corev1.ResourceRequirements{Requests: cpu("4")}}}
	decoded, err := newDecoder(newPodObject).decode(marshal(t, pod))
	if err != nil {
		t.Fatal(err)
	}
	s := cluster.FromObjects(decoded)
	expect(t, "running", s.Pod("shop", "p").Spec.Requests.Cpu().String(), "4")
	expect(t, "replacement", s.Replacement(s.Pod("shop", "p")).Spec.Requests.Cpu().String(), "1")
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	data := enveloped(t, &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []corev1.Pod{*newPod("a", ""), *newPod("b", "")}})
	d := newDecoder(newPodObject)
	for size := range len(data) + 1 {
		count := 0
		meta, err := readList(bytes.NewReader(data[:size]), d, func(cluster.Object) { count++ })
		if err == nil && (count != 2 || meta.ResourceVersion != "7") || err != nil && size == len(data) {
			t.Fatalf("%d of %d bytes gave %d pods and the error %v", size, len(data), count, err)
		}
	}
}

func TestAWatchEndsWithTheServersRefusal(t *testing.T) {
	var stream []byte
	for _, e := range []metav1.WatchEvent{
		{Type: string(watch.Added), Object: runtime.RawExtension{Raw: enveloped(t, newPod("a", ""))}},
		{Type: string(watch.Error), Object: runtime.RawExtension{Raw: enveloped(t, &apierrors.NewResourceExpired("too old").ErrStatus)}},
	} {
		frame := marshal(t, &e)
		stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(frame))), frame...)
	}
	var names []string
	read := func(data []byte) error {
		return readEvents(bytes.NewReader(data), newDecoder(newPodObject), func(_ watch.EventType, o cluster.Object) { names = append(names, o.GetName()) })
	}
	expect(t, "expired", retry.Expired(read(stream)), true)
	expect(t, "pods", names, []string{"a"})
	expect(t, "cut short", errors.Is(read(stream[:20]), io.ErrUnexpectedEOF), true)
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
func TestLoadRidesOutFaultsBetweenPagesAndLists(t *testing.T) {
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
		_, _ = w.Write(reply)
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

func TestLoadGivesUpOnWhatIsNoAPIServer(t *testing.T) {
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

func FuzzPrune(f *testing.F) {
	f.Add(marshal(f, newPod("a", "db")))
	shape := shapeOf(reflect.TypeFor[corev1.Pod](), neededFields())
	f.Fuzz(func(t *testing.T, data []byte) {
		if pruned, err := shape.prune(nil, data); err == nil && len(pruned) > len(data) {
			t.Errorf("%d bytes grew to %d", len(data), len(pruned))
		}
	})
}
