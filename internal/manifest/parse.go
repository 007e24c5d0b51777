package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/textfile"
)

// parser finds the Kubernetes objects in YAML or JSON, whether they stand alone or in lists.
type parser struct {
	kinds []cluster.Kind
	// each is given the objects of the kinds that a snapshot holds.
	each func(cluster.Kind, cluster.Object) error
	// name is that of the file being read.
	name string

	// skipped has the kinds of the other objects.
	skipped map[string]bool
	// complete has the resources of which the input says that it holds all there are.
	complete map[cluster.Resource]bool
}

func newParser(each func(cluster.Kind, cluster.Object) error) *parser {
	return &parser{kinds: cluster.Kinds(), each: each, skipped: map[string]bool{}, complete: map[cluster.Resource]bool{}}
}

// document is a top-level mapping. Its items are handed on as they are read, since they may be a whole cluster.
type document struct {
	line     int
	fields   map[string]json.RawMessage
	hasItems bool
	// untyped has the items that take their kind from the list, which may name it last.
	untyped []item
}

type item struct {
	line int
	json []byte
}

func newDocument(line int) *document {
	return &document{line: line, fields: map[string]json.RawMessage{}}
}

func (p *parser) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.name, line, fmt.Sprintf(format, args...))
}

func (p *parser) parse(name string, r io.Reader) error {
	const window = 1 << 20
	p.name = name
	raw := bufio.NewReader(r)
	if head, _ := raw.Peek(2); string(head) == "\x1f\x8b" {
		return fmt.Errorf("%s is compressed: unpack it, or pipe it in through gunzip", name)
	} else if _, err := raw.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	text := bufio.NewReaderSize(textfile.NewReader(raw), window)
	head, err := text.Peek(window)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if isJSON(head, len(head) == window) {
		return p.parseJSON(text)
	}
	return p.parseYAML(text)
}

// isJSON leaves to the YAML reader what merely starts like JSON: flow style, comments, document markers.
func isJSON(head []byte, more bool) bool {
	head = bytes.TrimSpace(head)
	if len(head) == 0 || head[0] != '{' && head[0] != '[' {
		return false
	}
	for values := json.NewDecoder(bytes.NewReader(head)); ; {
		if err := values.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || more && !bytes.Contains(head, []byte("\n---"))
		}
	}
}

func (p *parser) field(d *document, line int, name string, value []byte) error {
	// Two lists that were appended to one file lose nothing; two objects would.
	if _, again := d.fields[name]; again && !d.hasItems && (name == "kind" || name == "metadata" || name == "spec") {
		return p.errorAt(line, "%s appears twice: separate objects with a line of ---", name)
	}
	d.fields[name] = value
	if name == cluster.SavedKey {
		return p.noteSaved(line, value)
	}
	return nil
}

func (p *parser) item(d *document, it item) error {
	var head metav1.TypeMeta
	_ = utiljson.Unmarshal(it.json, &head) // an item with no readable kind takes that of its list
	if head.Kind == "" {
		if head = d.itemType(); head.Kind == "" || head.APIVersion == "" {
			d.untyped = append(d.untyped, item{it.line, bytes.Clone(it.json)})
			return nil
		}
	}
	return p.object(head, it)
}

func (d *document) typeMeta() metav1.TypeMeta {
	var head metav1.TypeMeta
	_ = json.Unmarshal(d.fields["kind"], &head.Kind) // absent or of another type, it stays empty
	_ = json.Unmarshal(d.fields["apiVersion"], &head.APIVersion)
	return head
}

// itemType is Pod for a PodList, and has no kind for anything but such a list.
func (d *document) itemType() metav1.TypeMeta {
	head := d.typeMeta()
	if name, isList := strings.CutSuffix(head.Kind, "List"); isList {
		return metav1.TypeMeta{APIVersion: head.APIVersion, Kind: name}
	}
	return metav1.TypeMeta{}
}

func (p *parser) end(d *document) error {
	head := d.typeMeta()
	switch {
	case head.Kind == "" && d.hasItems && d.fields["apiVersion"] != nil:
		return p.errorAt(d.line, "the list has no kind, which kubectl writes last: the file was cut short, so save it again")
	case head.Kind == "" && (d.fields["kind"] != nil || d.fields["apiVersion"] != nil && (d.fields["metadata"] != nil || d.fields["spec"] != nil)):
		return p.errorAt(d.line, "the object has no kind")
	case head.Kind == "":
		return nil // Chart.yaml, values.yaml, the heading of helm install --dry-run
	case !d.hasItems || !strings.HasSuffix(head.Kind, "List"):
		whole, err := json.Marshal(d.fields)
		if err != nil {
			return p.errorAt(d.line, "%v", err)
		}
		return p.object(head, item{d.line, whole})
	}

	var meta metav1.ListMeta
	if _ = json.Unmarshal(d.fields["metadata"], &meta); meta.Continue != "" {
		return p.errorAt(d.line, "the list is only the first page: save it with kubectl get, which reads them all")
	}
	head = d.itemType()
	if k, ok := p.kindOf(head); ok {
		p.complete[k.Resource] = true
	}
	for _, it := range d.untyped {
		if head.Kind == "" {
			return p.errorAt(it.line, "the item has no kind")
		}
		if err := p.object(head, it); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) kindOf(head metav1.TypeMeta) (cluster.Kind, bool) {
	group := head.GroupVersionKind().Group
	// A misspelled kind is found too, so that it is refused and not skipped as some other kind.
	name := strings.TrimFunc(width.Narrow.String(head.Kind), func(r rune) bool { return !unicode.IsLetter(r) })
	i := slices.IndexFunc(p.kinds, func(k cluster.Kind) bool {
		// With no group, or the one that it had long ago, a built-in's name is a mistake and not a custom kind.
		return strings.EqualFold(k.Name, name) && (k.Group == group || group == "" || group == "extensions")
	})
	if i < 0 {
		return cluster.Kind{}, false
	}
	return p.kinds[i], true
}

func (p *parser) object(head metav1.TypeMeta, it item) error {
	if head.Kind == "List" {
		return p.nestedList(it)
	}
	k, ok := p.kindOf(head)
	if !ok {
		// These two have a kind, but are not for the API server.
		if group := head.GroupVersionKind().Group; group != "kustomize.config.k8s.io" && group != "taintctl" {
			p.skipped[head.Kind] = true
		}
		return nil
	}
	if head.Kind != k.Name {
		return p.errorAt(it.line, "kind %q must be spelled %s", head.Kind, k.Name)
	}
	if want := (schema.GroupVersion{Group: k.Group, Version: "v1"}).String(); head.APIVersion != want {
		return p.errorAt(it.line, "a %s needs apiVersion %s, not %q", k.Name, want, head.APIVersion)
	}
	o := k.New()
	if err := utiljson.Unmarshal(it.json, o); err != nil {
		var named struct{ Metadata struct{ Name string } }
		_ = json.Unmarshal(it.json, &named) // the name is only for the message
		return p.errorAt(it.line, "%s: %s", strings.TrimSpace(k.Name+" "+named.Metadata.Name), explain(err))
	}
	if o.SetName(cmp.Or(o.GetName(), o.GetGenerateName())); o.GetName() == "" {
		return p.errorAt(it.line, "the %s has no metadata.name", k.Name)
	}
	if err := p.each(k, o); err != nil {
		return p.errorAt(it.line, "%s %s: %v", k.Name, o.GetName(), err)
	}
	return nil
}

func (p *parser) nestedList(it item) error {
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(it.json, &list); err != nil {
		return p.errorAt(it.line, "List: items must be a list")
	}
	d := newDocument(it.line)
	d.hasItems, d.fields["kind"] = true, []byte(`"List"`)
	for _, inner := range list.Items {
		if err := p.item(d, item{it.line, inner}); err != nil {
			return err
		}
	}
	return p.end(d)
}

// explain puts a decoding error in the words of the file, not those of Go.
func explain(err error) string {
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Sprintf("the time %q must be written like 2026-01-31T22:00:00Z", wrong.Value)
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	var want string
	switch kind := wrong.Type.Kind(); kind {
	case reflect.String:
		want = "a string (put it in quotes)"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping"
	default:
		want = "a whole number"
	}
	got := map[string]string{"array": "a list", "object": "a mapping", "string": "a string", "number": "a number", "bool": "a boolean"}
	return fmt.Sprintf("%s must be %s, not %s", wrong.Field, want, cmp.Or(got[wrong.Value], strings.TrimPrefix(wrong.Value, "number ")))
}
