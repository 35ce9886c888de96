package collect

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// loops cross-compiles testdata/loops, and returns a way to find its functions.
func loops(t *testing.T, arch string) (*code.Program, func(name string) *code.Func) {
	binary := t.TempDir() + "/loops"
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "./testdata/loops")
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOARM64=v8.0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	file, err := gobin.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	program, err := code.New(file)
	if err != nil {
		t.Fatal(err)
	}
	symbols, _ := file.ELF.Symbols()
	return program, func(name string) *code.Func {
		for _, s := range symbols {
			if s.Name == name {
				return program.Func(s.Value)
			}
		}
		t.Fatalf("no function %s", name)
		return nil
	}
}

func TestSamplesOnARM64(t *testing.T) {
	program, find := loops(t, "arm64")
	insts := find("main.add").Insts()
	lse := slices.IndexFunc(insts, func(in isa.Inst) bool { return in.Access == evidence.Atomic && !in.Exclusive })
	exclusive := slices.IndexFunc(insts, func(in isa.Inst) bool { return in.Exclusive })
	jump := lse + slices.IndexFunc(insts[lse:], func(in isa.Inst) bool { return in.Op == isa.Jump })

	c := New(Target{Program: program, LineSize: 64}, false)
	for place, pc := range map[string]uint64{"at": insts[lse].PC, "after": insts[lse+1].PC, "a jump beyond": insts[jump].Target} {
		s := c.site(pc)
		i := slices.IndexFunc(s.accesses, func(a *access) bool { return a.pc == s.blamed })
		if s.blamed != insts[lse].PC || i < 0 {
			t.Fatalf("a sample %s the atomic addition at %#x is blamed on %#x", place, insts[lse].PC, s.blamed)
		}
		thread := code.Thread{PC: pc}
		thread.Regs[insts[lse].Mem.Base] = 0x1000
		if addr, ok := c.address(thread, s.fn, s.accesses[i]); !ok || addr != 0x1000 {
			t.Errorf("a sample %s it has the address %#x, %v", place, addr, ok)
		}
	}
	if c.SawExclusive() {
		t.Error("samples on the LSE path were taken for an LL/SC loop")
	}
	if c.site(insts[exclusive+1].PC); !c.SawExclusive() {
		t.Error("a sample inside an LL/SC loop went unnoticed")
	}
}

func TestIsChain(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		_, find := loops(t, arch)
		for name, want := range map[string]bool{"main.last": true, "main.sum": false} {
			fn, got := find(name), false
			for i := range fn.Insts() {
				got = got || isChain(fn, i)
			}
			if got != want {
				t.Errorf("%s: %s has a chain of loads: %v, want %v", arch, name, got, want)
			}
		}
	}
}

func TestPollingLoop(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		_, find := loops(t, arch)
		for name, want := range map[string]bool{"main.spin": true, "main.add": false, "main.last": false, "main.sum": false, "main.search": false} {
			fn, got := find(name), false
			for i := range fn.Insts() {
				load, ok := pollingLoop(fn, i)
				if got = got || ok; ok && fn.Insts()[load].Access != evidence.Read {
					t.Errorf("%s: %s polls with an instruction that does not read", arch, name)
				}
			}
			if got != want {
				t.Errorf("%s: %s polls: %v, want %v", arch, name, got, want)
			}
		}
	}
}
