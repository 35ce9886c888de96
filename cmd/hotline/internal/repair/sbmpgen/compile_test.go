package sbmpgen

import (
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

const modulePath = "github.com/hotline-go/hotline"

// generateIn writes the files into a module, and then the codecs of types in its package shop.
func generateIn(t *testing.T, module string, files map[string]string, typeNames ...string) (*Result, error) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(module, filepath.Dir(name)), 0o777); err != nil {
			t.Fatal(err)
		}
		write(t, module, name, text)
	}
	result, err := load(t, filepath.Join(module, "shop")).Generate(typeNames, 1)
	if err != nil {
		return nil, err
	}
	for _, f := range result.Files {
		if err := f.Write(); err != nil {
			t.Fatal(err)
		}
	}
	return result, nil
}

func TestAnyNameMayBeDeclared(t *testing.T) {
	sample, err := os.ReadFile(sampleDir + "/sample.go")
	if err != nil {
		t.Fatal(err)
	}
	// The struct's fields come from a package in which the names mean what they usually do.
	fields := strings.NewReplacer("private uint8", "", "_       [8]byte", "").Replace(string(sample))
	shop := `package shop
		import "` + modulePath + `/sample"
		type Every sample.Every
		type error struct{ sample.Order }
		type v struct{ B b }
		type b struct{ Every }
		var wire_, builtin, T0, rerunGoGenerateForEvery, message, dst, n, text, total, err, i, x = 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
		`
	for _, name := range types.Universe.Names() {
		if name != "error" && name != "len" {
			shop += "func " + name + "() {}\n"
		}
	}
	module := moduleWithSBMP(t)
	_, err = generateIn(t, module, map[string]string{
		"sample/sample.go":    fields,
		"shop/shop.go":        shop,
		"shop/shop_test.go":   "package shop\nvar len, sample_ = 0, 0",
		"shop/other_plan9.go": "package shop\nvar wire = 0",
		"roundtrip/compare.go": `package main
			import ("bytes"; "` + modulePath + `/shop"; want "` + modulePath + `/sbmp/internal/sample")
			func main() {
				var in, out shop.Every
				in.C64, in.C128, in.Int, in.Text, in.Bytes, in.Named.Signal = 1+2i, 3+4i, -5, "six", []byte{7}, 8+9i
				usual := want.Every{Numbers: want.Numbers{C64: 1+2i, C128: 3+4i, Int: -5}, Text: "six", Bytes: []byte{7}, Named: want.Named{Signal: 8+9i}}
				message, _ := in.MarshalBinary()
				expected, _ := usual.MarshalBinary() // which ends in one more field
				if err := out.UnmarshalBinary(message); err != nil || out.Numbers != in.Numbers || out.Text != in.Text || !bytes.Equal(append(message, 0), expected) {
					panic(out)
				}
			}`,
	}, "Every", "error", "v")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(module, "roundtrip"), filepath.Join(module, "sbmp", "roundtrip")); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"run", "./sbmp/roundtrip"}, {"vet", "./shop"}} {
		if out, err := goCommand(t, module, args[0], args[1]); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestAChangedStructDoesNotCompile(t *testing.T) {
	const (
		other = "package other\ntype Price struct{ Units int32 }\ntype Padded struct{ Tax int32; _ [4]byte }"
		shop  = `package shop
			import ("sync"; "` + modulePath + `/other")
			const pad, digest = 60, 4
			type cents int32
			type Fill struct{ Fee uint16 }
			type Base struct{ Shard int8 }
			type Order struct {
				Base
				other.Price
				sync.Mutex "sbmp:\"-\""
				ID    uint64
				Cents cents
				_     [pad]byte
				Fills [][2]Fill
				Sum   [digest]byte
				Taxes []other.Padded
				Cache []int "sbmp:\"-\""
			}`
	)
	module := moduleWithSBMP(t)
	files := map[string]string{"shop/shop.go": shop, "other/other.go": other}
	if _, err := generateIn(t, module, files, "Order"); err != nil {
		t.Fatal(err)
	}
	if out, err := goCommand(t, module, "vet", "./shop"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	program, err := source.Load(t.Context(), source.Config{Dir: module, Env: []string{"GOWORK=off"}}, "./shop")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		old, now string
		stale    bool
	}{
		{"ID    uint64", "ID uint64; Note string", true},
		{"cents int32", "cents int64", true},
		{"Fee uint16", "Fee uint16; Venue string", true},
		{"Fee uint16", "Fee float32", true},
		{"Shard int8", "Shard, Zone int8", true},
		{"Units int32", "Units, Nanos int32", true},
		{"Tax int32", "Tax int64", true},
		{"60, 4", "60, 8", true},
		{`[]int "sbmp:\"-\""`, "[]int", true},
		{"60, 4", "124, 4", false},
		{"Cache []int", "Cache map[int]int", false},
	} {
		edited := map[string][]byte{}
		for _, pkg := range program.All {
			if text, ok := files[pkg.Name+"/"+pkg.Name+".go"]; ok {
				edited[pkg.GoFiles[len(pkg.GoFiles)-1]] = []byte(strings.Replace(text, c.old, c.now, 1))
			}
		}
		changed := program.With(edited)
		syntax, _ := changed.Syntax(program.Roots[0])
		if _, _, errs := changed.Check(program.Roots[0], syntax); len(errs) > 0 != c.stale {
			t.Errorf("with %s: %v", c.now, errs)
		}
	}
}

func TestEmbeddingLosesNothing(t *testing.T) {
	module := moduleWithSBMP(t)
	files := map[string]string{
		"shop/shop.go": `package shop
			type Order struct{ ID uint64 }
			type Stored struct{ Order; Customer string }
			type Alias = Order
			type Wrapper struct{ *Alias; Cache []int "sbmp:\"-\"" }
			type Deep[T any] struct{ Wrapper; Customer T }
			type Own struct{ Order; N int }
			func (*Own) MarshalBinary() ([]byte, error) { return nil, nil }`,
		"app/main.go": `package main
			import ("bytes"; "encoding"; "encoding/gob"; "reflect"; "` + modulePath + `/shop")
			type Archived struct{ shop.Order; Customer string }
			var _ encoding.BinaryMarshaler = shop.Wrapper{}
			func main() {
				order := shop.Order{ID: 7}
				for _, in := range []any{&order, &shop.Stored{order, "alice"}, &Archived{order, "bob"}, &shop.Deep[string]{Customer: "carol", Wrapper: shop.Wrapper{}}} {
					_, inherits := in.(encoding.BinaryAppender)
					if _, deep := in.(*shop.Deep[string]); deep && !inherits {
						continue
					}
					var b bytes.Buffer
					out := reflect.New(reflect.TypeOf(in).Elem()).Interface()
					if gob.NewEncoder(&b).Encode(in) != nil || gob.NewDecoder(&b).Decode(out) != nil || !reflect.DeepEqual(in, out) {
						panic(reflect.TypeOf(in).String())
					}
				}
			}`,
	}
	for _, step := range []struct {
		typeName     string
		files, notes int
	}{{"Order", 5, 3}, {"Order", 0, 0}, {"Stored", 2, 0}, {"Order", 0, 0}} {
		result, err := generateIn(t, module, files, step.typeName)
		if err != nil {
			t.Fatal(err)
		}
		if len(result.Files) != step.files || len(result.Notes) != step.notes {
			t.Errorf("%s: %d files, and the notes %q", step.typeName, len(result.Files), result.Notes)
		}
		if step.files == 0 {
			continue
		}
		if out, err := goCommand(t, module, "run", "./app"); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
	_, err := generateIn(t, module, map[string]string{"app/local.go": `package main
		import "` + modulePath + `/shop"
		func f() any { return &struct{ shop.Order; Customer string }{} }`}, "Order")
	wantError(t, err, "local.go:3: this struct embeds Order")
}

func TestARenamedStructKeepsItsHistory(t *testing.T) {
	dir := newModule(t)
	if _, err := run(t, dir, "type Order struct{ A, B int }", 1, "Order"); err != nil {
		t.Fatal(err)
	}
	_, err := run(t, dir, "type Purchase struct{ B, A int }", 1, "Purchase")
	wantError(t, err, "is the record of Order, which is gone. If that is now Purchase, rename the file to purchase_sbmp.json")
}
