package lookup

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// InBinary returns the layout of the named type from the DWARF of a Go program.
func InBinary(path, typeName string) (*layout.Type, error) {
	n, err := parseName(typeName)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	b, err := openBinary(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	known := b.types()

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
		t := b.layout(b.Type(known[found[0]]))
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
	*debuginfo.Info
	arch string
	word int64
}

func openBinary(path string) (*binary, error) {
	info, err := buildinfo.ReadFile(path)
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
	if b.Info, err = debuginfo.ReadDWARF(path); errors.Is(err, debuginfo.ErrStripped) {
		return nil, errors.New("it has no DWARF; build it without -ldflags='-s -w', or read the type from source")
	}
	return b, err
}

// types returns the program's named types, each with its name in the DWARF.
func (b *binary) types() map[name]string {
	known := map[name]string{}
	for s := range b.TypeNames() {
		n, err := parseName(strings.ReplaceAll(s, "%2e", "."))
		if err == nil && n.pkg != "" && !strings.ContainsAny(n.pkg, " <*") && !strings.HasPrefix(n.pkg, "go.shape") {
			known[n] = s
		}
	}
	return known
}

func (b *binary) layout(from *debuginfo.Type) *layout.Type {
	t := &layout.Type{Arch: b.arch, Size: from.Size, Fields: []layout.Field{}}
	t.Align, t.Pointers = b.shape(from)
	for _, f := range from.Fields {
		t.Fields = append(t.Fields, layout.Field{Name: f.Name, Type: dropPaths(f.Type.Name), Offset: f.Offset, Size: f.Type.Size})
	}
	return t
}

// shape works out what DWARF does not record: t's alignment, and whether it has pointers.
func (b *binary) shape(t *debuginfo.Type) (align int64, pointers bool) {
	switch t.Kind {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Func, reflect.Map, reflect.Chan, reflect.Interface, reflect.Slice, reflect.String:
		return b.word, true
	case reflect.Array:
		align, pointers = b.shape(t.Elem())
		return align, pointers && t.Size > 0
	case reflect.Complex64, reflect.Complex128:
		return min(t.Size/2, b.word), false
	case reflect.Struct:
		if strings.HasSuffix(t.Name, "/atomic.align64") {
			return 8, false
		}
		align = 1
		for _, f := range t.Fields {
			a, p := b.shape(f.Type)
			align, pointers = max(align, a), pointers || p
		}
		return align, pointers
	}
	return max(1, min(t.Size, b.word)), false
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
