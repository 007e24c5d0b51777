package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeyaml "sigs.k8s.io/yaml"
)

// A YAML parser holds a whole document as a tree, at some twenty times its
// size, and kubectl saves a cluster as one document. So a long list is cut,
// between its items, into pieces that are each a list of their own.
const yamlPiece = 1 << 20

// yamlStream collects lines until they make a document, or a piece of one.
type yamlStream struct {
	*parser
	document *document
	text     []byte
	// offset turns a line of text into a line of the file.
	offset int
	// inItems says that the lines are those of the top-level items, whose entries start with dash.
	inItems bool
	dash    []byte
	// hasItems says that text has the key items.
	hasItems bool
	// lists counts how often the document has that key.
	lists int
}

func (p *parser) parseYAML(r *bufio.Reader) error {
	s := &yamlStream{parser: p}
	for number := 1; ; number++ {
		line, err := r.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return p.readError(s.offset+1, err)
		}
		if err := s.add(number, line); err != nil {
			return err
		}
		if err != nil {
			return s.endDocument()
		}
	}
}

func startsWith(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

func (s *yamlStream) add(number int, line []byte) error {
	// Joining files with cat leaves their byte order marks behind.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	content := bytes.TrimLeft(line, " ")
	switch indent := len(line) - len(content); {
	case startsWith(line, "---"), startsWith(line, "..."):
		if err := s.endDocument(); err != nil {
			return err
		}
		s.offset, s.inItems = number-1, false
		line = append([]byte("---"), line[3:]...)
	case len(content) == 0 || content[0] == '#' || content[0] == '\n':
	case bytes.HasPrefix(line, []byte("%YAML")), bytes.HasPrefix(line, []byte("%TAG")):
		line = []byte("\n")
	case s.inItems && s.dash == nil && startsWith(content, "-"):
		s.dash = line[:indent+1]
	case s.inItems && s.dash != nil && startsWith(line, string(s.dash)):
		if len(s.text) >= yamlPiece {
			if err := s.flush(); err != nil {
				return err
			}
			s.text = append(s.text, "items:\n"...)
			s.offset = number - 2
			s.hasItems = true
		}
	case indent == 0 || s.dash == nil:
		s.inItems, s.dash = string(bytes.TrimSpace(line)) == "items:" && indent == 0, nil
		// Of a repeated key only the last counts, so a list that was appended to another starts a piece.
		if indent == 0 && startsWith(line, "items:") {
			if s.hasItems {
				if err := s.flush(); err != nil {
					return err
				}
				s.offset = number - 1
			}
			s.hasItems = true
			s.lists++
		}
	}
	s.text = append(s.text, line...)
	return nil
}

func (s *yamlStream) endDocument() error {
	if err := s.flush(); err != nil || s.document == nil {
		return err
	}
	d, lists := s.document, s.lists
	s.document, s.lists = nil, 0
	if d.kinds > 0 && d.kinds < lists {
		return s.errorAt(s.offset+1, "%v", errCutShort)
	}
	return s.end(d)
}

// flush reads the text twice: as a tree, which has the lines and can be checked before
// any alias is expanded, and then with kubectl's own converter, which gives the values.
func (s *yamlStream) flush() error {
	defer func() { s.text, s.hasItems, s.used.pending = s.text[:0], false, 0 }()
	root, err := s.tree()
	if root == nil {
		return err
	}
	s.used.aliases = max(0, s.used.aliases) - aliasFactor*len(s.text)
	if line, err := checkTree(root, &s.used.aliases, 0, false); err != nil {
		return s.errorAt(s.offset+line, "%v", err)
	}
	converted, err := kubeyaml.YAMLToJSON(s.text)
	if err != nil {
		head, skipped := s.skippedHead(root)
		if !skipped {
			return s.errorAt(s.offset+faultLine(root, err, 0), "not valid YAML: %s", yamlErrorText.ReplaceAllString(err.Error(), ""))
		}
		converted, _ = json.Marshal(head) // two strings always encode
	}
	if s.document == nil {
		s.document = newDocument(s.offset + root.Line)
	}
	if root.Kind == yaml.SequenceNode {
		return s.items(root, converted)
	}
	return s.fields(root, converted)
}

// tree parses all of the text, which the libraries' Unmarshal does not: it stops after one value. An empty document gives nil.
func (s *yamlStream) tree() (*yaml.Node, error) {
	if count := func(c string) int { return bytes.Count(s.text, []byte(c)) }; count("{")+count("[") > maxYAMLBrackets || count(",") > maxYAMLCommas {
		return nil, s.errorAt(s.offset+1, "the document has more than the limit of %d brackets or of %d commas: if it is a saved cluster, save it again with kubectl get -o json",
			maxYAMLBrackets, maxYAMLCommas)
	}
	var tree yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(s.text))
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, s.badYAML(err)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		if err != nil && strings.HasSuffix(err.Error(), "<document start>") {
			s.offset++ // The library counts this error's line from 0.
		}
		return nil, s.badYAML(fmt.Errorf("%w: put a line of --- between objects, and remove any other text", cmp.Or(err, errSecondValue)))
	}
	switch root := tree.Content[0]; {
	case root.Kind != yaml.ScalarNode:
		return root, nil
	case root.ShortTag() != "!!null":
		return nil, s.notAnObject(s.offset+root.Line, root.Value)
	}
	if err := s.used.countObject(); err != nil {
		return nil, s.errorAt(s.offset+1, "%v", err)
	}
	return nil, nil
}

// skippedHead returns the type of a document that is not read further, and so may hold what JSON cannot, such as .inf.
func (s *yamlStream) skippedHead(root *yaml.Node) (_ metav1.TypeMeta, skipped bool) {
	var head metav1.TypeMeta
	skipped = root.Kind == yaml.MappingNode && s.document == nil
	for i := 0; skipped && i < len(root.Content); i += 2 {
		switch key, value := root.Content[i].Value, root.Content[i+1].Value; key {
		case "apiVersion":
			head.APIVersion = value
		case "kind":
			skipped, head.Kind = head.Kind == "", value
		case "items", "<<":
			skipped = false
		}
	}
	_, known := s.kindOf(head)
	return head, skipped && !known && (head.Kind != "" || !s.objectsOnly)
}

func (s *yamlStream) fields(root *yaml.Node, converted []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(converted, &values); err != nil {
		return s.errorAt(s.offset+root.Line, "%v", err)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		var err error
		if key, value := pair[0], pair[1]; key.Value == "items" && (value.Kind == yaml.SequenceNode || value.ShortTag() == "!!null") {
			err = s.items(value, values[key.Value])
			delete(values, key.Value) // so that a second list is refused, and not read as the first
		} else if key.Value == "kind" && value.ShortTag() == "!!str" {
			// The converter has kept only the last of several.
			kind, _ := json.Marshal(cmp.Or(value.Alias, value).Value) // a string always encodes
			err = s.field(s.document, s.offset+key.Line, key.Value, kind)
		} else if values[key.Value] != nil {
			err = s.field(s.document, s.offset+key.Line, key.Value, values[key.Value])
		}
		if err != nil {
			return err
		}
	}
	// Fields that << merges in have no line of their own.
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !s.document.has(name) && name != "items" {
			if err := s.field(s.document, s.offset+root.Line, name, values[name]); err != nil {
				return err
			}
		}
	}
	var merged []json.RawMessage
	if json.Unmarshal(values["items"], &merged) == nil && merged != nil {
		return s.items(&yaml.Node{Content: slices.Repeat([]*yaml.Node{root}, len(merged))}, values["items"])
	}
	return nil
}

func (s *yamlStream) items(list *yaml.Node, converted []byte) error {
	s.document.hasItems = true
	var values []json.RawMessage
	if json.Unmarshal(converted, &values) != nil || len(values) != len(list.Content) {
		return s.errorAt(s.offset+list.Line, "items appears twice: separate lists with a line of ---")
	}
	for i, node := range list.Content {
		if key := secondObject(node); key != nil {
			return s.errorAt(s.offset+key.Line, "%s appears twice in one item: start each object with a dash", key.Value)
		}
		if err := s.item(s.document, item{s.offset + node.Line, values[i]}); err != nil {
			return err
		}
	}
	return nil
}
