package effect

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/container/intsets"
	"golang.org/x/tools/go/ssa"
)

// A Flow is where the values of one function may point.
type Flow struct {
	analysis *Analysis
	fn       *ssa.Function
	locals   int // the first object that the function allocates

	objects map[ssa.Instruction]int
	sites   map[int]ssa.Instruction
	points  map[part]*intsets.Sparse
	holds   map[int]*intsets.Sparse // the objects that each object points to
	actions map[ssa.Instruction]*action
	grew    bool

	published map[int][]ssa.Instruction
	summary   *summary // set for a callee
	solving   bool
}

// A part is a value, or one result of a call.
type part struct {
	ssa.Value
	index int
}

func newFlow(a *Analysis, fn *ssa.Function) *Flow {
	f := &Flow{
		analysis: a, fn: fn, locals: param(len(fn.Params) + len(fn.FreeVars)),
		objects: map[ssa.Instruction]int{}, sites: map[int]ssa.Instruction{}, points: map[part]*intsets.Sparse{},
		holds: map[int]*intsets.Sparse{elsewhere: setOf(elsewhere)}, actions: map[ssa.Instruction]*action{},
	}
	var inputs []ssa.Value
	for _, v := range fn.Params {
		inputs = append(inputs, v)
	}
	for _, v := range fn.FreeVars {
		inputs = append(inputs, v)
	}
	for i, v := range inputs {
		f.flowTo(v, setOf(param(i)))
		f.holds[param(i)], f.holds[param(i)+1] = setOf(param(i)+1), setOf(param(i)+1)
	}
	return f
}

func setOf(objects ...int) *intsets.Sparse {
	s := new(intsets.Sparse)
	for _, o := range objects {
		s.Insert(o)
	}
	return s
}

func join(sets ...*intsets.Sparse) *intsets.Sparse {
	all := setOf()
	for _, s := range sets {
		all.UnionWith(s)
	}
	return all
}

func (f *Flow) instructions(yield func(ssa.Instruction) bool) {
	for _, b := range f.fn.Blocks {
		for _, instr := range b.Instrs {
			if !yield(instr) {
				return
			}
		}
	}
}

// solve repeats until nothing more is learned, and reports whether anything was.
// For a callee it stops at the first opaque instruction, which settles the summary.
func (f *Flow) solve() (grew bool) {
	for f.grew = true; f.grew; grew = grew || f.grew {
		f.grew = false
		for instr := range f.instructions {
			s := step{f, new(action), instr}
			s.run()
			f.actions[instr] = s.action
			if f.summary != nil && s.Opaque != "" {
				f.summary.Opaque, f.summary.OpaqueAt = s.Opaque, s.OpaqueAt
				return true
			}
		}
		// Other code can put anything in what it can reach.
		for _, o := range f.reach(f.outside()).AppendTo(nil) {
			if o >= f.locals {
				f.grow(entry(f.holds, o), setOf(elsewhere))
			}
		}
	}
	return grew
}

func entry[K comparable](m map[K]*intsets.Sparse, key K) *intsets.Sparse {
	if m[key] == nil {
		m[key] = setOf()
	}
	return m[key]
}

func (f *Flow) grow(s, by *intsets.Sparse) {
	if !by.SubsetOf(s) {
		s.UnionWith(by)
		f.grew = true
	}
}

func (f *Flow) flowTo(v ssa.Value, objects *intsets.Sparse) {
	if Points(v.Type()) {
		f.grow(entry(f.points, part{v, 0}), objects)
	}
}

func (f *Flow) pointees(v ssa.Value) *intsets.Sparse {
	if _, ok := v.(*ssa.Global); ok {
		return setOf(elsewhere)
	}
	return entry(f.points, part{v, 0})
}

func (f *Flow) union(values []ssa.Value) *intsets.Sparse {
	all := setOf()
	for _, v := range values {
		all.UnionWith(f.pointees(v))
	}
	return all
}

// held returns what the objects point to.
func (f *Flow) held(objects *intsets.Sparse) *intsets.Sparse {
	all := setOf()
	for _, o := range objects.AppendTo(nil) {
		all.UnionWith(entry(f.holds, o))
	}
	return all
}

// reach returns the objects, and all that they lead to.
func (f *Flow) reach(objects *intsets.Sparse) *intsets.Sparse {
	all := join(objects)
	for {
		next := f.held(all)
		if next.SubsetOf(all) {
			return all
		}
		all.UnionWith(next)
	}
}

// outside returns the objects that were there before the call.
func (f *Flow) outside() *intsets.Sparse {
	all := setOf(elsewhere)
	for o := param(0); o < f.locals; o++ {
		all.Insert(o)
	}
	return all
}

// A step works out one instruction.
type step struct {
	*Flow
	*action
	instr ssa.Instruction
}

// object returns the object that the instruction allocates.
func (s step) object() *intsets.Sparse {
	o, ok := s.objects[s.instr]
	if !ok {
		o = s.locals + len(s.objects)
		s.objects[s.instr], s.sites[o] = o, s.instr
	}
	return setOf(o)
}

func (s step) read(objects *intsets.Sparse, k Kinds) {
	if k != 0 && !objects.IsEmpty() {
		s.reads.UnionWith(objects)
		s.Reads, s.ReadAt = s.Reads|k, Pos(s.instr)
	}
}

func (s step) write(objects *intsets.Sparse, k Kinds) {
	if k != 0 && !objects.IsEmpty() {
		s.writes.UnionWith(objects)
		s.Writes, s.WriteAt = s.Writes|k, Pos(s.instr)
	}
}

func (s step) readAt(v ssa.Value)  { s.read(s.pointees(v), kindsAt(v.Type(), false)) }
func (s step) writeAt(v ssa.Value) { s.write(s.pointees(v), kindsAt(v.Type(), false)) }

func (s step) store(into, what *intsets.Sparse) {
	for _, o := range into.AppendTo(nil) {
		s.grow(entry(s.holds, o), what)
	}
	s.stores = append(s.stores, store{into, what})
}

func (s step) operands() *intsets.Sparse {
	all := setOf()
	for _, v := range s.instr.Operands(nil) {
		if *v != nil {
			all.UnionWith(s.pointees(*v))
		}
	}
	return all
}

func (s step) opaque(why string) {
	s.Opaque, s.OpaqueAt, s.Risky = why, Pos(s.instr), true
	all := s.reach(join(s.operands(), setOf(elsewhere)))
	s.read(all, allKinds)
	s.write(all, allKinds)
	s.store(setOf(elsewhere), s.operands())
	if call, ok := s.instr.(*ssa.Call); ok {
		for i := range call.Call.Signature().Results().Len() {
			s.result(i, setOf(elsewhere))
		}
	} else if v, ok := s.instr.(ssa.Value); ok {
		s.flowTo(v, setOf(elsewhere))
	}
}

func (s step) run() {
	switch in := s.instr.(type) {
	case *ssa.DebugRef, *ssa.If, *ssa.Jump, *ssa.Return, *ssa.RunDefers:
	case *ssa.Alloc, *ssa.MakeMap, *ssa.MakeChan, *ssa.MakeSlice:
		s.flowTo(in.(ssa.Value), s.object())
		if made, ok := in.(*ssa.MakeSlice); ok {
			s.Risky = !isLen(made.Cap) || made.Len != made.Cap && !isZero(made.Len)
		} else if made, ok := in.(*ssa.MakeChan); ok {
			s.Risky = !isConst(made.Size)
		}
	case *ssa.MakeClosure:
		s.flowTo(in, s.object())
		s.store(s.object(), s.union(in.Bindings))
	case *ssa.Phi, *ssa.Field, *ssa.ChangeType, *ssa.ChangeInterface, *ssa.MakeInterface:
		s.flowTo(in.(ssa.Value), s.operands())
	case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.Index, *ssa.Slice, *ssa.SliceToArrayPointer, *ssa.TypeAssert:
		s.flowTo(in.(ssa.Value), s.operands())
		s.Risky = !cannotFail(in)
	case *ssa.Extract:
		if _, ok := in.Tuple.(*ssa.Call); ok {
			s.flowTo(in, entry(s.points, part{in.Tuple, in.Index}))
		} else {
			s.flowTo(in, s.pointees(in.Tuple))
		}
	case *ssa.BinOp:
		divides := slices.Contains([]token.Token{token.QUO, token.REM}, in.Op) && !isBasic(in.Type(), types.IsFloat)
		shifts := in.Op == token.SHL || in.Op == token.SHR
		s.Risky = !isConst(in.X) && !isConst(in.Y) && Points(in.X.Type()) || (divides || shifts) && !isConst(in.Y)
	case *ssa.Convert:
		s.convert(in)
	case *ssa.UnOp:
		switch in.Op {
		case token.ARROW:
			s.opaque("receives from a channel")
		case token.MUL:
			if !s.analysis.Fixed(in.X) && !isTable(in.X) {
				s.readAt(in.X)
			}
			s.flowTo(in, s.held(s.pointees(in.X)))
			s.Risky = !notNil(in.X)
		}
	case *ssa.Store:
		s.writeAt(in.Addr)
		s.store(s.pointees(in.Addr), s.pointees(in.Val))
		s.Risky = !notNil(in.Addr)
	case *ssa.Lookup:
		s.readAt(in.X)
		s.flowTo(in, s.held(s.pointees(in.X)))
		s.Risky = !isBasic(in.Index.Type(), types.IsOrdered) || isBasic(in.X.Type(), types.IsString)
	case *ssa.Range:
		s.readAt(in.X)
	case *ssa.Next:
		over := in.Iter.(*ssa.Range).X
		s.readAt(over)
		s.flowTo(in, s.held(s.pointees(over)))
	case *ssa.MapUpdate:
		s.writeAt(in.Map)
		s.store(s.pointees(in.Map), s.union([]ssa.Value{in.Key, in.Value}))
		s.Risky = true
	case *ssa.Panic:
		s.store(setOf(elsewhere), s.pointees(in.X))
		s.Risky = true
	case *ssa.Call:
		s.call(in.Common())
	case *ssa.Go:
		s.opaque("starts a goroutine")
	case *ssa.Defer:
		s.opaque("defers a call")
	case *ssa.Send, *ssa.Select:
		s.opaque("uses a channel")
	default:
		s.opaque("does something that is not analyzed")
	}
}

func (s step) convert(in *ssa.Convert) {
	from, to := in.X.Type(), in.Type()
	switch {
	case isBasic(from, types.IsConstType) && isBasic(to, types.IsConstType):
	case isBasic(to, types.IsString):
		s.readAt(in.X)
	case isBasic(from, types.IsString):
		s.flowTo(in, s.object())
	default:
		s.opaque("converts a pointer, or a value of unknown type")
	}
}

func isBasic(t types.Type, info types.BasicInfo) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&info != 0
}

func isConst(v ssa.Value) bool {
	_, ok := v.(*ssa.Const)
	return ok
}

func isZero(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value != nil && constant.Sign(c.Value) == 0
}

func isLen(v ssa.Value) bool {
	call, ok := v.(*ssa.Call)
	if !ok {
		return false
	}
	b, ok := call.Call.Value.(*ssa.Builtin)
	return ok && b.Name() == "len"
}

// notNil reports whether using the pointer v cannot fail, once v has been worked out.
func notNil(v ssa.Value) bool {
	switch v.(type) {
	case *ssa.Alloc, *ssa.Global, *ssa.FreeVar, *ssa.FieldAddr, *ssa.IndexAddr:
		return true
	}
	return false
}

// cannotFail reports whether an instruction that selects part of a value never panics.
func cannotFail(instr ssa.Instruction) bool {
	switch in := instr.(type) {
	case *ssa.FieldAddr:
		// Locking the struct's own mutex would have failed first.
		return notNil(in.X) || in.X.Referrers() != nil && slices.ContainsFunc(*in.X.Referrers(), func(use ssa.Instruction) bool {
			other, ok := use.(*ssa.FieldAddr)
			return ok && isNamed(other.Type(), "*sync.Mutex", "*sync.RWMutex") && other.Block().Dominates(in.Block())
		})
	case *ssa.IndexAddr:
		_, array := in.X.Type().Underlying().(*types.Pointer)
		return array && notNil(in.X) && isConst(in.Index)
	case *ssa.Slice:
		_, array := in.X.Type().Underlying().(*types.Pointer)
		fits := func(bound ssa.Value) bool {
			return bound == nil || array && isConst(bound) || isZero(bound)
		}
		return (!array || notNil(in.X)) && fits(in.Low) && fits(in.High) && fits(in.Max)
	case *ssa.TypeAssert:
		return in.CommaOk
	}
	return false
}

// Pos returns the position of instr or, if it has none, of the nearest one that has.
func Pos(instr ssa.Instruction) token.Pos {
	if instr.Pos().IsValid() {
		return instr.Pos()
	}
	all := instr.Block().Instrs
	at := slices.Index(all, instr)
	for d := 1; d < len(all); d++ {
		for _, i := range []int{at - d, at + d} {
			if 0 <= i && i < len(all) && all[i].Pos().IsValid() {
				return all[i].Pos()
			}
		}
	}
	return instr.Parent().Pos()
}
