package pattern

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// AfterStartup reports an error if fn could run before a new package-level variable
// that it uses has its value. Go orders variables by the functions that they name,
// and does not see a call through an interface.
func (p *Package) AfterStartup(fn *ssa.Function) error {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	var boxed []types.Type
	var dynamic ssa.Instruction // a call that may reach their methods
	seen := map[*ssa.Function]bool{}
	var visit func(*ssa.Function)
	visit = func(f *ssa.Function) {
		if f != nil && f.Origin() != nil {
			boxed, f = append(boxed, f.TypeArgs()...), f.Origin()
		}
		if f == nil || seen[f] || strings.HasPrefix(f.Name(), "init#") {
			return
		}
		seen[f] = true
		for instr := range Instructions(f) {
			if made, ok := instr.(*ssa.MakeInterface); ok && len(Users(made)) > 0 {
				boxed = append(boxed, made.X.Type())
			}
			if call, ok := instr.(ssa.CallInstruction); ok && dynamic == nil && callsUnseen(call.Common()) {
				dynamic = instr
			}
			for _, operand := range instr.Operands(nil) {
				if next, ok := (*operand).(*ssa.Function); ok {
					visit(next)
				}
			}
		}
	}
	visit(p.Funcs[0])
	if dynamic == nil {
		return nil
	}
	clear(seen)
	reached := map[types.Type]bool{}
	for i := 0; i < len(boxed); i++ {
		leadsTo(boxed[i], func(t types.Type) bool {
			if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() == p.Types {
				for m := range named.Origin().Methods() {
					visit(p.ssa.Prog.FuncValue(m))
				}
			}
			return false
		}, reached)
	}
	if seen[fn] {
		return p.Decline(effect.Pos(dynamic), "%s may be called through an interface while the package's variables are being set", fn.Name())
	}
	return nil
}

// callsUnseen reports whether c may call a method that it does not name.
func callsUnseen(c *ssa.CallCommon) bool {
	if _, builtin := c.Value.(*ssa.Builtin); builtin || effect.Known(c) {
		return false
	}
	callee := c.StaticCallee()
	if callee != nil && callee.Origin() != nil {
		callee = callee.Origin()
	}
	return callee == nil || callee.Blocks == nil && slices.ContainsFunc(c.Args, func(arg ssa.Value) bool { return effect.Points(arg.Type()) })
}
