package lookup

import (
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

var inApp = source.Config{Dir: "testdata/app"}

func TestInSource(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		arch, name string
		size       int64
	}{
		{"amd64", "everything", 96}, {"386", "everything", 64}, {"arm64", "main.local", 4}, {"386", "../app.pair[bool, string]", 12},
		{"s390x", "sync/atomic.Value", 16}, {"wasm", "*atomic.Int32", 4},
	} {
		if got, err := InSource(t.Context(), inApp, c.arch, c.name); err != nil || got.Size != c.size {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
	for _, c := range [][3]string{
		{"amd64", "evrything", "app.everything"},
		{"amd64", "pair", "'pair[int,int]'"},
		{"amd64", "pair[nope,int]", "undefined: nope"},
		{"amd64", "./nowhere.T", "nowhere"},
		{"amd64", "a b", "not a type's name"},
		{"z80", "everything", "unknown architecture"},
	} {
		if _, err := InSource(t.Context(), inApp, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func buildApp(t *testing.T, flags ...string) string {
	path := filepath.Join(t.TempDir(), "app.exe")
	if out, err := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), "./testdata/app")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

func TestInBinary(t *testing.T) {
	t.Parallel()
	app := buildApp(t)
	for _, name := range []string{"main.everything", "atomic.Int64", "main.pair[uint8, int64]", "runtime.g"} {
		want, err := InSource(t.Context(), inApp, build.Default.GOARCH, name)
		if err != nil {
			t.Fatal(err)
		}
		got, err := InBinary(app, name)
		if err != nil {
			t.Fatal(err)
		}
		// DWARF spells some types in other words, such as "interface {}".
		if d := cmp.Diff(want, got, cmpopts.IgnoreFields(layout.Field{}, "Type"), cmpopts.IgnoreFields(layout.Type{}, "Name")); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
	for _, c := range [][3]string{
		{app, "main.everythin", "nearest names are main.everything"},
		{buildApp(t, "-ldflags=-w"), "main.everything", "no DWARF"},
		{"lookup_test.go", "main.T", "not a Go program"},
	} {
		if _, err := InBinary(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
	if _, err := InBinary("nowhere", "T"); !os.IsNotExist(err) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseName(f *testing.F) {
	for _, s := range []string{"T", "gopkg.in/yaml.v3.Node", "*./a.B[map[x.Y]int]", "."} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if n, err := parseName(s); err == nil && !strings.HasSuffix(s, n.String()) {
			t.Errorf("%q became %q", s, n)
		}
	})
}
