package executor_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

var extendAPI = flag.Bool("extend-api", false, "add what is newly exported to testdata/api.txt")

// All that the public packages export must keep working in every later release, so the list only grows.
func TestTheAPIIsAsListed(t *testing.T) {
	const path = "testdata/api.txt"
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := sets.New(strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' || r == '\r' })...)
	exported := sets.New[string]()
	for _, name := range []string{"checks", "executor", "plan", "tui"} {
		exported.Insert(exportsOf(t, name)...)
	}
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
		t.Errorf("this is new; if it is to be kept for ever, run go test ./executor -extend-api: %s", line)
	}
}

// exportsOf gives a line for each exported constant, variable, function, type, field and method.
func exportsOf(t *testing.T, pkg string) []string {
	paths, err := filepath.Glob(filepath.Join("..", pkg, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			found := describe(node)
			for _, line := range found {
				lines = append(lines, strings.TrimSpace(pkg+"."+line))
			}
			_, inFunction := node.(*ast.FuncDecl)
			return found == nil && !inFunction
		})
	}
	return lines
}

func describe(node ast.Node) (lines []string) {
	switch node := node.(type) {
	case *ast.ValueSpec:
		for i, name := range node.Names {
			line := strings.TrimSpace(name.Name + " " + expression(node.Type))
			if i < len(node.Values) {
				line += " = " + expression(node.Values[i])
			}
			lines = append(lines, line)
		}
	case *ast.FuncDecl:
		name := node.Name.Name
		if node.Recv != nil {
			receiver := expression(node.Recv.List[0].Type)
			if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				return nil
			}
			name = "(" + receiver + ")." + name
		}
		return []string{name + typeList(node.Type.Params) + " " + typeList(node.Type.Results)}
	case *ast.TypeSpec:
		fields, isStruct := node.Type.(*ast.StructType)
		if !isStruct {
			return []string{node.Name.Name + " " + expression(node.Type)}
		}
		lines = []string{node.Name.Name + " struct"}
		for _, field := range fields.Fields.List {
			typed := expression(field.Type)
			if field.Tag != nil {
				typed += " " + field.Tag.Value
			}
			if len(field.Names) == 0 {
				lines = append(lines, node.Name.Name+" embeds "+typed)
			}
			for _, name := range field.Names {
				lines = append(lines, node.Name.Name+"."+name.Name+" "+typed)
			}
		}
	}
	return lines
}

func expression(e ast.Expr) string {
	if e == nil {
		return ""
	}
	return types.ExprString(e)
}

// typeList leaves out the names of parameters, on which no caller depends.
func typeList(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, field := range list.List {
		all = append(all, slices.Repeat([]string{expression(field.Type)}, max(1, len(field.Names)))...)
	}
	return "(" + strings.Join(all, ", ") + ")"
}
