package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func installed(t *testing.T) Toolchain {
	out, err := exec.Command("go", "env", "GOROOT", "GOVERSION").Output()
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(out), "\n")
	return Toolchain{strings.TrimSpace(lines[0]), strings.TrimSpace(lines[1]), "linux", "amd64"}
}

func TestCheck(t *testing.T) {
	for toolchain, want := range map[Toolchain]string{
		{"", "go1.25.0", "darwin", "arm64"}:             "",
		{"", "go1.27rc1", "windows", "amd64"}:           "",
		{"", "go1.26.1 X:jsonv2", "linux", "arm64"}:     "",
		{"", "go1.26.1-X:jsonv2", "linux", "arm64"}:     "",
		{"", "go1.24.9", "linux", "amd64"}:              "runtime of go1.24.9",
		{"", "go1.28.0", "linux", "amd64"}:              "runtime of go1.28.0",
		{"", "devel go1.29-abcdef Tue", "linux", "386"}: "runtime of devel go1.29",
		{"", "go1.26.1", "windows", "arm64"}:            "windows/arm64",
	} {
		if err := toolchain.Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", toolchain, err, want)
		}
	}
}

// Stack traces and DWARF give the real files' names, so the lines must be theirs.
func TestEditsKeepToTheirLines(t *testing.T) {
	lib := &library{src: filepath.Join(installed(t).GOROOT, "src"), files: map[string]string{}}
	if lib.editAll(); lib.err != nil {
		t.Fatal(lib.err)
	}
	for name, text := range lib.files {
		original, err := os.ReadFile(filepath.Join(lib.src, name))
		if err == nil && !strings.HasPrefix(text, string(original)) && strings.Count(text, "\n") != strings.Count(string(original), "\n") {
			t.Errorf("the lines of %s have moved", name)
		}
	}
}

func TestAMissingAnchorIsRefusedByName(t *testing.T) {
	real := installed(t)
	lib := &library{src: filepath.Join(real.GOROOT, "src"), files: map[string]string{}}
	lib.editAll()
	changed := real
	changed.GOROOT = t.TempDir()
	for name := range lib.files {
		if text, err := os.ReadFile(filepath.Join(lib.src, name)); err == nil {
			file := filepath.Join(changed.GOROOT, "src", name)
			text = []byte(strings.Replace(string(text), "\nfunc execute(", "\nfunc dispatch(", 1))
			if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, text, 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	out := t.TempDir()
	err := Write(out, changed)
	if err == nil || !strings.Contains(err.Error(), real.GOVERSION) || !strings.Contains(err.Error(), "runtime/proc.go has no func execute") {
		t.Errorf("got %v", err)
	}
	if written, _ := os.ReadDir(out); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestRewrite(t *testing.T) {
	dir := t.TempDir()
	if err := Write(dir, installed(t)); err != nil {
		t.Fatal(err)
	}
	got := rewrite(dir, true, []string{"-o", "a.a", "-p", "sync", "-N", "./rwmutex.go", "./once.go"})
	want := []string{"-o", "a.a", "-race", "-d=checkptr=0", "-p", "sync", "-N",
		filepath.Join(dir, "sync", "rwmutex.go"), "./once.go", filepath.Join(dir, "sync", "hotline_decl.go")}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	users := []string{"-p", "example.com/sync", "./rwmutex.go"}
	if got := rewrite(dir, true, users); !slices.Equal(got[2:], users) {
		t.Errorf("got %q, want the user's own file", got)
	}
}
