package reuse

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// hoistFallible hoists the pattern out of a call that also returns an error, which is known to be nil.
func (c *constant) hoistFallible(e *pattern.Edit, v ssa.Value) (*pattern.Change, error) {
	call := c.expr.(*ast.CallExpr)
	fun, qualified := call.Fun.(*ast.SelectorExpr)
	assign, ok := c.at.Parent().Node().(*ast.AssignStmt)
	if !ok || !qualified {
		return nil, c.Decline(call.Pos(), "the error from %s is passed on", c.Text(call.Fun))
	}
	if failure := c.Text(assign.Lhs[1]); failure != "_" {
		next, _ := c.at.Parent().NextSibling()
		id, _ := assign.Lhs[1].(*ast.Ident)
		if !next.Valid() || !pattern.InList(c.at.Parent()) || c.Info.Defs[id] == nil || !c.onlyChecks(next, id) {
			return nil, c.Decline(call.Pos(), "the error from %s is not only checked by the next statement", c.Text(call.Fun))
		}
		e.Remove(next.Node())
	}
	name := c.global(c.kind)
	e.Span(assign.Lhs[0].End(), assign.Lhs[1].End(), "")
	if len(call.Args) == 2 {
		e.Span(call.Pos(), call.Args[1].Pos(), name+"."+fun.Sel.Name+"(")
	} else {
		for _, use := range pattern.Users(v) {
			if result := use.(*ssa.Extract); result.Index == 0 {
				if err := c.unchanged(result); err != nil {
					return nil, err
				}
			}
		}
		e.Replace(call, name)
	}
	e.DeclareAbove(c.at, "var "+name+" = "+c.Text(fun.X)+".MustCompile("+c.Text(call.Args[0])+")")
	return e.Change("build " + c.subject() + " once, as " + name)
}

// onlyChecks reports whether stmt is "if err != nil {...}", and has all the uses of err.
func (c *constant) onlyChecks(stmt inspector.Cursor, err *ast.Ident) bool {
	test, ok := stmt.Node().(*ast.IfStmt)
	return ok && test.Init == nil && test.Else == nil && c.Text(test.Cond) == err.Name+" != nil" &&
		!slices.ContainsFunc(c.Uses(c.Info.Defs[err]), func(use inspector.Cursor) bool { return !stmt.Contains(use) })
}
