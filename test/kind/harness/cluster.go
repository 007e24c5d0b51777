package harness

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// Cluster is one test's cluster. Its [CLI] runs taintctl there with every right.
type Cluster struct {
	CLI
	// Client and Config are an administrator's, with no rate limit. What they do
	// is not among [Cluster.Requests].
	Client kubernetes.Interface
	Config *rest.Config

	cp         *controlPlane
	mapper     *restmapper.DeferredDiscoveryRESTMapper
	namespaces map[string]bool
	numbered   int
	audit      auditReader
}

func newCluster(t testing.TB, cp *controlPlane) *Cluster {
	t.Helper()
	c := &Cluster{
		CLI:        Offline(t),
		Client:     cp.client,
		Config:     rest.CopyConfig(cp.config),
		cp:         cp,
		mapper:     restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(cp.client.Discovery())),
		namespaces: map[string]bool{},
	}
	c.Kubeconfig = c.kubeconfigWith(cp.operatorToken)
	if cp.AuditLog != "" {
		info, err := os.Stat(cp.AuditLog)
		c.must(err)
		c.audit.offset = info.Size()
	}
	return c
}

// Discard keeps the sandbox from being lent to another test.
func (c *Cluster) Discard() { c.cp.discard = true }

// StopAPIServer kills the API server. The rest of the control plane runs on.
func (c *Cluster) StopAPIServer() {
	c.t.Helper()
	c.needSandbox("stopping the API server")
	c.Discard() // The controllers' watches back off, which would slow the next test.
	c.must(c.cp.command("stop-apiserver"))
}

// StartAPIServer starts it again on the same port, and returns once it is ready.
func (c *Cluster) StartAPIServer() {
	c.t.Helper()
	c.must(c.cp.command("start-apiserver"))
}

// RestartAPIServer is [Cluster.StopAPIServer], then [Cluster.StartAPIServer].
func (c *Cluster) RestartAPIServer() {
	c.t.Helper()
	c.StopAPIServer()
	c.StartAPIServer()
}

func (c *Cluster) needSandbox(what string) {
	c.t.Helper()
	if c.cp.onKind() {
		c.t.Fatalf("%s needs the sandbox: leave this test out of KIND_TESTS in the Makefile", what)
	}
}

// KubectlCommand returns the argv that runs the cluster's kubectl as an
// administrator. It needs no environment, so it also serves as a plan's hook.
func (c *Cluster) KubectlCommand(args ...string) []string {
	return append([]string{c.cp.Kubectl, "--kubeconfig=" + c.cp.Kubeconfig, "--cache-dir=" + c.Path("kubectl-cache")}, args...)
}

// Kubectl runs [Cluster.KubectlCommand] and returns its stdout.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	argv := c.KubectlCommand(args...)
	cmd := exec.CommandContext(c.t.Context(), argv[0], argv[1:]...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = []string{"HOME=" + c.t.TempDir()}, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout)
}

// Namespace makes sure that the namespace exists and admits pods.
func (c *Cluster) Namespace(name string) {
	c.t.Helper()
	if c.namespaces[name] {
		return
	}
	_, err := c.Client.CoreV1().Namespaces().Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	c.must(ignoreExists(err))
	// Admission may still remember an earlier test's namespace of this name as terminating.
	Succeeds(c.t, "creating the default service account of "+name, func() error {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		_, err := c.Client.CoreV1().ServiceAccounts(name).Create(c.t.Context(), account, metav1.CreateOptions{})
		return ignoreExists(err)
	})
	c.namespaces[name] = true
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Create creates objects of built-in types, and does not wait for their effects.
func (c *Cluster) Create(objects ...runtime.Object) {
	c.t.Helper()
	for _, typed := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(typed)
		c.must(err)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		c.must(err)
		object := &unstructured.Unstructured{Object: fields}
		object.SetGroupVersionKind(kinds[0])
		_, err = c.clientFor(object).Create(c.t.Context(), object, metav1.CreateOptions{})
		c.must(err)
	}
}

// Apply applies YAML documents of any kind on the server, and does not wait for
// their effects. The text may be indented with tabs, as in [CLI.File].
func (c *Cluster) Apply(manifests string) {
	c.t.Helper()
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(dedent(manifests))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		c.must(err)
		object := &unstructured.Unstructured{}
		c.must(yaml.Unmarshal(document, &object.Object))
		if len(object.Object) > 0 {
			_, err = c.clientFor(object).Apply(c.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: userAgent, Force: true})
			c.must(err)
		}
	}
}

func (c *Cluster) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	c.t.Helper()
	kind := object.GroupVersionKind()
	var mapping *meta.RESTMapping
	// A kind that was defined a moment ago takes another to be served.
	Succeeds(c.t, "finding the resource for "+kind.String(), func() (err error) {
		if mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
			c.mapper.Reset()
		}
		return err
	})
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.cp.dynamic.Resource(mapping.Resource)
	}
	if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	c.Namespace(object.GetNamespace())
	return c.cp.dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace())
}

// split takes "namespace/name" apart. A bare name is in the default namespace.
func split(qualified string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(qualified, "/"); ok {
		return namespace, name
	}
	return metav1.NamespaceDefault, qualified
}

func objectMeta(qualified string) metav1.ObjectMeta {
	namespace, name := split(qualified)
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}
