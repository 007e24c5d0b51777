package compat_test

import (
	"flag"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/util/sets"
)

var extendAPI = flag.Bool("extend-api", false, "add what is newly exported to testdata/api.txt")

const module = "github.com/taintctl/taintctl/"

// All that the public packages export must keep working in every later release, so the list only grows.
func TestTheAPIIsAsListed(t *testing.T) {
	const path = "testdata/api.txt"
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := sets.New(strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' || r == '\r' })...)
	exported := sets.New(exportsOf(loadTypes(t, module+"checks", module+"executor", module+"executor/event", module+"plan", module+"tui"))...)
	if *extendAPI {
		listed = listed.Union(exported)
		if err := os.WriteFile(path, []byte(strings.Join(sets.List(listed), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range sets.List(listed.Difference(exported)) {
		t.Errorf("programs may rely on this, and it has changed or gone: %s", line)
	}
	for _, line := range sets.List(exported.Difference(listed)) {
		t.Errorf("this is new; if it is to be kept for ever, run go test ./test/compat -run API -extend-api: %s", line)
	}
}

func loadTypes(t *testing.T, paths ...string) []*types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes | packages.NeedName}, paths...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("loading the packages: %v", err)
	}
	var all []*types.Package
	for _, pkg := range loaded {
		all = append(all, pkg.Types)
	}
	return all
}

// exportsOf gives a line for each exported constant, variable, function, type, field and method. A type
// that is also exported through an alias goes by that name, since programs cannot tell the difference.
func exportsOf(pkgs []*types.Package) []string {
	var lines []string
	aliases := map[string]string{}
	for _, pkg := range pkgs {
		for _, name := range slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			switch name, object := pkg.Name()+"."+name, pkg.Scope().Lookup(name); object := object.(type) {
			case *types.Const:
				lines = append(lines, name+" "+typeString(object.Type())+" = "+object.Val().ExactString())
			case *types.TypeName:
				if object.IsAlias() {
					aliases[typeString(types.Unalias(object.Type()))] = name
				}
				lines = append(lines, describeType(name, types.Unalias(object.Type()))...)
			default:
				lines = append(lines, name+" "+typeString(object.Type()))
			}
		}
	}
	qualified := regexp.MustCompile(`\w+\.\w+`)
	for i, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		lines[i] = name + " " + qualified.ReplaceAllStringFunc(rest, func(declared string) string {
			if alias, ok := aliases[declared]; ok {
				return alias
			}
			return declared
		})
	}
	return lines
}

func describeType(name string, t types.Type) []string {
	var lines []string
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" struct")
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				lines = append(lines, describeField(name, field, underlying.Tag(i)))
			}
		}
	default:
		lines = append(lines, name+" "+typeString(underlying))
	}
	// A program may use a type as a map key, or compare it with ==.
	if _, isStruct := t.Underlying().(*types.Struct); isStruct && types.Comparable(t) {
		lines = append(lines, name+" is comparable")
	}
	for receiver, set := range map[string]*types.MethodSet{name: types.NewMethodSet(t), "(*" + name + ")": types.NewMethodSet(types.NewPointer(t))} {
		for method := range set.Methods() {
			if method.Obj().Exported() {
				lines = append(lines, receiver+"."+method.Obj().Name()+" "+typeString(method.Type()))
			}
		}
	}
	return lines
}

func describeField(owner string, field *types.Var, tag string) string {
	line := owner + "." + field.Name() + " " + typeString(field.Type())
	if field.Embedded() {
		line += " (embedded)"
	}
	return strings.TrimSpace(line + " " + tag)
}

// typeString leaves out the names of parameters and results, on which no caller depends.
func typeString(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range tuple.Variables() {
				vars = append(vars, types.NewParam(v.Pos(), v.Pkg(), "", v.Type()))
			}
			return types.NewTuple(vars...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}
