package reuse

import (
	"go/ast"
	exact "go/constant"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

const (
	// leastPooled is the size in bytes below which a pool costs more than an allocation.
	leastPooled = 256
	// onStack is the size in bytes of the array that stands in for a short slice.
	onStack = 1024
)

// A buffer is a local variable that is declared with new, zeroed memory.
type buffer struct {
	function
	name *ast.Ident
	stmt inspector.Cursor
	made ast.Expr // nil for "var x T"

	typ    ast.Expr // of a slice, an array or a bytes.Buffer
	length ast.Expr // of a slice, if it differs from its capacity
	size   ast.Expr // the capacity of a slice
}

func (f function) buffer(at inspector.Cursor) *buffer {
	b := &buffer{function: f}
	switch n := at.Node().(type) {
	case *ast.ValueSpec:
		b.typ = n.Type
	case *ast.CompositeLit:
		if address, ok := at.Parent().Node().(*ast.UnaryExpr); ok && address.Op == token.AND && len(n.Elts) == 0 {
			at, b.made, b.typ = at.Parent(), address, n.Type
		}
	case *ast.CallExpr:
		switch name := f.Text(n.Fun); {
		case !f.Info.Types[n.Fun].IsBuiltin():
		case name == "new" && f.Info.Types[n.Args[0]].IsType():
			b.made, b.typ = n, n.Args[0]
		case name == "make" && len(n.Args) > 1:
			if b.made, b.typ, b.size = n, n.Args[0], n.Args[len(n.Args)-1]; len(n.Args) == 3 {
				b.length = n.Args[1]
			}
		}
	}
	if b.name, b.stmt = f.declared(at); b.name == nil || b.typ == nil || !f.isGlobal(b.typ) {
		return nil
	}
	// A pool would keep alive whatever the elements point to.
	array, ok := b.typ.(*ast.ArrayType)
	if !b.isBytesBuffer() && (!ok || (array.Len == nil) != (b.size != nil) || b.bytes() < leastPooled || holdsPointers(f.Info.TypeOf(array.Elt))) {
		return nil
	}
	return b
}

func holdsPointers(t types.Type) bool {
	return pattern.Holds(t, func(t types.Type) bool {
		switch t := t.Underlying().(type) {
		case *types.Basic:
			return t.Info()&(types.IsNumeric|types.IsBoolean) == 0
		case *types.Struct, *types.Array:
			return false
		}
		return true
	})
}

func (b *buffer) isBytesBuffer() bool { return b.Info.TypeOf(b.typ).String() == "bytes.Buffer" }

func (b *buffer) element() ast.Expr { return b.typ.(*ast.ArrayType).Elt }

// bytes returns the buffer's size, or leastPooled if that is not constant.
func (b *buffer) bytes() int64 {
	if b.size == nil {
		return b.Sizeof(b.Info.TypeOf(b.typ))
	}
	each := b.Sizeof(b.Info.TypeOf(b.element()))
	if c := b.Info.Types[b.size].Value; c != nil {
		n, _ := exact.Int64Val(exact.ToInt(c))
		return n * each
	}
	return min(each, 1) * leastPooled
}

func (b *buffer) plan() ([]*pattern.Change, error) {
	v := b.value()
	if v == nil {
		return nil, b.Decline(b.name.Pos(), "%s is not allocated in this build", b.name.Name)
	}
	fn := v.(ssa.Instruction).Parent()
	if by := b.Flow(fn).Outlives(v); by != nil {
		if why := b.Flow(fn).Effect(by).Opaque; why != "" {
			return nil, b.Decline(effect.Pos(by), "%s may be kept by code that %s", b.name.Name, why)
		}
		return nil, b.Decline(effect.Pos(by), "%s, or a part of it, may outlive the call", b.name.Name)
	}
	if b.Varies(fn) || b.repeats() {
		return nil, b.Decline(b.name.Pos(), "%s is made in a loop, or in code that is not the same in every build", b.name.Name)
	}
	if err := b.AfterStartup(fn); err != nil {
		return nil, err
	}
	var changes []*pattern.Change
	var err error
	for _, plan := range b.plans(v) {
		var ch *pattern.Change
		if ch, err = plan(); err == nil {
			changes = append(changes, ch)
		}
	}
	if changes != nil {
		return changes, nil
	}
	return nil, err
}

func (b *buffer) plans(v ssa.Value) []func() (*pattern.Change, error) {
	switch {
	case b.size == nil:
		return []func() (*pattern.Change, error){func() (*pattern.Change, error) { return b.poolVariable(v) }}
	case b.Info.Types[b.size].Value != nil:
		return []func() (*pattern.Change, error){func() (*pattern.Change, error) { return b.poolArray(v) }}
	}
	return []func() (*pattern.Change, error){b.keepOnStack, func() (*pattern.Change, error) { return b.poolSlice(v) }}
}

// value returns the slice, or the address of the variable.
func (b *buffer) value() ssa.Value {
	if b.made != nil {
		v, _ := b.Value(b.made)
		return v
	}
	for instr := range pattern.Instructions(b.Funcs...) {
		if alloc, ok := instr.(*ssa.Alloc); ok && alloc.Pos() == b.name.Pos() && alloc.Heap {
			return alloc
		}
	}
	return nil
}

// repeats reports whether one call may run the statement twice, which would pile up deferred calls.
func (b *buffer) repeats() bool {
	fn := pattern.Function(b.stmt)
	for loop := range b.stmt.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		if fn.Contains(loop) {
			return true
		}
	}
	for branch := range pattern.Nodes[*ast.BranchStmt](fn) {
		if branch.Tok == token.GOTO {
			return true
		}
	}
	return false
}
