package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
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

// A dwarfReader reads the DWARF that Go writes.
type dwarfReader struct {
	data      *dwarf.Data
	addresses []byte // .debug_addr
	lists     []byte // .debug_loclists
	oldLists  []byte // .debug_loc, from DWARF 4
	wordSize  int64

	funcs map[uint64]funcEntry
	types map[dwarf.Offset]*Type
	// descriptors gives types by their descriptors' offsets.
	descriptors map[uint64]dwarf.Offset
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

// ReadDWARF reads the types and package-level variables of a Go program for any
// system and architecture.
func ReadDWARF(path string) (*Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var other interface{ DWARF() (*dwarf.Data, error) }
	if f, err := elf.NewFile(file); err == nil {
		return readELF(f)
	} else if other, err = macho.NewFile(file); err != nil {
		if other, err = pe.NewFile(file); err != nil {
			return nil, errors.New("the program is not an ELF, Mach-O or PE file")
		}
	}
	data, err := other.DWARF()
	if err != nil {
		return nil, ErrStripped // these packages do not tell absence from damage
	}
	return (&dwarfReader{data: data}).index()
}

func readELF(f *elf.File) (*Info, error) {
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
	d := &dwarfReader{addresses: section("addr"), lists: section("loclists"), oldLists: section("loc")}
	var err error
	if d.data, err = dwarf.New(section("abbrev"), nil, nil, entries, nil, nil, nil, section("str")); err == nil {
		err = errors.Join(
			d.data.AddSection(".debug_addr", d.addresses),
			d.data.AddSection(".debug_line_str", section("line_str")),
			d.data.AddSection(".debug_str_offsets", section("str_offsets")))
	}
	if err := cmp.Or(sectionErr, err); err != nil {
		return nil, damaged(err)
	}
	return d.index()
}

func damaged(err error) error {
	return fmt.Errorf("the program's debug information is damaged: %w", err)
}

func (d *dwarfReader) index() (*Info, error) {
	d.funcs, d.types, d.descriptors = map[uint64]funcEntry{}, map[dwarf.Offset]*Type{}, map[uint64]dwarf.Offset{}
	in := &Info{Packages: map[string]string{}, dwarf: d, named: map[string]func() *Type{}}
	var current *unit
	for r := d.data.Reader(); ; {
		e, err := r.Next()
		switch {
		case err != nil:
			return nil, damaged(err)
		case e == nil && len(d.funcs) == 0: // only the C code has any
			return nil, ErrStripped
		case e == nil:
			in.sortGlobals()
			return in, nil
		}
		name := attr[string](e, dwarf.AttrName)
		switch e.Tag {
		case dwarf.TagCompileUnit:
			if attr[int64](e, dwarf.AttrLanguage) == languageGo {
				current, d.wordSize = &unit{attr[uint64](e, dwarf.AttrLowpc), attr[int64](e, dwarf.AttrAddrBase)}, int64(r.AddressSize())
				if short := attr[string](e, attrPackageName); short != "" {
					in.Packages[name] = short
				}
				continue
			}
		case dwarf.TagSubprogram:
			if pc := attr[uint64](e, dwarf.AttrLowpc); pc != 0 && current != nil {
				d.funcs[pc] = funcEntry{e.Offset, current}
			}
		case dwarf.TagStructType, dwarf.TagArrayType, dwarf.TagBaseType:
			in.named[name] = d.lazily(e.Offset)
		case dwarf.TagVariable:
			if loc := attr[[]byte](e, dwarf.AttrLocation); len(loc) == 1+wordSize && loc[0] == opAddr && !strings.Contains(name, "..") { // not the compiler's own
				in.globals = append(in.globals, Global{name, binary.LittleEndian.Uint64(loc[1:]), d.lazily(typeOffset(e))})
			}
		}
		if at := attr[uint64](e, attrRuntimeType); at != 0 {
			d.descriptors[at] = e.Offset
		}
		r.SkipChildren()
	}
}

func (d *dwarfReader) lazily(offset dwarf.Offset) func() *Type {
	return func() *Type { return d.typeAt(offset) }
}

// described returns the type whose descriptor is at an offset among them all, or nil.
func (d *dwarfReader) described(at uint64) *Type {
	if offset, ok := d.descriptors[at]; ok {
		return d.typeAt(offset)
	}
	return nil
}

func attr[T any](e *dwarf.Entry, a dwarf.Attr) T {
	v, _ := e.Val(a).(T)
	return v
}

func typeOffset(e *dwarf.Entry) dwarf.Offset { return attr[dwarf.Offset](e, dwarf.AttrType) }

// entry reads the entry at an offset, leaving the reader at its children. It
// returns an empty entry if there is none.
func (d *dwarfReader) entry(offset dwarf.Offset) (*dwarf.Entry, *dwarf.Reader) {
	r := d.data.Reader()
	if offset != 0 {
		r.Seek(offset)
		if e, _ := r.Next(); e != nil {
			return e, r
		}
	}
	return new(dwarf.Entry), r
}
