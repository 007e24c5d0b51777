package plan

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest returns the valid word that the given one is most likely a misspelling of, or "".
func nearest(word string, valid []string) string {
	fold := strings.NewReplacer("-", "", "_", "", " ", "")
	typed := fold.Replace(strings.ToLower(word))
	best, least := "", min(1+len(typed)/4, 3)+1
	for _, candidate := range valid {
		meant := fold.Replace(strings.ToLower(candidate))
		if len(typed) > len(meant)+least {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, meant); d < least && d < len(meant) {
			best, least = candidate, d
		}
	}
	return best
}

// suggest names the nearest valid word, or else all of them.
func suggest(word string, valid []string) string {
	if meant := nearest(word, valid); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "use " + joinWithOr(valid)
}

func joinWithOr(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
