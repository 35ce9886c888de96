package analyzer

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// fewRounds is the number of iterations below which contention is not worth a report.
const fewRounds = 1000

// quickPackages have functions that take nanoseconds, like a cache miss.
var quickPackages = []string{"sync/atomic", "math", "math/bits", "math/rand", "math/rand/v2", "unicode", "unicode/utf8"}

// tight reports whether a loop may run many iterations, each so short that a
// cache miss would matter.
func (w *workers) tight(loop ast.Node, body *ast.BlockStmt) bool {
	var bound ast.Expr
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		switch t := w.typeOf(loop.X).Underlying().(type) {
		case *types.Chan, *types.Signature:
			return false
		case *types.Array:
			if t.Len() < fewRounds {
				return false
			}
		}
		bound = loop.X
	case *ast.ForStmt:
		if loop.Cond != nil && !w.quick(loop.Cond, 0) {
			return false
		}
		if cond, ok := loop.Cond.(*ast.BinaryExpr); ok && (cond.Op == token.LSS || cond.Op == token.LEQ) {
			bound = cond.Y
		}
	}
	if v := w.TypesInfo.Types[bound].Value; v != nil {
		if n, _ := constant.Int64Val(constant.ToInt(v)); n < fewRounds {
			return false
		}
	}
	return !leaves(body) && w.quick(body, 0)
}

// leaves reports whether a block ends by leaving its loop.
func leaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch last := block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BranchStmt:
		return last.Tok == token.BREAK
	}
	return false
}

// quick reports whether root neither waits, loops, nor calls what might.
func (w *workers) quick(root ast.Node, depth int) bool {
	quick := true
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.GoStmt, *ast.SendStmt:
			quick = false
		case *ast.UnaryExpr:
			quick = quick && n.Op != token.ARROW
		case *ast.SelectStmt:
			i := slices.IndexFunc(n.Body.List, func(s ast.Stmt) bool { return s.(*ast.CommClause).Comm == nil })
			quick = quick && i >= 0 && w.quick(n.Body.List[i], depth)
			return false
		case *ast.CallExpr:
			quick = quick && w.quickCall(n, depth)
		}
		return quick
	})
	return quick
}

func (w *workers) quickCall(call *ast.CallExpr, depth int) bool {
	if tv := w.TypesInfo.Types[call.Fun]; tv.IsType() || tv.IsBuiltin() {
		return true
	}
	fn := typeutil.StaticCallee(w.TypesInfo, call)
	if fn == nil || fn.Pkg() == nil {
		return false
	}
	if isLocking(fn) { // a lock that all the workers take costs more than their sharing
		return w.receiver(call).shared == nil
	}
	if decl := w.declOf(fn); decl != nil {
		return decl.Body != nil && depth < maxDepth && w.quick(decl.Body, depth+1)
	}
	return slices.Contains(quickPackages, fn.Pkg().Path())
}

// declOf returns fn's declaration, if it is in this package.
func (c *checker) declOf(fn *types.Func) *ast.FuncDecl {
	if c.funcs == nil {
		c.funcs = map[*types.Func]*ast.FuncDecl{}
		for cur := range c.root.Preorder((*ast.FuncDecl)(nil)) {
			decl := cur.Node().(*ast.FuncDecl)
			if obj, ok := c.TypesInfo.Defs[decl.Name].(*types.Func); ok {
				c.funcs[obj] = decl
			}
		}
	}
	return c.funcs[fn.Origin()]
}
