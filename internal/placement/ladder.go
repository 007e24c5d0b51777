package placement

import "slices"

// ladder holds a number for each node and, for each amount ever asked about, the nodes that have less.
// Pods ask for few distinct amounts, so no search for room has to visit the nodes that lack it.
type ladder struct {
	values []int64
	// amounts is sorted, and short[i] goes with amounts[i].
	amounts []int64
	short   []nodeSet
}

// below returns the nodes that have less than the amount. The set stays current.
func (l *ladder) below(amount int64) nodeSet {
	at, found := slices.BinarySearch(l.amounts, amount)
	if !found {
		set := newNodeSet(len(l.values))
		for i, value := range l.values {
			if value < amount {
				set.put(i, true)
			}
		}
		l.amounts, l.short = slices.Insert(l.amounts, at, amount), slices.Insert(l.short, at, set)
	}
	return l.short[at]
}

func (l *ladder) change(node int, delta int64) {
	was := l.values[node]
	now := was + delta
	l.values[node] = now
	at, _ := slices.BinarySearch(l.amounts, min(was, now)+1)
	for ; at < len(l.amounts) && l.amounts[at] <= max(was, now); at++ {
		l.short[at].put(node, now < was)
	}
}
