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

var updateAPI = flag.Bool("update-api", false, "rewrite testdata/api.txt from what is exported")

const module = "github.com/taintctl/taintctl/"

var qualifiedName = regexp.MustCompile(`\w+\.\w+`)

func publicAPI(t *testing.T) []string {
	t.Helper()
	return exportsOf(loadTypes(t, module+"checks", module+"executor", module+"executor/event", module+"plan", module+"tui"))
}

// The list makes each change of the API show in a diff, so that none is an accident.
func TestTheAPIIsAsListed(t *testing.T) {
	const path, fix = "testdata/api.txt", "if that is meant, run go test ./test/compat -run API -update-api"
	exported := sets.New(publicAPI(t)...)
	if *updateAPI {
		if err := os.WriteFile(path, []byte(joinLines(exported)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	listed := splitLines(read(t, path))
	for _, line := range sets.List(listed.Difference(exported)) {
		t.Errorf("this has changed or gone; %s: %s", fix, line)
	}
	for _, line := range sets.List(exported.Difference(listed)) {
		t.Errorf("this is new; %s: %s", fix, line)
	}
}

func TestReleasedAPIIsKept(t *testing.T) {
	lines := publicAPI(t)
	if *record != "" {
		lines = shownOf(t, lines)
	}
	expectKept(t, "shown-api.txt", lines)
}

// shownOf picks the lines for what the manual and the examples name, the types that those need,
// and those fields and methods of the types that the examples use.
func shownOf(t *testing.T, api []string) []string {
	t.Helper()
	readAll := func(pattern string) string {
		var text strings.Builder
		for _, path := range glob(t, pattern) {
			text.WriteString(read(t, path))
		}
		return text.String()
	}
	examples := readAll("../../*/example_test.go")
	names := sets.New(qualifiedName.FindAllString(readAll("../../README.md")+readAll("../../docs/*.md")+examples, -1)...)
	members := sets.New("")
	for _, match := range regexp.MustCompile(`\.([A-Z]\w*)|([A-Z]\w*):`).FindAllStringSubmatch(examples, -1) {
		members.Insert(match[1], match[2])
	}
	declaration := regexp.MustCompile(`^(?:\(\*)?(\w+\.\w+)\)?\.?(\w*) (.*)`)
	shown := sets.New[string]()
	for before := -1; shown.Len() > before; {
		before = shown.Len()
		for _, line := range api {
			match := declaration.FindStringSubmatch(line)
			name, member, declared := match[1], match[2], match[3]
			if names.Has(name) && members.Has(member) && declared != "is comparable" {
				shown.Insert(line)
				names.Insert(qualifiedName.FindAllString(declared, -1)...)
			}
		}
	}
	return sets.List(shown)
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
	for i, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		lines[i] = name + " " + qualifiedName.ReplaceAllStringFunc(rest, func(declared string) string {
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
