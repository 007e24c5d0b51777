package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
