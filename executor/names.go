package executor

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// without returns the names that are not in drop, in their order. It may return names itself.
func without(names, drop []string) []string {
	if len(drop) == 0 {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), sets.New(drop...).Has)
}

// only returns the names that are in keep, in their order.
func only(names, keep []string) []string {
	kept := sets.New(keep...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !kept.Has(name) })
}
