package words

import (
	"slices"
	"strconv"
	"strings"
)

// YAML quotes a label key or value that YAML 1.1, which kubectl reads, could take for a number, a boolean or null.
func YAML(s string) string {
	keywords := []string{"", "y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	if slices.Contains(keywords, strings.ToLower(s)) || s[0] >= '0' && s[0] <= '9' {
		return strconv.Quote(s)
	}
	return s
}
