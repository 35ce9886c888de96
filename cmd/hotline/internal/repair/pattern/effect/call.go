package effect

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/container/intsets"
	"golang.org/x/tools/go/ssa"
)

// A summary is what a call does, in terms of the objects of its parameters.
type summary struct {
	action
	holds   map[int]*intsets.Sparse // what it stores in each
	results map[int]*intsets.Sparse
}

func (a *Analysis) summaryOf(fn *ssa.Function) *summary {
	if fn = a.Body(fn); fn == nil {
		return nil
	}
	f := a.callees[fn]
	if f == nil {
		f = newFlow(a, fn)
		f.summary = &summary{holds: map[int]*intsets.Sparse{}, results: map[int]*intsets.Sparse{}}
		a.callees[fn], a.unsettled = f, append(a.unsettled, f)
		f.summarize()
	} else if f.solving {
		a.recursive, f.summary.Risky = true, true
	}
	return f.summary
}

// summarize brings a callee's summary up to date, and reports whether it grew.
func (f *Flow) summarize() bool {
	sum := f.summary
	if sum.Opaque != "" {
		return false
	}
	before := sum.Effect
	f.solving = true
	grew := f.solve()
	f.solving = false
	if sum.Opaque != "" {
		return true
	}
	export := func(to, objects *intsets.Sparse) {
		for _, o := range objects.AppendTo(nil) {
			if o >= f.locals {
				o = fresh
			}
			grew = to.Insert(o) || grew
		}
	}
	outside := f.outside()
	for instr := range f.instructions {
		act := f.actions[instr]
		if act.reads.Intersects(outside) {
			export(&sum.reads, &act.reads)
			sum.Reads, sum.ReadAt = sum.Reads|act.Reads, cmp.Or(sum.ReadAt, act.ReadAt)
		}
		if act.writes.Intersects(outside) {
			export(&sum.writes, &act.writes)
			sum.Writes, sum.WriteAt = sum.Writes|act.Writes, cmp.Or(sum.WriteAt, act.WriteAt)
		}
		sum.Clock = sum.Clock || act.Clock
		sum.Risky = sum.Risky || act.Risky || slices.ContainsFunc(instr.Block().Succs, func(b *ssa.BasicBlock) bool { return b.Index <= instr.Block().Index })
		for _, s := range act.stores {
			for _, o := range s.into.AppendTo(nil) {
				if o >= f.locals {
					o = fresh
				}
				export(entry(sum.holds, o), s.what)
			}
		}
		if ret, ok := instr.(*ssa.Return); ok {
			for i, v := range ret.Results {
				export(entry(sum.results, i), f.pointees(v))
			}
		}
	}
	return grew || sum.Effect != before
}

func (s step) result(i int, objects *intsets.Sparse) {
	call := s.instr.(*ssa.Call)
	if Points(call.Call.Signature().Results().At(i).Type()) {
		s.grow(entry(s.points, part{call, i}), objects)
	}
}

func (s step) call(c *ssa.CallCommon) {
	if b, ok := c.Value.(*ssa.Builtin); ok {
		s.builtin(b.Name(), c.Args)
		return
	}
	if r, args := ruleFor(c); r != nil {
		s.standard(r, args)
		return
	}
	var args []*intsets.Sparse
	for _, arg := range c.Args {
		args = append(args, s.pointees(arg))
	}
	if c.IsInvoke() {
		s.opaque("calls " + c.Method.Name() + " through an interface")
		return
	}
	for i, objects := range s.apply(c.Value, args) {
		s.result(i, objects)
	}
}

// apply does what a call of fn does, and returns what its results may point to.
func (s step) apply(fn ssa.Value, args []*intsets.Sparse) map[int]*intsets.Sparse {
	if closure, ok := fn.(*ssa.MakeClosure); ok {
		fn = closure.Fn
		for _, v := range closure.Bindings {
			args = append(args, s.pointees(v))
		}
	}
	callee, ok := fn.(*ssa.Function)
	if !ok {
		s.opaque("calls a function value")
		return nil
	}
	sum := s.analysis.summaryOf(callee)
	if sum == nil {
		s.opaque("calls " + shortName(callee))
		return nil
	}
	if sum.Opaque != "" {
		s.opaque(sum.Opaque)
		s.OpaqueAt = cmp.Or(sum.OpaqueAt, s.OpaqueAt)
		return nil
	}
	here := func(objects *intsets.Sparse) *intsets.Sparse {
		all := setOf()
		for _, o := range objects.AppendTo(nil) {
			switch i := (o - param(0)) / 2; {
			case o == elsewhere:
				all.Insert(elsewhere)
			case o == fresh:
				all.UnionWith(s.object())
			case o == param(i):
				all.UnionWith(args[i])
			default:
				all.UnionWith(s.reach(s.held(args[i])))
			}
		}
		return all
	}
	s.read(here(&sum.reads), sum.Reads)
	s.write(here(&sum.writes), sum.Writes)
	s.ReadAt, s.WriteAt = cmp.Or(sum.ReadAt, s.ReadAt), cmp.Or(sum.WriteAt, s.WriteAt)
	s.Clock, s.Risky = s.Clock || sum.Clock, s.Risky || sum.Risky
	for o, what := range sum.holds {
		s.store(here(setOf(o)), here(what))
	}
	results := map[int]*intsets.Sparse{}
	for i, objects := range sum.results {
		results[i] = here(objects)
	}
	return results
}

func shortName(fn *ssa.Function) string {
	obj := fn.Object()
	if obj == nil || obj.Pkg() == nil {
		return fn.Name()
	}
	if recv := fn.Signature.Recv(); recv != nil {
		return "(" + types.TypeString(recv.Type(), (*types.Package).Name) + ")." + obj.Name()
	}
	return obj.Pkg().Name() + "." + obj.Name()
}

func (s step) builtin(name string, args []ssa.Value) {
	switch name {
	case "min", "max", "real", "imag", "complex":
	case "len", "cap":
		switch args[0].Type().Underlying().(type) {
		case *types.Map:
			s.readAt(args[0])
		case *types.Chan, *types.Interface:
			s.opaque("takes the length of what may be a channel")
		}
	case "append", "copy":
		into := s.pointees(args[0])
		s.readAt(args[1])
		s.writeAt(args[0])
		if name == "append" {
			s.readAt(args[0])
			into = join(into, s.object())
			s.flowTo(s.instr.(ssa.Value), into)
		}
		if elementsPoint(args[0].Type()) {
			s.store(into, s.held(s.union(args)))
		}
	case "delete", "clear":
		s.writeAt(args[0])
		s.Risky = name == "delete" && !isBasic(args[1].Type(), types.IsOrdered)
	case "ssa:wrapnilchk":
		s.flowTo(s.instr.(ssa.Value), s.pointees(args[0]))
		s.Risky = true
	default:
		s.opaque("calls " + name)
	}
}
