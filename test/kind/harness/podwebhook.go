package harness

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// The API server calls a webhook at its Service's address, so that must be on loopback.
const loopbackServices, webhookAddress = "127.96.0.0/24", "127.96.0.10"

// Sidecar is the container that [Cluster.Injector] adds.
const Sidecar = "sidecar"

// Injector makes a workload's pods the servers of a mutating webhook, which adds [Sidecar] to the pods of these namespaces.
// It answers only while one of them is Ready. A cluster can have one.
func (c *Cluster) Injector(workload string, policy registrationv1.FailurePolicyType, namespaces ...string) {
	c.t.Helper()
	c.needSandbox("a webhook on loopback")
	c.Discard() // A range of addresses takes a while to delete.
	namespace, name := split(workload)
	certificate, port := c.serveInjector(namespace, name)

	c.Create(&networkingv1.ServiceCIDR{ObjectMeta: metav1.ObjectMeta{Name: "loopback"}, Spec: networkingv1.ServiceCIDRSpec{CIDRs: []string{loopbackServices}}})
	service := &corev1.Service{ObjectMeta: objectMeta(workload), Spec: corev1.ServiceSpec{
		ClusterIP: webhookAddress, Selector: selectorFor(name).MatchLabels, Ports: []corev1.ServicePort{{Port: port}},
	}}
	Succeeds(c.t, "giving "+workload+" an address on loopback", func() error {
		_, err := c.Client.CoreV1().Services(namespace).Create(c.t.Context(), service, metav1.CreateOptions{})
		return err
	})
	c.Create(&registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: name + ".example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), FailurePolicy: &policy,
		ClientConfig: registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: namespace, Name: name, Port: &port}, CABundle: certificate},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces},
		}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}})
	for _, admitted := range namespaces {
		c.Namespace(admitted)
		c.Eventually("the webhook to add its sidecar in "+admitted, func() bool {
			pod, err := c.TryPod(admitted)
			return err == nil && HasSidecar(pod)
		})
	}
}

// HasSidecar reports whether the pod has been through [Cluster.Injector].
func HasSidecar(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == Sidecar })
}

func (c *Cluster) serveInjector(namespace, name string) (certificate []byte, port int32) {
	c.t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(name+"."+namespace+".svc", nil, nil)
	c.must(err)
	pair, err := tls.X509KeyPair(certificate, key)
	c.must(err)
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", webhookAddress+":0")
	c.must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		pods, err := c.Client.CoreV1().Pods(namespace).List(r.Context(), metav1.ListOptions{LabelSelector: appLabel + "=" + name})
		up := err == nil && slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return PodReady(&pod) })
		if !up || json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op":"add","path":"/spec/containers/-","value":{"name":%q,"image":"proxy"}}]`, Sidecar),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.must(server.Listener.Close())
	server.Listener, server.TLS = listener, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13}
	server.StartTLS()
	c.t.Cleanup(server.Close)
	return certificate, int32(listener.Addr().(*net.TCPAddr).AddrPort().Port())
}
