package vet

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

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
	if err := WriteText(&text, b.Dir, found); err != nil || !strings.HasPrefix(text.String(), "p.go:5:2: with this pad é is 48 bytes") {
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

	made, left, err := Repair(t.Context(), tool, b, nil)
	if err != nil || made != 1 || len(left) != 1 || left[0].Check != "isolate" {
		t.Errorf("left %+v, %v", left, err)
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
			if made, left, err := Repair(t.Context(), tool, b, nil); err != nil || made < 2 || len(left) > 0 {
				t.Errorf("made %d, left %+v, %v", made, left, err)
			}
			if found, err := Run(t.Context(), tool, b, nil); err != nil || len(found) > 0 {
				t.Errorf("then got %+v, %v", found, err)
			}
		})
	}
}

func TestRepairUndoesWhatDoesNotBuild(t *testing.T) {
	src := strings.Replace(stale, "\r\n", "\r\nimport \"unsafe\"\r\n", 1) + "var _ [48]byte = [unsafe.Sizeof(é{})]byte{}\r\n"
	b, tool := module(t, src)
	if _, _, err := Repair(t.Context(), tool, b, nil); err == nil || !strings.Contains(err.Error(), "undone") {
		t.Errorf("got %v", err)
	}
	if got, _ := os.ReadFile(filepath.Join(b.Dir, "p.go")); string(got) != src {
		t.Errorf("the file is now %q", got)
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
