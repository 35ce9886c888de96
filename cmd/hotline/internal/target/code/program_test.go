package code

import (
	"os"
	"runtime"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// A decoder that loses step finds jumps into the middle of its instructions.
func TestEveryJumpInARealProgramLandsOnAnInstruction(t *testing.T) {
	path, err := os.Executable()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("needs this test's own ELF file, for amd64 or arm64")
	} else if err != nil {
		t.Fatal(err)
	}
	file, err := gobin.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, err := New(file)
	if err != nil {
		t.Fatal(err)
	}
	text, jumps := file.ELF.Section(".text"), 0
	for pc := text.Addr; pc < text.Addr+text.Size; pc++ {
		fn := p.Func(pc)
		if fn == nil {
			continue
		}
		pc = fn.End - 1
		if p.Frames(fn.Entry)[0].Line == 0 { // a marker, not code
			continue
		}
		for _, in := range fn.Insts() {
			if in.Op != isa.Branch && in.Op != isa.Jump || in.Target < fn.Entry || in.Target >= fn.End {
				continue
			}
			jumps++
			if i := fn.Index(in.Target); i == len(fn.Insts()) || fn.Insts()[i].PC != in.Target {
				t.Errorf("%s: the jump at %#x lands inside an instruction", fn.Name, in.PC)
				break
			}
		}
	}
	if jumps < 10_000 {
		t.Errorf("only %d jumps were checked", jumps)
	}
}
