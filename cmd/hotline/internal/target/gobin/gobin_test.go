package gobin

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// openSelf opens the test binary, which "go test" strips, and returns how far it
// runs from where it was linked.
func openSelf(t testing.TB) (*File, uint64) {
	if runtime.GOOS != "linux" {
		t.Skip("the test binary is not ELF")
	}
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	for i := range f.table.count() {
		if fn := f.funcAt(i); fn.Name == "runtime.GC" {
			return f, uint64(reflect.ValueOf(runtime.GC).Pointer()) - fn.Entry
		}
	}
	t.Fatal("runtime.GC is missing")
	return nil, 0
}

func TestFramesAgreeWithTheRuntime(t *testing.T) {
	f, bias := openSelf(t)
	inlined := 0
	for i := 0; i < f.table.count(); i += 7 {
		fn := f.funcAt(i)
		pc := fn.Entry + (fn.End-fn.Entry)/8*4
		got := fn.Frames(pc)[0]
		theirs := runtime.FuncForPC(uintptr(pc + bias))
		file, line := theirs.FileLine(uintptr(pc + bias))
		if line == 0 || theirs.Name() == "" || strings.HasPrefix(fn.Name, "type:") {
			continue
		}
		if name := evidence.StripTypeArguments(theirs.Name()); got.Function != name || got.File != file || got.Line != line {
			t.Fatalf("at %#x: got %+v, the runtime says %s %s:%d", pc, got, name, file, line)
		}
		if got.Inlined {
			inlined++
			if frames := fn.Frames(pc); frames[len(frames)-1].Function != fn.Name {
				t.Fatalf("at %#x: the outermost of %v is not %s", pc, frames, fn.Name)
			}
		}
	}
	if inlined < 10 {
		t.Errorf("only %d inlined calls were compared", inlined)
	}
	if f.Func(0) != nil || f.Func(1<<62) != nil {
		t.Error("an address outside the text has a function")
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	for _, content := range []string{"", "#!/bin/sh\necho\n", "\x7fELF\x02\x01\x01"} {
		path := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); !errors.Is(err, ErrNotGo) {
			t.Errorf("Open(%q) = %v, want %v", content, err, ErrNotGo)
		}
	}
}

func TestVersionWarning(t *testing.T) {
	for version, warns := range map[string]bool{"go1.20.9": true, "go1.21.0": false, "go1.27.3": false, "go1.27rc1": false, "go1.28": true, "devel": true} {
		if got := (&File{GoVersion: version, table: &table{funcData: 1}}).VersionWarning(); (got != "") != warns || warns && !strings.Contains(got, version) {
			t.Errorf("%s: warning %q", version, got)
		}
	}
}

func TestLostInliningIsNotSupported(t *testing.T) {
	f, _ := openSelf(t)
	if !f.Supported() {
		t.Fatal(f.VersionWarning())
	}
	if f.table.funcData = 0; f.Supported() {
		t.Error("a program whose inlined calls cannot be read is supported")
	}
	if f.table.index = nil; !f.Supported() {
		t.Errorf("with nothing inlined: %s", f.VersionWarning())
	}
}

// FuzzDamagedTable overwrites a part of each table, and asks about some functions.
func FuzzDamagedTable(f *testing.F) {
	self, _ := openSelf(f)
	f.Add(uint16(0), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Add(uint16(900), []byte(strings.Repeat("\x80", 64)))
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		file, table := *self, *self.table
		file.table = &table
		for _, part := range []*[]byte{&table.names, &table.units, &table.values, &table.funcs, &table.index} {
			*part = slices.Clone((*part)[:min(len(*part), 1<<16)])
			copy((*part)[int(at)%len(*part):], damage)
		}
		for i := range 64 {
			pc := self.table.entry(i) + 8
			if fn := file.Func(pc); fn != nil {
				fn.FrameSize(pc)
				if len(fn.Frames(pc)) == 0 {
					t.Error("a function has no frame")
				}
			}
		}
	})
}
