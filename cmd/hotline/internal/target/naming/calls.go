package naming

import (
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// Case returns the path to a channel of the select statement at the top of a
// stack, given the size of its elements. If several fit, it takes the one that
// lies furthest from the goroutine's own variables, which is the likeliest to be shared.
func (n *Namer) Case(stack []uint64, elemSize int) (best evidence.Path) {
	const caseSize, mostCases = 2 * wordSize, 8
	p := n.point(stack[0])
	cases := p.state.regs[n.program.Arch.Args[0]]
	if p.inst.Op != isa.Call || cases == nil || cases.region != frame {
		return nil
	}
	for i := range int64(mostCases) {
		v := n.climb(p.state.slots[cases.offset+i*caseSize], stack)
		if t := n.declaredType(v); t != nil && t.Kind == reflect.Chan && t.Elem().Size == int64(elemSize) {
			if path := n.path(v, nil); len(path) > len(best) {
				best = path
			}
		}
	}
	return best
}

// Source returns the path to the field or variable from which an argument of the
// call at the top of a stack was loaded.
func (n *Namer) Source(stack []uint64, argument int) evidence.Path {
	v := n.climb(n.point(stack[0]).state.regs[n.program.Arch.Args[argument]], stack)
	if v == nil || v.region != object {
		return nil
	}
	path, _ := n.holderPath(v)
	return path
}

// declaredType returns the type of the field or variable that v was loaded from, or nil.
func (n *Namer) declaredType(v *value) *debuginfo.Type {
	if v == nil {
		return nil
	}
	if t, offset, _ := n.root(v.holder); t != nil {
		if parts := descend(t, v.holder.slice, offset); len(parts) > 0 {
			return parts[len(parts)-1].typ
		}
		return t
	} else if v.local != nil {
		return v.local.typ
	}
	return nil
}

// Made returns the type that the call of the allocator at pc makes, and the
// variable that escapes there. Either is "" if the code does not tell.
func (n *Namer) Made(pc uint64) (typ, variable string) {
	// The result is given to its variable within a few instructions.
	const within = 6
	fn := n.program.Func(pc)
	if fn == nil {
		return "", ""
	}
	insts, call := fn.Insts(), fn.Index(pc+1)-1
	if t := n.point(pc).state.regs[n.program.Arch.Args[0]]; t != nil && t.region == image && n.info != nil && strings.HasPrefix(n.program.Callee(&insts[call]), "runtime.") {
		if made := n.info.TypeAt(uint64(t.offset)); made != nil && strings.HasSuffix(n.program.Callee(&insts[call]), "slice") {
			typ = "[]" + typeName(made)
		} else if made != nil {
			typ = typeName(made)
		}
	}
	for i := call + 1; i < min(call+1+within, len(insts)) && insts[i-1].Op != isa.Jump && (i == call+1 || insts[i-1].Op != isa.Call); i++ {
		if insts[i-1].Writes.Has(n.program.Arch.Args[0]) {
			break
		}
		v := n.flow(fn).before(i).regs[n.program.Arch.Args[0]]
		if v == nil || v.typ == nil || v.region != object {
			continue
		}
		if typ = typeName(v.typ); v.slice {
			typ = "[]" + typ
		}
		if v.local != nil {
			return typ, strings.TrimPrefix(v.local.name, "&")
		}
	}
	return typ, ""
}
