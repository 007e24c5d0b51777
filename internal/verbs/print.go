package verbs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/taintctl/taintctl/plan"
)

// Print writes the plans as YAML documents, without the fields that only repeat a default.
func Print(w io.Writer, plans ...*plan.Plan) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, p := range plans {
		document, err := shortDocument(p)
		if err != nil {
			return fmt.Errorf("printing plan %s: %w", p.Name, err)
		}
		if err := encoder.Encode(document); err != nil {
			return err
		}
	}
	return encoder.Close()
}

func shortDocument(p *plan.Plan) (*yaml.Node, error) {
	canonical, err := p.MarshalJSON()
	if err != nil {
		return nil, err
	}
	document := &yaml.Node{}
	if err := yaml.Unmarshal(canonical, document); err != nil {
		return nil, err
	}
	// Some defaults depend on other fields, so the loader is asked whether a field can go.
	dropFields(document, func() bool { return means(document, canonical) })
	setStyle(document)
	return document, nil
}

// dropFields removes each field, at any depth, without which unchanged still holds.
func dropFields(node *yaml.Node, unchanged func() bool) {
	for key := len(node.Content) - 2; node.Kind == yaml.MappingNode && key >= 0; key -= 2 {
		whole := node.Content
		node.Content = slices.Concat(whole[:key], whole[key+2:])
		if !unchanged() {
			node.Content = whole
		}
	}
	for _, child := range node.Content {
		dropFields(child, unchanged)
	}
}

// means reports whether the document is the plan that has this canonical JSON.
func means(document *yaml.Node, canonical []byte) bool {
	var fields map[string]any
	if document.Decode(&fields) != nil {
		return false
	}
	short, err := json.Marshal(fields)
	var p plan.Plan
	if err != nil || p.UnmarshalJSON(short) != nil {
		return false
	}
	full, err := p.MarshalJSON()
	return err == nil && bytes.Equal(full, canonical)
}

// setStyle drops JSON's quotes and brackets, but keeps a list of words on one line.
func setStyle(node *yaml.Node) {
	node.Style = 0
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		setStyle(child)
	}
}
