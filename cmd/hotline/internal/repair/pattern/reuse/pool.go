package reuse

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// cleared returns the statements that zero a slice, unless it starts empty and only grows by appending.
func (b *buffer) cleared(v ssa.Value, slice string) []string {
	if b.length != nil && b.Text(b.length) == "0" && b.hidesStale(v) {
		return nil
	}
	if _, obj := b.Info.Defs[b.name].Parent().LookupParent("clear", b.name.Pos()); b.Allows("go1.21") && obj.Parent() == types.Universe {
		return []string{"clear(" + slice + ")"}
	}
	i, zero := b.Fresh(b.decl, "i"), "*new("+b.Text(b.element())+")"
	if basic, ok := b.Info.TypeOf(b.element()).Underlying().(*types.Basic); ok && basic.Info()&types.IsNumeric != 0 {
		zero = "0"
	}
	return []string{"for " + i + " := range " + slice + " {", "\t" + slice + "[" + i + "] = " + zero, "}"}
}

// pool declares a pool of typ, and replaces the statement with one that takes the variable from it, and the rest.
func (b *buffer) pool(e *pattern.Edit, first []string, variable, typ string, rest ...string) (*pattern.Change, error) {
	pool, anything := b.global("Buffers"), "any"
	if !b.Allows("go1.18") {
		anything = "interface{}"
	}
	e.DeclareAbove(b.stmt, fmt.Sprintf("// %s holds scratch space for %s.\nvar %[1]s = sync.Pool{New: func() %[3]s { return new(%s) }}", pool, b.function.name, anything, typ))
	take := []string{fmt.Sprintf("%s := %s.Get().(*%s)", variable, pool, typ), fmt.Sprintf("defer %s.Put(%s)", pool, variable)}
	e.Replace(b.stmt.Node(), b.Lines(b.stmt.Node().Pos(), slices.Concat(first, take, rest)...))
	return e.Change(fmt.Sprintf("take %s in %s from a pool", b.name.Name, b.function.name))
}

func (b *buffer) lengthText() string {
	if b.length == nil {
		return ""
	}
	return b.Text(b.length)
}

func (b *buffer) poolArray(v ssa.Value) (*pattern.Change, error) {
	size := b.Text(b.size)
	if !b.isGlobal(b.size) {
		size = b.Info.Types[b.size].Value.ExactString()
	}
	pooled := b.Fresh(b.decl, "pooled")
	rest := append(b.cleared(v, pooled+"[:]"), fmt.Sprintf("%s := %s[:%s]", b.name.Name, pooled, b.lengthText()))
	return b.pool(b.Edit(), nil, pooled, "["+size+"]"+b.Text(b.element()), rest...)
}

// sized returns a variable that holds the capacity, and the statements that set it.
func (b *buffer) sized() (size string, first []string, err error) {
	if b.length != nil && b.Info.Types[b.length].Value == nil {
		return "", nil, b.Decline(b.length.Pos(), "both the length and the capacity of %s vary", b.name.Name)
	}
	if id, ok := b.size.(*ast.Ident); ok && id.Name != b.name.Name && b.VarOf(id) == nil {
		return id.Name, nil, nil
	}
	size = b.Fresh(b.decl, "size")
	return size, []string{size + " := " + b.Text(b.size)}, nil
}

func (b *buffer) bounds(size string) string {
	if b.length == nil {
		return "[:" + size + ":" + size + "]"
	}
	return "[:" + b.lengthText() + ":" + size + "]"
}

func (b *buffer) poolSlice(v ssa.Value) (*pattern.Change, error) {
	size, first, err := b.sized()
	if err != nil {
		return nil, err
	}
	pooled, typ := b.Fresh(b.decl, "pooled"), b.Text(b.typ)
	// A new pool's slice is nil, which one that make returns never is.
	rest := []string{fmt.Sprintf("if *%s == nil || len(*%[1]s) < %s {", pooled, size), fmt.Sprintf("\t*%s = make(%s, %s)", pooled, typ, size), "}"}
	rest = append(rest, b.cleared(v, "(*"+pooled+")[:"+size+"]")...)
	rest = append(rest, fmt.Sprintf("%s := (*%s)%s", b.name.Name, pooled, b.bounds(size)))
	return b.pool(b.Edit(), first, pooled, typ, rest...)
}

func (b *buffer) keepOnStack() (*pattern.Change, error) {
	size, lines, err := b.sized()
	if err != nil {
		return nil, err
	}
	name, small := b.name.Name, b.Fresh(b.decl, "small")
	lines = append(lines,
		fmt.Sprintf("var %s [%d]%s // stays on the stack", small, max(1, onStack/b.Sizeof(b.Info.TypeOf(b.element()))), b.Text(b.element())),
		fmt.Sprintf("%s := %s[:]", name, small),
		fmt.Sprintf("if %s > len(%s) {", size, small), fmt.Sprintf("\t%s = make(%s, %s)", name, b.Text(b.typ), size), "}",
		fmt.Sprintf("%s = %[1]s%s", name, b.bounds(size)))
	e := b.Edit()
	e.Replace(b.stmt.Node(), b.Lines(b.stmt.Node().Pos(), lines...))
	return e.Change(fmt.Sprintf("keep %s in %s on the stack when it is short", name, b.function.name))
}

// poolVariable pools an array or a bytes.Buffer. The variable becomes a pointer, if it is not one.
func (b *buffer) poolVariable(v ssa.Value) (*pattern.Change, error) {
	e := b.Edit()
	for _, use := range b.Uses(b.Info.Defs[b.name]) {
		switch n := use.Parent().Node().(type) {
		case *ast.SelectorExpr, *ast.IndexExpr, *ast.SliceExpr:
			continue
		case *ast.UnaryExpr:
			if b.made == nil {
				e.Replace(n, b.name.Name)
				continue
			}
		case *ast.CallExpr:
			if b.made != nil || b.Info.Types[n].Value != nil { // a pointer, or its length
				continue
			}
		}
		return nil, b.Decline(use.Node().Pos(), "%s is copied or assigned", b.name.Name)
	}
	if !b.isBytesBuffer() {
		return b.pool(e, nil, b.name.Name, b.Text(b.typ), b.cleared(v, b.name.Name+"[:]")...)
	}
	if use := b.seesStale(v, map[ssa.Value]bool{}); use != nil {
		return nil, b.Decline(effect.Pos(use), "what an earlier call left in %s could be seen", b.name.Name)
	}
	return b.pool(e, nil, b.name.Name, b.Text(b.typ), b.name.Name+".Reset()")
}
