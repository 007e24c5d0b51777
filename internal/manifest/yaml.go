package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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
			s.text, s.offset = append(s.text, "items:\n"...), number-2
		}
	case indent == 0 || s.dash == nil:
		s.inItems, s.dash = string(bytes.TrimSpace(line)) == "items:" && indent == 0, nil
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

func (s *yamlStream) flush() error {
	defer func() { s.text = s.text[:0] }()
	var tree yaml.Node
	if err := yaml.Unmarshal(s.text, &tree); err != nil {
		return s.badYAML(err)
	}
	if len(tree.Content) == 0 {
		return nil
	}
	root, w := tree.Content[0], newJSONWriter(len(s.text))
	switch root.Kind {
	case yaml.MappingNode:
		if s.document == nil {
			s.document = newDocument(s.offset + root.Line)
		}
		return s.fields(w, root)
	case yaml.SequenceNode:
		// A bare list is of objects only if it looks so: JSON patches and Ansible tasks are lists too.
		s.document = newDocument(s.offset + root.Line)
		return s.items(w, root)
	case yaml.DocumentNode, yaml.ScalarNode, yaml.AliasNode:
	}
	return nil
}

func (s *yamlStream) fields(w *jsonWriter, root *yaml.Node) error {
	pairs, err := w.pairs(root, 0)
	if err != nil {
		return s.errorAt(s.offset+root.Line, "%v", err)
	}
	for _, pair := range pairs {
		if pair.key == "items" && (pair.value.Kind == yaml.SequenceNode || pair.value.ShortTag() == "!!null") {
			if err := s.items(w, pair.value); err != nil {
				return err
			}
			continue
		}
		value, err := w.convert(pair.value)
		if err != nil {
			return s.errorAt(s.offset+w.line, "%v", err)
		}
		if err := s.field(s.document, s.offset+pair.line, pair.key, bytes.Clone(value)); err != nil {
			return err
		}
	}
	return nil
}

func (s *yamlStream) items(w *jsonWriter, list *yaml.Node) error {
	s.document.hasItems = true
	for _, node := range list.Content {
		value, err := w.convert(node)
		if err != nil {
			return s.errorAt(s.offset+w.line, "%v", err)
		}
		if err := s.item(s.document, item{s.offset + node.Line, value}); err != nil {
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
