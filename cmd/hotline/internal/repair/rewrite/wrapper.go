package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// A wrapper is a new struct type that holds one value and its padding. It is
// the cure where the value's own type cannot be padded.
type wrapper struct {
	name     string
	field    string
	embedded bool // so that selectors need no change
	inner    types.Type
}

// newWrapper names a wrapper after the inner type or, if that is taken, after its user.
func (c *Code) newWrapper(u *Unit, inner types.Type, user string) (*wrapper, error) {
	if !layout.Sized(inner) {
		return nil, fmt.Errorf("the size of %s depends on a type argument", layout.TypeString(inner))
	}
	w := &wrapper{field: "v", inner: inner}
	base := "Value"
	if t, ok := inner.(interface{ Obj() *types.TypeName }); ok {
		if obj := t.Obj(); obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope() {
			return nil, fmt.Errorf("%s is declared inside a function", obj.Name())
		}
		base = t.Obj().Name()
		// A field or method of the type's own name would be hidden by embedding.
		if _, ok := inner.Underlying().(*types.Struct); ok {
			if clash, _, _ := types.LookupFieldOrMethod(inner, true, u.Pkg, base); clash == nil {
				w.field, w.embedded = base, true
			}
		}
	} else if b, ok := inner.(*types.Basic); ok {
		base = b.Name()
	}
	taken := func() bool { return u.declares(w.name) || slices.Contains(c.Reserved, w.name) }
	if w.name = paddedName(base); taken() {
		w.name = paddedName(user)
	}
	for i := 2; taken(); i++ {
		w.name = fmt.Sprint(paddedName(user), i)
	}
	return w, nil
}

func paddedName(base string) string {
	runes := []rune(base)
	runes[0] = unicode.ToUpper(runes[0])
	return "padded" + string(runes)
}

func (u *Unit) declares(name string) bool {
	for id := range u.Info.Defs {
		if id.Name == name {
			return true
		}
	}
	return false
}

// filling returns the pad that makes w's values fit.
func (w *wrapper) filling(sizes types.Sizes, fits fit) filling {
	return fillingFor(types.NewStruct([]*types.Var{types.NewField(0, nil, w.field, w.inner, false)}, nil), sizes, fits)
}

// declare adds w's declaration after the package-level declaration around s.
// The text spells the inner type as s's file does.
func (w *wrapper) declare(c *Code, ch *Change, s site, text string, pads ...filling) {
	ch.Names = append(ch.Names, w.name)
	var b strings.Builder
	fmt.Fprintf(&b, "\n// %s keeps its value on cache lines of its own, against false sharing.\n//\n%s\n", w.name, padding.Isolate)
	fmt.Fprintf(&b, "type %s struct {\n", w.name)
	if !w.embedded {
		text = w.field + " " + text
	}
	fields := []string{text}
	for _, pad := range pads {
		if field, _, _ := strings.Cut(pad.field(""), " //"); pad.front {
			fields = append([]string{field}, fields...)
		} else {
			fields = append(fields, field)
		}
	}
	fmt.Fprintf(&b, "\t%s\n}\n", strings.Join(fields, "\n\t"))

	end := s.topLevel().Node().End()
	at, rest := c.nextLine(end), c.text(end, c.nextLine(end))
	if !strings.HasSuffix(rest, "\n") || strings.Contains(rest, "/*") || strings.HasPrefix(strings.TrimSpace(rest), ";") {
		ch.insert(end, "\n"+b.String())
		return
	}
	ch.insert(at, b.String())
}

// unwrap makes the expression at s, which is now a w, stand for its value.
func (w *wrapper) unwrap(ch *Change, s site) {
	if sel, ok := s.Parent().Node().(*ast.SelectorExpr); !ok || !w.embedded || sel.X != s.Node() {
		ch.insert(s.Node().End(), "."+w.field)
	}
}

// wrap makes a w of the value e.
func (w *wrapper) wrap(ch *Change, e ast.Expr) {
	ch.insert(e.Pos(), w.name+"{"+w.field+": ")
	ch.insert(e.End(), "}")
}

// Allocations pads each new(T) and &T{...} of the type t in the unit u, and
// leaves the type as it is.
func (c *Code) Allocations(u *Unit, t types.Type) ([]*Change, error) {
	w, err := c.newWrapper(u, t, "object")
	if err != nil {
		return nil, err
	}
	pad := w.filling(c.Sizes, single)
	if pad.bytes == 0 {
		return nil, errAlreadyPadded
	}
	name := layout.TypeString(t)
	ch := &Change{Title: fmt.Sprintf("allocate %s in a struct of %d bytes", name, pad.size), Object: "each " + name, Added: pad.size - c.Sizes.Sizeof(t)}
	var spelled []site
	for cur := range u.root().Preorder((*ast.CallExpr)(nil), (*ast.UnaryExpr)(nil)) {
		s := site{u, cur}
		if types.TypeString(deref(s.typeOf(cur.Node().(ast.Expr))), nil) != types.TypeString(t, nil) {
			continue
		}
		if syntax := w.allocate(ch, s); syntax != nil {
			spelled = append(spelled, s.child(syntax))
		}
	}
	if spelled == nil {
		return nil, fmt.Errorf("package %s has no new(%s) or &%[2]s{} to pad", u.Pkg.Name(), name)
	}
	home, err := c.commonSite(spelled)
	if err != nil {
		return nil, err
	}
	w.declare(c, ch, home, c.source(home.Node()), pad)
	return candidates(func() (*Change, error) { return c.finish(ch) })
}

// allocate rewrites the allocation at s, if it is one, and returns its type's syntax.
func (w *wrapper) allocate(ch *Change, s site) ast.Expr {
	if _, ok := s.Parent().Node().(*ast.SelectorExpr); ok {
		return nil // new(T).f would bind differently
	}
	switch n := s.Node().(type) {
	case *ast.CallExpr:
		if s.builtin(n) == "new" && s.Info.Types[n.Args[0]].IsType() {
			ch.replace(n.Pos(), n.End(), fmt.Sprintf("&new(%s).%s", w.name, w.field))
			return n.Args[0]
		}
	case *ast.UnaryExpr:
		if lit, ok := n.X.(*ast.CompositeLit); ok && n.Op == token.AND {
			ch.insert(lit.Pos(), "(&"+w.name+"{"+w.field+": ")
			ch.insert(lit.End(), "})."+w.field)
			return lit.Type
		}
	}
	return nil
}
