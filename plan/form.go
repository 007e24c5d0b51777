package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// form is how a T is written in a plan. The loader, the canonical JSON and the
// JSON Schema all come from the forms, so the three cannot drift apart.
type form[T any] struct {
	// read reports what is wrong to the input, and returns as much as it could make out.
	read func(input) T
	// write gives the canonical JSON, or nil for a value that is left out.
	write  func(T) json.RawMessage
	schema schema
}

// input is a value being read, under the name that messages call it by.
type input struct {
	*value
	name string
	*collector
}

func (in input) failf(format string, args ...any) {
	in.addf(in.at, "%s: "+format, append([]any{in.name}, args...)...)
}

// is reports whether the value has the shape, and complains if not.
func (in input) is(want shape, example string) bool {
	switch in.shape {
	case want:
		return true
	case brokenShape:
		in.faults++
	case nullShape:
		// Not the default: a variable that expanded to nothing must not turn "batch: $N" into all nodes.
		in.addf(in.at, "%s has no value: write %s", in.name, example)
	case textShape:
		in.failf("expected %s, not %s", example, quote(in.text))
	case listShape, mapShape:
		in.failf("expected %s, not %s", example, in.shape)
	}
	return false
}

func (in input) has(key string) bool {
	return slices.ContainsFunc(in.entries, func(e entry) bool { return e.key.text == key })
}

// get returns the value of a map's key, or an empty one at the map's own position.
func (in input) get(key string) input {
	for _, e := range in.entries {
		if e.key.text == key {
			return input{e.value, key, in.collector}
		}
	}
	return input{&value{shape: nullShape, at: in.at}, key, in.collector}
}

// list returns the items of a list. A single value is a list of one.
func (in input) list() []input {
	switch in.shape {
	case nullShape:
		return nil
	case listShape:
		return convert(in.items, func(item *value) input { return input{item, in.name, in.collector} })
	default:
		return []input{in}
	}
}

// after adds work that belongs to reading the value, such as sorting it, and so is done for a stored plan too.
// It is skipped if the value has a fault.
func (f form[T]) after(work func(input, *T)) form[T] {
	read := f.read
	f.read = func(in input) T {
		before := in.faults
		t := read(in)
		if in.faults == before {
			work(in, &t)
		}
		return t
	}
	return f
}

// then adds a rule, which sees only values that were read without fault. A stored plan is not held to it.
func (f form[T]) then(rule func(input, *T)) form[T] {
	return f.after(func(in input, t *T) {
		if !in.stored {
			rule(in, t)
		}
	})
}

// check adds a rule that runs whatever else is wrong, so that all problems come together.
// A part that had a fault of its own is zero.
func (f form[T]) check(rule func(input, *T)) form[T] {
	read := f.read
	f.read = func(in input) T {
		t := read(in)
		if in.shape != brokenShape && !in.stored {
			rule(in, &t)
		}
		return t
	}
	return f
}

func optional[T any](f form[T]) form[*T] {
	return form[*T]{
		read: func(in input) *T { return new(f.read(in)) },
		write: func(t *T) json.RawMessage {
			if t == nil {
				return nil
			}
			return f.write(*t)
		},
		schema: f.schema,
	}
}

func listOf[T any](item form[T]) form[[]T] {
	return form[[]T]{
		read: func(in input) []T { return convert(in.list(), item.read) },
		write: func(list []T) json.RawMessage {
			if len(list) == 0 {
				return nil
			}
			items := convert(list, func(t T) string { return string(item.write(t)) })
			return json.RawMessage("[" + strings.Join(items, ",") + "]")
		},
		schema: schema{Type: []string{"array"}, Items: &item.schema},
	}
}

// someOf is a list that must not be empty, mostly because leaving it out means "all".
func someOf[T any](item form[T], fix string) form[[]T] {
	f := listOf(item).after(func(in input, list *[]T) {
		if len(*list) == 0 {
			in.addf(in.at, "%s is empty: %s", in.name, fix)
		}
	})
	f.schema.MinItems = 1
	return f
}

// orOne tells editors that a list may be written as its only item.
func orOne[T any](f form[[]T]) form[[]T] {
	f.schema = schema{AnyOf: []schema{*f.schema.Items, f.schema}}
	return f
}

// distinct refuses a list in which two items have the same identity. Faulty items have none.
func distinct[T any](f form[[]T], identity func(T) string) form[[]T] {
	return f.check(func(in input, list *[]T) {
		seen := map[string]bool{}
		for i, item := range in.list() {
			id := identity((*list)[i])
			if seen[id] && id != "" {
				item.failf("%s is listed twice: keep one", quote(id))
			}
			seen[id] = true
		}
	})
}

// convert applies f to each item. It returns nil for an empty list.
func convert[A, B any](list []A, f func(A) B) []B {
	var converted []B
	for _, item := range list {
		converted = append(converted, f(item))
	}
	return converted
}
