package placement

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// nodeSet has one bit for each node of a model, so the largest cluster takes 79 words.
type nodeSet []uint64

func newNodeSet(nodes int) nodeSet { return make(nodeSet, (nodes+63)/64) }

func (s nodeSet) has(node int) bool { return s[node/64]&(1<<(node%64)) != 0 }

func (s nodeSet) put(node int, member bool) {
	if member {
		s[node/64] |= 1 << (node % 64)
	} else {
		s[node/64] &^= 1 << (node % 64)
	}
}

func (s nodeSet) clone() nodeSet { return slices.Clone(s) }

// add, drop and keep change the set, and return it.
func (s nodeSet) add(other nodeSet) nodeSet {
	for i, word := range other {
		s[i] |= word
	}
	return s
}

func (s nodeSet) drop(other nodeSet) nodeSet {
	for i, word := range other {
		s[i] &^= word
	}
	return s
}

func (s nodeSet) keep(other nodeSet) nodeSet {
	for i, word := range other {
		s[i] &= word
	}
	return s
}

func (s nodeSet) meets(other nodeSet) bool {
	for i, word := range other {
		if s[i]&word != 0 {
			return true
		}
	}
	return false
}

func (s nodeSet) empty() bool { return !s.meets(s) }

func (s nodeSet) size() int {
	size := 0
	for _, word := range s {
		size += bits.OnesCount64(word)
	}
	return size
}

// from yields the members in order, starting at a node and going round.
func (s nodeSet) from(start int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if len(s) == 0 {
			return
		}
		before := uint64(1)<<(start%64) - 1
		for step := 0; step <= len(s); step++ {
			i := (start/64 + step) % len(s)
			word := s[i]
			switch step {
			case 0:
				word &^= before
			case len(s):
				word &= before
			}
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

func (s nodeSet) members() iter.Seq[int] { return s.from(0) }

// appendKey appends bytes that are equal only for equal sets.
func (s nodeSet) appendKey(key []byte) []byte {
	for _, word := range s {
		key = binary.LittleEndian.AppendUint64(key, word)
	}
	return key
}

// multiset counts something on each node, and knows the nodes that have any.
type multiset struct {
	counts map[int]int
	nodes  nodeSet
}

func newMultiset(nodes *nodeTable) *multiset {
	return &multiset{counts: map[int]int{}, nodes: nodes.none()}
}

func (m *multiset) count(node, delta int) {
	m.nodes.put(node, bump(m.counts, node, delta) > 0)
}

// bump changes a count, keeps no zeros, and returns the new count.
func bump[K comparable](counts map[K]int, key K, delta int) int {
	n := counts[key] + delta
	if n == 0 {
		delete(counts, key)
	} else {
		counts[key] = n
	}
	return n
}
