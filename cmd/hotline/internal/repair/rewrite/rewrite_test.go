package rewrite_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/txtar"

	"github.com/hotline-go/hotline/cmd/hotline/analyzer"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

var (
	fset    = token.NewFileSet()
	imports = importer.ForCompiler(fset, "source", nil)
)

type failer interface {
	Fatalf(format string, args ...any)
}

func load(t failer, files map[string][]byte, arch string) *rewrite.Code {
	u := &rewrite.Unit{Info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{}, Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if filepath.Ext(name) == ".s" {
			u.Assembly = append(u.Assembly, name)
			continue
		}
		f, err := parser.ParseFile(fset, name, files[name], parser.ParseComments)
		if err != nil {
			t.Fatalf("%v\n%s", err, files[name])
		}
		u.Files = append(u.Files, f)
	}
	sizes := types.SizesFor("gc", arch)
	var err error
	if u.Pkg, err = (&types.Config{Importer: imports, Sizes: sizes, FakeImportC: true}).Check("example.com/p", fset, u.Files, u.Info); err != nil {
		t.Fatalf("%v\n%s", err, slices.Collect(maps.Values(files)))
	}
	return &rewrite.Code{Fset: fset, Sizes: sizes, Units: []*rewrite.Unit{u}, ReadFile: func(name string) ([]byte, error) { return files[name], nil }}
}

// apply returns the files after a change. They must compile and satisfy the
// analyzer, on 64-bit and 32-bit machines.
func apply(t failer, files map[string][]byte, code *rewrite.Code, ch *rewrite.Change) map[string][]byte {
	changed, err := code.Apply(ch)
	if err != nil {
		t.Fatalf("%v", err)
	}
	after := maps.Clone(files)
	maps.Copy(after, changed)
	for _, arch := range []string{"amd64", "386"} {
		code := load(t, after, arch)
		u := code.Units[0]
		if _, err := analyzer.Analyzer.Run(&analysis.Pass{
			Fset: fset, Files: u.Files, Pkg: u.Pkg, TypesInfo: u.Info, TypesSizes: code.Sizes,
			ResultOf: map[*analysis.Analyzer]any{inspect.Analyzer: inspector.New(u.Files)},
			Report: func(d analysis.Diagnostic) {
				t.Fatalf("on %s: %s\n%s", arch, d.Message, slices.Collect(maps.Values(changed)))
			},
		}); err != nil {
			t.Fatalf("%v", err)
		}
	}
	return after
}

// cure runs a command such as "fields T a,b c / d": the writers' fields, then the readers'.
func cure(code *rewrite.Code, command string) ([]*rewrite.Change, error) {
	command, readers, _ := strings.Cut(command, "/")
	words := strings.Fields(command)
	find := func(name string) (first types.Object) {
		for id, obj := range code.Units[0].Info.Defs {
			if id.Name == name && (first == nil || obj.Pos() < first.Pos()) {
				first = obj
			}
		}
		return first
	}
	obj := find(words[1])
	switch words[0] {
	case "fields":
		var writers [][]string
		for _, group := range words[2:] {
			writers = append(writers, strings.Split(group, ","))
		}
		return code.SeparateFields(obj.Type(), writers, strings.Fields(readers))
	case "objects":
		return code.Objects(obj.Type())
	case "allocations":
		return code.Allocations(code.Units[0], obj.Type().(*types.Pointer).Elem())
	case "elements":
		return code.Elements(obj.(*types.Var))
	case "nil-check":
		return code.NilCheck(obj.Type())
	}
	var vars []*types.Var
	for _, name := range words[1:] {
		vars = append(vars, find(name).(*types.Var))
	}
	return code.Variables(vars)
}

// Each archive in testdata holds a package, and in its comment the cures to try
// on it. Its golden file has each candidate's diff, or the reason for declining.
func TestGolden(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files := map[string][]byte{}
			for _, f := range archive.Files {
				files[f.Name] = f.Data
			}
			var got strings.Builder
			for command := range strings.Lines(string(archive.Comment)) {
				fmt.Fprintf(&got, "=== %s", command)
				code := load(t, files, "amd64")
				changes, err := cure(code, command)
				if err != nil {
					fmt.Fprintf(&got, "declined: %v\n", err)
				}
				for _, ch := range changes {
					fmt.Fprintf(&got, "%s: %d bytes more for %s %q\n", ch.Title, ch.Added, ch.Object, ch.Warnings)
					after := apply(t, files, code, ch)
					for _, f := range archive.Files {
						if parts := strings.SplitN(string(diff.Diff("a", f.Data, "b", after[f.Name])), "\n", 4); len(parts) == 4 {
							got.WriteString(parts[3])
						}
					}
				}
			}
			golden.Check(t, strings.TrimSuffix(filepath.Base(name), ".txtar")+".golden", got.String())
		})
	}
}

func TestKeepsTheFilesForm(t *testing.T) {
	const before = "package p\n\n// T is hot.\ntype T struct {\n\ta, b int64 `k:\"v\"` // both\n}\n"
	const after = "package p\n\n// T is hot.\n//\n//hotline:isolate a from b\ntype T struct {\n" +
		"\ta int64     `k:\"v\"`\n\t_ [128]byte // keeps a and b on different cache lines\n\tb int64     `k:\"v\"` // both\n}\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string][2]string{
		"plain":        {before, after},
		"CRLF":         {crlf(before), crlf(after)},
		"BOM and CRLF": {"\ufeff" + crlf(before), "\ufeff" + crlf(after)},
		"not gofmt's": {
			"package p\nvar  x=1\ntype T struct {\n  a int64\n  b int64\n}",
			"package p\nvar  x=1\n//hotline:isolate a from b\ntype T struct {\n  a int64\n  _ [128]byte // keeps a and b on different cache lines\n  b int64\n}",
		},
	} {
		files := map[string][]byte{"p.go": []byte(c[0])}
		code := load(t, files, "amd64")
		changes, err := cure(code, "fields T a b")
		if err != nil {
			t.Fatal(err)
		}
		if d := cmp.Diff(c[1], string(apply(t, files, code, changes[0])["p.go"])); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}
