package fix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
	"golang.org/x/tools/txtar"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const shop = "example.com/shop"

// A project is a module on disk, and a finding in it.
type project struct {
	*testing.T
	dir    string
	report *diagnose.Report
	tests  string // the -run flag
}

func newProject(t *testing.T, archive string, findings ...diagnose.Finding) *project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{T: t, dir: dir, report: &diagnose.Report{
		Verdict: diagnose.Limited, Runs: []diagnose.Run{{Package: shop, Benchmark: "BenchmarkWork"}}, Findings: findings,
	}}
	p.write("-- go.mod --\nmodule " + shop + "\n\ngo 1.24\n")
	p.write(archive)
	return p
}

func (p *project) write(archive string) {
	for _, f := range txtar.Parse([]byte(archive)).Files {
		name := filepath.Join(p.dir, f.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, f.Data, 0o666)); err != nil {
			p.Fatal(err)
		}
	}
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(path, "cache/") {
			data, _ := os.ReadFile(filepath.Join(dir, path))
			files[path] = string(data)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// run runs a job, which must leave the tree as it was.
func (p *project) run(prover Prover) *Result {
	before := snapshot(p.T, p.dir)
	result, err := Run(p.Context(), Job{Flags: &target.Flags{Dir: p.dir, Bench: ".", Run: p.tests, Build: []string{"-ldflags=-s -w"}}, Started: time.Now(), Prover: prover}, p.report)
	if err != nil {
		p.Fatal(err)
	}
	if d := cmp.Diff(before, snapshot(p.T, p.dir)); d != "" {
		p.Fatalf("the tree changed: %s", d)
	}
	return result
}

func (p *project) text(r *Result) string {
	var b strings.Builder
	if err := r.WriteText(&b, p.dir); err != nil {
		p.Fatal(err)
	}
	return b.String()
}

type proverFunc func(Trial) (int, Proof, error)

func (f proverFunc) Prove(_ context.Context, t Trial) (int, Proof, error) { return f(t) }

var gain = Proof{Speedup: 2, Low: 1.8, High: 2.2, Verified: true, Rounds: 10, NsPerOpBefore: 20, NsPerOpAfter: 10}

var always = proverFunc(func(Trial) (int, Proof, error) { return 0, gain, nil })

// printing verifies a change if the tests, built with it, print want.
func printing(want string) Prover {
	return proverFunc(func(t Trial) (int, Proof, error) {
		bin, err := t.After[0].BuildTest(context.Background(), t.Package, t.Dir)
		if err != nil {
			return 0, Proof{}, err
		}
		if out, _ := bin.Command(context.Background(), t.Flags).Output(); !bytes.Contains(out, []byte(want)) {
			return 0, Proof{Reason: "no significant gain: it printed " + string(out)}, nil
		}
		return 0, gain, nil
	})
}

func fieldStep(pkg, owner, name string) evidence.Step {
	return evidence.Step{Kind: evidence.Field, Package: pkg, Owner: owner, Name: name}
}

// sharing returns a finding whose parties each write one path, in functions of their own.
func sharing(kind diagnose.Kind, paths ...evidence.Path) diagnose.Finding {
	f := diagnose.Finding{Cause: diagnose.FalseSharing, Kind: kind, Path: paths[0], Subject: new(evidence.Symbols).Name(paths[0])}
	for i, path := range paths {
		f.Parties = append(f.Parties, diagnose.Party{Access: "write", Function: fmt.Sprint("f", i), Path: path})
	}
	return f
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

const statsSource = `
-- shop.go --
package shop

type Stats struct {
	In  int64
	Out int64
}

type meter struct{ n int64 }
-- shop_plan9.go --
package shop

var none = Stats{0, 0}
-- report/report.go --
package report

import "example.com/shop"

var Zero = []shop.Stats{{0, 0}}
-- shop_test.go --
package shop

import (
	"fmt"
	"testing"
	"unsafe"
)

func TestSize(t *testing.T) { fmt.Println("sizes", unsafe.Sizeof(Stats{}), unsafe.Sizeof(meter{})) }
`

var (
	inAndOut = sharing(diagnose.Fields, evidence.Path{fieldStep(shop, "Stats", "In")}, evidence.Path{fieldStep(shop, "Stats", "Out")})
	meters   = sharing(diagnose.Objects, evidence.Path{fieldStep(shop, "meter", "n")})
)

func TestTextAppliesAsWriteWrites(t *testing.T) {
	t.Parallel()
	lock := diagnose.Finding{Cause: diagnose.Lock, Subject: "shop.db.mu", Advice: "Shard it.", Snippet: "--- not a diff\n+++ at all"}
	p := newProject(t, statsSource, inAndOut, lock, meters, meters)
	result := p.run(printing("sizes 144"))
	text := p.text(result)
	wantAll(t, text, "2.00x faster", "adds 128 bytes to each Stats", "Warning: Stats is exported", "Shard it.", "not a diff", "Pass -w",
		"+var none = Stats{In: 0, Out: 0}", "+var Zero = []shop.Stats{{In: 0, Out: 0}}")
	if len(result.Fixes) != 2 {
		t.Errorf("%d fixes for two culprits", len(result.Fixes))
	}
	if err := result.Write(); err != nil {
		t.Fatal(err)
	}
	wantAll(t, p.text(result), "Wrote ", "shop_plan9.go")

	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	twin := newProject(t, statsSource)
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = twin.dir, strings.NewReader(text)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v\n%s\n%s", err, out, text)
	}
	if d := cmp.Diff(snapshot(t, p.dir), snapshot(t, twin.dir)); d != "" {
		t.Error(d)
	}
}

func TestNothingIsOfferedWithoutProof(t *testing.T) {
	t.Parallel()
	const header = "-- more_test.go --\npackage shop\nimport (\"testing\"; \"unsafe\")\n"
	for name, c := range map[string]struct {
		extra  string
		prover Prover
		reason string
	}{
		"no gain":      {"", proverFunc(func(Trial) (int, Proof, error) { return 0, Proof{Reason: "no significant gain"}, nil }), "no significant gain"},
		"failing test": {header + `func TestSmall(t *testing.T) { if unsafe.Sizeof(Stats{}) > 16 { t.Error("it grew") } }`, always, "fail with the change:\n--- FAIL: TestSmall"},
		"failed before": {
			header + `func TestBad(t *testing.T) { t.Error(unsafe.Sizeof(0)) }`, always, "with the change and without it",
		},
		"importer's test": {
			"-- far/far_test.go --\npackage far\nimport (\"testing\"; \"unsafe\"; \"example.com/shop/report\")\n" +
				`func TestFar(t *testing.T) { if unsafe.Sizeof(report.Zero[0]) > 16 { t.Fail() } }`, always, "shop/far fail with the change",
		},
		"reflection in an importer": {
			"-- report/row.go --\npackage report\nimport \"reflect\"\nvar _ = reflect.ValueOf(Zero[0]).NumField()", always, "reflect.Value.NumField (row.go:3)",
		},
		"other system": {"-- shop_windows.go --\npackage shop\nvar _ = struct{ In, Out int64 }(Stats{})", always, "shop_windows.go:2"},
		"contract":     {"-- report/wire.go --\npackage report\nimport \"encoding/binary\"\nvar _ = binary.Size(Zero)", always, "encoding/binary"},
		"declared for another system": {
			"-- shop_windows.go --\npackage shop\nfunc Latest() Stats { return Stats{} }\n" +
				"-- report/log_windows.go --\npackage report\nimport (\"fmt\"; \"example.com/shop\")\nvar _ = fmt.Sprint(shop.Latest())", always, "log_windows.go:3",
		},
		"contract in a helper": {
			"-- wire/wire.go --\npackage wire\nimport \"encoding/binary\"\nfunc Size(v any) int { return binary.Size(v) }\n" +
				"-- size.go --\npackage shop\nimport \"example.com/shop/wire\"\nvar _ = wire.Size(Stats{})", always, "wire.go:3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, statsSource+c.extra, inAndOut)
			before := snapshot(t, p.dir)
			result := p.run(c.prover)
			if f := result.Fixes[0]; f.Verified || f.Diff != "" || !strings.Contains(f.Reason, c.reason) {
				t.Errorf("got %+v", f)
			}
			if err := result.Write(); err != nil || !cmp.Equal(before, snapshot(t, p.dir)) {
				t.Errorf("Write changed the tree, or failed: %v", err)
			}
			wantAll(t, p.text(result), "Not changed", "No file was changed.")
		})
	}
}

func TestImportersInOtherBuilds(t *testing.T) {
	t.Parallel()
	const user = "import \"example.com/shop\"\nvar Zero = shop.Stats{0, 0}\n"
	p := newProject(t, statsSource+
		"-- a/a.go --\npackage a\n"+
		"-- a/a_plan9.go --\npackage a\n"+user+
		"-- b/b.go --\npackage b\n"+
		"-- b/b_test.go --\n//go:build integration\n\npackage b_test\n"+user+
		"-- c/c.go --\n//go:build integration\n\npackage c\n"+user+
		"-- c/testdata/d.go --\npackage d\n"+user, inAndOut)
	f := p.run(always).Fixes[0]
	wantAll(t, f.Reason+f.Diff, "+++ b/a/a_plan9.go", "+++ b/b/b_test.go", "+++ b/c/c.go")
	if strings.Contains(f.Diff, "testdata") {
		t.Error(f.Diff)
	}
}

func TestFunctionWithVariantsKeepsItsParameter(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
-- shop.go --
package shop
var counts = make([]int, 8)
func flush() { send(counts) }
-- send.go --
//go:build !plan9

package shop
func send(all []int) {}
-- send_plan9.go --
package shop
func send([]int) {}
`, sharing(diagnose.Elements, evidence.Path{{Kind: evidence.Variable, Package: shop, Name: "counts"}, {Kind: evidence.Pointee}, {Kind: evidence.Element}}))
	wantAll(t, p.run(always).Fixes[0].Reason, "send, which has another declaration")
}

func TestElementAddressIsFollowedIntoOtherPackages(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
-- shop.go --
package shop
import "example.com/shop/vec"
var counts = make([]int, 8)
func tail() []int { return vec.From(&counts[1]) }
-- vec/vec.go --
package vec
import "unsafe"
func From(p *int) []int { return unsafe.Slice(p, 7) }
`, sharing(diagnose.Elements, evidence.Path{{Kind: evidence.Variable, Package: shop, Name: "counts"}, {Kind: evidence.Pointee}, {Kind: evidence.Element}}))
	wantAll(t, p.run(always).Fixes[0].Reason, "goes to unsafe.Slice")
}

func TestTestsAreClaimedOnlyIfTheyRan(t *testing.T) {
	t.Parallel()
	const header = "-- shop_test.go --\npackage shop\nimport \"testing\"\n"
	const failing = header + "func TestGood(*testing.T) {}\nfunc TestBad(t *testing.T) { t.Fail() }"
	for name, c := range map[string]struct{ run, tests, want string }{
		"only benchmarks": {"", header + "func BenchmarkWork(*testing.B) {}", "No test ran"},
		"none selected":   {"-", failing, "--- FAIL: TestBad"},
		"some selected":   {"Good", failing, "Tests pass with the change: " + shop},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, statsSource+c.tests, meters)
			p.tests = c.run
			wantAll(t, p.text(p.run(always)), c.want)
		})
	}
}

func TestFixesThatGainOnlyTogether(t *testing.T) {
	t.Parallel()
	fixes := newProject(t, statsSource, inAndOut, meters).run(printing("sizes 272 128")).Fixes
	if len(fixes) != 1 || !fixes[0].Verified {
		t.Fatalf("got %d fixes, the first %+v", len(fixes), fixes[0])
	}
	wantAll(t, fixes[0].Diff, "isolate In", "each meter")
}

func TestChangedFileIsNotWritten(t *testing.T) {
	t.Parallel()
	p := newProject(t, statsSource, inAndOut)
	result := p.run(always)
	p.write("-- shop_plan9.go --\npackage shop\n")
	before := snapshot(t, p.dir)
	if err := result.Write(); err == nil || !strings.Contains(err.Error(), "shop_plan9.go has changed") {
		t.Errorf("got %v", err)
	}
	if d := cmp.Diff(before, snapshot(t, p.dir)); d != "" {
		t.Error(d)
	}
}

func TestInterruptIsNoVerdict(t *testing.T) {
	t.Parallel()
	p := newProject(t, statsSource, inAndOut)
	ctx, cancel := context.WithCancel(t.Context())
	var scratch string
	_, err := Run(ctx, Job{Flags: &target.Flags{Dir: p.dir}, Prover: proverFunc(func(t Trial) (int, Proof, error) {
		cancel()
		scratch = t.Dir
		return 0, gain, nil
	})}, p.report)
	if _, statErr := os.Stat(scratch); !errors.Is(err, context.Canceled) || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("got %v; the temporary directory: %v", err, statErr)
	}
}

// publish puts a module without a go.mod file in a private proxy and module cache.
func publish(t *testing.T, path, archive string) (cache string) {
	lib, proxy := newProject(t, archive), t.TempDir()
	dir := filepath.Join(proxy, path, "@v")
	var zipped bytes.Buffer
	if err := errors.Join(
		os.Remove(filepath.Join(lib.dir, "go.mod")),
		zip.CreateFromDir(&zipped, module.Version{Path: path, Version: "v1.0.0"}, lib.dir),
		os.MkdirAll(dir, 0o777),
		os.WriteFile(filepath.Join(dir, "v1.0.0.zip"), zipped.Bytes(), 0o666),
		os.WriteFile(filepath.Join(dir, "v1.0.0.mod"), []byte("module "+path+"\n"), 0o666),
		os.WriteFile(filepath.Join(dir, "v1.0.0.info"), []byte(`{"Version":"v1.0.0"}`), 0o666),
	); err != nil {
		t.Fatal(err)
	}
	cache = t.TempDir()
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("GOFLAGS", "-modcacherw")
	return cache
}

func TestDependency(t *testing.T) {
	cache := publish(t, "example.com/lib", "-- gen/gen.go --\npackage gen\n\ntype Gen struct{ seed uint64 }\n\nfunc New(seed uint64) *Gen { return &Gen{seed} }\n")
	for _, setup := range []string{"mod tidy", "mod tidy; work init .", "mod tidy; mod vendor"} {
		t.Run(setup, func(t *testing.T) {
			p := newProject(t, `
-- go.mod --
module example.com/shop
go 1.24
require example.com/lib v1.0.0
-- shop_test.go --
package shop
import ("fmt"; "testing"; "unsafe"; "example.com/lib/gen")
func TestSize(t *testing.T) { fmt.Println("size", unsafe.Sizeof(*gen.New(1))) }
`, sharing(diagnose.Objects, evidence.Path{fieldStep("example.com/lib/gen", "Gen", "seed")}))
			for command := range strings.SplitSeq(setup, ";") {
				if _, err := (target.Builder{Dir: p.dir}).Go(t.Context(), strings.Fields(command)...); err != nil {
					t.Fatal(err)
				}
			}
			before := []map[string]string{snapshot(t, cache), snapshot(t, p.dir)}
			result := p.run(printing("size 128"))
			if err := result.Write(); err != nil {
				t.Fatal(err)
			}
			wantAll(t, p.text(result), "belongs to example.com/lib", "\n--- a/gen/gen.go\n", "&Gen{seed: seed}", "*p = *gen.New(...)", "go mod edit -replace")
			if d := cmp.Diff(before, []map[string]string{snapshot(t, cache), snapshot(t, p.dir)}); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestStandardLibrary(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
-- shop_test.go --
package shop
import ("container/ring"; "fmt"; "testing"; "unsafe")
func TestSize(t *testing.T) { fmt.Println("size", unsafe.Sizeof(*ring.New(1))) }
`, sharing(diagnose.Objects, evidence.Path{fieldStep("container/ring", "Ring", "Value")}))
	wantAll(t, p.text(p.run(printing("size 128"))), "standard library", "\n--- a/src/container/ring/ring.go\n")
}

func TestPlans(t *testing.T) {
	t.Parallel()
	pointee, element := evidence.Step{Kind: evidence.Pointee}, evidence.Step{Kind: evidence.Element}
	variable := func(name string) evidence.Step {
		return evidence.Step{Kind: evidence.Variable, Package: shop, Name: name}
	}
	local := func(name string) evidence.Step {
		return evidence.Step{Kind: evidence.Local, Package: shop, Owner: "second.func1", Name: name}
	}
	in := func(owner, name string) evidence.Step { return fieldStep(shop, owner, name) }
	together := sharing(diagnose.Fields, evidence.Path{in("db", "mu")}, evidence.Path{in("db", "n")}, evidence.Path{in("db", "limit")})
	together.Parties[1].Function, together.Parties[2].Access = "f0", "read"
	p := newProject(t, `
-- shop.go --
package shop

import ("sync"; "sync/atomic")

type db struct {
	shards [4]shard
	locks  []sync.Mutex
	hits   *atomic.Int64
	limit  int
	mu     sync.Mutex
	n      int
	stats  struct{ a, b int }
}

type shard struct{ n int }

type shown struct{ n int }

var one, many = new(shown), make([]shown, 2)

func show() { panic([]shown{*one, many[0]}) }

var a, b int

func open() *db { return &db{locks: make([]sync.Mutex, 8), hits: new(atomic.Int64)} }

func first() { sums := make([]int8, 2); _ = sums }

func second() {
	type slot struct{ n int }
	var done atomic.Bool
	sums := make([]int64, 2)
	func() { sums[0]++; done.Store(true) }()
}
`)
	s := &session{Job: Job{Flags: &target.Flags{Dir: p.dir}}, Result: new(Result), dir: t.TempDir()}
	if err := s.load(t.Context()); err != nil {
		t.Fatal(err)
	}
	for want, f := range map[string]diagnose.Finding{
		"isolate mu, n from limit":  together,
		"isolate a from b":          sharing(diagnose.Fields, evidence.Path{in("db", "stats"), fieldStep("", "", "a")}, evidence.Path{in("db", "stats"), fieldStep("", "", "b")}),
		"isolate shards from limit": sharing(diagnose.Fields, evidence.Path{in("db", "shards"), element, in("shard", "n")}, evidence.Path{in("db", "limit")}),
		"keeps each shard off":      sharing(diagnose.Elements, evidence.Path{in("db", "shards"), element, in("shard", "n")}),
		"make([]paddedMutex, 8)":    sharing(diagnose.Elements, evidence.Path{in("db", "locks"), pointee, element}),
		"make([]paddedInt64, 2)":    sharing(diagnose.Elements, evidence.Path{local("sums"), pointee, element}),
		"&new(paddedInt64).Int64":   sharing(diagnose.Objects, evidence.Path{in("db", "hits"), pointee}),
		"keeps each slot off":       sharing(diagnose.Objects, evidence.Path{in("slot", "n")}),
		"&new(paddedShown).shown":   sharing(diagnose.Objects, evidence.Path{in("shown", "n")}),
		"make([]paddedShown, 2)":    sharing(diagnose.Elements, evidence.Path{variable("many"), pointee, element, in("shown", "n")}),
		"var done paddedBool":       sharing(diagnose.Objects, evidence.Path{local("done")}),
		"var a, b paddedInt":        sharing(diagnose.Globals, evidence.Path{variable("a")}, evidence.Path{variable("b")}),
		"isolate shards from nil":   sharing(diagnose.NilCheck, evidence.Path{in("db", "shards"), element, in("shard", "n")}),
		"found no declaration":      sharing(diagnose.Fields, evidence.Path{in("gone", "n")}),
		"could not be named":        sharing(diagnose.Objects, nil),
	} {
		candidates, err := plansFor(s.tree, &f, shop)[0].candidates(s.tree)
		if err != nil {
			wantAll(t, err.Error(), want)
			continue
		}
		wantAll(t, string(candidates[0].tree.Edited[filepath.Join(p.dir, "shop.go")]), want)
	}
}
