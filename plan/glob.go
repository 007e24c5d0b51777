package plan

import (
	"path"
	"slices"
)

// Globs is a list of namespace/name patterns.
type Globs []string

// Match reports whether any pattern matches the workload "namespace/name".
func (g Globs) Match(workload string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		matched, err := path.Match(pattern, workload)
		return err == nil && matched
	})
}
