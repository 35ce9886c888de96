package debuginfo

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// addRuntimeVariables finds the runtime's variables that hotline reads, each from a
// function that every program has and that uses it in a telling way. One that is
// not found is left out.
func (in *Info) addRuntimeVariables(program *code.Program) {
	uses := usesOfData(program, "runtime.forEachG", "runtime.mcommoninit", "runtime.procresize",
		"runtime.spanOf", "runtime.spanOfHeap", "runtime.waitReason.String", "runtime.goroutineheader",
		"runtime.mProf_FlushLocked", "runtime.profilealloc")
	add := func(name string, addresses []uint64, t *Type) {
		if len(addresses) > 0 {
			in.globals = append(in.globals, Global{name, addresses[0], func() *Type { return t }})
		}
	}
	pointer := &Type{Name: "unsafe.Pointer", Kind: reflect.UnsafePointer, Size: wordSize}
	number := &Type{Name: "int", Kind: reflect.Int, Size: wordSize}
	declare := func(t *Type) { in.named[t.Name] = func() *Type { return t } }

	// It reads the slice's pointer and length, and nothing else.
	add("runtime.allgs", slices.Sorted(slices.Values(uses["runtime.forEachG"].words)), &Type{Name: "[]*runtime.g", Kind: reflect.Slice, Size: 3 * wordSize})
	// It reads the head of the list, and passes its address to an atomic store.
	linking := uses["runtime.mcommoninit"]
	add("runtime.allm", slices.DeleteFunc(linking.words, func(addr uint64) bool { return !slices.Contains(linking.taken, addr) }), pointer)
	// It starts by reading the old setting.
	add("runtime.gomaxprocs", uses["runtime.procresize"].halfWords, &Type{Name: "int32", Kind: reflect.Int32, Size: 4})

	// It starts by reading the head of the heap profile.
	add("runtime.mbuckets", uses["runtime.mProf_FlushLocked"].words, pointer)
	// Of what it reads, only the rate has this initial value.
	const defaultRate = 512 << 10
	add("runtime.MemProfileRate", slices.DeleteFunc(uses["runtime.profilealloc"].words, func(addr uint64) bool { return program.File.Word(addr) != defaultRate }), number)

	// Each pair is a function and a caller in which it is usually inlined.
	for _, addr := range slices.Concat(uses["runtime.waitReason.String"].taken, uses["runtime.goroutineheader"].taken) {
		if size := waitReasonsAt(program, addr); size > 0 {
			add("runtime.waitReasonStrings", []uint64{addr}, &Type{Name: "[...]string", Kind: reflect.Array, Size: size})
			break
		}
	}
	// Nothing allocates the heap's own structs, so they have no descriptors. These
	// stand in for them, with the fields that are needed.
	add("runtime.mheap_", slices.Concat(uses["runtime.spanOf"].words, uses["runtime.spanOfHeap"].words), standIn("runtime.mheap", Field{"arenas", 0, pointer}))
	if span := in.Type("runtime.mspan"); span != nil {
		const arenaSize, pageSize = 64 << 20, 8 << 10
		spans := Field{"spans", 0, &Type{Name: "[...]*runtime.mspan", Kind: reflect.Array, Size: arenaSize / pageSize * wordSize}}
		if span.Field("largeType").Type.Size == 0 {
			// Before objects had headers, there came first a bit for each word of the
			// arena, and a bit for each word of those bits.
			spans.Offset = arenaSize/64 + arenaSize/64/64
		}
		declare(standIn("runtime.heapArena", spans))
	}
	declare(standIn("runtime.bucket", Field{"allnext", wordSize, pointer}, Field{"size", 4 * wordSize, number}, Field{"nstk", 5 * wordSize, number}))
	declare(standIn("runtime.memRecord", Field{"active", 0, standIn("runtime.memRecordCycle", Field{"allocs", 0, number}, Field{"frees", wordSize, number})}))
	in.sortGlobals()
}

func standIn(name string, fields ...Field) *Type {
	last := fields[len(fields)-1]
	return &Type{Name: name, Kind: reflect.Struct, Size: last.Offset + last.Type.Size, Fields: fields}
}

// waitReasonsAt returns the size of the table of wait reasons, if it is at addr.
// The size includes any strings that happen to follow.
func waitReasonsAt(program *code.Program, addr uint64) (size int64) {
	const stringSize, most, longest = 2 * wordSize, 256, 64
	file := program.File
	reason := func(i int64) string {
		at := addr + uint64(i)*stringSize
		return string(file.Read(file.Word(at), min(file.Word(at+wordSize), longest)))
	}
	if reason(1) != "GC assist marking" {
		return 0
	}
	count := int64(2)
	for count < most && reason(count) != "" {
		count++
	}
	return count * stringSize
}

// dataUses lists the addresses of the variables that a function uses, in the order
// of its code.
type dataUses struct {
	words, halfWords []uint64 // are read
	taken            []uint64 // are put in a register
}

func usesOfData(program *code.Program, functions ...string) map[string]dataUses {
	all := map[string]dataUses{}
	for fn := range program.File.Funcs() {
		if _, seen := all[fn.Name]; seen || !slices.Contains(functions, fn.Name) {
			continue
		}
		var uses dataUses
		known := map[isa.Reg]uint64{} // the addresses in registers
		for _, in := range program.Func(fn.Entry).Insts() {
			addr, ok := in.Absolute()
			if base, has := known[in.Mem.Base]; has && !ok {
				addr, ok = base+uint64(in.Mem.Disp), true
			}
			maps.DeleteFunc(known, func(r isa.Reg, _ uint64) bool { return in.Writes.Has(r) || in.Op == isa.Call })
			switch {
			case !ok || !program.File.IsData(addr):
			case in.Op == isa.Addr:
				known[in.Reg], uses.taken = addr, append(uses.taken, addr)
			case in.Access != evidence.Read:
			case in.Size >= wordSize:
				uses.words = append(uses.words, addr)
			case in.Size == wordSize/2:
				uses.halfWords = append(uses.halfWords, addr)
			}
		}
		all[fn.Name] = uses
	}
	return all
}
