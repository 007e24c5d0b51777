package bench_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// perTransaction is etcd's limit.
const perTransaction = 128

// fill writes the objects into the sandbox's etcd as the API server would store them, and restarts the API server on top.
// Through the API each pod would take two requests, and admission and field tracking for both.
func fill(t testing.TB, c *harness.Cluster, etcd string, objects []runtime.Object) {
	model := modelPod(t, c)
	c.StopAPIServer()
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(4)
	for chunk := range slices.Chunk(objects, perTransaction) {
		group.Go(func() error {
			dressed := make([]runtime.Object, len(chunk))
			for i, object := range chunk {
				dressed[i] = dress(object, model)
			}
			return store(ctx, etcd, dressed)
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatalf("filling etcd: %v", err)
	}
	c.StartAPIServer()
}

// etcdPut is an operation of a transaction, for etcd's JSON gateway.
type etcdPut struct {
	Put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

func store(ctx context.Context, etcd string, objects []runtime.Object) error {
	puts, encoder := make([]etcdPut, len(objects)), protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	for i, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
		if resource.Resource == "nodes" {
			resource.Resource = "minions" // Their name in storage is older.
		}
		named := object.(metav1.Object)
		puts[i].Put.Key = []byte(path.Join("/registry", resource.Resource, named.GetNamespace(), named.GetName()))
		puts[i].Put.Value, err = runtime.Encode(encoder, object)
		if err != nil {
			return err
		}
	}
	body, err := json.Marshal(map[string][]etcdPut{"success": puts})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcd+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, answer)
	}
	return err
}
