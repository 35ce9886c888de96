package reuse

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// hidesStale reports whether nothing can see what lies past the length of the slice v.
func (b *buffer) hidesStale(v ssa.Value) bool { return b.hides(v, v.Parent(), map[ssa.Value]bool{}) }

// hides follows v into the functions that home calls, and back out of them.
func (b *buffer) hides(v ssa.Value, home *ssa.Function, seen map[ssa.Value]bool) bool {
	if seen[v] {
		return true
	}
	seen[v] = true
	return !slices.ContainsFunc(pattern.Users(v), func(use ssa.Instruction) bool {
		var next []ssa.Value
		switch use := use.(type) {
		case *ssa.IndexAddr, *ssa.Convert:
		case *ssa.Return:
			return use.Parent() == home
		case *ssa.Phi:
			next = append(next, use)
		case *ssa.Extract:
			if _, slice := use.Type().Underlying().(*types.Slice); slice {
				next = append(next, use)
			}
		case *ssa.Slice:
			if c, ok := use.High.(*ssa.Const); use.High != nil && (!ok || c.Int64() != 0) {
				return true
			}
			next = append(next, use)
		case *ssa.Call:
			if callee, _ := b.Body(use.Call.StaticCallee()); callee != nil && callee != home && !effect.Known(use.Common()) {
				for i, arg := range use.Call.Args {
					if arg == v {
						next = append(next, callee.Params[i])
					}
				}
				switch use.Type().Underlying().(type) {
				case *types.Slice, *types.Tuple:
					next = append(next, use)
				}
				break
			}
			builtin, ok := use.Call.Value.(*ssa.Builtin)
			if ok && builtin.Name() == "cap" || !ok && !effect.Known(use.Common()) || slices.ContainsFunc(use.Call.Args, isCallback) {
				return true
			}
			if ok && builtin.Name() == "append" && use.Call.Args[0] != v {
				return false
			} else if _, slice := use.Type().Underlying().(*types.Slice); slice && types.Identical(use.Type(), v.Type()) {
				next = append(next, use)
			} else if tuple, ok := use.Type().(*types.Tuple); ok {
				return slices.ContainsFunc(slices.Collect(tuple.Variables()), func(v *types.Var) bool { return effect.Points(v.Type()) && !types.IsInterface(v.Type()) })
			} else {
				return effect.Points(use.Type())
			}
		default:
			return true
		}
		return slices.ContainsFunc(next, func(v ssa.Value) bool { return !b.hides(v, home, seen) })
	})
}

func isCallback(v ssa.Value) bool {
	_, ok := v.Type().Underlying().(*types.Signature)
	return ok
}

// seesStale returns an instruction that could tell the bytes.Buffer at v from a new one, or nil.
func (b *buffer) seesStale(v ssa.Value, seen map[ssa.Value]bool) ssa.Instruction {
	if seen[v] {
		return nil
	}
	seen[v] = true
	for _, use := range pattern.Users(v) {
		var next []ssa.Value
		switch use := use.(type) {
		case *ssa.MakeInterface:
			next = append(next, use)
		case *ssa.Call:
			callee, _ := b.Body(use.Call.StaticCallee())
			switch {
			case strings.HasSuffix(effect.Name(use.Common()), "Buffer.Bytes") && !b.hidesStale(use), callee == nil && !effect.Known(use.Common()):
				return use
			case callee != nil:
				for i, arg := range use.Call.Args {
					if arg == v {
						next = append(next, callee.Params[i])
					}
				}
			}
		default:
			return use
		}
		for _, v := range next {
			if by := b.seesStale(v, seen); by != nil {
				return by
			}
		}
	}
	return nil
}
