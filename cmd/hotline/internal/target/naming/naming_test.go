package naming

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

type places struct {
	*Namer
	symbols evidence.Symbols
	funcs   map[string]*code.Func
}

func buildPlaces(t *testing.T, toolchain testprog.Toolchain, flags ...string) *places {
	return build(t, toolchain, "testdata/places", flags...)
}

func build(t *testing.T, toolchain testprog.Toolchain, dir string, flags ...string) *places {
	file, err := gobin.Open(toolchain.Build(t, dir, flags...))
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
	p := &places{Namer: New(program, info), symbols: evidence.Symbols{Packages: info.Packages}, funcs: map[string]*code.Func{}}
	for fn := range file.Funcs() {
		p.funcs[fn.Symbol] = program.Func(fn.Entry)
	}
	return p
}

// writes returns the names of what a function and its direct callees write.
func (p *places) writes(fn *code.Func, callers []uint64) (names []string) {
	for _, in := range fn.Insts() {
		stack := append([]uint64{in.PC}, callers...)
		if in.Access.Writes() {
			names = append(names, p.symbols.Name(p.Access(stack, 0)))
		}
		callee := p.program.Callee(&in)
		if importPath, _ := evidence.SplitSymbol(callee); callee != "" && !evidence.IsRuntime(importPath) && len(callers) < 3 {
			names = append(names, p.writes(p.program.Func(in.Target), stack)...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// holds describes the locks held at a function's calls of opaque.
func (p *places) holds(fn *code.Func, callers []uint64) string {
	var names []string
	calls := 0
	for _, in := range fn.Insts() {
		if in.Op == isa.Call && p.program.Callee(&in) == "main.opaque" {
			calls++
			for _, held := range p.Held(append([]uint64{in.PC}, callers...)) {
				names = append(names, p.symbols.Name(held.Path))
			}
		}
	}
	return fmt.Sprintf("%s for %d of %d calls", strings.Join(slices.Compact(slices.Clone(names)), ", "), len(names), calls)
}

// driver returns the call of fn in the method that gives a stripped program's types, if any.
func (p *places) driver(fn *code.Func) []uint64 {
	for _, in := range p.funcs["main.(*T).drive"].Insts() {
		if in.Op == isa.Call && in.Target == fn.Entry && p.stripped() {
			return []uint64{in.PC}
		}
	}
	return nil
}

var expectation = regexp.MustCompile(`(?m)^func (\w+)\(.*// (writes|holds) (.*?)(?:; stripped, (.*?))?\r?$`)

func TestNames(t *testing.T) {
	var expectations [][]string
	for _, name := range []string{"main.go", "stripped.go"} {
		source, err := os.ReadFile("testdata/places/" + name)
		if err != nil {
			t.Fatal(err)
		}
		expectations = append(expectations, expectation.FindAllStringSubmatch(string(source), -1)...)
	}
	if len(expectations) < 40 {
		t.Fatalf("found only %d expectations", len(expectations))
	}
	testprog.EachToolchain(t, func(t *testing.T, toolchain testprog.Toolchain) {
		t.Run("whole", func(t *testing.T) { buildPlaces(t, toolchain).check(t, expectations) })
		t.Run("stripped", func(t *testing.T) { buildPlaces(t, toolchain, "-ldflags=-s -w").check(t, expectations) })
	})
}

func (p *places) check(t *testing.T, expectations [][]string) {
	for _, e := range expectations {
		name, verb, want := "main."+e[1], e[2], e[3]
		fn := p.funcs[name]
		if closure := p.funcs[name+".func1"]; closure != nil && verb == "writes" {
			fn = closure
		}
		if p.stripped() {
			want = cmp.Or(e[4], want)
		}
		got := cmp.Or(strings.Join(p.writes(fn, p.driver(fn)), ", "), "nothing that has a name")
		if verb == "holds" {
			got = p.holds(fn, p.driver(fn))
		}
		if got != want {
			t.Errorf("%s %s %s, want %s", name, verb, got, want)
		}
	}
}

func TestPathIsPlacedInTheLine(t *testing.T) {
	p := buildPlaces(t, testprog.Toolchain{Go: "local", Arch: "amd64"})
	insts := p.funcs["main.ranged"].Insts()
	i := slices.IndexFunc(insts, func(in isa.Inst) bool { return in.Access == evidence.Write && in.Mem.Base != p.program.Arch.SP })
	var got []string
	for _, s := range p.Access([]uint64{insts[i].PC}, 40) {
		got = append(got, fmt.Sprint(s.Kind, " ", s.Name, " ", s.Type, " ", s.Placed, s.Start))
	}
	want := []string{
		"local t *main.T false 0", "pointee  main.T false 0", "field shards []main.shard false 0",
		"pointee  []main.shard false 0", "element  main.shard true 32", "field count int true 40",
	}
	if !slices.Equal(got, want) {
		t.Errorf("path:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTypeName(t *testing.T) {
	for full, want := range map[string]string{
		"a/b.Box[go.shape.[]a/b.Pair[int,string]]": "a/b.Box",
		"[]*a/b.Box[int]":                          "[]*a/b.Box",
		"map[string][4]main.T":                     "map[string][4]main.T",
		"go.shape.uint64":                          "uint64",
		"struct { x main.T; y [2]int }":            "struct { x main.T; y [2]int }",
	} {
		if got := typeName(&debuginfo.Type{Name: full}); got != want {
			t.Errorf("typeName(%s) = %s, want %s", full, got, want)
		}
	}
}
