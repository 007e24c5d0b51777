package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type namespace struct{ labels labels.Set }

func trimNamespace(n *corev1.Namespace) *namespace {
	return &namespace{labels.Merge(n.Labels, labels.Set{corev1.LabelMetadataName: n.Name})}
}
