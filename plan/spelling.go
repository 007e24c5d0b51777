package plan

import "strings"

// nearest returns the valid word that the given one is most likely a slip for, or "".
func nearest(word string, valid []string) string {
	fold := strings.NewReplacer("-", "", "_", "", " ", "")
	typed := fold.Replace(strings.ToLower(word))
	best, least := "", min(1+len(typed)/4, 3)+1
	for _, candidate := range valid {
		meant := fold.Replace(strings.ToLower(candidate))
		if len(typed) > len(meant)+least {
			continue
		}
		if d := editDistance(typed, meant); d < least && d < len(meant) {
			best, least = candidate, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

// suggest names the nearest valid word, or else all of them.
func suggest(word string, valid []string) string {
	if meant := nearest(word, valid); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "use " + anyOf(valid)
}

func anyOf(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
