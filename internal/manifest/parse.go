package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/textfile"
)

// parser finds the Kubernetes objects in YAML or JSON, whether they stand alone or in lists.
type parser struct {
	kinds []cluster.Kind
	// each is given the objects of the kinds that a snapshot holds.
	each func(cluster.Kind, cluster.Object) error
	// objectsOnly refuses what is no Kubernetes object. A folder of manifests may hold such files, and a snapshot may not.
	objectsOnly bool
	// name is that of the file being read.
	name string
	used usage

	// unread has the kinds of the other objects that make or change pods, and skipped those of the rest.
	unread, skipped map[string]bool
	// complete has the resources of which the input says that it holds all there are.
	complete map[cluster.Resource]bool
	// named has the objects of which only the names are kept, and saved the resources of those that the input says it has all of.
	named []cluster.Ref
	saved map[cluster.Resource]bool
}

func newParser(each func(cluster.Kind, cluster.Object) error) *parser {
	return &parser{
		kinds: cluster.Kinds(), each: each, unread: map[string]bool{}, skipped: map[string]bool{},
		complete: map[cluster.Resource]bool{}, saved: map[cluster.Resource]bool{},
	}
}

func (p *parser) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.name, line, fmt.Sprintf(format, args...))
}

// readError is for a read that failed at that line, perhaps by reaching a limit.
func (p *parser) readError(line int, err error) error {
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooLong) {
		return p.errorAt(line, "%v", err)
	}
	return fmt.Errorf("reading %s: %w", p.name, err)
}

func (p *parser) parseFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && p.used.bytes+info.Size() > maxBytes {
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return p.parse(path, file)
}

func (p *parser) parse(name string, r io.Reader) error {
	const window = 1 << 20
	p.name = name
	p.used.pending = 0
	text := metered{textfile.NewReader(r), &p.used}
	head, err := io.ReadAll(io.LimitReader(text, window))
	if err != nil {
		return p.readError(1, err)
	}
	whole := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), text), 64<<10)
	if isJSON(head) {
		return p.parseJSON(whole)
	}
	return p.parseYAML(whole)
}

// isJSON leaves to the YAML reader what merely starts like JSON: flow style, and a value that a comment or --- follows.
func isJSON(head []byte) bool {
	head = bytes.TrimSpace(head)
	if len(head) == 0 || head[0] != '{' && head[0] != '[' {
		return false
	}
	first := json.NewDecoder(bytes.NewReader(head))
	if err := first.Decode(new(json.RawMessage)); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	rest := bytes.TrimSpace(head[first.InputOffset():])
	return !bytes.HasPrefix(rest, []byte("#")) && !startsWith(rest, "---") && !startsWith(rest, "...")
}

// notAnObject is the error for text that is no part of any object, such as a log or an error message.
func (p *parser) notAnObject(line int, text string) error {
	text, _, _ = strings.Cut(text, "\n")
	fix := "remove it, or save the file again without it"
	if p.objectsOnly {
		fix = "save the cluster with:\n  " + strings.Join(SaveCommand(), "\n  ")
	}
	return p.errorAt(line, "%.60q is no part of a Kubernetes object: %s", text, fix)
}
