package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonWriter turns YAML into the JSON that the API types decode, reading it as kubectl does.
type jsonWriter struct {
	out []byte
	// allowance is how much more may be written. It is what stops aliases of aliases from filling memory.
	allowance int
	// line is that of the latest node outside an alias.
	line    int
	aliases int
}

const deepestYAML = 200

var (
	errExpansion = errors.New("its aliases expand to far more than the file holds: write the values out")
	errTemplate  = errors.New("if this is a Helm template, render it first: helm template CHART | taintctl check PLAN --manifests -")
)

func newJSONWriter(textSize int) *jsonWriter {
	return &jsonWriter{allowance: 4<<20 + 10*textSize}
}

// convert returns JSON that lasts until the next call.
func (w *jsonWriter) convert(n *yaml.Node) ([]byte, error) {
	w.out = w.out[:0]
	err := w.write(n, 0)
	return w.out, err
}

func (w *jsonWriter) spend(n *yaml.Node, depth int) error {
	if w.aliases == 0 {
		w.line = n.Line
	}
	if w.allowance -= 2 + len(n.Value); w.allowance < 0 || depth > deepestYAML && w.aliases > 0 {
		return errExpansion
	}
	if depth > deepestYAML {
		return fmt.Errorf("it is nested more than %d deep", deepestYAML)
	}
	return nil
}

func (w *jsonWriter) write(n *yaml.Node, depth int) error {
	if err := w.spend(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		w.aliases++
		defer func() { w.aliases-- }()
		return w.write(n.Alias, depth+1)
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, element := range n.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.write(element, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
	case yaml.MappingNode:
		return w.mapping(n, depth)
	case yaml.ScalarNode, yaml.DocumentNode:
		w.scalar(n)
	}
	return nil
}

func (w *jsonWriter) mapping(n *yaml.Node, depth int) error {
	pairs, err := w.pairs(n, depth)
	if err != nil {
		return err
	}
	// Of a repeated key the last counts. Charts rely on that, and decoding both would merge them.
	last := make(map[string]int, len(pairs))
	for i, p := range pairs {
		last[p.key] = i
	}
	w.out = append(w.out, '{')
	start := len(w.out)
	for i, p := range pairs {
		if last[p.key] != i {
			continue
		}
		if len(w.out) > start {
			w.out = append(w.out, ',')
		}
		w.text(p.key)
		w.out = append(w.out, ':')
		if err := w.write(p.value, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairs lists a mapping's entries, after those that it merges in with << and does not override.
func (w *jsonWriter) pairs(n *yaml.Node, depth int) ([]pair, error) {
	own := make([]pair, 0, len(n.Content)/2)
	var sources []*yaml.Node
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := target(entry[0]), entry[1]
		switch err := w.spend(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("a key must be text; %w", errTemplate)
		case key.Tag != "!!merge":
			own = append(own, pair{key.Value, key.Line, value})
		case target(value).Kind == yaml.SequenceNode:
			sources = append(sources, target(value).Content...)
		default:
			sources = append(sources, value)
		}
	}
	if len(sources) == 0 {
		return own, nil
	}

	w.aliases++
	defer func() { w.aliases-- }()
	taken := map[string]bool{}
	for _, p := range own {
		taken[p.key] = true
	}
	for _, source := range sources {
		if err := w.spend(source, depth); err != nil {
			return nil, err
		}
		if target(source).Kind != yaml.MappingNode {
			return nil, errors.New("<< can only merge mappings")
		}
		merged, err := w.pairs(target(source), depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range merged {
			if !taken[p.key] {
				taken[p.key], own = true, append(own, p)
			}
		}
	}
	return own, nil
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (w *jsonWriter) scalar(n *yaml.Node) {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.out = append(w.out, "null"...)
		return
	case tag == "!!bool" || n.Style == 0:
		// Kubernetes reads YAML 1.1, which has more words for these.
		switch n.Value {
		case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			w.out = append(w.out, "true"...)
			return
		case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			w.out = append(w.out, "false"...)
			return
		}
	}
	if tag := n.ShortTag(); tag == "!!int" || tag == "!!float" {
		var number any // int, uint64 or float64, so that no digit is lost
		if n.Decode(&number) == nil {
			if text, err := json.Marshal(number); err == nil {
				w.out = append(w.out, text...)
				return
			}
		}
	}
	w.text(n.Value)
}

func (w *jsonWriter) text(s string) {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(s) // a string always encodes
		w.out = append(w.out, quoted...)
		return
	}
	w.out = append(append(append(w.out, '"'), s...), '"')
}
