package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// codec reads, writes and describes a T in a plan. The loader, the canonical JSON and the
// JSON Schema all come from the codecs, so the three cannot drift apart.
type codec[T any] struct {
	// read reports problems to the input, and returns the parts that it could read.
	read func(input) T
	// write gives the canonical JSON, or nil for a value that is left out.
	write  func(T) json.RawMessage
	schema schema
}

// input is a value being read, with the name that messages use for it.
type input struct {
	*value
	name string
	*collector
}

func (in input) failf(format string, args ...any) {
	in.addf(in.at, "%s: "+format, append([]any{in.name}, args...)...)
}

// expect reports whether the value has the shape, and reports a problem if not.
func (in input) expect(want shape, example string) bool {
	switch in.shape {
	case want:
		return true
	case invalidShape:
		in.problemCount++
	case nullShape:
		// An empty value does not get the default: if $N is unset, "batch: $N" must not mean all nodes.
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

// afterRead adds work that belongs to reading the value, such as sorting it, and so is done for a stored plan too.
// It is skipped if the value has a problem.
func (f codec[T]) afterRead(work func(input, *T)) codec[T] {
	read := f.read
	f.read = func(in input) T {
		before := in.problemCount
		t := read(in)
		if in.problemCount == before {
			work(in, &t)
		}
		return t
	}
	return f
}

// validate adds a rule, which sees only values that were read without a problem. It is skipped for a stored plan.
func (f codec[T]) validate(rule func(input, *T)) codec[T] {
	return f.afterRead(func(in input, t *T) {
		if !in.stored {
			rule(in, t)
		}
	})
}

// validateAlways adds a rule that runs even if parts of the value have problems, so that all are reported at once.
// Such parts are zero. It is skipped for a stored plan.
func (f codec[T]) validateAlways(rule func(input, *T)) codec[T] {
	read := f.read
	f.read = func(in input) T {
		t := read(in)
		if in.shape != invalidShape && !in.stored {
			rule(in, &t)
		}
		return t
	}
	return f
}

func optional[T any](f codec[T]) codec[*T] {
	return codec[*T]{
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

func listOf[T any](item codec[T]) codec[[]T] {
	return codec[[]T]{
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

// nonEmptyList is a list that must not be empty, mostly because leaving it out means "all".
func nonEmptyList[T any](item codec[T], fix string) codec[[]T] {
	f := listOf(item).afterRead(func(in input, list *[]T) {
		if len(*list) == 0 {
			in.addf(in.at, "%s is empty: %s", in.name, fix)
		}
	})
	f.schema.MinItems = 1
	return f
}

// orSingleItem tells editors that a list may be written as its only item.
func orSingleItem[T any](f codec[[]T]) codec[[]T] {
	f.schema = schema{AnyOf: []schema{*f.schema.Items, f.schema}}
	return f
}

// unique refuses a list in which two items have the same identity. Items that could not be read are skipped.
func unique[T any](f codec[[]T], identity func(T) string) codec[[]T] {
	return f.validateAlways(func(in input, list *[]T) {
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
