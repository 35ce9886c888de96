package reuse

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// localsOf returns the function's own names that a node uses.
func (f function) localsOf(n ast.Node) (locals []types.Object) {
	decl := f.decl.Node().(*ast.FuncDecl)
	ast.Inspect(n, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			obj := f.Info.Uses[id]
			if _, imported := obj.(*types.PkgName); obj != nil && !imported && decl.Pos() < obj.Pos() && obj.Pos() < decl.End() && obj != f.Info.Defs[decl.Name] {
				locals = append(locals, obj)
			}
		}
		return true
	})
	return locals
}

// isGlobal reports whether e means the same outside the function.
func (f function) isGlobal(e ast.Expr) bool { return f.localsOf(e) == nil }

// constantsOf returns the declarations of the function's constants that e rests on. It
// reports false if e uses any other local name, or if they cannot move out of the function.
func (f function) constantsOf(e ast.Expr) (decls []inspector.Cursor, ok bool) {
	for todo := f.localsOf(e); len(todo) > 0; todo = todo[1:] {
		at, _ := f.decl.FindByPos(todo[0].Pos(), todo[0].Pos()+1)
		for at = range at.Enclosing((*ast.DeclStmt)(nil)) {
			break
		}
		if _, constant := todo[0].(*types.Const); !constant || !pattern.InList(at) || !f.canMove(at) {
			return nil, false
		}
		if !slices.Contains(decls, at) {
			decls, todo = append(decls, at), append(todo, f.localsOf(at.Node())...)
		}
	}
	slices.SortFunc(decls, func(a, b inspector.Cursor) int { return int(a.Node().Pos() - b.Node().Pos()) })
	return decls, true
}

// canMove reports whether the names that a statement declares are unexported, and are
// nowhere in the package the names of anything else.
func (f function) canMove(stmt inspector.Cursor) bool {
	for id := range pattern.Nodes[*ast.Ident](stmt) {
		obj := f.Info.Defs[id]
		if obj == nil || id.Name == "_" {
			continue
		}
		if token.IsExported(id.Name) || id.Name == "init" || id.Name == "main" || !f.IsUnique(obj) {
			return false
		}
	}
	return true
}
