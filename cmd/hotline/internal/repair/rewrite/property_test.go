package rewrite_test

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

var fieldTypes = []string{"bool", "int16", "int32", "int64", "uint64", "*int", "string", "[]byte", "[3]byte", "[9]int64", "[70]*int"}

// Whatever the struct, every candidate must compile, pass the analyzer, add the
// bytes that it says, keep 64-bit alignment on 386, and really part the data.
func TestCuresWork(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fields []string
		var writers [2][]string
		for i, typ := range rapid.SliceOfN(rapid.SampledFrom(fieldTypes), 2, 7).Draw(t, "types") {
			fields = append(fields, fmt.Sprintf("f%d %s", i, typ))
			if w := min(i, 2); w < 2 || rapid.Bool().Draw(t, "hot") {
				writers[i%2] = append(writers[i%2], fmt.Sprint("f", i))
			}
		}
		form := rapid.SampledFrom([][3]string{{"\n\t", "\n\t", "\n"}, {" ", "; ", " "}}).Draw(t, "form")
		src := "package p\n\ntype t struct {" + form[0] + strings.Join(fields, form[1]) + form[2] + "}\n\nvar s = make([]t, 20)\n"
		command := rapid.SampledFrom([]string{
			"fields t " + strings.Join(writers[0], ",") + " " + strings.Join(writers[1], ","), "elements s", "nil-check t",
		}).Draw(t, "cure")

		files := map[string][]byte{"p.go": []byte(src)}
		code := load(t, files, "amd64")
		changes, err := cure(code, command)
		if err != nil && !strings.Contains(err.Error(), "already padded") {
			t.Fatal(err)
		}
		for _, ch := range changes {
			after := apply(t, files, code, ch)
			old, now := layoutOf(t, files, "amd64"), layoutOf(t, after, "amd64")
			if now.Size-old.Size != ch.Added {
				t.Fatalf("%s: grew by %d, not %d\n%s", ch.Title, now.Size-old.Size, ch.Added, after["p.go"])
			}
			small := byName(layoutOf(t, after, "386"))
			for _, f := range layoutOf(t, files, "386").Fields {
				if strings.HasSuffix(f.Type, "int64") && small[f.Name].Offset%8 != f.Offset%8 {
					t.Fatalf("%s lost its alignment on 386\n%s", f.Name, after["p.go"])
				}
			}
			if shares(command, now, writers) {
				t.Fatalf("%s: a line is still shared\n%s", ch.Title, after["p.go"])
			}
		}
	})
}

func layoutOf(t *rapid.T, files map[string][]byte, arch string) *layout.Type {
	return layout.Of(load(t, files, arch).Units[0].Pkg.Scope().Lookup("t").Type(), types.SizesFor("gc", arch))
}

func byName(l *layout.Type) map[string]layout.Field {
	fields := map[string]layout.Field{}
	for _, f := range l.Fields {
		fields[f.Name] = f
	}
	return fields
}

// shares tries each address that the struct can have.
func shares(command string, l *layout.Type, writers [2][]string) bool {
	fields := byName(l)
	for base := int64(0); base < 128; base += 8 {
		meet := func(a, b layout.Field) bool {
			return (base+a.End()-1)/128 >= (base+b.Offset)/128 && (base+b.End()-1)/128 >= (base+a.Offset)/128
		}
		for _, a := range writers[0] {
			for _, b := range writers[1] {
				if strings.HasPrefix(command, "fields") && meet(fields[a], fields[b]) {
					return true
				}
			}
		}
		if strings.HasPrefix(command, "nil-check") && meet(layout.Field{Size: 1}, fields["f0"]) {
			return true
		}
		next := fields["f0"]
		next.Offset += l.Size
		if strings.HasPrefix(command, "elements") && (base == 0 || base == 8 && l.Pointers) && meet(fields[fmt.Sprint("f", len(fields)-2)], next) {
			return true
		}
	}
	return false
}
