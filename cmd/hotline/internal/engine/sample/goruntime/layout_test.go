package goruntime

import (
	"go/version"
	"reflect"
	"slices"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

func open(t *testing.T, path string) (*debuginfo.Info, *code.Program) {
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
	info, err := debuginfo.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	return info, program
}

// bothWays looks a list up with DWARF and without.
func bothWays[L any](t *testing.T, info *debuginfo.Info, program *code.Program) (whole, stripped *L) {
	t.Helper()
	whole, err := lookUp[L](info, 0)
	if err != nil {
		t.Fatal(err)
	}
	if stripped, err = lookUp[L](debuginfo.OpenStripped(program), 0); err != nil {
		t.Fatalf("without DWARF: %v", err)
	}
	return whole, stripped
}

func TestLayout(t *testing.T) {
	testprog.EachToolchain(t, func(t *testing.T, toolchain testprog.Toolchain) {
		info, program := open(t, toolchain.Build(t, "testdata/least"))
		layout, stripped := bothWays[Layout](t, info, program)
		file := program.File
		if !file.Supported() {
			t.Error(file.VersionWarning())
		}
		for _, list := range reflect.ValueOf(*layout).Fields() {
			for member, value := range list.Fields() {
				want := version.Compare(file.GoVersion, member.Tag.Get("since")) >= 0
				if o, ok := value.Interface().(Optional); ok && o.Present != want {
					t.Errorf("%s is present: %v, want %v", member.Name, o.Present, want)
				}
			}
		}
		if got := layout.Arena.Spans.Size / wordSize * pageSize; got != arenaSize {
			t.Errorf("an arena has %d bytes, want %d", got, arenaSize)
		}

		// The end of this table is not marked.
		stripped.WaitReasons.Size = min(stripped.WaitReasons.Size, layout.WaitReasons.Size)
		if *stripped != *layout {
			t.Errorf("without DWARF: %+v\nwith it: %+v", stripped, layout)
		}
		if whole, stripped := bothWays[ProfileLayout](t, info, program); *stripped != *whole {
			t.Errorf("the heap profile without DWARF: %+v\nwith it: %+v", stripped, whole)
		}
	})
}

func TestMissingFieldsAreNamed(t *testing.T) {
	word, pair := &debuginfo.Type{Size: wordSize}, &debuginfo.Type{Size: 2 * wordSize}
	var list struct {
		Extent
		Here    Field    `go:"renamed here"`
		Gone    Field    `go:"gone"`
		Grown   Field    `go:"grown"`
		Younger Optional `go:"younger"`
	}
	missing := fillStruct(reflect.ValueOf(&list).Elem(), "g", &debuginfo.Type{Fields: []debuginfo.Field{
		{Name: "here", Offset: 8, Type: word}, {Name: "grown", Offset: 16, Type: pair},
	}})
	if want := []string{"g.gone", "g.grown"}; !slices.Equal(missing, want) {
		t.Errorf("missing %v, want %v", missing, want)
	}
	record := make([]byte, list.Extent)
	record[8] = 7
	if _, present := list.Younger.In(record); present || list.Here.In(record) != 7 {
		t.Errorf("read %d, and an absent field is present: %v", list.Here.In(record), present)
	}
}
