package pattern

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// fixImports adds and removes the imports that the patterns' edits use and stop using.
func fixImports(src []byte) []byte {
	for _, imported := range []string{"sync/atomic", "sync"} {
		src = fixImport(src, imported)
	}
	return src
}

func fixImport(src []byte, imported string) []byte {
	fset := token.NewFileSet()
	f, err := parser.ParseFile(fset, "", src, parser.ParseComments)
	if err != nil {
		return src // the caller's type check reports it
	}
	splice := func(pos, end token.Pos, text string) []byte {
		return rewrite.Splice(src, []rewrite.TextEdit{{Start: fset.File(f.Pos()).Offset(pos), End: fset.File(f.Pos()).Offset(end), Text: text}})
	}
	text := func(n ast.Node) string { return string(src[n.Pos()-f.FileStart : n.End()-f.FileStart]) }
	uses := func(name string) (found bool) {
		ast.Inspect(f, func(n ast.Node) bool {
			if sel, ok := n.(*ast.SelectorExpr); ok {
				id, ok := sel.X.(*ast.Ident)
				found = found || ok && id.Name == name && id.Obj == nil
			}
			return !found
		})
		return found
	}
	quoted, missing := strconv.Quote(imported), uses(path.Base(imported))
	var first *ast.GenDecl
	for _, decl := range f.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.IMPORT {
			break
		}
		if first == nil {
			first = group
		}
		for _, spec := range group.Specs {
			spec := spec.(*ast.ImportSpec)
			name := path.Base(strings.Trim(spec.Path.Value, "\"`"))
			if spec.Name != nil {
				name = spec.Name.Name
			}
			missing = missing && name != path.Base(imported)
			if spec.Path.Value != quoted || name == "_" || name == "." || uses(name) {
				continue
			}
			switch i := slices.Index(group.Specs, ast.Spec(spec)); {
			case len(group.Specs) == 1:
				return splice(group.Pos(), group.End(), "")
			case len(group.Specs) == 2 && !strings.Contains(text(group), "//"):
				return splice(group.Lparen, group.End(), text(group.Specs[1-i]))
			}
			file := fset.File(f.Pos())
			line := file.PositionFor(spec.Pos(), false).Line
			return splice(file.LineStart(line), file.LineStart(line+1), "")
		}
	}
	switch {
	case !missing:
		return src
	case first == nil:
		return splice(f.Name.End(), f.Name.End(), "\n\nimport "+quoted)
	case !first.Lparen.IsValid():
		lines := []string{text(first.Specs[0]), quoted}
		slices.Sort(lines)
		return splice(first.Specs[0].Pos(), first.End(), "(\n\t"+strings.Join(lines, "\n\t")+"\n)")
	}
	// It goes after the last package of the standard library that sorts before it.
	at := first.Lparen + 1
	for _, spec := range first.Specs {
		spec := spec.(*ast.ImportSpec)
		if strings.Contains(spec.Path.Value, ".") || spec.Path.Value > quoted {
			break
		}
		if at = spec.End(); spec.Comment != nil {
			at = spec.Comment.End()
		}
	}
	return splice(at, at, "\n\t"+quoted)
}
