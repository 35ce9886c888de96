package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/internal/layout"
)

// checkContracts reports an error if anything relies on the layout of the type
// that is accepts, which is declared at decl, or of a type that holds it.
func (c *Code) checkContracts(name string, is func(types.Type) bool, decl site) error {
	if ast.IsGenerated(decl.file()) {
		return fmt.Errorf("%s is declared in a generated file, %s: change its generator", name, c.where(decl.Node().Pos()))
	}
	k := contracts{c, is}
	for s := range c.all((*ast.StructType)(nil), (*ast.CallExpr)(nil), (*ast.FuncDecl)(nil), (*ast.TypeSpec)(nil)) {
		var reason string
		switch n := s.Node().(type) {
		case *ast.StructType:
			reason = k.structure(s, n)
		case *ast.CallExpr:
			reason = k.call(s, n)
		case *ast.FuncDecl:
			if n.Body == nil && slices.ContainsFunc(slices.Collect(s.Preorder((*ast.Field)(nil))), func(f cursor) bool {
				return k.reaches(s.typeOf(f.Node().(*ast.Field).Type))
			}) {
				reason = "it is passed to " + n.Name.Name + ", which is written in assembly or linked by name"
			}
		case *ast.TypeSpec:
			if len(s.Assembly) > 0 && k.holds(s.typeOf(n.Type)) {
				if file := c.inAssembly(s.Unit, `\b`+n.Name.Name+`_\w`); file != "" {
					reason = "the assembly in " + file + " uses its offsets"
				}
			}
		}
		if reason != "" {
			return fmt.Errorf("the layout of %s is a contract: %s (%s)", name, reason, c.where(s.Node().Pos()))
		}
	}
	return nil
}

// inAssembly returns the name of an assembly file of u that matches pattern.
func (c *Code) inAssembly(u *Unit, pattern string) string {
	re := regexp.MustCompile(pattern)
	for _, name := range u.Assembly {
		if src, err := c.ReadFile(name); err == nil && re.Match(src) {
			return filepath.Base(name)
		}
	}
	return ""
}

type contracts struct {
	*Code
	is func(types.Type) bool
}

// holds reports whether a value of t has the type inside it.
func (k contracts) holds(t types.Type) bool { return layout.Holds(t, k.is) }

// reaches is like holds, but also looks through a pointer or a slice.
func (k contracts) reaches(t types.Type) bool {
	t = deref(t)
	if s, ok := t.Underlying().(*types.Slice); ok {
		t = deref(s.Elem())
	}
	return k.holds(t)
}

func (k contracts) structure(s site, n *ast.StructType) string {
	if !k.holds(s.typeOf(n)) {
		return ""
	}
	for _, f := range n.Fields.List {
		if named, ok := types.Unalias(s.typeOf(f.Type)).(*types.Named); ok && named.String() == "structs.HostLayout" {
			return "it is marked structs.HostLayout"
		}
		t := f.Type
		if array, ok := t.(*ast.ArrayType); ok && array.Len != nil {
			t = array.Elt
		}
		if isC(t) {
			return "it has a C field, through cgo"
		}
	}
	return ""
}

// isC reports whether e is C.name or *C.name.
func isC(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return isC(e.X)
	case *ast.SelectorExpr:
		x, ok := e.X.(*ast.Ident)
		return ok && x.Name == "C"
	}
	return false
}

func (k contracts) call(s site, call *ast.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	mentions := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return k.reaches(s.typeOf(arg)) })
	switch from := s.calleePath(call); {
	case from == "encoding/binary" && mentions:
		return "encoding/binary reads or writes it"
	case from == "unsafe" && s.calleeName(call) == "Offsetof":
		if sel, ok := ast.Unparen(call.Args[0]).(*ast.SelectorExpr); ok && k.reaches(s.typeOf(sel.X)) {
			return "unsafe.Offsetof is taken of a field"
		}
	case isUnsafePointer(s.typeOf(call)) && s.Info.Types[call.Fun].IsType():
		return k.unsafePointer(s, s.typeOf(call.Args[0]))
	}
	if s.Info.Types[call.Fun].IsType() && k.reaches(s.typeOf(call)) {
		if inner, ok := ast.Unparen(call.Args[0]).(*ast.CallExpr); ok && s.calleePath(inner) == "unsafe" && s.calleeName(inner) == "Add" {
			return "it is reached by unsafe pointer arithmetic"
		}
	}
	return ""
}

// unsafePointer judges the conversion at s, from the given type to
// unsafe.Pointer, by what is done with the result. Storing the pointer, as
// lock-free code does, says nothing of the layout.
func (k contracts) unsafePointer(s site, from types.Type) string {
	outer, use := s.enclosingCall()
	if use == nil {
		return ""
	}
	to, converted := s.typeOf(use), s.Info.Types[use.Fun].IsType()
	_, toPointer := to.Underlying().(*types.Pointer)
	switch {
	case converted && toPointer && (k.reaches(from) || k.reaches(to)) && !types.Identical(from, to):
		return "its memory is read as another type, through unsafe.Pointer"
	case !k.reaches(from):
	case isC(use.Fun):
		return "it is passed to C, through cgo"
	case s.calleePath(use) == "unsafe":
		return "it is reached by unsafe pointer arithmetic"
	case converted:
		if sum, ok := outer.Parent().Node().(*ast.BinaryExpr); ok && (sum.Op == token.ADD || sum.Op == token.SUB) {
			return "it is reached by unsafe pointer arithmetic"
		}
		if _, call := outer.enclosingCall(); call != nil && systemCall.MatchString(s.calleeName(call)) {
			return "it is passed to a system call"
		}
	}
	return ""
}

var systemCall = regexp.MustCompile(`(?i)syscall|ioctl|^call$`)

func isUnsafePointer(t types.Type) bool { return t.Underlying() == types.Typ[types.UnsafePointer] }

// enclosingCall returns the call or conversion that s is an argument of.
func (s site) enclosingCall() (site, *ast.CallExpr) {
	for {
		s = s.parent()
		if _, ok := s.Node().(*ast.ParenExpr); !ok {
			call, _ := s.Node().(*ast.CallExpr)
			return s, call
		}
	}
}

func (u *Unit) calleePath(call *ast.CallExpr) string {
	if obj := typeutil.Callee(u.Info, call); obj != nil && obj.Pkg() != nil {
		return obj.Pkg().Path()
	}
	return ""
}

func (u *Unit) calleeName(call *ast.CallExpr) string {
	switch fun := ast.Unparen(call.Fun).(type) {
	case *ast.Ident:
		return fun.Name
	case *ast.SelectorExpr:
		return fun.Sel.Name
	}
	return ""
}

// builtin returns the name of the built-in function that call calls, if any.
func (u *Unit) builtin(call *ast.CallExpr) string {
	if b, ok := typeutil.Callee(u.Info, call).(*types.Builtin); ok && b.Pkg() == nil {
		return b.Name()
	}
	return ""
}
