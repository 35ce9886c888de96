package vet

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// The test binary stands in for hotline when the go command calls it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && IsToolCall(os.Args[1:]) {
		os.Exit(ToolMain(os.Args[1:], os.Stderr))
	}
	os.Exit(m.Run())
}

const stale = "package p\r\n\r\ntype é struct {\r\n\tn int64\r\n\t_ [40]byte // against false sharing\r\n}\r\n\r\ntype 世界 int //hotline:isolate\r\n"

func module(t *testing.T, src string) (b target.Builder, tool string) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"go.mod": "module p\n\ngo 1.24\n", "p.go": src} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if tool, err = os.Executable(); err != nil {
		t.Fatal(err)
	}
	return target.Builder{Dir: dir, Env: []string{"GOARCH=amd64"}}, tool
}

func TestReportAndFix(t *testing.T) {
	b, tool := module(t, stale)
	var found []Diagnostic
	for range 2 { // the second comes from the build cache
		var err error
		if found, err = Run(t.Context(), tool, b, nil); err != nil || len(found) != 2 {
			t.Fatalf("got %+v, %v", found, err)
		}
	}
	var text, log, doc strings.Builder
	if err := WriteText(&text, b.Dir, found, false); err != nil || !strings.HasPrefix(text.String(), "p.go:5:2: with this pad é is 48 bytes") {
		t.Errorf("got %s, %v", &text, err)
	}
	if err := WriteSARIF(&log, b.Dir, found); err != nil || !json.Valid([]byte(log.String())) || !strings.Contains(log.String(), `"text": "56"`) {
		t.Errorf("got %s, %v", &log, err)
	}
	if err := WriteJSON(&doc, found); err != nil || !strings.Contains(doc.String(), `"check": "isolate"`) {
		t.Errorf("got %s, %v", &doc, err)
	}
	if got := (Diagnostic{File: found[0].File, Line: 8, Column: 13}).runeColumn(); got != 9 {
		t.Errorf("byte column 13 is code point %d", got)
	}

	r, err := Repair(t.Context(), tool, b, nil, "")
	if err != nil || r.Made != 1 || len(r.Left) != 1 || r.Left[0].Check != "isolate" {
		t.Errorf("got %+v, %v", r, err)
	}
	if got, _ := os.ReadFile(found[0].File); string(got) != strings.Replace(stale, "40", "56", 1) {
		t.Errorf("the file is now %q", got)
	}
}

func TestRepairLeavesNothingToReport(t *testing.T) {
	const workers = `(n int) {
	counts, sums := make([]int, n), make([]int, n)
	for w := range n {
		go func() {
			for range n {
				counts[w]++
				sums[w]++
			}
		}()
	}
}
`
	for name, src := range map[string]string{
		"wrappers of one type":     "func f" + workers + "func g" + workers,
		"one pad uncovers another": "type T struct{ a int64; _ [24]byte; b int64; _ [24]byte }",
	} {
		t.Run(name, func(t *testing.T) {
			b, tool := module(t, "package p\n\n// This is against false sharing.\n"+src)
			if r, err := Repair(t.Context(), tool, b, nil, ""); err != nil || r.Made < 2 || len(r.Left) > 0 {
				t.Errorf("got %+v, %v", r, err)
			}
			if found, err := Run(t.Context(), tool, b, nil); err != nil || len(found) > 0 {
				t.Errorf("then got %+v, %v", found, err)
			}
		})
	}
}

// add writes the files of a txtar archive into b's module.
func add(t *testing.T, b target.Builder, archive string) {
	for _, f := range txtar.Parse([]byte(archive)).Files {
		name := filepath.Join(b.Dir, f.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, f.Data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

const shard = "package p\n\ntype Shard struct {\n\tN int64\n\t_ [40]byte // against false sharing\n}\n"

func TestRepairSeesTheWholeModule(t *testing.T) {
	const user = "-- q/q.go --\npackage q\nimport (\"p\"; \"p/wire\")\n"
	const wire = "-- wire/wire.go --\npackage wire\nimport \"encoding/binary\"\nvar Queue = make(chan any)\nfunc Size() int { return binary.Size(<-Queue) }\n"
	for name, c := range map[string]struct{ files, want string }{
		"harmless importer": {wire + user + "func f(s p.Shard) { wire.Queue <- s.N }", ""},
		"in hotline's containers": {
			"-- go.mod --\nmodule p\ngo 1.24\nrequire github.com/hotline-go/hotline v0.0.0\nreplace github.com/hotline-go/hotline => ./lib\n" +
				"-- lib/go.mod --\nmodule github.com/hotline-go/hotline\ngo 1.24\n" +
				"-- lib/cacheline/new.go --\npackage cacheline\nimport \"unsafe\"\nfunc New[T any]() (v T) { _ = unsafe.Sizeof(v); return }\n" +
				"-- q/q.go --\npackage q\nimport (\"p\"; \"github.com/hotline-go/hotline/cacheline\")\nvar _ = cacheline.New[p.Shard]()", "",
		},
		"stored by another": {wire + user + "func f(s p.Shard) { wire.Queue <- s }", "encoding/binary (wire.go:4, coming from q.go:3)"},
		"in another build":  {"-- q/q_plan9.go --\npackage q\nimport (\"fmt\"; \"p\")\nvar _ = fmt.Sprint(p.Shard{})", "(q_plan9.go:3)"},
		"in a nested module": {
			"-- tool/go.mod --\nmodule tool\nrequire p v0.0.0\nreplace p => ../\n-- tool/cmd/main.go --\npackage main\nimport \"p\"\nfunc main() { panic(p.Shard{}) }", "(main.go:3)",
		},
		"size in a test": {"-- q/q_test.go --\npackage q\nimport (\"p\"; \"unsafe\")\nvar _ [48]byte = [unsafe.Sizeof(p.Shard{})]byte{}", "would break other code"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, tool := module(t, shard)
			add(t, b, c.files)
			r, err := Repair(t.Context(), tool, b, nil, "")
			got, _ := os.ReadFile(filepath.Join(b.Dir, "p.go"))
			if err != nil || (string(got) == shard) != (c.want != "") {
				t.Fatalf("got %+v, %v, and\n%s", r, err, got)
			}
			var text strings.Builder
			if err := WriteText(&text, b.Dir, r.Left, true); err != nil || !strings.Contains(text.String(), c.want) {
				t.Errorf("got %s, %v", &text, err)
			}
		})
	}
}

func TestRepairRunsTheTestsOfImporters(t *testing.T) {
	b, tool := module(t, shard)
	add(t, b, `-- q/q.go --
package q
import (
	"p"
)
type Row [2]p.Shard
-- r/r_test.go --
package r_test
import ("testing"; "unsafe"; "p/q")
func TestSize(t *testing.T) { if unsafe.Sizeof(q.Row{}) != 96 { t.Fail() } }
`)
	_, err := Repair(t.Context(), tool, b, nil, "")
	if got, _ := os.ReadFile(filepath.Join(b.Dir, "p.go")); string(got) != shard || err == nil || !strings.Contains(err.Error(), "with them: tests fail:\n--- FAIL: TestSize") {
		t.Errorf("got %v, and\n%s", err, got)
	}
	if r, err := Repair(t.Context(), tool, b, nil, "Size"); err != nil || r.Made != 1 {
		t.Errorf("without that test: got %+v, %v", r, err)
	}
}

func TestDependenciesAreNotEdited(t *testing.T) {
	src := strings.ReplaceAll(shard, "Shard", "shard")
	for name, c := range map[string]struct{ files, dir, pattern string }{
		"replaced":         {"-- go.mod --\nmodule m\ngo 1.24\nrequire a.b/p v1.0.0\nreplace a.b/p => ./p\n-- p/go.mod --\nmodule a.b/p\n-- p/p.go --\n", "", "a.b/p"},
		"vendored":         {"-- go.mod --\nmodule m\ngo 1.24\nrequire a.b/p v1.0.0\n-- vendor/modules.txt --\n# a.b/p v1.0.0\n## explicit\na.b/p\n-- vendor/a.b/p/p.go --\n", "", "a.b/p"},
		"inside the cache": {"-- mod/cache/download/x --\n-- mod/p@v1.0.0/go.mod --\nmodule p\n-- mod/p@v1.0.0/p.go --\n", "mod/p@v1.0.0", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, tool := module(t, "package p\n")
			add(t, b, c.files+src)
			b.Dir = filepath.Join(b.Dir, c.dir)
			if found, err := Run(t.Context(), tool, b, []string{c.pattern}); err != nil || len(found) != 1 || found[0].Fixes != nil {
				t.Errorf("the analyzer gave %+v, %v", found, err)
			}
			if r, err := Repair(t.Context(), tool, b, []string{c.pattern}, ""); err != nil || r.Made != 0 || !strings.Contains(r.Left[0].NoFix, "dependency") {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}

func TestAsVetTool(t *testing.T) {
	b, tool := module(t, stale)
	cmd := exec.Command("go", "vet", "-vettool="+tool)
	cmd.Dir, cmd.Env = b.Dir, append(os.Environ(), b.Env...)
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "é is 48 bytes") {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestBuildFailure(t *testing.T) {
	b, tool := module(t, "package p\n\nvar x int = nope\n")
	if _, err := Run(t.Context(), tool, b, nil); err == nil || !strings.Contains(err.Error(), "undefined: nope") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"p":{"hotline":[{"posn":"C:\\a.go:1:2","message":"m"}]}} {}`))
	f.Add([]byte(`{"p":{"hotline":{"error":"e"}}}`))
	f.Fuzz(func(t *testing.T, out []byte) {
		if all, err := decode(out); (all == nil) == (err == nil) {
			t.Errorf("got %v and %v", all, err)
		}
	})
}
