package cluster

import "k8s.io/apimachinery/pkg/labels"

// Matches reports whether a label selector, as kubectl takes one, matches the labels. An empty one matches all.
func Matches(selector string, set labels.Set) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(set)
}
