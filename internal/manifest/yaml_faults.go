package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

var (
	errExpansion   = errors.New("its aliases expand to far more than the input holds: write the values out")
	errTemplate    = errors.New("if this is a Helm template, render it first: helm template CHART | taintctl check PLAN --manifests -")
	errSecondValue = errors.New("a second document follows")
)

// checkTree finds what has no JSON form, and aliases that would fill memory: the converter limits how many values
// they add to one document, but not how long those are. It adds their size to added, and returns the line of a fault.
func checkTree(n *yaml.Node, added *int, depth int, aliased bool) (int, error) {
	if aliased {
		*added += aliasValueFee + len(n.Value)
		if *added > aliasReserve {
			return n.Line, errExpansion
		}
	}
	if depth > maxYAMLDepth {
		return n.Line, fmt.Errorf("it is nested more than the limit of %d deep: leave this object out", maxYAMLDepth)
	}
	if n.Alias != nil {
		if _, err := checkTree(n.Alias, added, depth+1, true); err != nil {
			return n.Line, errExpansion
		}
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && cmp.Or(child.Alias, child).Kind != yaml.ScalarNode {
			return child.Line, fmt.Errorf("a key must be text; %w", errTemplate)
		}
		if line, err := checkTree(child, added, depth+1, aliased); err != nil {
			return line, err
		}
	}
	return 0, nil
}

// secondObject returns the key at which an item of a list runs into the next one, or nil. The converter would keep only the last.
func secondObject(item *yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	for i := 0; item.Kind == yaml.MappingNode && i < len(item.Content); i += 2 {
		if key := item.Content[i]; key.Value == "kind" || key.Value == "metadata" || key.Value == "spec" {
			if seen[key.Value] {
				return key
			}
			seen[key.Value] = true
		}
	}
	return nil
}

// faultLine returns the line of the innermost node that gives the converter's error, which names no line itself.
func faultLine(n *yaml.Node, fault error, depth int) int {
	// Each level converts all that is below it again.
	const deepest = 10
	if depth == deepest {
		return n.Line
	}
	for _, child := range n.Content {
		text, _ := yaml.Marshal(child) // a node that cannot be written is not searched
		if _, err := kubeyaml.YAMLToJSON(text); err != nil && err.Error() == fault.Error() {
			return faultLine(child, fault, depth+1)
		}
	}
	return n.Line
}

// The library has the line of an error only in its text.
var yamlErrorText = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (s *yamlStream) badYAML(err error) error {
	line, message := 1, err.Error()
	if m := yamlErrorText.FindStringSubmatch(message); m != nil {
		message = strings.TrimPrefix(message, m[0])
		line, _ = strconv.Atoi(m[1])
	}
	unreadable := firstUnreadable(s.text)
	if line == 0 && unreadable >= 0 {
		line = 1 + bytes.Count(s.text[:unreadable], []byte("\n"))
		message += "; save the file uncompressed, as UTF-8 text"
	}
	line = max(line, 1)
	if before, _, ok := bytes.Cut(s.text, []byte("{{")); ok && s.document == nil && bytes.Count(before, []byte("\n")) <= line {
		message += "; " + errTemplate.Error()
	}
	return s.errorAt(s.offset+line, "not valid YAML: %s", message)
}

// firstUnreadable returns the offset of the first control character or byte that is not UTF-8, or else -1.
func firstUnreadable(text []byte) int {
	return bytes.IndexFunc(text, func(r rune) bool { return r == '\ufffd' || r < ' ' && r != '\n' && r != '\t' })
}
