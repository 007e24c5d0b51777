package harness

import (
	"bufio"
	"errors"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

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
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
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
