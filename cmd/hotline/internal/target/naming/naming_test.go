package naming

import (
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

func buildPlaces(t *testing.T, arch string, flags ...string) *places {
	t.Setenv("GOOS", "linux")
	t.Setenv("GOARCH", arch)
	t.Setenv("CGO_ENABLED", "0")
	file, err := gobin.Open(testprog.Build(t, "./testdata/places", flags...))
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
	symbols, err := file.ELF.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	p := &places{Namer: New(program, info), symbols: evidence.Symbols{Packages: info.Packages}, funcs: map[string]*code.Func{}}
	for _, s := range symbols {
		if fn := program.Func(s.Value); fn != nil {
			p.funcs[s.Name] = fn
		}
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
		if importPath, _ := evidence.SplitSymbol(callee); callee != "" && !evidence.IsRuntime(importPath) && len(callers) < 2 {
			names = append(names, p.writes(p.program.Func(in.Target), stack)...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// holds describes the locks held at a function's calls of opaque.
func (p *places) holds(fn *code.Func) string {
	var names []string
	calls := 0
	for _, in := range fn.Insts() {
		if in.Op == isa.Call && p.program.Callee(&in) == "main.opaque" {
			calls++
			for _, held := range p.Held([]uint64{in.PC}) {
				names = append(names, p.symbols.Name(held.Path))
			}
		}
	}
	return fmt.Sprintf("%s for %d of %d calls", strings.Join(slices.Compact(slices.Clone(names)), ", "), len(names), calls)
}

var expectation = regexp.MustCompile(`(?m)^func (\w+)\(.*// (writes|holds) (.*?)\r?$`)

func TestNames(t *testing.T) {
	source, err := os.ReadFile("testdata/places/main.go")
	if err != nil {
		t.Fatal(err)
	}
	expectations := expectation.FindAllStringSubmatch(string(source), -1)
	if len(expectations) < 30 {
		t.Fatalf("found only %d expectations", len(expectations))
	}
	for _, build := range [][]string{{"amd64"}, {"arm64"}} {
		t.Run(strings.Join(build, " "), func(t *testing.T) {
			p := buildPlaces(t, build[0], build[1:]...)
			for _, e := range expectations {
				name, verb, want := "main."+e[1], e[2], e[3]
				fn := p.funcs[name]
				if closure := p.funcs[name+".func1"]; closure != nil {
					fn = closure
				}
				got := strings.Join(p.writes(fn, nil), ", ")
				if verb == "holds" {
					got = p.holds(fn)
				} else if got == "" {
					got = "nothing that has a name"
				}
				if got != want {
					t.Errorf("%s %s %s, want %s", name, verb, got, want)
				}
			}
		})
	}
}

func TestPathIsPlacedInTheLine(t *testing.T) {
	p := buildPlaces(t, "amd64")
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
