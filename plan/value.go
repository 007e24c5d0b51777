package plan

import (
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// shape is the type of a value, worded as messages show it.
type shape string

const (
	nullShape shape = "empty"
	textShape shape = "text"
	listShape shape = "a list"
	mapShape  shape = "a map"
	// invalidShape stands in for a value whose problem has been reported.
	invalidShape shape = "broken"
)

// value is YAML with its aliases and merge keys resolved. Every scalar is the text
// that was typed: only its field knows whether 010, yes or 22:00 means more.
type value struct {
	shape   shape
	at      position
	text    string
	quoted  bool
	items   []*value
	entries []entry
	// size is about how many bytes it would take to write the value without aliases.
	size int
}

type entry struct{ key, value *value }

type resolver struct {
	*collector
	anchors map[string]*value
	// stopped says that what follows cannot be trusted or is too large, and that this has been reported.
	stopped bool
}

// resolve returns nil for a document that cannot be read to its end.
func resolve(node ast.Node, found *collector) *value {
	r := resolver{collector: found, anchors: map[string]*value{}}
	if root := r.value(node); !r.stopped && root.shape != invalidShape {
		return root
	}
	return nil
}

func (r *resolver) value(node ast.Node) *value {
	if node == nil || r.stopped {
		return &value{shape: nullShape}
	}
	v := &value{at: positionOf(node.GetToken()), size: 1}
	switch n := node.(type) {
	case *ast.NullNode:
		v.shape = nullShape
	case *ast.AnchorNode:
		v = r.value(n.Value)
		r.anchors[n.Name.GetToken().Value] = v
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if anchored, ok := r.anchors[name]; ok {
			return anchored
		}
		return r.invalid(v, "%s is read as an alias, and no anchor before it has that name: put text that starts with * in quotes", quote("*"+name))
	case *ast.TagNode:
		if !slices.Contains([]string{"!!str", "!!int", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp"}, n.Start.Value) {
			// A tag that ends its line takes the next lines for its value, which would then seem to be missing.
			r.stopped = n.Value != nil && positionOf(n.Value.GetToken()).line > v.at.line
			return r.invalid(v, "%s is read as a YAML tag, which plans do not use: put text that starts with ! in quotes", quote(n.Start.Value))
		}
		return r.value(n.Value)
	case *ast.MappingKeyNode:
		return r.value(n.Value)
	case *ast.MappingNode:
		r.fillMap(v, n.Values)
	case *ast.MappingValueNode:
		r.fillMap(v, []*ast.MappingValueNode{n})
	case *ast.SequenceNode:
		v.shape = listShape
		for _, node := range n.Values {
			item := r.value(node)
			v.items = append(v.items, item)
			r.addSize(v, item)
		}
	case *ast.LiteralNode:
		v.shape, v.text, v.quoted = textShape, n.Value.Value, true
		v.size += len(v.text)
	default:
		t := n.GetToken()
		v.shape, v.text, v.quoted = textShape, t.Value, t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		v.size += len(v.text)
	}
	return v
}

func (r *resolver) fillMap(v *value, pairs []*ast.MappingValueNode) {
	v.shape = mapShape
	lines := map[string]int{}
	var merged []*value
	for i, pair := range pairs {
		key, val := r.value(pair.Key), r.value(pair.Value)
		if i == 0 && pair.Key != nil {
			v.at = key.at
		}
		if val.shape == nullShape {
			val = &value{shape: nullShape, at: key.at}
		}
		r.addSize(v, key)
		r.addSize(v, val)
		first, repeated := lines[key.text]
		switch {
		case r.stopped:
			return
		case key.shape == invalidShape:
		case key.shape != textShape:
			r.addf(key.at, "a key must be text, and this is %s: if it is a template, render it first", key.shape)
		case key.text == "<<" && !key.quoted && val.shape == listShape:
			merged = append(merged, val.items...)
		case key.text == "<<" && !key.quoted:
			merged = append(merged, val)
		case repeated && val.shape == listShape:
			r.addf(key.at, "duplicate key %s, first on line %d: put the items of both under one", quote(key.text), first)
		case repeated:
			r.addf(key.at, "duplicate key %s, first on line %d: keep one of them", quote(key.text), first)
		default:
			lines[key.text] = key.at.line
			v.entries = append(v.entries, entry{key, val})
		}
	}
	// The map's own keys win over merged ones, and an earlier merge over a later.
	for _, source := range merged {
		if source.shape != mapShape && source.shape != invalidShape {
			r.addf(v.at, "<< merges maps, and this is %s: give it the alias of a map", source.shape)
		}
		for _, e := range source.entries {
			if _, taken := lines[e.key.text]; !taken {
				lines[e.key.text] = e.key.at.line
				v.entries = append(v.entries, e)
			}
		}
	}
}

// addSize counts an alias at its full size though it shares its anchor's memory, so an alias bomb is refused before it is expanded.
func (r *resolver) addSize(v, child *value) {
	if r.stopped {
		return
	}
	v.size += child.size
	if v.size > maxBytes {
		r.stopped = true
		r.addf(v.at, "aliases expand the plan to over 1 MiB, the limit: use fewer")
	}
}

func (r *resolver) invalid(v *value, format string, args ...any) *value {
	r.addf(v.at, format, args...)
	v.shape = invalidShape
	return v
}
