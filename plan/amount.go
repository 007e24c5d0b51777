package plan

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
