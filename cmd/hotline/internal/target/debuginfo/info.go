// Package debuginfo reads the DWARF that Go writes: types as Go has them,
// package-level variables, and where a function keeps its variables.
//
// Opening makes one pass to index the file. Everything else is read on demand,
// and damage yields empty answers, not errors.
package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
)

// Go's own attributes.
const (
	attrKind          dwarf.Attr = 0x2900
	attrElem          dwarf.Attr = 0x2902
	attrRuntimeType   dwarf.Attr = 0x2904
	attrPackageName   dwarf.Attr = 0x2905
	attrClosureOffset dwarf.Attr = 0x2907
)

const (
	languageGo = 0x16
	opAddr     = 0x03
)

// ErrStripped is the error of opening a program that has no DWARF for its Go code.
var ErrStripped = errors.New("the program has no debug information")

// Info is a program's debug information. It is not safe for concurrent use.
type Info struct {
	// Packages gives packages' names by import path.
	Packages map[string]string

	data      *dwarf.Data
	addresses []byte // .debug_addr
	lists     []byte // .debug_loclists
	oldLists  []byte // .debug_loc, from DWARF 4

	funcs   map[uint64]funcEntry
	globals []Global // by address
	types   map[dwarf.Offset]*Type
	structs map[string]dwarf.Offset
	// pointers gives pointer types by the place of the runtime's description of
	// them, which counts from the address typesStart.
	pointers   map[uint64]dwarf.Offset
	typesStart func() uint64
}

type funcEntry struct {
	offset dwarf.Offset
	unit   *unit
}

// A unit holds what a compilation unit's location lists depend on.
type unit struct {
	base     uint64
	addrBase int64 // zero in DWARF 4
}

// A Global is a package-level variable.
type Global struct {
	Name string // with its import path
	Addr uint64

	info *Info
	typ  dwarf.Offset
}

// Type returns the variable's type.
func (g *Global) Type() *Type { return g.info.typeAt(g.typ) }

// Open indexes a program's debug information.
func Open(f *elf.File) (*Info, error) {
	// elf.File.DWARF would also unpack the line and frame tables, which are as
	// large and of no use here.
	var sectionErr error
	section := func(name string) []byte {
		s := cmp.Or(f.Section(".debug_"+name), f.Section(".zdebug_"+name))
		if s == nil {
			return nil
		}
		data, err := s.Data()
		sectionErr = cmp.Or(sectionErr, err)
		return data
	}
	entries := section("info")
	if len(entries) == 0 && sectionErr == nil {
		return nil, ErrStripped
	}
	in := &Info{
		Packages: map[string]string{}, funcs: map[uint64]funcEntry{}, types: map[dwarf.Offset]*Type{},
		structs: map[string]dwarf.Offset{}, pointers: map[uint64]dwarf.Offset{}, typesStart: sync.OnceValue(func() uint64 { return symbolValue(f, "runtime.types") }),
		addresses: section("addr"), lists: section("loclists"), oldLists: section("loc"),
	}
	var err error
	if in.data, err = dwarf.New(section("abbrev"), nil, nil, entries, nil, nil, nil, section("str")); err == nil {
		err = errors.Join(
			in.data.AddSection(".debug_addr", in.addresses),
			in.data.AddSection(".debug_line_str", section("line_str")),
			in.data.AddSection(".debug_str_offsets", section("str_offsets")),
			in.index())
	}
	if err := cmp.Or(sectionErr, err); err != nil {
		return nil, fmt.Errorf("the program's debug information is damaged: %w", err)
	}
	if len(in.funcs) == 0 {
		return nil, ErrStripped
	}
	return in, nil
}

func (in *Info) index() error {
	var current *unit
	for r := in.data.Reader(); ; {
		e, err := r.Next()
		if e == nil {
			slices.SortFunc(in.globals, func(a, b Global) int { return cmp.Compare(a.Addr, b.Addr) })
			return err
		}
		switch e.Tag {
		case dwarf.TagCompileUnit:
			if attr[int64](e, dwarf.AttrLanguage) == languageGo {
				current = &unit{attr[uint64](e, dwarf.AttrLowpc), attr[int64](e, dwarf.AttrAddrBase)}
				if name := attr[string](e, attrPackageName); name != "" {
					in.Packages[attr[string](e, dwarf.AttrName)] = name
				}
				continue
			}
		case dwarf.TagSubprogram:
			if pc := attr[uint64](e, dwarf.AttrLowpc); pc != 0 && current != nil {
				in.funcs[pc] = funcEntry{e.Offset, current}
			}
		case dwarf.TagStructType:
			in.structs[attr[string](e, dwarf.AttrName)] = e.Offset
		case dwarf.TagPointerType:
			if at := attr[uint64](e, attrRuntimeType); at != 0 {
				in.pointers[at] = e.Offset
			}
		case dwarf.TagVariable:
			name, loc := attr[string](e, dwarf.AttrName), attr[[]byte](e, dwarf.AttrLocation)
			if len(loc) == 9 && loc[0] == opAddr && !strings.Contains(name, "..") { // not the compiler's own
				in.globals = append(in.globals, Global{name, binary.LittleEndian.Uint64(loc[1:]), in, typeOffset(e)})
			}
		}
		r.SkipChildren()
	}
}

func attr[T any](e *dwarf.Entry, a dwarf.Attr) T {
	v, _ := e.Val(a).(T)
	return v
}

func typeOffset(e *dwarf.Entry) dwarf.Offset { return attr[dwarf.Offset](e, dwarf.AttrType) }

// entry reads the entry at an offset, leaving the reader at its children. It
// returns an empty entry if there is none.
func (in *Info) entry(offset dwarf.Offset) (*dwarf.Entry, *dwarf.Reader) {
	r := in.data.Reader()
	if offset != 0 {
		r.Seek(offset)
		if e, _ := r.Next(); e != nil {
			return e, r
		}
	}
	return new(dwarf.Entry), r
}

func symbolValue(f *elf.File, name string) uint64 {
	symbols, _ := f.Symbols() // there may be none
	if i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name }); i >= 0 {
		return symbols[i].Value
	}
	return 0
}

// PointerType returns the pointer type that the runtime describes at addr, or nil.
func (in *Info) PointerType(addr uint64) *Type {
	if offset, ok := in.pointers[addr-in.typesStart()]; ok {
		return in.typeAt(offset)
	}
	return nil
}

// Struct returns the struct with the given name, such as "runtime.g", or nil.
func (in *Info) Struct(name string) *Type {
	if offset, ok := in.structs[name]; ok {
		return in.typeAt(offset)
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
