package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
)

// checkContracts reports an error if anything relies on the layout of the type
// that is accepts, which is declared at decl, or of a type that holds it.
//
// Package exposure follows the type's values forward, to whoever may look at them.
// These are the contracts that no such value reveals: declarations, offsets, the
// addresses of single fields, and memory that was something else before it was cast
// to the type. Both catch a pointer to the type that is cast or stepped; this check
// comes first because it needs no graph.
func (c *Code) checkContracts(name string, is func(types.Type) bool, decl site) error {
	if ast.IsGenerated(decl.file()) {
		return fmt.Errorf("%s is declared in a generated file, %s: change its generator", name, c.where(decl.Node().Pos()))
	}
	k := contracts{c, is}
	for s := range c.all((*ast.StructType)(nil), (*ast.CallExpr)(nil), (*ast.BinaryExpr)(nil), (*ast.FuncDecl)(nil), (*ast.TypeSpec)(nil), (*ast.ValueSpec)(nil)) {
		var reason string
		switch n := s.Node().(type) {
		case *ast.StructType:
			reason = k.structure(s, n)
		case *ast.CallExpr:
			reason = k.call(s, n)
		case *ast.BinaryExpr:
			if isArithmetic(value{s.Unit, n, 0}) && k.steppedFrom(s, n) {
				reason = byArithmetic
			}
		case *ast.FuncDecl:
			if n.Body == nil && slices.ContainsFunc(slices.Collect(s.Preorder((*ast.Field)(nil))), func(f cursor) bool {
				return k.reaches(s.typeOf(f.Node().(*ast.Field).Type))
			}) {
				reason = "it is passed to " + n.Name.Name + ", which is written in assembly or linked by name"
			}
		case *ast.ValueSpec:
			for _, id := range n.Names {
				if v, ok := s.Info.Defs[id].(*types.Var); ok && v.Parent() == s.Pkg.Scope() && k.reaches(v.Type()) {
					reason = cmp.Or(reason, c.usedByName(s.Unit, v))
				}
			}
		case *ast.TypeSpec:
			if len(s.Assembly) > 0 && k.holds(s.typeOf(n.Type)) {
				if file := c.inAssembly(s.Unit, `\b`+n.Name.Name+`_\w`); file != "" {
					reason = "the assembly in " + file + " uses its offsets"
				}
			}
		}
		if reason != "" {
			return fmt.Errorf("other code depends on the layout of %s: %s (%s)", name, reason, c.where(s.Node().Pos()))
		}
	}
	return nil
}

// usedByName says how the package-level variable v of u is used without its Go type, or returns "".
func (c *Code) usedByName(u *Unit, v *types.Var) string {
	if file := c.inAssembly(u, `·`+v.Name()+`\b`); file != "" {
		return "the assembly in " + file + " uses " + v.Name()
	}
	linked := regexp.MustCompile(`^//go:linkname\s+(` + v.Name() + `|\S+\s+` + regexp.QuoteMeta(v.Pkg().Path()+"."+v.Name()) + `)(\s|$)`)
	for s := range c.all((*ast.File)(nil)) {
		for _, group := range s.Node().(*ast.File).Comments {
			if slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return linked.MatchString(c.Text) }) {
				return v.Name() + " is linked by name at " + c.where(group.Pos())
			}
		}
	}
	return ""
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

// isC reports whether e is C.name or *C.name, as written or as cgo rewrites it.
func isC(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return isC(e.X)
	case *ast.Ident:
		return strings.HasPrefix(e.Name, "_Cfunc_") || strings.HasPrefix(e.Name, "_Ctype_")
	case *ast.SelectorExpr:
		x, ok := e.X.(*ast.Ident)
		return ok && x.Name == "C"
	}
	return false
}

const byArithmetic = "it is reached by unsafe pointer arithmetic"

// call judges a call or conversion. Storing an unsafe.Pointer and converting it
// back, as lock-free code does, says nothing of the layout.
func (k contracts) call(s site, call *ast.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	switch {
	case s.callsUnsafe(call, "Offsetof"):
		if sel, ok := ast.Unparen(call.Args[0]).(*ast.SelectorExpr); ok && k.reaches(s.typeOf(sel.X)) {
			return "unsafe.Offsetof is taken of a field"
		}
	case s.callsUnsafe(call, "Add"):
		if k.steppedFrom(s, call.Args[0]) {
			return byArithmetic
		}
	case s.Info.Types[call.Fun].IsType() && !isC(call.Fun):
		return k.conversion(s, call)
	default:
		if callee := k.foreign(s.Unit, call); callee != "" && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			return slices.ContainsFunc(k.origins(s.Unit, arg), k.disguises)
		}) {
			return "it is passed to " + callee
		}
	}
	return ""
}

// disguises reports whether v makes an unsafe.Pointer of a pointer to the type.
func (k contracts) disguises(v value) bool {
	pointer := madeUnsafe(v)
	return pointer != nil && k.reaches(v.typeOf(pointer))
}

// steppedFrom reports whether arithmetic on e starts at the type, or at a field
// of it that has no elements to step through.
func (k contracts) steppedFrom(s site, e ast.Expr) bool {
	return slices.ContainsFunc(k.origins(s.Unit, e), func(v value) bool {
		field, ok := addressed(v).(*ast.SelectorExpr)
		return k.disguises(v) || ok && k.is(deref(v.typeOf(field.X))) && ElementOf(v.typeOf(field)) == nil
	})
}

func (k contracts) conversion(s site, call *ast.CallExpr) string {
	from, to := s.typeOf(call.Args[0]), s.typeOf(call.Fun)
	if isStruct(deref(from)) && isStruct(deref(to)) && k.is(deref(from)) != k.is(deref(to)) {
		return "it is converted to or from another struct type"
	}
	if _, pointer := to.Underlying().(*types.Pointer); !pointer || !isUnsafePointer(from) && from != types.Typ[types.Invalid] {
		return ""
	}
	for _, v := range k.origins(s.Unit, call.Args[0]) {
		pointer := madeUnsafe(v)
		source, _ := v.expr.(*ast.CallExpr)
		switch {
		case pointer != nil && (k.reaches(to) || k.disguises(v)) && !samePointee(v.typeOf(pointer), to):
			return "its memory is read as another type, through unsafe.Pointer"
		case !k.reaches(to):
		case isArithmetic(v):
			return byArithmetic
		case source != nil && k.foreign(v.Unit, source) != "":
			return "its memory comes from " + k.foreign(v.Unit, source)
		}
	}
	return ""
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

// samePointee is like [types.Identical], but holds across units and type arguments.
func samePointee(a, b types.Type) bool {
	x, ok1 := deref(a).Underlying().(*types.Struct)
	y, ok2 := deref(b).Underlying().(*types.Struct)
	return types.Identical(a, b) || ok1 && ok2 && sameStruct(x, y)
}

func (u *Unit) calleePath(call *ast.CallExpr) string {
	if obj := typeutil.Callee(u.Info, call); obj != nil && obj.Pkg() != nil {
		return obj.Pkg().Path()
	}
	return ""
}

func (u *Unit) callsUnsafe(call *ast.CallExpr, names ...string) bool {
	return slices.Contains(names, u.calleeName(call)) && u.calleePath(call) == "unsafe"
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
