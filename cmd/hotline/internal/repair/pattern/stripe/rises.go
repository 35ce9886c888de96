package stripe

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// rises reports whether adding delta never lowers a total of the given type.
//
// An unsigned amount counts as negative if its top bit is set, since that is how
// one subtracts. Sums and products of 64 bits are taken not to overflow, as the
// total itself is, except in a loop that multiplies: that is how one hashes.
func rises(p *pattern.Package, delta ast.Expr, number types.Type) bool {
	s := &signs{open: map[any]int{}}
	if c := p.Info.Types[delta].Value; c != nil {
		return small(c, 8*p.Sizeof(number)-1)
	}
	v, at := p.Value(delta)
	return v != nil && s.natural(p, v, at.Block())
}

// small reports whether 0 <= c < 1<<bits.
func small(c constant.Value, bits int64) bool {
	c = constant.ToInt(c)
	return c.Kind() == constant.Int && constant.Sign(c) >= 0 && int64(constant.BitLen(c)) <= bits
}

type signs struct {
	open     map[any]int // what is being shown, and how many products were around it then
	products int
	steps    int
}

// natural reports whether v, as seen in block b, is never negative.
func (s *signs) natural(p *pattern.Package, v ssa.Value, b *ssa.BasicBlock) bool {
	const patience = 10_000
	if s.steps++; s.steps > patience || !isInteger(v.Type()) || p.Varies(b.Parent()) {
		return false
	}
	if c, ok := v.(*ssa.Const); ok {
		return small(c.Value, 8*p.Sizeof(v.Type())-1)
	}
	for ; b != nil; b = b.Idom() {
		if len(b.Preds) == 1 && tested(v, b.Preds[0], b) {
			return true
		}
	}
	var key any = v
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL && pattern.VarAt(load.X) != nil {
		key = pattern.VarAt(load.X)
	}
	if products, cycle := s.open[key]; cycle {
		return products == s.products
	}
	s.open[key] = s.products
	defer delete(s.open, key)
	return s.made(p, v)
}

// tested reports whether going from one block to the next shows that the signed v is not negative.
func tested(v ssa.Value, from, to *ssa.BasicBlock) bool {
	branch, ok := from.Instrs[len(from.Instrs)-1].(*ssa.If)
	if !ok || unsigned(v.Type()) || from.Succs[0] == from.Succs[1] {
		return false
	}
	test, ok := branch.Cond.(*ssa.BinOp)
	if !ok {
		return false
	}
	op, bound := test.Op, test.Y
	if test.Y == v {
		op, bound = map[token.Token]token.Token{token.LSS: token.GTR, token.LEQ: token.GEQ, token.GTR: token.LSS, token.GEQ: token.LEQ}[op], test.X
	} else if test.X != v {
		return false
	}
	c, ok := bound.(*ssa.Const)
	if !ok || !small(c.Value, 63) {
		return false
	}
	if to == from.Succs[0] {
		return op == token.GTR || op == token.GEQ
	}
	return op == token.LSS || op == token.LEQ
}

func unsigned(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsUnsigned != 0
}

// made reports whether the way in which v is made keeps it from being negative.
func (s *signs) made(p *pattern.Package, v ssa.Value) bool {
	natural := func(operand ssa.Value) bool { return s.natural(p, operand, v.(ssa.Instruction).Block()) }
	switch v := v.(type) {
	case *ssa.ChangeType:
		return natural(v.X)
	case *ssa.Convert:
		from, to := p.Sizeof(v.X.Type()), p.Sizeof(v.Type())
		return from > 0 && (from < to && unsigned(v.X.Type()) || from <= to && natural(v.X))
	case *ssa.BinOp:
		switch v.Op {
		case token.AND:
			return natural(v.X) || natural(v.Y)
		case token.SHR, token.REM:
			return natural(v.X)
		case token.QUO:
			return natural(v.X) && natural(v.Y)
		case token.MUL:
			s.products++
			defer func() { s.products-- }()
			fallthrough
		case token.ADD:
			return p.Sizeof(v.Type()) == 8 && !slices.ContainsFunc([]ssa.Value{v.X, v.Y}, func(operand ssa.Value) bool {
				c, ok := operand.(*ssa.Const)
				return ok && !small(c.Value, 32) || !natural(operand)
			})
		}
	case *ssa.Phi:
		for i, edge := range v.Edges {
			if from := v.Block().Preds[i]; !tested(edge, from, v.Block()) && !s.natural(p, edge, from) {
				return false
			}
		}
		return true
	case *ssa.UnOp:
		if v.Op == token.MUL {
			return s.stored(p, v.X)
		}
	case *ssa.Parameter:
		return s.passed(p, v)
	case *ssa.Extract:
		call, ok := v.Tuple.(*ssa.Call)
		return ok && s.returned(p, call, v.Index)
	case *ssa.Call:
		builtin, ok := v.Call.Value.(*ssa.Builtin)
		switch {
		case !ok:
			return s.returned(p, v, 0)
		case builtin.Name() == "max" && !unsigned(v.Type()):
			return slices.ContainsFunc(v.Call.Args, natural)
		case builtin.Name() == "min" || builtin.Name() == "max":
			return !slices.ContainsFunc(v.Call.Args, func(arg ssa.Value) bool { return !natural(arg) })
		}
		return slices.Contains([]string{"len", "cap", "copy"}, builtin.Name())
	}
	return false
}

func (s *signs) stored(p *pattern.Package, addr ssa.Value) bool {
	var stores []*ssa.Store
	if v := pattern.VarAt(addr); v != nil {
		var ok bool
		if stores, ok = p.Stores(v); !ok {
			return false
		}
	} else if local, ok := addr.(*ssa.Alloc); ok {
		for _, use := range pattern.Users(local) {
			if store, ok := use.(*ssa.Store); ok && store.Addr == local {
				stores = append(stores, store)
			} else if _, load := use.(*ssa.UnOp); !load {
				return false
			}
		}
	} else {
		return false
	}
	return !slices.ContainsFunc(stores, func(store *ssa.Store) bool { return !s.natural(p, store.Val, store.Block()) })
}

// passed looks at every call. An exported function has callers that cannot be
// seen, so there only an unsigned type says what they mean to pass.
func (s *signs) passed(p *pattern.Package, v *ssa.Parameter) bool {
	fn := v.Parent()
	if fn.Object() == nil || fn.Object().Exported() && !unsigned(v.Type()) {
		return false
	}
	calls, ok := p.Callers(fn)
	return ok && !slices.ContainsFunc(calls, func(call pattern.Call) bool {
		args := call.Common().Args
		if len(args) != len(fn.Params) {
			return true
		}
		arg := args[slices.Index(fn.Params, v)]
		return !s.natural(call.In, arg, call.Block())
	})
}

func (s *signs) returned(p *pattern.Package, call *ssa.Call, i int) bool {
	fn, in := p.Body(call.Call.StaticCallee())
	if fn == nil {
		return false
	}
	for instr := range pattern.Instructions(fn) {
		if ret, ok := instr.(*ssa.Return); ok && !s.natural(in, ret.Results[i], ret.Block()) {
			return false
		}
	}
	return true
}
