package naming

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A seed is the debug information's word that a register or stack slot holds
// some variable's pointer for a range of the code. Seeds supply the types that
// the code does not show: parameters, allocations and type assertions.
type seed struct {
	low, high uint64
	reg       isa.Reg // None for a slot
	slot      int64
	value     *value
}

const maxWords = 16 // of a large variable on the stack

// findSeeds returns the function's seeds, in the order of their starts.
func (f *flow) findSeeds() []seed {
	seeds := f.receiverSeeds()
	for _, v := range f.debug.Vars {
		var name *local
		if !v.Inlined && !strings.ContainsAny(v.Name, "~.#") && v.Name != "_" {
			name = &local{f.fn.Name, v.Name, v.Type}
		}
		for _, p := range v.Pieces {
			size := min(cmp.Or(p.Size, v.Type.Size), maxWords*wordSize)
			if p.Register != debuginfo.InFrame {
				size = min(size, wordSize)
			}
			for at := int64(0); at < size && p.Register < isa.General; at += wordSize {
				s := seed{low: p.Low, high: p.High, reg: isa.Reg(p.Register), value: pointerIn(v.Type, false, p.Offset+at)}
				if s.value == nil {
					continue
				}
				if v.Type.Kind != reflect.Struct && v.Type.Kind != reflect.Array {
					s.value.local = name
				}
				if p.Register == debuginfo.InFrame {
					s.reg, s.slot = isa.None, f.n.program.Arch.CallPush+p.Frame+at
				}
				seeds = append(seeds, s)
			}
		}
	}
	slices.SortStableFunc(seeds, func(a, b seed) int { return cmp.Compare(a.low, b.low) })
	return seeds
}

// receiverSeeds places a method's receiver by Go's calling convention, where no
// variable is declared.
func (f *flow) receiverSeeds() (seeds []seed) {
	t, args := f.debug.Receiver, f.n.program.Arch.Args
	if t == nil {
		return nil
	}
	add := func(reg isa.Reg, slot int64, v *value) {
		if v != nil {
			seeds = append(seeds, seed{f.fn.Entry, f.fn.Entry + 1, reg, slot, v})
		}
	}
	if words, ok := inRegisters(nil, t); ok && len(words) <= len(args) {
		for i, v := range words {
			add(args[i], 0, v)
		}
		return seeds
	}
	// Arguments on the stack follow the word for the return address.
	for at := int64(0); at < min(t.Size, maxWords*wordSize); at += wordSize {
		add(isa.None, wordSize+at, pointerIn(t, false, at))
	}
	return seeds
}

// plant applies the seeds that begin at pc or, at the start of a block, all
// that cover it.
func (f *flow) plant(s *state, pc uint64, all bool) {
	first := 0
	if !all {
		first = sort.Search(len(f.seeds), func(i int) bool { return f.seeds[i].low >= pc })
	}
	for _, seed := range f.seeds[first:] {
		switch {
		case seed.low > pc:
			return
		case pc >= seed.high:
		case seed.reg != isa.None:
			s.regs[seed.reg] = enrich(s.regs[seed.reg], seed.value)
		default:
			s.setSlot(seed.slot, enrich(s.slots[seed.slot], seed.value))
		}
	}
}

// enrich adds to v what a variable's declaration says. Where they disagree the
// code wins: optimised code's location lists are not always right.
func enrich(v, declared *value) *value {
	switch {
	case v == nil:
		return declared
	case v.region != object:
		return v
	case v.offset != 0 || v.indexed:
		if v.typ == nil && declared.typ != nil {
			return declared
		}
		return v
	}
	w := *v
	if w.typ == nil {
		w.typ, w.slice = declared.typ, declared.slice
		w.boxed, w.opaque = w.boxed || declared.boxed, w.opaque || declared.opaque
	}
	if w.local == nil && w.typ == declared.typ {
		w.local = declared.local
	}
	return &w
}

// closurePrefix starts the name of a closure's type, and its function follows.
const closurePrefix = "closure "

// closureType returns a struct whose fields are a closure's captured variables.
func closureType(function string, captured []debuginfo.Field) *debuginfo.Type {
	if len(captured) == 0 {
		return nil
	}
	t := &debuginfo.Type{Name: closurePrefix + function, Kind: reflect.Struct, Fields: captured}
	for _, f := range captured {
		t.Size = max(t.Size, f.Offset+f.Type.Size)
	}
	return t
}
