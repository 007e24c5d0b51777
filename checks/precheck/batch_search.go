package precheck

import (
	"slices"
	"strings"
)

// batchSearch shares nodes out among as few batches as it can. It is deterministic, and its effort is bounded.
type batchSearch struct {
	// try reports whether the nodes can go together, and may name some of them without which they might.
	try   func(batch []string) (culprits []string, fits bool)
	tried map[string]batchVerdict
	// spare is how many more nodes may be tried for the sake of a fuller batch, or one batch fewer.
	spare int
}

type batchVerdict struct {
	culprits []string
	fits     bool
}

func newBatchSearch(try func([]string) ([]string, bool), targets int) *batchSearch {
	// A large fleet spends its time on the trials that it cannot do without.
	const effort = 3000
	return &batchSearch{try: try, tried: map[string]batchVerdict{}, spare: effort - 3*targets}
}

func (s *batchSearch) verdict(batch []string) batchVerdict {
	key := strings.Join(batch, " ")
	v, known := s.tried[key]
	s.spare--
	if !known {
		v.culprits, v.fits = s.try(batch)
		s.tried[key] = v
		s.spare -= len(batch)
	}
	return v
}

// fewest returns batches of at most that size. The first node stays the first.
func (s *batchSearch) fewest(nodes []string, size int) (best [][]string) {
	for rest, guess := nodes, size; len(rest) > 0; {
		batch := s.fill(rest, size, guess)
		rest = slices.DeleteFunc(slices.Clone(rest), func(name string) bool { return slices.Contains(batch, name) })
		best = append(best, batch)
		guess = len(batch)
	}
	for (len(best)-1)*size >= len(nodes) {
		better := s.share(nodes, nil, len(best)-1, size)
		if better == nil {
			break
		}
		best = better
	}
	return best
}

// fill makes one batch of the first node and as many of the others as can go with it. It tries the guessed size first.
func (s *batchSearch) fill(nodes []string, size, guess int) []string {
	batch, rest := nodes[:1:1], nodes[1:]
	for step := max(1, guess-1); len(batch) < size && len(rest) > 0; {
		more := rest[:min(step, size-len(batch), len(rest))]
		v := s.verdict(slices.Concat(batch, more))
		switch culprit := func(name string) bool { return slices.Contains(v.culprits, name) }; {
		case v.fits:
			batch, rest = slices.Concat(batch, more), rest[len(more):]
			if s.spare <= 0 {
				step = min(step, len(batch)/4+1)
			}
		case s.spare <= 0 && len(more) <= len(batch)/4+1:
			return batch
		case len(more) == 1:
			rest = rest[1:]
		case slices.ContainsFunc(more, culprit):
			kept := slices.DeleteFunc(slices.Clone(more), culprit)
			rest, step = slices.Concat(kept, rest[len(more):]), max(1, len(kept))
		default:
			step = len(more) / 2
		}
	}
	return batch
}

// share tries every way to add the nodes to the batches, of which there may be so many. It returns nil if it finds none.
func (s *batchSearch) share(nodes []string, batches [][]string, most, size int) [][]string {
	if len(nodes) == 0 {
		return batches
	}
	for i := 0; i < min(len(batches)+1, most) && s.spare > 0; i++ {
		next := slices.Clone(batches)
		if i == len(next) {
			next = append(next, nil)
		}
		next[i] = slices.Concat(next[i], nodes[:1])
		if len(next[i]) <= size && s.verdict(next[i]).fits {
			if found := s.share(nodes[1:], next, most, size); found != nil {
				return found
			}
		}
	}
	return nil
}
