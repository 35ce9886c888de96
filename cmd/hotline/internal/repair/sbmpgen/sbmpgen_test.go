package sbmpgen

import (
	"bytes"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

const sampleDir = "../../../../../sbmp/internal/sample"

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func newModule(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir, "go.mod", "module example.com/shop\n\ngo 1.26\n")
	return dir
}

func load(t *testing.T, dir string) *Package {
	t.Helper()
	pkg, err := Load(t.Context(), source.Config{Dir: dir, Env: []string{"GOPROXY=off", "GOWORK=off"}}, ".")
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// run generates and writes codecs for the given source of package main in dir.
func run(t *testing.T, dir, src string, version uint16, types ...string) (*Result, error) {
	t.Helper()
	write(t, dir, "types.go", "package main\n"+src)
	result, err := load(t, dir).Generate(types, version)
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

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant %q", err, want)
	}
}

// The sample's files are the golden code and records.
func TestSampleIsUpToDate(t *testing.T) {
	pkg := load(t, sampleDir)
	for version, types := range map[uint16][]string{1: {"Every", "Empty"}, 2: {"Order"}} {
		if result, err := pkg.Generate(types, version); err != nil || len(result.Files) > 0 {
			t.Errorf("%s: %v; run go generate in %s", types, err, sampleDir)
		}
	}
	golden, err := os.ReadFile(sampleDir + "/order_sbmp.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := parseRecord(golden, "Order")
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := r.marshal(); !bytes.Equal(again, plainText(golden)) {
		t.Errorf("the record is now written as\n%s", again)
	}
}

func TestRefusedTypes(t *testing.T) {
	cases := []struct{ decl, want string }{
		{"struct{ M map[string]int }", "types.go:3: cannot encode T0.M: map[string]int is a map"},
		{"struct{ In []struct{ P *int } }", "In[i].P: *int is a pointer"},
		{"struct{ A any; C chan int }", ".A: any is an interface"},
		{"struct{ A any; C chan int }", ".C: chan int is not data"},
		{"struct{ U uintptr }", ".U: uintptr is an address"},
		{"struct{ At time.Time }", ".At: time.Time has unexported fields; store its UnixNano"},
		{"struct{ N node }", ".N.Kids[i]: node contains itself"},
		{"struct{ X Missing }", ".X: its type has an error"},
		{"struct{ X [missing]int }", ".X: its type has an error"},
		{"struct{ E []struct{} }", ".E has elements that take no bytes"},
		{"struct{ P []struct{ A byte; _ [128]byte } }", ".P can take 1 bytes in version 1 and takes 129 in memory"},
		{"struct{ Big [1<<20][1<<20]int64 }", "more than the 2147483647 bytes"},
		{"struct{ A int; B int `sbmp:\"A\"` }", "two fields recorded as A"},
		{"struct{ A int `sbmp:\"a,omitempty\"` }", `.A has the tag sbmp:"a,omitempty"`},
		{"struct{ BinarySize int }", "already has a BinarySize"},
		{"struct{ A, B, C, D, E, F, G, H, I, J ten[ten[ten[int]]] }", "more than 10000 fields"},
		{"[]int", "is not a struct"},
		{"= node", "is an alias"},
		{"[X any] struct{}", "has type parameters"},
	}
	src := "package main\nimport \"time\"\n"
	for i, c := range cases {
		src += fmt.Sprintf("type T%d %s\n", i, c.decl)
	}
	dir := newModule(t)
	write(t, dir, "types.go", src+`
		type node struct{ Kids []node }
		type ten[T any] struct{ A, B, C, D, E, F, G, H, I, J T }
		type own struct{}
		func (own) MarshalBinary() {}
		type Twin struct{}
		type twin struct{}`)
	pkg := load(t, dir)
	for i, c := range cases {
		_, err := pkg.Generate([]string{fmt.Sprint("T", i)}, 1)
		wantError(t, err, c.want)
	}
	for names, want := range map[string]string{"own": "already has a MarshalBinary", "Nope": `no type "Nope"`, "Twin twin": "would share the file"} {
		_, err := pkg.Generate(strings.Fields(names), 1)
		wantError(t, err, want)
	}
}

func TestVersionRules(t *testing.T) {
	dir := newModule(t)
	for _, c := range []struct {
		fields  string
		version uint16
		want    string // in the error or the notes; "" for neither
	}{
		{"A, B int32", 2, ""},
		{"A, B rune; _ int; C func() `sbmp:\"-\"`", 2, ""},
		{"B, A int32", 2, "in another order\nUse -version 3"},
		{"A int32; B int64", 2, "T.B was int32 and is now int64"},
		{"A, C int32", 2, "T.B is gone\n\tT.C is new"},
		{"A int32; C int32 `sbmp:\"B\"`", 2, ""},
		{"A, B int32", 1, "must be above the latest"},
		{"A int32; B int16", 3, "T.B was int32 in version 2, which cannot be read as int16"},
		{"A int32; B uint64", 3, "cannot be read as uint64"},
		{"A int32; B string", 3, "cannot be read as string"},
		{"A int64", 3, "T.B is skipped when version 2 is decoded"},
		{"A int64", 2, "It matches version 3"},
	} {
		result, err := run(t, dir, "type T struct{"+c.fields+"}", c.version, "T")
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(result.Notes, "\n")
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("{%s} as version %d: got %q, want %q", c.fields, c.version, got, c.want)
		}
	}
}

func TestExistingFiles(t *testing.T) {
	const src = "type T struct{ A int }"
	dir := newModule(t)
	first, err := run(t, dir, src, 1, "T")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range first.Files {
		write(t, dir, filepath.Base(f.Name), "\ufeff"+strings.ReplaceAll(string(f.content), "\n", "\r\n"))
	}
	if again, err := run(t, dir, src, 1, "T"); err != nil || len(again.Files) > 0 {
		t.Errorf("with a BOM and CRLF: %v, %v", again, err)
	}

	write(t, dir, "t_sbmp.go", header+"package main\n<<<<<<< HEAD\n")
	if again, err := run(t, dir, src, 1, "T"); err != nil || len(again.Files) != 1 {
		t.Errorf("with a merge conflict in the code: %v, %v", again, err)
	}

	pkg := load(t, dir)
	if err := os.Remove(filepath.Join(dir, "t_sbmp.json")); err != nil {
		t.Fatal(err)
	}
	_, err = pkg.Generate([]string{"T"}, 1)
	wantError(t, err, "t_sbmp.json is missing")

	write(t, dir, "t_sbmp.go", "package main // mine")
	_, err = pkg.Generate([]string{"T"}, 1)
	wantError(t, err, "was not written by hotline gen")

	write(t, dir, "types.go", "package main\ntype T struct{ A int, B int }")
	_, err = Load(t.Context(), source.Config{Dir: dir}, ".")
	wantError(t, err, "types.go:2")
}

func TestBuildConstraintsAreKept(t *testing.T) {
	dir := newModule(t)
	for name, text := range map[string]string{
		"linux.go":         "package p\n//go:build late\ntype Plain struct{}",
		"tag.go":           "// Licence.\n\n//go:build foo || bar\n\npackage p\ntype Tag struct{}",
		"old.go":           "// +build foo bar\n// +build !baz\n\npackage p\ntype Old struct{}",
		"not_os_amd64.go":  "package p\ntype Arch struct{}",
		"a_linux_amd64.go": "//go:build foo || bar\npackage p\ntype All struct{}",
		"b_linux.go":       "package p\ntype Twin struct{ A int }",
		"b_darwin.go":      "package p\ntype Twin struct{ A int }",
		"b_windows.go":     "package p\ntype Twin struct{ B int }",
	} {
		write(t, dir, name, text)
	}
	pkg, err := Load(t.Context(), source.Config{Dir: dir, Flags: []string{"-tags=foo"}, Env: []string{"GOWORK=off", "GOOS=linux", "GOARCH=amd64"}}, ".")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"Plain": "", "Tag": "foo || bar", "Old": "(foo || bar) && !baz", "Arch": "amd64", "All": "linux && amd64 && (foo || bar)", "Twin": "darwin || linux",
	} {
		result, err := pkg.Generate([]string{name}, 1)
		if err != nil {
			t.Fatal(err)
		}
		if want != "" {
			want = "//go:build " + want + "\n\n"
		}
		if code := result.Files[1].content; !bytes.HasPrefix(code, []byte(header+"\n"+want+"package p\n")) {
			t.Errorf("%s: want %q in\n%.120s", name, want, code)
		}
	}
}

func TestBadRecords(t *testing.T) {
	with := func(versions string) string { return `{"format":1,"type":"T","versions":[` + versions + `]}` }
	for data, want := range map[string]string{
		"":                              "line 1",
		"{\n<<<<<<< HEAD\n":             "line 2",
		"{}":                            "no format number",
		`{"format":2,"versions":"new"}`: "needs a newer hotline",
		`{"format":1,"type":"U","versions":[{}]}`:                    `the record of "U"`,
		with(`{"version":1}`):                                        "no list of fields",
		with(`{"version":2,"fields":[]},{"version":2,"fields":[]}`):  "out of order",
		with(`{"version":1,"fields":[null]}`):                        "without a valid name",
		with(`{"version":1,"fields":[{"name":"A","kind":"slice"}]}`): "T.A[i] has no layout",
		with(`{"version":1,"fields":[{"name":"A","kind":"int"}]}`):   `unknown kind "int"`,
	} {
		_, err := parseRecord([]byte(data), "T")
		wantError(t, err, want)
	}
}

// Whatever record is accepted must give valid Go.
func FuzzRecord(f *testing.F) {
	for name, typeName := range map[string]string{"order": "Order", "every": "Every"} {
		data, err := os.ReadFile(sampleDir + "/" + name + "_sbmp.json")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(bytes.Join(bytes.Fields(data), nil), typeName)
	}
	f.Fuzz(func(t *testing.T, data []byte, typeName string) {
		r, err := parseRecord(data, typeName)
		if err != nil {
			return
		}
		c := codec{pkg: "p", typeName: "T", now: &layout{Kind: kindStruct, goType: types.NewStruct(nil, nil)}}
		for _, v := range r.Versions {
			steps, _, err := plan("T", v, c.now)
			if err != nil {
				t.Fatal(err)
			}
			c.versions = append(c.versions, planned{v.Number, steps})
		}
		if _, err := c.source(); err != nil {
			t.Error(err)
		}
	})
}
