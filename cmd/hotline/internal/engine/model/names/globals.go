package names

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
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// globals holds a program's package-level variables.
type globals struct {
	data      *dwarf.Data
	variables []variable // by address, as linked
	linkedAt  uint64     // the address of runtime.firstmoduledata
	types     map[dwarf.Type]*eventlog.Type
	err       error
}

type variable struct {
	name string
	addr uint64
	typ  dwarf.Offset
}

// Global returns the place of an address within a package-level variable, if it lies in one.
func (n *Namer) Global(addr uint64) Place {
	if n.globals == nil {
		n.globals = &globals{types: map[dwarf.Type]*eventlog.Type{}}
		if err := n.globals.load(n.Binary); err != nil {
			n.globals.variables = nil
			n.globals.err = fmt.Errorf("package-level variables have no names, because the program's DWARF cannot be read (%w): link it without -s and -w", err)
		}
	}
	g := n.globals
	addr -= n.moduleData - g.linkedAt
	i := sort.Search(len(g.variables), func(i int) bool { return g.variables[i].addr > addr }) - 1
	// Variables of no size may share the address.
	for j := i; j >= 0 && g.variables[j].addr == g.variables[i].addr; j-- {
		v := g.variables[j]
		if t, err := g.data.Type(v.typ); err == nil && addr-v.addr < uint64(max(t.Size(), 0)) {
			return Place{Variable: v.name, Type: g.convert(t), Size: t.Size(), Offset: int64(addr - v.addr)}
		}
	}
	return Place{}
}

func readDWARF(path string) (*dwarf.Data, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if f, err := elf.NewFile(file); err == nil {
		return f.DWARF()
	}
	if f, err := macho.NewFile(file); err == nil {
		return f.DWARF()
	}
	f, err := pe.NewFile(file)
	if err != nil {
		return nil, errors.New("it is not an ELF, Mach-O or PE file")
	}
	return f.DWARF()
}

func (g *globals) load(path string) (err error) {
	if g.data, err = readDWARF(path); err != nil {
		return err
	}
	const opAddr = 0x03 // DW_OP_addr
	for r := g.data.Reader(); ; {
		e, err := r.Next()
		if err != nil {
			return err
		}
		if e == nil {
			break
		}
		if e.Tag != dwarf.TagCompileUnit {
			r.SkipChildren()
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		typ, _ := e.Val(dwarf.AttrType).(dwarf.Offset)
		if at, _ := e.Val(dwarf.AttrLocation).([]byte); e.Tag == dwarf.TagVariable && len(at) == 9 && at[0] == opAddr {
			v := variable{name, binary.LittleEndian.Uint64(at[1:]), typ}
			if g.variables = append(g.variables, v); name == "runtime.firstmoduledata" {
				g.linkedAt = v.addr
			}
		}
	}
	if g.linkedAt == 0 {
		return errors.New("it lacks the runtime's variables")
	}
	slices.SortStableFunc(g.variables, func(a, b variable) int { return cmp.Compare(a.addr, b.addr) })
	return nil
}

// convert translates a type. Strings, slices and interfaces are structs to
// DWARF, but their insides have no names in Go.
func (g *globals) convert(from dwarf.Type) *eventlog.Type {
	if t := g.types[from]; t != nil {
		return t
	}
	t := &eventlog.Type{Name: from.Common().Name, Size: from.Size()}
	g.types[from] = t
	switch from := from.(type) {
	case *dwarf.TypedefType:
		inner := g.convert(from.Type)
		t.Kind, t.Elem, t.Fields = inner.Kind, inner.Elem, inner.Fields
	case *dwarf.ArrayType:
		t.Kind, t.Elem = reflect.Array, g.convert(from.Type)
		if t.Name == "" {
			t.Name = fmt.Sprintf("[%d]%s", from.Count, t.Elem.Name)
		}
	case *dwarf.StructType:
		t.Name = from.StructName
		if isBuiltin(from) {
			break
		}
		t.Kind = reflect.Struct
		for _, f := range from.Field {
			t.Fields = append(t.Fields, eventlog.Field{Name: f.Name, Offset: f.ByteOffset, Type: g.convert(f.Type)})
		}
	}
	if !strings.ContainsAny(evidence.StripTypeArguments(t.Name), "*{( ") && !strings.HasPrefix(t.Name, "[") && !strings.HasPrefix(t.Name, "map[") {
		t.Package, _ = evidence.SplitSymbol(t.Name)
	}
	return t
}

func isBuiltin(t *dwarf.StructType) bool {
	var fields []string
	for _, f := range t.Field[:min(len(t.Field), 4)] {
		fields = append(fields, f.Name)
	}
	return slices.Contains([]string{"str len", "array len cap", "tab data", "_type data"}, strings.Join(fields, " "))
}
