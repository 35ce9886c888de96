package narrow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// A piece is a statement or a call, and all that it may do.
type piece struct {
	inspector.Cursor
	effect.Effect
	instrs []ssa.Instruction

	costly   bool // it has a call or a loop
	loops    bool
	leaves   bool // by return, break, continue or panic
	branches bool // other than by return
	unlocks  bool
	mutates  bool // it writes to memory that was there before it
}

func (p piece) isLocal() bool { return p.Opaque == "" && p.Reads|p.Writes == 0 && !p.Clock }

func (p piece) without(part piece) piece {
	p.instrs = slices.DeleteFunc(slices.Clone(p.instrs), func(instr ssa.Instruction) bool { return slices.Contains(part.instrs, instr) })
	return p
}

func (n *narrower) piece(at inspector.Cursor) piece {
	p := piece{Cursor: at}
	for instr := range pattern.Instructions(n.s.Func) {
		if instr.Block() == n.s.Func.Recover || !belongs(instr, at.Node()) {
			continue
		}
		e := n.flow.Effect(instr)
		p.instrs = append(p.instrs, instr)
		if p.Opaque == "" {
			p.Opaque, p.OpaqueAt = e.Opaque, e.OpaqueAt
		}
		if e.Reads != 0 {
			p.Reads, p.ReadAt = p.Reads|e.Reads, cmp.Or(p.ReadAt, e.ReadAt)
		}
		if e.Writes != 0 {
			p.Writes, p.WriteAt = p.Writes|e.Writes, cmp.Or(p.WriteAt, e.WriteAt)
		}
		if _, panics := instr.(*ssa.Panic); panics {
			p.leaves, p.branches = true, true
		}
		p.Clock, p.Risky = p.Clock || e.Clock, p.Risky || e.Risky
	}
	p.mutates = n.flow.Mutates(p.instrs)
	p.unlocks = slices.ContainsFunc(n.s.Unlocks, func(c *pattern.LockCall) bool { return at.Contains(c.Stmt) })
	at.Inspect(nil, func(inner inspector.Cursor) bool {
		switch node := inner.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr:
			p.costly = p.costly || n.isWork(node)
		case *ast.ForStmt, *ast.RangeStmt:
			p.costly, p.loops = true, true
		case *ast.ReturnStmt:
			p.leaves = true
		case *ast.BranchStmt:
			if !endsInside(inner, at) {
				p.leaves, p.branches = true, true
			}
		}
		return true
	})
	return p
}

func (n *narrower) isWork(call *ast.CallExpr) bool {
	fun := n.Info.Types[call.Fun]
	return !fun.IsType() && !fun.IsBuiltin()
}

// belongs reports whether instr may come from node. One without a position is
// counted with the instructions on both sides of it, unless it loads from the one before.
func belongs(instr ssa.Instruction, node ast.Node) bool {
	inside := func(instr ssa.Instruction) bool { return node.Pos() <= instr.Pos() && instr.Pos() < node.End() }
	// A call's last arguments are stored with the positions of their values, which may be anywhere.
	if store, ok := instr.(*ssa.Store); ok {
		if element, ok := store.Addr.(*ssa.IndexAddr); ok {
			if array, ok := element.X.(*ssa.Alloc); ok && array.Comment == "varargs" {
				return inside(array)
			}
		}
	}
	if instr.Pos().IsValid() {
		return inside(instr)
	}
	all := instr.Block().Instrs
	at := slices.Index(all, instr)
	before, after := at, at
	for before >= 0 && !all[before].Pos().IsValid() {
		before--
	}
	for after < len(all) && !all[after].Pos().IsValid() {
		after++
	}
	if load, ok := instr.(*ssa.UnOp); ok && before >= 0 && before == at-1 && any(load.X) == all[before] {
		return inside(all[before])
	}
	if next, ok := instr.(*ssa.Next); ok {
		return inside(next.Iter.(*ssa.Range))
	}
	return before >= 0 && inside(all[before]) || after < len(all) && inside(all[after]) || before < 0 && after == len(all)
}

// endsInside reports whether a break or a continue stays inside stmt.
func endsInside(branch, stmt inspector.Cursor) bool {
	n := branch.Node().(*ast.BranchStmt)
	targets := []ast.Node{(*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)}
	if n.Tok != token.CONTINUE {
		targets = append(targets, (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil), (*ast.SelectStmt)(nil))
	}
	for target := range branch.Enclosing(targets...) {
		return n.Label == nil && stmt.Contains(target)
	}
	return false
}

// conflict reports whether a must stay after b.
func (n *narrower) conflict(a, b piece) bool {
	return slices.ContainsFunc(a.instrs, func(x ssa.Instruction) bool {
		return slices.ContainsFunc(b.instrs, func(y ssa.Instruction) bool { return x != y && n.flow.Conflict(y, x) })
	})
}

// callsOut reports whether p calls anything that changes shared memory.
func (n *narrower) callsOut(p piece) bool {
	return slices.ContainsFunc(p.instrs, func(instr ssa.Instruction) bool {
		call, ok := instr.(*ssa.Call)
		if !ok {
			return false
		}
		_, builtin := call.Call.Value.(*ssa.Builtin)
		return !builtin && n.flow.Effect(instr).Writes != 0
	})
}

func (n *narrower) declaredBy(at inspector.Cursor) (objects []types.Object) {
	for id := range pattern.Nodes[*ast.Ident](at) {
		if obj := n.Info.Defs[id]; obj != nil && id.Name != "_" {
			objects = append(objects, obj)
		}
	}
	return objects
}
