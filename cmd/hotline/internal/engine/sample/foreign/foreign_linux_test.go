package foreign

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
)

// Any ELF symbol will do, so a Go function stands in for one in C.
func TestNamesInAProcess(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testprog.Build(t, "./testdata/addresses"))
	in, _ := cmd.StdinPipe() // these fail only after Start
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		in.Close()
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}()
	var code, data uint64
	if _, err := fmt.Fscan(bufio.NewReader(out), &code, &data); err != nil {
		t.Fatal(err)
	}
	s := New(cmd.Process.Pid)
	if name, exact := s.Name(code + 1); name != "main.main" || !exact {
		t.Errorf("code is named %q, exactly: %v", name, exact)
	}
	if name, _ := s.Name(data); name != "" {
		t.Errorf("data is named %q", name)
	}
	s.files[s.mapping(code).Pathname] = nil
	if name, exact := s.Name(code); name != "addresses" || exact {
		t.Errorf("code without symbols is named %q, exactly: %v", name, exact)
	}
}

func TestNameAt(t *testing.T) {
	functions := []function{{0x1000, 0x1100, "malloc"}, {0x3000, 0x3100, "pthread_mutex_lock"}, {0x3200, 0x3300, "qsort"}}
	for offset, want := range map[uint64]string{
		0: "", 0x1000: "malloc", 0x10ff: "malloc", 0x1100: "", 0x2000: "", 0x3200: "qsort", 0x3300: "",
		0x2f00: "pthread_mutex_lock", 0x3180: "pthread_mutex_lock", // its hidden insides
	} {
		if got := nameAt(functions, offset); got != want {
			t.Errorf("at %#x: got %q, want %q", offset, got, want)
		}
	}
	if got := nameAt(nil, 1); got != "" {
		t.Errorf("without symbols: got %q", got)
	}
}
