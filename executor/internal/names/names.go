// Package names filters lists of names and keeps their order, which for targets is the rollout order.
package names

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Without returns the names that are not in drop, in their order. It may return names itself.
func Without(names, drop []string) []string {
	if len(drop) == 0 {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), sets.New(drop...).Has)
}

// Only returns the names that are in keep, in their order.
func Only(names, keep []string) []string {
	kept := sets.New(keep...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !kept.Has(name) })
}
