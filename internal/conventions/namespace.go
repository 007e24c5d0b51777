package conventions

import (
	"path"
	"slices"
)

// SystemNamespaces has patterns for those that Kubernetes, a provider or a network plugin fills.
func SystemNamespaces() []string {
	return []string{
		"kube-system", "kube-flannel", "gke-*", "gmp-system", "openshift-*", "amazon-cloudwatch", "app-routing-system",
		"calico-system", "calico-apiserver", "tigera-operator", "cattle-system", "local-path-storage",
	}
}

// SystemNamespace reports whether the name is one of them.
func SystemNamespace(name string) bool {
	return slices.ContainsFunc(SystemNamespaces(), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
