package harness

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EvictionWebhook has a webhook on loopback answer every eviction in the namespace, one at a time.
// deny returns the status code and message of a denial, or 0 to allow it. It must not call the Cluster's methods.
func (c *Cluster) EvictionWebhook(namespace string, deny func(pod string) (code int32, message string)) {
	c.t.Helper()
	c.validatingWebhook(namespace, "pods/eviction", func(r *admissionv1.AdmissionRequest) (int32, string) { return deny(r.Name) }, func() {
		// There is no such pod, and admission comes before the API server finds that out.
		_ = c.Client.CoreV1().Pods(namespace).EvictV1(c.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: probeName}})
	})
}

// CreationWebhook is [Cluster.EvictionWebhook] for the creation of pods.
func (c *Cluster) CreationWebhook(namespace string, deny func(dryRun bool) (code int32, message string)) {
	c.t.Helper()
	c.validatingWebhook(namespace, "pods", func(r *admissionv1.AdmissionRequest) (int32, string) { return deny(*r.DryRun) }, func() {
		_, _ = c.TryPod(namespace)
	})
}

// probeName is that of the pod in the requests that only find out whether a webhook is in place.
const probeName = "harness-probe"

// validatingWebhook returns once a call of probe has reached the webhook.
func (c *Cluster) validatingWebhook(namespace, resource string, deny func(*admissionv1.AdmissionRequest) (code int32, message string), probe func()) {
	c.t.Helper()
	c.needSandbox("a webhook on loopback")
	var mu sync.Mutex
	var reached atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		if err != nil || review.Request == nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if review.Request.Name == probeName {
			reached.Store(true)
		} else if code, message := deny(review.Request); code != 0 {
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: code, Message: message}
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.t.Cleanup(server.Close)

	c.Namespace(namespace)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.Apply(fmt.Sprintf(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingWebhookConfiguration
		metadata: {name: %[5]s-%[1]s}
		webhooks:
		  - name: %[5]ss.example.com
		    admissionReviewVersions: [v1]
		    sideEffects: NoneOnDryRun
		    clientConfig: {url: %[2]q, caBundle: %[3]s}
		    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
		    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [%[4]s]}]`,
		namespace, server.URL, base64.StdEncoding.EncodeToString(authority), resource, strings.TrimSuffix(path.Base(resource), "s")))
	c.Eventually("the API server to call the webhook", func() bool {
		probe()
		return reached.Load()
	})
}
