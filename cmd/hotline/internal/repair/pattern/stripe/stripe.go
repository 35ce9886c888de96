// Package stripe spreads an atomic counter over the CPUs.
//
// It matches a variable whose every use is an Add whose result is dropped, or a
// Load. Adds commute, so the stripes always sum to the same total, and a Load that
// counts an Add still happens after it. A Load that runs beside Adds gives some
// value between the totals at its start and its end, provided that the total never
// falls: rises.go shows that.
package stripe

import (
	_ "embed"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// Pattern stripes counters.
var Pattern = pattern.Pattern{Name: "stripe", Find: find}

//go:embed striped.go.txt
var source string

const counterSize = 65 * 128

func find(p *pattern.Package) (all []pattern.Outcome) {
	var seen []*types.Var
	for instr := range pattern.Instructions(p.Funcs...) {
		call, ok := instr.(ssa.CallInstruction)
		if !ok {
			continue
		}
		if name := effect.Name(call.Common()); !strings.HasPrefix(name, "sync/atomic.") || !strings.Contains(name, ".Add") || !p.Wanted(call.Pos()) {
			continue
		}
		if v := pattern.VarAt(call.Common().Args[0]); v != nil && v.Pkg() == p.Types && !slices.Contains(seen, v) {
			seen = append(seen, v)
			all = append(all, pattern.Offer(p.Name(v), func() (*pattern.Change, error) { return plan(p, v) }))
		}
	}
	return all
}

func plan(p *pattern.Package, v *types.Var) (*pattern.Change, error) {
	if err := p.Private(v); err != nil {
		return nil, err
	}
	e := p.Edit()
	var deltas, loads []ast.Expr
	for _, use := range p.Uses(v) {
		op, call := operation(p, use)
		name := use.Node().(ast.Expr)
		switch {
		case op == "Add" && !dropped(call):
			return nil, p.Decline(name.Pos(), "the result of adding to %s is used, and stripes have no running total", p.Name(v))
		case op == "Add":
			args := call.Node().(*ast.CallExpr).Args
			if deltas = append(deltas, args[len(args)-1]); len(args) == 2 {
				e.Span(call.Node().Pos(), args[1].Pos(), p.Text(name)+".Add(")
			}
		case op == "Load":
			if loads = append(loads, call.Node().(ast.Expr)); len(call.Node().(*ast.CallExpr).Args) == 1 {
				e.Replace(call.Node(), p.Text(name)+".Load()")
			}
		case op != "":
			return nil, p.Decline(name.Pos(), "%s is changed by %s, which stripes cannot do in one step", p.Name(v), op)
		case isInteger(v.Type()) && p.IsRead(use):
			loads = append(loads, name)
			e.Insert(name.End(), ".Load()")
		default:
			return nil, p.Decline(name.Pos(), "%s is assigned, or handed to other code", p.Name(v))
		}
	}
	number := v.Type()
	if !isInteger(number) {
		load, _, _ := types.LookupFieldOrMethod(number, true, nil, "Load")
		number = load.(*types.Func).Signature().Results().At(0).Type()
	}
	if err := Declare(e, v, number, deltas, loads); err != nil {
		return nil, err
	}
	if p.Sizeof(number) < 8 {
		if err := p.KeepsAlignment(v); err != nil {
			return nil, err
		}
	}
	if err := p.Retypable(v); err != nil {
		return nil, err
	}
	return Finish(e, v, "stripe "+p.Name(v)+" by CPU")
}

// operation returns the atomic operation that is done on the variable at use, if any, and its call.
func operation(p *pattern.Package, use inspector.Cursor) (string, inspector.Cursor) {
	at := use.Parent().Parent()
	call, ok := at.Node().(*ast.CallExpr)
	if !ok {
		return "", at
	}
	fn := typeutil.StaticCallee(p.Info, call)
	if fn == nil || fn.Pkg().Path() != "sync/atomic" {
		return "", at
	}
	if address, ok := use.Parent().Node().(*ast.UnaryExpr); ok && address.Op == token.AND && call.Args[0] == address && fn.Signature().Recv() == nil {
		return strings.NewReplacer("Int32", "", "Int64", "", "Uint32", "", "Uint64", "", "Uintptr", "").Replace(fn.Name()), at
	}
	if call.Fun == use.Parent().Node() {
		return fn.Name(), at
	}
	return "", at
}

func dropped(call inspector.Cursor) bool {
	switch call.Parent().Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt:
		return true
	}
	return false
}

func isInteger(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsInteger != 0
}

// Declare makes v a striped counter of the given type of number, unless the amounts
// that are added to it, or the uses of its loads, forbid that. A nil amount is 1.
func Declare(e *pattern.Edit, v *types.Var, number types.Type, deltas, loads []ast.Expr) error {
	if v.Embedded() || e.Sizeof(number) < 4 {
		return e.Decline(v.Pos(), "%s is embedded, or so small that it wraps around", e.Name(v))
	}
	ones := true
	for _, delta := range deltas {
		if delta == nil {
			continue
		}
		if !rises(e.Package, delta, number) {
			return e.Decline(delta.Pos(), "%s may fall, because %s may be negative", e.Name(v), e.Text(delta))
		}
		ones = ones && e.Info.Types[delta].Value != nil && e.Info.Types[delta].Value.String() == "1"
	}
	for _, load := range loads {
		if total, _ := e.Value(load); total != nil && !ones {
			if at := asOffset(e.Package, total, map[ssa.Value]bool{}); at != nil {
				return e.Decline(effect.Pos(at), "%s is used as an offset, so a read must give a total that it really had", e.Name(v))
			}
		}
	}
	if err := e.Needs("go1.19"); err != nil {
		return err
	}
	if err := e.AddFile("stripedcounter", source); err != nil {
		return err
	}
	return e.Retype(v, "stripedCounter["+e.TypeText(number)+"]")
}

// asOffset returns an instruction that finds a place in memory by v, or nil.
func asOffset(p *pattern.Package, v ssa.Value, seen map[ssa.Value]bool) ssa.Instruction {
	if seen[v] || v.Referrers() == nil {
		return nil
	}
	seen[v] = true
	for _, use := range pattern.Users(v) {
		var next []ssa.Value
		switch use := use.(type) {
		case *ssa.Slice, *ssa.IndexAddr, *ssa.Index:
			return use
		case *ssa.Convert, *ssa.ChangeType, *ssa.BinOp, *ssa.Phi:
			next = append(next, use.(ssa.Value))
		case *ssa.Return:
			calls, _ := p.Callers(use.Parent())
			for _, call := range calls {
				if call.Value() != nil {
					next = append(next, call.Value())
				}
			}
		}
		for _, v := range next {
			if at := asOffset(p, v, seen); at != nil {
				return at
			}
		}
	}
	return nil
}

// Finish returns the change in which [Declare] has striped v.
func Finish(e *pattern.Edit, v *types.Var, title string) (*pattern.Change, error) {
	ch, err := e.Change(title)
	if err == nil {
		e.Grows(ch, v, counterSize-e.Sizeof(v.Type()))
	}
	return ch, err
}
