package rewrite

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"

	"golang.org/x/tools/go/types/typeutil"
)

func isUnsafePointer(t types.Type) bool { return t.Underlying() == types.Typ[types.UnsafePointer] }

// madeUnsafe returns x if v is unsafe.Pointer(x) and x is not one already, or nil.
func madeUnsafe(v value) ast.Expr {
	call, ok := v.expr.(*ast.CallExpr)
	if ok && len(call.Args) == 1 && v.Info.Types[call.Fun].IsType() && isUnsafePointer(v.typ()) && !isUnsafePointer(v.typeOf(call.Args[0])) {
		return call.Args[0]
	}
	return nil
}

// addressed returns x if v is &x, or nil.
func addressed(v value) ast.Expr {
	if e, ok := v.expr.(*ast.UnaryExpr); ok && e.Op == token.AND {
		return ast.Unparen(e.X)
	}
	return nil
}

// isArithmetic reports whether v may be an address that was moved.
func isArithmetic(v value) bool {
	switch e := v.expr.(type) {
	case *ast.BinaryExpr:
		return (e.Op == token.ADD || e.Op == token.SUB) && v.typ().Underlying() == types.Typ[types.Uintptr]
	case *ast.CallExpr:
		return v.callsUnsafe(e, "Add")
	}
	return false
}

var systemCall = regexp.MustCompile(`(?i)syscall|ioctl|^mmap|^call$`)

// foreign describes the callee of call if it does not go by Go's types, or is empty.
func (c *Code) foreign(u *Unit, call *ast.CallExpr) string {
	if isC(call.Fun) {
		return "C, through cgo"
	}
	if systemCall.MatchString(u.calleeName(call)) {
		return "a system call"
	}
	if fn := typeutil.StaticCallee(u.Info, call); fn != nil {
		if s, ok := c.declaration(fn); ok {
			if decl, ok := s.Parent().Node().(*ast.FuncDecl); ok && decl.Body == nil {
				return "the assembly or linked function " + fn.Name()
			}
		}
	}
	return ""
}

// basePointers returns the index expressions whose address, or that of a part,
// may be used to reach the neighbouring elements, and the function that may do so.
// It also returns those whose address goes to a function that it cannot read.
func (c *Code) basePointers() (bases, unread map[ast.Node]string) {
	bases, unread = map[ast.Node]string{}, map[ast.Node]string{}
	for s := range c.all((*ast.CallExpr)(nil)) {
		call := s.Node().(*ast.CallExpr)
		steps := c.foreign(s.Unit, call) != "" || s.callsUnsafe(call, "Slice", "String") || madeUnsafe(value{s.Unit, call, 0}) != nil
		if !steps && !c.opaque(s.Unit, call) {
			continue
		}
		for _, arg := range call.Args {
			for _, v := range c.origins(s.Unit, arg) {
				for _, e := range v.enclosingElements(addressed(v)) {
					// Where the callee cannot be read, &xs[0] is the idiom that gives it away.
					if steps || v.isZero(e.Index) {
						bases[e] = types.ExprString(call.Fun)
					} else {
						unread[e] = types.ExprString(call.Fun)
					}
				}
			}
		}
	}
	return bases, unread
}

// opaque reports whether call's callee is outside the units, and is not known to
// keep to the value that a pointer points at.
func (c *Code) opaque(u *Unit, call *ast.CallExpr) bool {
	fn := typeutil.StaticCallee(u.Info, call)
	if fn == nil || fn.Pkg() == nil || fn.Pkg().Path() == "sync" || fn.Pkg().Path() == "sync/atomic" {
		return false
	}
	_, seen := c.declaration(fn)
	return !seen
}

// enclosingElements returns the elements that e is, or lies inside.
func (u *Unit) enclosingElements(e ast.Expr) []*ast.IndexExpr {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		if _, inline := u.typeOf(e.X).Underlying().(*types.Array); inline {
			return append(u.enclosingElements(e.X), e)
		}
		return []*ast.IndexExpr{e}
	case *ast.SelectorExpr:
		if isStruct(u.typeOf(e.X)) {
			return u.enclosingElements(e.X)
		}
	}
	return nil
}

func (u *Unit) isZero(e ast.Expr) bool {
	v := u.Info.Types[e].Value
	return v != nil && v.Kind() == constant.Int && constant.Sign(v) == 0
}
