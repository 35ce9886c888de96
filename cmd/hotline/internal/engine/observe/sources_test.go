package observe

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	var allocs, mutex strings.Builder
	runtime.KeepAlive(make([]byte, 8<<20+len(t.Name())))
	runtime.GC()
	_ = pprof.Lookup("allocs").WriteTo(&allocs, 0)
	_ = pprof.Lookup("mutex").WriteTo(&mutex, 0)
	for name, text := range map[string]string{
		"allocs": allocs.String(), "copy": allocs.String(), "mutex": mutex.String(), "empty": "", "page": "\n<!doctype html>", "notes": "hello",
		"recording": "hotline recording 1\n", "trace": "go 1.26 trace\x00\x00\x00\x01",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rec, err := Files(t.Context(), []string{filepath.Join(".", "allocs"), "mutex"})
	if err != nil {
		t.Fatal(err)
	}
	if run := rec.Runs[0]; run.Allocations == nil || run.Program != "allocs, mutex" || !strings.Contains(run.BlindSpots[0], "SetMutexProfileFraction") {
		t.Errorf("program %q, blind spots %q", run.Program, run.BlindSpots)
	}
	for names, want := range map[string]string{
		"empty": "empty: the file is empty", "page": "HTML page", "notes": "not a hotline recording, a pprof", "missing": "missing",
		"allocs copy": "a second allocation profile", "allocs recording": "give it alone", "trace": "trace: the execution trace is truncated",
	} {
		if _, err := Files(t.Context(), strings.Fields(names)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}
