package sbmpgen

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
)

// declarations returns every name that the package declares, in any build or
// test, since the generated file must compile with each of them.
func (p *Package) declarations() map[string]bool {
	declared := map[string]bool{}
	entries, _ := os.ReadDir(p.dir) // the go command has just read it
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") {
			continue
		}
		file, _ := parser.ParseFile(token.NewFileSet(), filepath.Join(p.dir, entry.Name()), nil, parser.SkipObjectResolution)
		if file == nil || file.Name.Name != p.types.Name() {
			continue
		}
		for _, decl := range file.Decls {
			for _, name := range namesIn(decl) {
				if !strings.HasSuffix(entry.Name(), codeSuffix) || !strings.HasPrefix(name.Name, guardPrefix) {
					declared[name.Name] = true
				}
			}
		}
	}
	return declared
}

func namesIn(decl ast.Decl) (names []*ast.Ident) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil {
			names = append(names, decl.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return names
}

// free returns a name that nothing else in the file's scope has.
func (e *emitter) free(name string) string {
	for e.declared[name] || e.taken[name] || types.Universe.Lookup(name) != nil {
		name += "_"
	}
	e.taken[name] = true
	return name
}

// imported returns the name under which the file imports a package.
func (e *emitter) imported(path, name string) string {
	if e.imports[path] == "" {
		e.imports[path] = e.free(name)
	}
	return e.imports[path]
}

// builtin returns a predeclared name or, if the package has taken it, its
// stand-in in package builtin.
func (e *emitter) builtin(name string) string {
	return e.builtinOr(name, strings.ToUpper(name[:1])+name[1:])
}

func (e *emitter) builtinOr(name, standIn string) string {
	if !e.declared[name] {
		return name
	}
	return e.imported(wirePath+"/builtin", "builtin") + "." + standIn
}

// length returns the expression for the length of a string or slice.
func (e *emitter) length(s step) string {
	if s.from.Kind == kindString {
		return e.builtinOr("len", "LenString") + "(" + s.expr + ")"
	}
	return e.builtin("len") + "(" + s.expr + ")"
}
