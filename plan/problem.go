package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problems is all that is wrong with a plan, in file order.
type Problems []Problem //nolint:errname // The manual calls them problems.

// Error gives one "file:line:column: message" a line.
func (p Problems) Error() string {
	lines := convert(p, func(problem Problem) string {
		return fmt.Sprintf("%s:%d:%d: %s", problem.File, problem.Line, problem.Column, problem.Message)
	})
	return strings.Join(lines, "\n")
}

// Problem is one mistake in a plan.
type Problem struct {
	File         string
	Line, Column int
	Message      string
}

// maxProblems keeps a file that is no plan at all from filling the terminal.
const maxProblems = 100

// position counts lines and characters from 1.
type position struct{ line, column int }

// collector gathers the problems of one file, so that reading can go on after each.
type collector struct {
	file     string
	problems Problems
	// problemCount includes duplicates, and problems past maxProblems.
	problemCount int
	// stored is set while reading a plan that a run has stored, to which no rule applies.
	stored bool
}

func (c *collector) addf(at position, format string, args ...any) {
	c.problemCount++
	if len(c.problems) > maxProblems {
		return
	}
	problem := Problem{c.file, max(at.line, 1), max(at.column, 1), fmt.Sprintf(format, args...)}
	// A problem under an anchor is found again at each alias.
	if !slices.Contains(c.problems, problem) {
		c.problems = append(c.problems, problem)
	}
}

func (c *collector) sorted() Problems {
	slices.SortStableFunc(c.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if len(c.problems) > maxProblems {
		c.problems[maxProblems].Message = fmt.Sprintf("there are more problems; fix these %d first", maxProblems)
	}
	return c.problems
}

// quote shows a piece of the plan in a message: on one line, and cut short if it is long.
func quote(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "..."
	}
	return strconv.Quote(text)
}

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
