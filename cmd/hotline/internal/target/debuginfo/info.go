// Package debuginfo describes a Go program's data: types as Go has them,
// package-level variables, and where a function keeps its variables.
//
// It has two sources. DWARF says everything. A stripped program still has the
// descriptors that its runtime needs, which give types, fields and methods'
// receivers, and its code gives away the few variables of the runtime that
// hotline reads. The names of other variables are gone.
//
// Opening makes one pass to index the file. Everything else is read on demand,
// and damage yields empty answers, not errors.
package debuginfo

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// ErrStripped is the error of reading DWARF that is not there.
var ErrStripped = errors.New("the program has no debug information")

// Info describes a program's data. It is not safe for concurrent use.
type Info struct {
	// Packages gives packages' names by import path.
	Packages map[string]string

	dwarf       *dwarfReader // nil if stripped
	descriptors *descriptors // nil if only the DWARF was read
	globals     []Global     // by address
	named       map[string]func() *Type
}

// A Global is a package-level variable.
type Global struct {
	Name string // with its import path
	Addr uint64
	Type func() *Type
}

// Open describes a program from its DWARF or, if it has none, as [OpenStripped] does.
func Open(program *code.Program) (*Info, error) {
	in, err := readELF(program.File.ELF)
	if errors.Is(err, ErrStripped) {
		return OpenStripped(program), nil
	} else if err != nil {
		return nil, err
	}
	in.descriptors = newDescriptors(program.File, program.File.Types)
	return in, nil
}

// OpenStripped describes a program without reading its DWARF, which is quicker.
func OpenStripped(program *code.Program) *Info {
	in := &Info{descriptors: newDescriptors(program.File, program.File.Types)}
	in.Packages, in.named = in.descriptors.index()
	in.addRuntimeVariables(program)
	return in
}

// Stripped reports whether variables are unknown, but for some of the runtime's.
func (in *Info) Stripped() bool { return in.dwarf == nil }

// Func describes a function. The result is empty if nothing is known.
func (in *Info) Func(fn *gobin.Func) *Func {
	if in.Stripped() {
		return &Func{Receiver: in.Receiver(fn.Symbol)}
	}
	return in.dwarf.function(fn.Entry)
}

// Receiver returns the type of the receiver of a stripped program's method, or nil.
// The symbol may lack its type arguments.
func (in *Info) Receiver(symbol string) *Type { return in.descriptors.receiver(symbol) }

// Type returns the type with the given name, such as "runtime.g", or nil.
func (in *Info) Type(name string) *Type {
	if read, ok := in.named[name]; ok {
		return read()
	}
	return nil
}

// TypeNames yields the names that [Info.Type] knows. Among them are those of all
// the program's structs, arrays and numbers that have names.
func (in *Info) TypeNames() iter.Seq[string] { return maps.Keys(in.named) }

// TypeAt returns the type whose descriptor is at addr, as linked, or nil. The
// runtime keeps such addresses in interfaces, channels and the heap's headers.
func (in *Info) TypeAt(addr uint64) *Type {
	if in.descriptors == nil || !in.descriptors.area.Has(addr) {
		return nil
	}
	if !in.Stripped() {
		if t := in.dwarf.described(addr - in.descriptors.area.Start); t != nil {
			return t
		}
	}
	if t := in.descriptors.typeAt(addr); t != unknownType {
		return t
	}
	return nil
}

// GlobalAt returns the variable that holds addr, or nil.
func (in *Info) GlobalAt(addr uint64) *Global {
	i := sort.Search(len(in.globals), func(i int) bool { return in.globals[i].Addr > addr })
	// Variables of no size share their address with the next.
	for j := i - 1; j >= 0 && in.globals[j].Addr == in.globals[i-1].Addr; j-- {
		if g := &in.globals[j]; addr-g.Addr < uint64(g.Type().Size) {
			return g
		}
	}
	return nil
}

// Global returns the variable with the given name, such as "runtime.allgs", or nil.
func (in *Info) Global(name string) *Global {
	if i := slices.IndexFunc(in.globals, func(g Global) bool { return g.Name == name }); i >= 0 {
		return &in.globals[i]
	}
	return nil
}

func (in *Info) sortGlobals() {
	slices.SortStableFunc(in.globals, func(a, b Global) int { return cmp.Compare(a.Addr, b.Addr) })
}
