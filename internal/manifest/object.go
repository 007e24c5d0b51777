package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
)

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
	if err := decode(it.json, o); err != nil {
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
