// Package reuse stops a function from making the same thing on every call.
//
// A value that is built from constants, and only ever read, is the same each time,
// so one copy can serve all calls (constant.go). A buffer that nothing can reach
// once the call has returned can be used by the next one, if it is cleared first
// (buffer.go).
package reuse

import (
	"go/ast"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// Pattern hoists constant values, and pools buffers.
var Pattern = pattern.Pattern{Name: "reuse", Find: find}

func find(p *pattern.Package) (all []pattern.Outcome) {
	for decl, at := range pattern.Nodes[*ast.FuncDecl](p.Root) {
		if decl.Recv == nil && (decl.Name.Name == "init" || decl.Name.Name == "_") {
			continue
		}
		f := function{p, at, decl.Name.Name}
		for node := range at.Preorder((*ast.CallExpr)(nil), (*ast.CompositeLit)(nil), (*ast.ValueSpec)(nil)) {
			if !f.isHot(node.Node()) {
				continue
			}
			if c := f.constant(node); c != nil {
				all = append(all, pattern.Offer(c.subject(), c.hoist))
			} else if b := f.buffer(node); b != nil {
				changes, err := b.plan()
				all = append(all, pattern.Outcome{Subject: b.name.Name + " in " + f.name, Changes: changes, Err: err})
			}
		}
	}
	return all
}

type function struct {
	*pattern.Package
	decl inspector.Cursor
	name string
}

func (f function) isHot(n ast.Node) bool {
	if lit, ok := n.(*ast.CompositeLit); ok {
		for _, element := range lit.Elts {
			if f.Wanted(element.Pos()) {
				return true
			}
		}
	}
	return f.Wanted(n.Pos())
}

// global returns a package-level name that begins with the function's.
func (f function) global(what string) string {
	lower := len(f.name) - len(strings.TrimLeft(f.name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	if lower > 1 && lower < len(f.name) {
		lower-- // the start of the word after an initialism
	}
	name := strings.ToLower(f.name[:lower]) + f.name[lower:]
	if ast.IsExported(name) {
		name = strings.ToLower(name)
	}
	return f.Fresh(f.Root, name+what)
}

// declared returns the variable and the statement, if at is all of the value in "x := value" or "var x = value".
func (f function) declared(at inspector.Cursor) (*ast.Ident, inspector.Cursor) {
	var name ast.Expr
	stmt := at.Parent()
	if spec, ok := at.Node().(*ast.ValueSpec); ok && len(spec.Names) == 1 && spec.Values == nil {
		name, stmt = spec.Names[0], stmt.Parent()
	}
	switch n := at.Parent().Node().(type) {
	case *ast.AssignStmt:
		if len(n.Lhs) == 1 {
			name = n.Lhs[0]
		}
	case *ast.ValueSpec:
		if len(n.Names) == 1 && n.Type == nil {
			name, stmt = n.Names[0], stmt.Parent().Parent()
		}
	}
	id, ok := name.(*ast.Ident)
	if decl, grouped := stmt.Node().(*ast.DeclStmt); !ok || f.Info.Defs[id] == nil || !pattern.InList(stmt) || grouped && decl.Decl.(*ast.GenDecl).Lparen.IsValid() {
		return nil, stmt
	}
	return id, stmt
}
