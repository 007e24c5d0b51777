package cluster

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
)

// Key identifies an object among those of its kind.
type Key struct{ Namespace, Name string }

// table holds the trimmed objects of one kind. The zero value is empty.
type table[T any] struct {
	items map[Key]*T
	// reindex, if set, is called at every change. Either side may be nil.
	reindex func(before, after *T)
}

// store has the methods of a table that do not depend on its type.
type store interface {
	has(Key) bool
	remove(Key) bool
	keys() iter.Seq[Key]
}

// put stores the item, and reports whether that changed anything.
func (t *table[T]) put(k Key, item *T) bool {
	before := t.items[k]
	if before != nil && reflect.DeepEqual(before, item) {
		return false
	}
	if t.items == nil {
		t.items = map[Key]*T{}
	}
	t.items[k] = item
	if t.reindex != nil {
		t.reindex(before, item)
	}
	return true
}

func (t *table[T]) remove(k Key) bool {
	before := t.items[k]
	if before == nil {
		return false
	}
	delete(t.items, k)
	if t.reindex != nil {
		t.reindex(before, nil)
	}
	return true
}

func (t *table[T]) has(k Key) bool { return t.items[k] != nil }

func (t *table[T]) keys() iter.Seq[Key] { return maps.Keys(t.items) }

// index groups values under keys, and forgets a key with its last value.
type index[K, V comparable] map[K]map[V]struct{}

func (x index[K, V]) add(k K, v V) {
	if x[k] == nil {
		x[k] = map[V]struct{}{}
	}
	x[k][v] = struct{}{}
}

func (x index[K, V]) drop(k K, v V) {
	delete(x[k], v)
	if len(x[k]) == 0 {
		delete(x, k)
	}
}

// podIndex groups pods. A group is sorted when it is first read after a
// change, so that a write stays O(1) however large the group.
type podIndex[K comparable] map[K]*podGroup

type podGroup struct {
	members map[*Pod]struct{}
	sorted  atomic.Pointer[[]*Pod]
}

func (x podIndex[K]) add(k K, pod *Pod) {
	g := x[k]
	if g == nil {
		g = &podGroup{members: map[*Pod]struct{}{}}
		x[k] = g
	}
	g.members[pod] = struct{}{}
	g.sorted.Store(nil)
}

func (x podIndex[K]) drop(k K, pod *Pod) {
	g := x[k]
	delete(g.members, pod)
	g.sorted.Store(nil)
	if len(g.members) == 0 {
		delete(x, k)
	}
}

// list returns a slice that is the caller's own.
func (x podIndex[K]) list(k K) []*Pod {
	g := x[k]
	if g == nil {
		return nil
	}
	sorted := g.sorted.Load()
	if sorted == nil {
		pods := slices.SortedFunc(maps.Keys(g.members), comparePods)
		sorted = &pods
		g.sorted.Store(sorted)
	}
	return slices.Clone(*sorted)
}

func comparePods(a, b *Pod) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}
