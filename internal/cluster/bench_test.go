package cluster_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/manifest"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// fattened gives a generated pod the bulk that a real one has, about 4 KiB.
func fattened(o runtime.Object) runtime.Object {
	o = o.DeepCopyObject()
	pod, ok := o.(*corev1.Pod)
	if !ok {
		return o
	}
	fields := &metav1.FieldsV1{}
	_ = fields.UnmarshalJSON([]byte(`{"f:spec":"` + strings.Repeat("x", 1200) + `"}`))
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "controller", FieldsV1: fields}, {Manager: "kubelet", FieldsV1: fields}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "token-" + pod.Name, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}}},
	}})
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		for n := range 10 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "a value of middling length"})
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, ImageID: strings.Repeat("0", 90), ContainerID: strings.Repeat("0", 77), Resources: &c.Resources,
		})
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
	return pod
}

func kindOf(b *testing.B, o runtime.Object) schema.GroupVersionKind {
	kinds, _, err := scheme.Scheme.ObjectKinds(o)
	check(b, err)
	return kinds[0]
}

// served answers lists from pages on disk, so that the server costs the process next to no time or memory.
func served(b *testing.B, nodes int) kubernetes.Interface {
	const pageSize = 500
	dir, byKind := b.TempDir(), map[schema.GroupVersionKind][]runtime.Object{}
	for _, o := range clustertest.Objects(clustertest.Options{Nodes: nodes}) {
		byKind[kindOf(b, o)] = append(byKind[kindOf(b, o)], o)
	}
	for kind, objects := range byKind {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		kind.Kind += "List"
		pages := slices.Collect(slices.Chunk(objects, pageSize))
		for i, page := range pages {
			list, err := scheme.Scheme.New(kind)
			check(b, err)
			var items []runtime.Object
			for _, o := range page {
				items = append(items, fattened(o))
			}
			check(b, meta.SetList(list, items))
			list.GetObjectKind().SetGroupVersionKind(kind)
			list.(metav1.ListInterface).SetResourceVersion("1")
			if i+1 < len(pages) {
				list.(metav1.ListInterface).SetContinue(strconv.Itoa(i + 1))
			}
			data, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), list)
			check(b, err)
			check(b, os.WriteFile(filepath.Join(dir, resource.Resource+strings.TrimLeft(strconv.Itoa(i), "0")), data, 0o600))
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := filepath.Join(dir, path.Base(r.URL.Path+r.URL.Query().Get("continue")))
		if _, err := os.Stat(page); err != nil {
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"1"}}`)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		http.ServeFile(w, r, page)
	}))
	b.Cleanup(server.Close)
	client, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, QPS: -1})
	check(b, err)
	return client
}

// measure reports the heap at its largest, and what the snapshot goes on holding.
func measure(b *testing.B, read func() (*cluster.Snapshot, error)) {
	heap := func() float64 {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64()) / (1 << 20)
	}
	goruntime.GC()
	stop, peak := make(chan struct{}), make(chan float64)
	go func() {
		for most := 0.0; ; most = max(most, heap()) {
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	var s *cluster.Snapshot
	for b.Loop() {
		var err error
		s, err = read()
		check(b, err)
	}
	close(stop)
	b.ReportMetric(<-peak, "peak-MiB")
	goruntime.GC()
	b.ReportMetric(heap(), "kept-MiB")
	goruntime.KeepAlive(s)
}

func BenchmarkLoad(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes*clustertest.PodsPerNode, "-pods"), func(b *testing.B) {
			client := served(b, nodes)
			b.Run("snapshot", func(b *testing.B) {
				measure(b, func() (*cluster.Snapshot, error) { return live.Load(b.Context(), client, live.Options{}) })
			})
			// A bare list reads the pods alone, and keeps nothing.
			b.Run("bare-list", func(b *testing.B) {
				for b.Loop() {
					for token, more := "", true; more; more = token != "" {
						list, err := client.CoreV1().Pods("").List(b.Context(), metav1.ListOptions{Continue: token})
						check(b, err)
						token = list.Continue
					}
				}
			})
		})
	}
}

// saved writes a cluster of 15,000 pods as kubectl would.
func saved(b *testing.B, format string) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "cluster"))
	check(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	head, between, tail := `{"apiVersion":"v1","items":[`, ",\n", `],"kind":"List"}`
	if format == "yaml" {
		head, between, tail = "apiVersion: v1\nitems:\n", "", "kind: List\n"
	}
	for _, o := range clustertest.Objects(clustertest.Options{Nodes: 500}) {
		o = fattened(o)
		o.GetObjectKind().SetGroupVersionKind(kindOf(b, o))
		o.(metav1.Object).SetManagedFields(nil)
		text, err := json.MarshalIndent(o, "        ", "    ")
		if format == "yaml" {
			text, err = yaml.Marshal([]runtime.Object{o})
		}
		check(b, err)
		fmt.Fprintf(w, "%s%s", head, text)
		head = between
	}
	fmt.Fprint(w, tail)
	check(b, w.Flush())
	return file.Name()
}

func BenchmarkRead(b *testing.B) {
	for _, format := range []string{"json", "yaml"} {
		b.Run(format, func(b *testing.B) {
			name := saved(b, format)
			measure(b, func() (*cluster.Snapshot, error) {
				file, err := os.Open(name)
				check(b, err)
				defer file.Close()
				return manifest.Read(name, file)
			})
		})
	}
}

func BenchmarkQueries(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes*clustertest.PodsPerNode, "-pods"), func(b *testing.B) {
			s := clustertest.Snapshot(clustertest.Options{Nodes: nodes})
			for b.Loop() {
				for _, node := range s.Nodes() {
					for _, pod := range s.PodsOn(node.Name) {
						s.Replacement(pod)
						s.BudgetsOf(pod)
					}
				}
			}
		})
	}
}
