package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/taintctl/taintctl/internal/conventions"
)

// document is a top-level mapping. Its items are handed on as they are read, since they may be a whole cluster.
type document struct {
	line   int
	head   metav1.TypeMeta
	fields map[string]json.RawMessage
	// size counts the bytes of the fields, and enough for each that their number is bounded too.
	size int
	// depth counts the lists around it.
	depth    int
	hasItems bool
	// kinds counts how often it names its kind, which is once for each list that was appended.
	kinds int
	// untyped has the items that take their kind from the list, which may name it last.
	untyped []item
	// stray is the first field that looks like a line of text, such as "error: You must be logged in".
	stray item
}

var errCutShort = errors.New("the list has no kind, which kubectl writes last: the file was cut short, so save it again")

type item struct {
	line int
	json []byte
}

func newDocument(line int) *document {
	return &document{line: line, fields: map[string]json.RawMessage{}}
}

func (p *parser) field(d *document, line int, name string, value []byte) error {
	// A List that was appended to another loses nothing. Of two objects, only the last would be left.
	if _, again := d.fields[name]; again && (name == "kind" && d.head.Kind != "List" || name == "spec" || name == "metadata" && !d.hasItems) {
		return p.errorAt(line, "%s appears twice: separate objects with a line of ---", name)
	}
	d.size += len(name) + len(value) + maxObjectBytes/maxEntries
	if d.size > maxObjectBytes {
		return p.errorAt(line, "%v", errTooLong)
	}
	d.fields[name] = value
	var text string
	_ = json.Unmarshal(value, &text) // of another type, it stays empty
	switch {
	case name == "kind":
		d.head.Kind = text
		d.kinds++
	case name == "apiVersion":
		d.head.APIVersion = text
	case name == savedKey:
		return p.noteSaved(line, value)
	case name == "Warning": // kubectl prints these beside a complete answer.
	case text != "" && d.stray.json == nil:
		d.stray = item{line, []byte(name + ": " + text)}
	}
	return nil
}

func (p *parser) item(d *document, it item) error {
	if err := p.used.countObject(); err != nil {
		return p.errorAt(it.line, "%v", err)
	}
	var head metav1.TypeMeta
	_ = utiljson.Unmarshal(it.json, &head) // an item with no readable kind takes that of its list
	if head.Kind == "" {
		head = d.itemType()
		if head.Kind == "" || head.APIVersion == "" {
			d.untyped = append(d.untyped, item{it.line, bytes.Clone(it.json)})
			return nil
		}
	}
	if _, typed := p.kindOf((&document{head: head}).itemType()); typed || head.Kind == "List" {
		return p.nestedList(d, head, it)
	}
	return p.object(head, it)
}

// itemType is Pod for a PodList, and has no kind for anything but such a list.
func (d *document) itemType() metav1.TypeMeta {
	if name, isList := strings.CutSuffix(d.head.Kind, "List"); isList {
		return metav1.TypeMeta{APIVersion: d.head.APIVersion, Kind: name}
	}
	return metav1.TypeMeta{}
}

func (d *document) has(field string) bool { return d.fields[field] != nil }

func (p *parser) end(d *document) error {
	switch err := p.used.countObject(); {
	case err != nil:
		return p.errorAt(d.line, "%v", err)
	case d.head.Kind == "":
		return p.endWithoutKind(d)
	case d.head.Kind == "List" && !d.hasItems:
		return p.errorAt(d.line, "items must be a list")
	case d.hasItems && strings.HasSuffix(d.head.Kind, "List"):
		return p.endList(d)
	}
	whole, err := json.Marshal(d.fields)
	if err != nil {
		return p.errorAt(d.line, "%v", err)
	}
	return p.object(d.head, item{d.line, whole})
}

func (p *parser) endWithoutKind(d *document) error {
	nested := slices.IndexFunc(d.untyped, func(it item) bool { return it.json[0] == '[' && bytes.Contains(it.json, []byte(`"apiVersion"`)) })
	switch {
	case nested >= 0:
		return p.errorAt(d.untyped[nested].line, "a list stands in the place of an object: write its items into the list around it")
	case d.hasItems && d.has("apiVersion"):
		return p.errorAt(d.line, "%v", errCutShort)
	case d.has("kind"), d.has("apiVersion") && (d.has("metadata") || d.has("spec")), d.has("metadata") && d.has("spec"):
		return p.errorAt(d.line, "the object has no kind: add it, or remove the --- that cuts the object in two")
	case !p.objectsOnly:
		if strings.HasPrefix(strings.ToLower(filepath.Base(p.name)), "kustomization.") && slices.ContainsFunc(conventions.KustomizeTransformers(), d.has) {
			p.unread["Kustomization"] = true
		}
		return nil // Chart.yaml, values.yaml, a JSON patch, the heading of helm install --dry-run
	case len(d.untyped) > 0:
		return p.errorAt(d.untyped[0].line, "the item has no kind: save the cluster with kubectl get, which adds it")
	case d.stray.json != nil:
		return p.notAnObject(d.stray.line, string(d.stray.json))
	}
	for name := range d.fields {
		if name != savedKey && name != "Warning" {
			return p.errorAt(d.line, "this has no kind, and a snapshot holds only Kubernetes objects: remove it, or save the cluster again")
		}
	}
	return nil
}

func (p *parser) endList(d *document) error {
	var meta metav1.ListMeta
	_ = json.Unmarshal(d.fields["metadata"], &meta)
	switch {
	case meta.Continue != "":
		return p.errorAt(d.line, "the list is only the first page: save it with kubectl get, which reads them all")
	case d.has("spec"):
		return p.errorAt(d.line, "a list has no spec: indent it under its item, or separate objects with a line of ---")
	case d.stray.json != nil && p.objectsOnly:
		return p.notAnObject(d.stray.line, string(d.stray.json))
	}
	head := d.itemType()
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

func (p *parser) nestedList(outer *document, head metav1.TypeMeta, it item) error {
	if outer.depth+1 >= maxListDepth {
		return p.errorAt(it.line, "lists are nested more than %d deep: write their items as one list", maxListDepth)
	}
	var list struct {
		Metadata json.RawMessage
		Items    []json.RawMessage
	}
	if err := json.Unmarshal(it.json, &list); err != nil {
		return p.errorAt(it.line, "List: items must be a list")
	}
	d := newDocument(it.line)
	d.depth, d.hasItems, d.head, d.fields["metadata"] = outer.depth+1, true, head, list.Metadata
	for _, inner := range list.Items {
		if err := p.item(d, item{it.line, inner}); err != nil {
			return err
		}
	}
	return p.end(d)
}
