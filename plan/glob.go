package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"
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

func glob() codec[string] {
	return checkedText("a pattern such as shop/checkout or shop/*", checkGlob).withPattern(`^[^/]+/[^/]+$`)
}

// checkGlob refuses the patterns that could match no workload, since the mistake would otherwise go unnoticed.
func checkGlob(pattern string) error {
	namespace, name, _ := strings.Cut(pattern, "/")
	_, err := path.Match(pattern, "")
	switch {
	case strings.ContainsAny(pattern, ", \t\n"):
		return fmt.Errorf("%s has a comma or a space: write a list, as in [shop/cart, shop/checkout]", quote(pattern))
	case !strings.Contains(pattern, "/"):
		return fmt.Errorf("%s is not namespace/name: write %s for a whole namespace, or %s for that name in any", quote(pattern), quote(pattern+"/*"), quote("*/"+pattern))
	case namespace == "" || name == "" || strings.Contains(name, "/"):
		return fmt.Errorf("%s is not namespace/name: write it like shop/checkout or shop/*", quote(pattern))
	case namespace != strings.ToLower(namespace):
		return fmt.Errorf("%s cannot match, as namespaces are in lower case: write namespace/name, not Kind/name", quote(pattern))
	case err != nil:
		return fmt.Errorf("%s is not a valid pattern: use *, ? and [a-z], and close each bracket", quote(pattern))
	}
	return nil
}
