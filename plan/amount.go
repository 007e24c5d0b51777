package plan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a count of nodes or a percentage of the targets. The zero Amount means all.
type Amount struct {
	Value   int
	Percent bool
}

// Floor resolves the amount against a total, rounding down, to at least 1 and at most total.
func (a Amount) Floor(total int) int { return a.resolve(total, 0) }

func (a Amount) ceil(total int) int { return a.resolve(total, 99) }

func (a Amount) resolve(total, roundUp int) int {
	n := a.Value
	switch {
	case n == 0:
		return total
	case a.Percent:
		n = (total*n + roundUp) / 100
	}
	return min(max(n, 1), total)
}

func amount() codec[Amount] {
	f := scalar("a count such as 2 or a percentage such as 25%", parseAmount, nil)
	f.write = func(a Amount) json.RawMessage {
		switch {
		case a.Value == 0:
			return toJSON("100%")
		case a.Percent:
			return toJSON(strconv.Itoa(a.Value) + "%")
		}
		return toJSON(a.Value)
	}
	f.schema = schema{Type: []string{"integer", "string"}, Minimum: new(1), Pattern: `^([1-9][0-9]*|([1-9][0-9]?|100) ?%|all)$`}
	return f
}

func parseAmount(text string) (Amount, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32)
	switch {
	case strings.EqualFold(text, "all"), percent && n == 100:
		return Amount{}, nil
	case err != nil:
		return Amount{}, fmt.Errorf("%s is not valid: use a whole number such as 2, a whole percentage such as 25%%, or all", quote(text))
	case n < 1:
		return Amount{}, fmt.Errorf("%s is no nodes at all: use at least 1 or 1%%", quote(text))
	case percent && n > 100:
		return Amount{}, fmt.Errorf("%s is more than all the targets: use at most 100%%", quote(text))
	}
	return Amount{Value: int(n), Percent: percent}, nil
}
