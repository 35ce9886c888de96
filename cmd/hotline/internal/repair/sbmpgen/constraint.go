package sbmpgen

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// builds returns the build constraint under which the package declares a type as
// it does in this build, or "" if there is none. Files for other builds that
// repeat the declaration count too, since they share the one generated file.
func (p *Package) builds(typeName string) string {
	var choices []string
	var want string
	for _, name := range p.files {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || file.Name.Name != p.types.Name() {
			continue
		}
		definition := definitionIn(file, typeName)
		if definition == "" || want != "" && definition != want {
			continue
		}
		terms := append(nameTerms(filepath.Base(name)), textTerms(file)...)
		if len(terms) == 0 {
			return ""
		}
		choices, want = append(choices, "("+strings.Join(terms, ") && (")+")"), definition
	}
	slices.Sort(choices) // so that each of those builds generates the same file
	return strings.Join(choices, " || ")
}

// definitionIn returns the text of a type that the file declares, or "".
func definitionIn(file *ast.File, typeName string) string {
	for _, decl := range file.Decls {
		if group, ok := decl.(*ast.GenDecl); ok {
			for _, spec := range group.Specs {
				if t, ok := spec.(*ast.TypeSpec); ok && t.Name.Name == typeName {
					return types.ExprString(t.Type)
				}
			}
		}
	}
	return ""
}

// nameTerms returns the GOOS and GOARCH that a file's name asks for. Package
// build knows which words are such, but tells only whether a name matches.
func nameTerms(base string) []string {
	stem, _, _ := strings.Cut(base, ".")
	words := strings.Split(stem, "_")
	ctx := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	for n := range min(3, len(words)) {
		ctx.BuildTags = words[len(words)-n:]
		if ok, _ := ctx.MatchFile("", base); ok {
			return ctx.BuildTags
		}
	}
	return nil
}

// textTerms returns the constraints that a file's text puts on it.
func textTerms(file *ast.File) (terms []string) {
	var modern, legacy []string
	for _, group := range file.Comments {
		for _, c := range group.List {
			switch expr, err := constraint.Parse(c.Text); {
			case err != nil || c.Pos() > file.Package:
			case constraint.IsGoBuild(c.Text):
				modern = append(modern, expr.String())
			case group != file.Doc:
				legacy = append(legacy, expr.String())
			}
		}
	}
	if terms = modern; terms == nil {
		terms = legacy
	}
	if slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return i.Path.Value == `"C"` }) {
		terms = append(terms, "cgo")
	}
	return terms
}
