package debuginfo

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

const (
	kinds = "testdata/kinds"
	strip = "-ldflags=-s -w"
)

var local = testprog.Toolchain{Go: "local", Arch: "amd64"}

func open(t testing.TB, path string) (*code.Program, *Info) {
	t.Helper()
	file, err := gobin.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	program, err := code.New(file)
	if err != nil {
		t.Fatal(err)
	}
	info, err := Open(program)
	if err != nil {
		t.Fatal(err)
	}
	return program, info
}

// describe spells a type out to some depth. It leaves out names that only DWARF
// gives with import paths.
func describe(t *Type, depth int) string {
	s := fmt.Sprint(t.Kind, " of ", t.Size)
	if t.Kind != reflect.Map && !strings.ContainsAny(t.Name, " (") {
		s += " " + t.Name
	}
	if depth > 0 {
		for _, f := range t.Fields {
			s += fmt.Sprintf(" {%s at %d: %s}", f.Name, f.Offset, describe(f.Type, depth-1))
		}
		s += " -> " + describe(t.Elem(), depth-1)
	}
	return s
}

func compareFields(t *testing.T, some, all *Type) {
	for _, f := range some.Fields {
		want := all.Field(f.Name)
		if f.Offset != want.Offset || f.Type.Kind != reflect.Struct && f.Type.Size != want.Type.Size {
			t.Errorf("%s.%s has %d bytes at %d, want %d at %d", all.Name, f.Name, f.Type.Size, f.Offset, want.Type.Size, want.Offset)
		}
		compareFields(t, f.Type, want.Type)
	}
}

func compareWithDWARF(t *testing.T, toolchain testprog.Toolchain, flags ...string) {
	program, whole := open(t, toolchain.Build(t, kinds, flags...))
	_, stripped := open(t, toolchain.Build(t, kinds, append(flags, strip)...))
	if whole.Stripped() || !stripped.Stripped() {
		t.Fatalf("stripped: %v and %v", whole.Stripped(), stripped.Stripped())
	}
	structs := 0
	for name := range stripped.TypeNames() {
		got, want := stripped.Type(name), whole.Type(name)
		if got.Kind != reflect.Struct || want == nil {
			continue
		}
		if len(stripped.descriptors.declared[name]) == 0 && !strings.Contains(name, "[") { // a stand-in
			compareFields(t, got, want)
			continue
		}
		if structs++; describe(got, 2) != describe(want, 2) {
			t.Errorf("from the descriptors: %s\nfrom DWARF: %s", describe(got, 2), describe(want, 2))
		}
	}
	if structs < 50 || stripped.Type("main.everything") == nil || stripped.Packages["sync/atomic"] != "atomic" {
		t.Errorf("found %d structs in %v", structs, stripped.Packages)
	}
	found := OpenStripped(program).globals
	for _, g := range found {
		want := whole.Global(g.Name)
		if fields := g.Type().Fields; len(fields) > 0 {
			g.Addr -= uint64(want.Type().Field(fields[0].Name).Offset)
		}
		if g.Addr != want.Addr {
			t.Errorf("found %s at %#x, and it is at %#x", g.Name, g.Addr, want.Addr)
		}
	}
	if len(found) != 7 {
		t.Errorf("found only the variables %v", found)
	}
	// A descriptor leads to the very type that DWARF's variables have.
	whole.descriptors.index()
	for _, name := range []string{"main.everything", "main.level", "runtime.g"} {
		if got := whole.TypeAt(whole.descriptors.declared[name][0]); got != whole.Type(name) {
			t.Errorf("the descriptor of %s leads to %+v", name, got)
		}
	}
}

func TestDescriptorsAgreeWithDWARF(t *testing.T) {
	testprog.EachToolchain(t, func(t *testing.T, toolchain testprog.Toolchain) { compareWithDWARF(t, toolchain) })
	t.Run("pie", func(t *testing.T) { compareWithDWARF(t, local, "-buildmode=pie") })
}

func TestTypeArguments(t *testing.T) {
	for name, want := range map[string][]string{
		"main.T.M": nil, "main.T[int": nil,
		"a/b.(*Map[go.shape.string,go.shape.[]a/b.Pair[int,int]]).Get": {"go.shape.string", "go.shape.[]a/b.Pair[int,int]"},
		"a.Box[func(int, bool),struct { x, y int }]":                   {"func(int, bool)", "struct { x, y int }"},
	} {
		if got := typeArguments(name); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

type bytesAt struct {
	start uint64
	data  []byte
}

func (b bytesAt) Read(addr, n uint64) []byte {
	rest := b.data[min(addr-b.start, uint64(len(b.data))):]
	return rest[:min(n, uint64(len(rest)))]
}

// FuzzDamagedDescriptors overwrites a part of a real program's descriptors, and reads them all.
func FuzzDamagedDescriptors(f *testing.F) {
	program, info := open(f, local.Build(f, kinds, strip))
	area := program.File.Types
	original := program.File.Read(area.Start, area.Size())
	at := info.descriptors.declared["main.everything"][0]
	f.Add(uint32(at-area.Start+atFields+wordSize), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Add(uint32(program.File.Word(at+atFields)-area.Start+wordSize), le.AppendUint64(nil, at)) // it holds itself
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		data := slices.Clone(original)
		copy(data[int(at%uint32(len(data))):], damage)
		d := newDescriptors(bytesAt{area.Start, data}, area)
		_, named := d.index()
		for name, read := range named {
			if typ := read(); typ.Size < 0 || describe(typ, 1) == "" {
				t.Errorf("%s has the size %d", name, typ.Size)
			}
			d.receiver(name + ".Method")
		}
	})
}
