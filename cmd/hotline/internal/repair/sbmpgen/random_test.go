package sbmpgen

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An inventor makes up Go types, each with a later form that can read it.
type inventor struct{ *rand.Rand }

var widenings = map[string][]string{
	"int8": {"int16", "int"}, "int16": {"int32"}, "int32": {"int64", "myInt"}, "int64": {"int"}, "int": {"myInt"},
	"uint8": {"uint16", "int16"}, "uint16": {"uint"}, "uint32": {"int64", "uint64"}, "uint64": {"uint"}, "uint": {"uint64"},
	"float32": {"float64"}, "float64": {"float64"}, "complex64": {"complex128"}, "complex128": {"complex128"},
	"bool": {"myBool"}, "string": {"[]byte", "myString"}, "[]byte": {"string", "[]uint16"},
}

func (r inventor) types(depth int) (old, now string) {
	choice := r.IntN(10)
	if depth == 0 || choice < 5 {
		names := slices.Sorted(maps.Keys(widenings))
		old = names[r.IntN(len(names))]
		later := append([]string{old, old}, widenings[old]...)
		return old, later[r.IntN(len(later))]
	}
	if choice >= 8 {
		return r.structs(depth - 1)
	}
	prefix := "[]"
	if choice == 7 {
		prefix = fmt.Sprintf("[%d]", r.IntN(3))
	}
	old, now = r.types(depth - 1)
	return prefix + old, prefix + now
}

func (r inventor) structs(depth int) (old, now string) {
	var before, after []string
	for i := range 1 + r.IntN(6) {
		a, b := r.types(depth)
		fate := r.IntN(6)
		if fate != 0 {
			before = append(before, fmt.Sprintf("F%d %s", i, a))
		}
		if fate != 1 {
			after = append(after, fmt.Sprintf("F%d %s", i, b))
		}
	}
	r.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
	return "struct{" + strings.Join(before, "; ") + "}", "struct{" + strings.Join(after, "; ") + "}"
}

// moduleWithSBMP returns a module that holds a copy of package sbmp.
func moduleWithSBMP(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "sbmp"), os.DirFS("../../../../../sbmp")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../../../../../go.mod", "../../../../../go.sum", "testdata/oracle.go"} {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		write(t, dir, filepath.Base(name), string(content))
	}
	return dir
}

// TestRandomSchemas compiles the codecs of made-up types in two versions, and has
// testdata/oracle.go compare them with an implementation by reflection.
func TestRandomSchemas(t *testing.T) {
	const count, seed = 40, 1
	const common = "type (myInt int64; myBool bool; myString string)\nvar wire int\n"
	r := inventor{rand.New(rand.NewPCG(seed, 0))}
	first, second := common, common
	for i := range count {
		old, now := r.structs(3)
		first += fmt.Sprintf("type T%d %s\n", i, old)
		second += fmt.Sprintf("type T%d %s\ntype old%[1]d %[3]s\n", i, now, old)
	}
	dir, usable, calls := moduleWithSBMP(t), make([]bool, count), ""
	for i := range usable {
		usable[i] = true
	}
	for version, src := range []string{first, second} {
		write(t, dir, "types.go", "package main\n"+src)
		pkg := load(t, dir)
		for i := range count {
			usable[i] = usable[i] && generateIfBounded(t, pkg, fmt.Sprint("T", i), uint16(version+1))
		}
	}
	for i := range count {
		if usable[i] {
			calls += fmt.Sprintf("check(new(old%d), new(T%[1]d))\n", i)
		}
	}
	if n := strings.Count(calls, "\n"); n < count/2 {
		t.Fatalf("only %d of %d types were accepted", n, count)
	}
	write(t, dir, "main.go", "package main\nfunc main() {\n"+calls+"}")
	if out, err := goCommand(t, dir, "run", "-gcflags=-N -l", "."); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func goCommand(t *testing.T, dir, verb string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{verb, "-trimpath"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOARCH=", "GOOS=")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// generateIfBounded writes a codec, unless it is refused because a message could
// allocate too much.
func generateIfBounded(t *testing.T, pkg *Package, name string, version uint16) bool {
	result, err := pkg.Generate([]string{name}, version)
	if err != nil {
		if msg := err.Error(); !strings.Contains(msg, "take no bytes") && !strings.Contains(msg, "could allocate") {
			t.Error(err)
		}
		_ = os.Remove(filepath.Join(pkg.dir, strings.ToLower(name)+codeSuffix)) // an earlier version's, if any
		return false
	}
	for _, f := range result.Files {
		write(t, pkg.dir, filepath.Base(f.Name), string(f.content))
	}
	return true
}
