package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

func (p *parser) kindOf(head metav1.TypeMeta) (cluster.Kind, bool) {
	group := head.GroupVersionKind().Group
	// Case is ignored, so that "pod" is refused and not skipped as some other kind.
	i := slices.IndexFunc(p.kinds, func(k cluster.Kind) bool {
		// With no group, or the one that it had long ago, a built-in's name is a mistake and not a custom kind.
		return strings.EqualFold(k.Name, head.Kind) && (k.Group == group || group == "" || group == "extensions")
	})
	if i < 0 {
		return cluster.Kind{}, false
	}
	return p.kinds[i], true
}

func (p *parser) object(head metav1.TypeMeta, it item) error {
	// This is the API server's rule for the name of a kind. A file with no apiVersion may be no Kubernetes object.
	if head.APIVersion != "" && len(validation.IsDNS1035Label(strings.ToLower(head.Kind))) > 0 {
		return p.errorAt(it.line, "kind %q is not a name that Kubernetes allows: write it in ASCII letters and digits, as kubectl api-resources does", head.Kind)
	}
	p.noteName(head, it)
	k, ok := p.kindOf(head)
	// Charts may still have a beta version of a kind that a check can do without.
	if beta := strings.Contains(head.APIVersion, "/v1alpha") || strings.Contains(head.APIVersion, "/v1beta"); !ok || beta && k.Resource.Optional() {
		return p.skip(head, it)
	}
	if head.Kind != k.Name {
		return p.errorAt(it.line, "kind %q must be spelled %s", head.Kind, k.Name)
	}
	if want := (schema.GroupVersion{Group: k.Group, Version: "v1"}).String(); head.APIVersion != want {
		return p.errorAt(it.line, "a %s needs apiVersion %s, not %q", k.Name, want, head.APIVersion)
	}
	o := k.New()
	if err := decode(it.json, o); err != nil {
		var named struct{ Metadata struct{ Name string } }
		_ = json.Unmarshal(it.json, &named) // the name is only for the message
		return p.errorAt(it.line, "%s: %s", strings.TrimSpace(k.Name+" "+named.Metadata.Name), explain(err))
	}
	o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
	if o.GetName() == "" {
		return p.errorAt(it.line, "the %s has no metadata.name", k.Name)
	}
	if err := p.each(k, o); err != nil {
		return p.errorAt(it.line, "%s %s: %v", k.Name, o.GetName(), err)
	}
	return nil
}

var hasContainers = regexp.MustCompile(`"containers"\s*:\s*\[`)

// skip notes an object of a kind that taintctl does not read.
func (p *parser) skip(head metav1.TypeMeta, it item) error {
	switch group := head.GroupVersionKind().Group; {
	case head.Kind == "Status" && group == "":
		var status metav1.Status
		_ = utiljson.Unmarshal(it.json, &status) // it is only for the message
		return p.errorAt(it.line, "the API server answered %q in the place of some objects: save them again", status.Message)
	case group == conventions.KustomizeGroup:
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(it.json, &fields) // it has been read as a mapping before
		if slices.ContainsFunc(conventions.KustomizeTransformers(), func(name string) bool { return fields[name] != nil }) {
			p.unread[head.Kind] = true
		}
	case group == "taintctl":
	case hasContainers.Match(it.json):
		p.unread[head.Kind] = true
	default:
		p.skipped[head.Kind] = true
	}
	return nil
}

func decode(text []byte, o cluster.Object) error {
	if err := checkObject(text, reflect.TypeOf(o)); err != nil {
		return err
	}
	return utiljson.Unmarshal(text, o)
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
