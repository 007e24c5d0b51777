package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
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
}

func (p *parser) parseYAML(r *bufio.Reader) error {
	s := &yamlStream{parser: p}
	for number := 1; ; number++ {
		line, err := r.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("reading %s: %w", p.name, err)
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
			s.text, s.offset, s.hasItems = append(s.text, "items:\n"...), number-2, true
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
		}
	}
	s.text = append(s.text, line...)
	return nil
}

func (s *yamlStream) endDocument() error {
	if err := s.flush(); err != nil || s.document == nil {
		return err
	}
	d := s.document
	s.document = nil
	return s.end(d)
}

// flush reads the text twice: as a tree, which has the lines and can be checked before
// any alias is expanded, and then with kubectl's own converter, which gives the values.
func (s *yamlStream) flush() error {
	defer func() { s.text, s.hasItems = s.text[:0], false }()
	var tree yaml.Node
	if err := yaml.Unmarshal(s.text, &tree); err != nil {
		return s.badYAML(err)
	}
	if len(tree.Content) == 0 || tree.Content[0].Kind == yaml.ScalarNode {
		return nil
	}
	root, allowance := tree.Content[0], 4<<20+10*len(s.text)
	if line, err := checkTree(root, &allowance, 0); err != nil {
		return s.errorAt(s.offset+line, "%v", err)
	}
	converted, err := kubeyaml.YAMLToJSON(s.text)
	if err != nil {
		head, skipped := s.skippedHead(root)
		if !skipped {
			return s.errorAt(s.offset+faultLine(root, err), "not valid YAML: %s", yamlErrorText.ReplaceAllString(err.Error(), ""))
		}
		converted, _ = json.Marshal(head) // two strings always encode
	}
	if s.document == nil {
		s.document = newDocument(s.offset + root.Line)
	}
	if root.Kind == yaml.SequenceNode {
		// A bare list is of objects only if it looks so: JSON patches and Ansible tasks are lists too.
		return s.items(root, converted)
	}
	return s.fields(root, converted)
}

// skippedHead returns the type of a document that is not read further, and so may hold what JSON cannot, such as .inf.
func (s *yamlStream) skippedHead(root *yaml.Node) (_ metav1.TypeMeta, skipped bool) {
	var fields map[string]yaml.Node
	_ = root.Decode(&fields) // what is no mapping has no kind
	head := metav1.TypeMeta{APIVersion: fields["apiVersion"].Value, Kind: fields["kind"].Value}
	_, known := s.kindOf(head)
	return head, fields != nil && !known && fields["items"].Kind == 0 && s.document == nil
}

var (
	errExpansion = errors.New("its aliases expand to far more than the file holds: write the values out")
	errTemplate  = errors.New("if this is a Helm template, render it first: helm template CHART | taintctl check PLAN --manifests -")
)

// checkTree finds what has no JSON form, and aliases that would fill memory: the converter
// limits how many values they add, but not how long those are. It returns the line of a fault.
func checkTree(n *yaml.Node, allowance *int, depth int) (int, error) {
	const deepest = 200
	if *allowance -= 2 + len(n.Value); *allowance < 0 {
		return n.Line, errExpansion
	}
	if depth > deepest {
		return n.Line, fmt.Errorf("it is nested more than %d deep", deepest)
	}
	if n.Alias != nil {
		if _, err := checkTree(n.Alias, allowance, depth+1); err != nil {
			return n.Line, errExpansion
		}
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && cmp.Or(child.Alias, child).Kind != yaml.ScalarNode {
			return child.Line, fmt.Errorf("a key must be text; %w", errTemplate)
		}
		if line, err := checkTree(child, allowance, depth+1); err != nil {
			return line, err
		}
	}
	return 0, nil
}

// faultLine returns the line of the innermost node that gives the converter's error, which names no line itself.
func faultLine(n *yaml.Node, fault error) int {
	for _, child := range n.Content {
		text, _ := yaml.Marshal(child) // a node that cannot be written is not searched
		if _, err := kubeyaml.YAMLToJSON(text); err != nil && err.Error() == fault.Error() {
			return faultLine(child, fault)
		}
	}
	return n.Line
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
		} else if values[key.Value] != nil {
			err = s.field(s.document, s.offset+key.Line, key.Value, values[key.Value])
		}
		if err != nil {
			return err
		}
	}
	// Fields that << merges in have no line of their own.
	for name, value := range values {
		if s.document.fields[name] == nil && name != "items" {
			s.document.fields[name] = value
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
		if err := s.item(s.document, item{s.offset + node.Line, values[i]}); err != nil {
			return err
		}
	}
	return nil
}

// The library has the line of an error only in its text.
var yamlErrorText = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (s *yamlStream) badYAML(err error) error {
	line, message := 1, err.Error()
	if m := yamlErrorText.FindStringSubmatch(message); m != nil {
		message = strings.TrimPrefix(message, m[0])
		line, _ = strconv.Atoi(m[1])
	}
	if line == 0 {
		line = 1 + bytes.Count(s.text[:firstUnreadable(s.text)], []byte("\n"))
	}
	if before, _, ok := bytes.Cut(s.text, []byte("{{")); ok && s.document == nil && bytes.Count(before, []byte("\n")) <= line {
		message += "; " + errTemplate.Error()
	}
	return s.errorAt(s.offset+line, "not valid YAML: %s", message)
}

// firstUnreadable returns the offset of the first control character or byte that is not UTF-8, or else 0.
func firstUnreadable(text []byte) int {
	return max(0, bytes.IndexFunc(text, func(r rune) bool { return r == '\ufffd' || r < ' ' && r != '\n' && r != '\t' }))
}
