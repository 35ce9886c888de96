package lookup

import (
	"debug/buildinfo"
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"errors"
	"fmt"
	"go/types"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
)

// InBinary returns the layout of the named type from the DWARF of a Go program.
func InBinary(path, typeName string) (*layout.Type, error) {
	n, err := parseName(typeName)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b, err := openBinary(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	known, err := b.types()
	if err != nil {
		return nil, fmt.Errorf("%s: damaged DWARF: %w", path, err)
	}

	var found []name
	for k := range known {
		if k.typ == n.typ && (n.pkg == "" || inPackage(k.pkg, n.pkg)) && (n.args == "" || bare(k.args) == bare(n.args)) {
			found = append(found, k)
		}
	}
	found = prefer(found, func(k name) bool { return k.pkg == n.pkg })
	found = prefer(found, func(k name) bool { return !strings.Contains(k.pkg, "internal/") })
	found = prefer(found, func(k name) bool { return !strings.Contains(k.args, "go.shape.") })
	switch len(found) {
	case 0:
		return nil, notFound(fmt.Sprintf("%s has no type %s (the linker drops unused types)", path, n), n, slices.Collect(maps.Keys(known)))
	case 1:
		t, err := b.layout(known[found[0]])
		if err != nil {
			return nil, fmt.Errorf("%s: damaged DWARF: %w", path, err)
		}
		t.Name = dropPaths(found[0].String())
		return t, nil
	}
	var names []string
	for _, k := range found {
		names = append(names, k.String())
	}
	return nil, ambiguous(n, names)
}

type binary struct {
	*dwarf.Data
	arch string
	word int64
}

func openBinary(r io.ReaderAt) (*binary, error) {
	info, err := buildinfo.Read(r)
	if err != nil {
		return nil, errors.New("not a Go program")
	}
	b := new(binary)
	for _, s := range info.Settings {
		if s.Key == "GOARCH" {
			b.arch = s.Value
		}
	}
	sizes := types.SizesFor("gc", b.arch)
	if sizes == nil {
		return nil, errors.New("it does not record a known architecture")
	}
	b.word = layout.WordSize(sizes)
	if f, err := elf.NewFile(r); err == nil {
		b.Data, _ = f.DWARF()
	} else if f, err := macho.NewFile(r); err == nil {
		b.Data, _ = f.DWARF()
	} else if f, err := pe.NewFile(r); err == nil {
		b.Data, _ = f.DWARF()
	}
	if b.Data == nil {
		return nil, errors.New("it has no DWARF; build it without -ldflags='-s -w', or read the type from source")
	}
	return b, nil
}

// types indexes the program's named types.
func (b *binary) types() (map[name]dwarf.Offset, error) {
	known := map[name]dwarf.Offset{}
	r := b.Reader()
	for {
		e, err := r.Next()
		if e == nil || err != nil {
			return known, err
		}
		if e.Tag == dwarf.TagCompileUnit {
			continue
		}
		r.SkipChildren()
		if e.Tag != dwarf.TagStructType && e.Tag != dwarf.TagArrayType && e.Tag != dwarf.TagBaseType {
			continue
		}
		s, _ := e.Val(dwarf.AttrName).(string)
		s = strings.ReplaceAll(s, "%2e", ".")
		if n, err := parseName(s); err == nil && n.pkg != "" && !strings.ContainsAny(n.pkg, " <*") && !strings.HasPrefix(n.pkg, "go.shape") {
			known[n] = e.Offset
		}
	}
}

func (b *binary) layout(at dwarf.Offset) (*layout.Type, error) {
	dt, err := b.Type(at)
	if err != nil {
		return nil, err
	}
	t := &layout.Type{Arch: b.arch, Size: dt.Size(), Fields: []layout.Field{}}
	t.Align, t.Pointers = b.shape(dt, 0)
	st, ok := dt.(*dwarf.StructType)
	if !ok || strings.HasPrefix(st.StructName, "[]") {
		return t, nil
	}
	// debug/dwarf spells types as C does, so their Go names come from the entries.
	members, names := b.Reader(), b.Reader()
	members.Seek(at)
	if _, err := members.Next(); err != nil {
		return nil, err
	}
	for _, f := range st.Field {
		member, err := members.Next()
		if member == nil {
			return nil, errors.Join(errors.New("a field is missing"), err)
		}
		ref, _ := member.Val(dwarf.AttrType).(dwarf.Offset)
		names.Seek(ref)
		entry, err := names.Next()
		if entry == nil {
			return nil, errors.Join(errors.New("a field's type is missing"), err)
		}
		typeName, _ := entry.Val(dwarf.AttrName).(string)
		t.Fields = append(t.Fields, layout.Field{Name: f.Name, Type: dropPaths(typeName), Offset: f.ByteOffset, Size: f.Type.Size()})
	}
	return t, nil
}

// shape works out what DWARF does not record: t's alignment, and whether it has pointers.
func (b *binary) shape(t dwarf.Type, depth int) (align int64, pointers bool) {
	if depth > 100 { // only damaged DWARF contains itself
		return 1, false
	}
	switch t := t.(type) {
	case *dwarf.TypedefType:
		return b.shape(t.Type, depth+1)
	case *dwarf.PtrType, *dwarf.FuncType:
		return b.word, true
	case *dwarf.ArrayType:
		align, pointers = b.shape(t.Type, depth+1)
		return align, pointers && t.Count > 0
	case *dwarf.ComplexType:
		return min(t.Size()/2, b.word), false
	case *dwarf.StructType:
		if strings.HasSuffix(t.StructName, "/atomic.align64") {
			return 8, false
		}
		align = 1
		for _, f := range t.Field {
			a, p := b.shape(f.Type, depth+1)
			align, pointers = max(align, a), pointers || p
		}
		return align, pointers
	}
	return max(1, min(t.Size(), b.word)), false
}

var (
	majorVersion = regexp.MustCompile(`/v\d+\.`)
	pathPrefix   = regexp.MustCompile(`([\w.~%-]+/)+`)
)

// dropPaths turns "[]*math/rand/v2.PCG" into "[]*rand.PCG".
func dropPaths(s string) string {
	return pathPrefix.ReplaceAllString(majorVersion.ReplaceAllString(s, "."), "")
}

func bare(args string) string { return strings.ReplaceAll(dropPaths(args), " ", "") }
