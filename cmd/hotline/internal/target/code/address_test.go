package code

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/amd64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

func TestAddressOfALoadThatOverwroteItsBase(t *testing.T) {
	const (
		ax, cx, bx, sp = 0, 2, 3, 7
		entry, bias    = 0x1000, 0x50_0000
		call           = "e800000000 "
		load           = " 488b4008 90" // MOVQ 8(AX), AX, and the snapshot
	)
	memory := map[uint64]uint64{0x7010: 0xa000, bias + entry + 5 + 7 + 0x100: 0xb000}
	for _, c := range []struct {
		name, code string
		want       uint64 // zero if it cannot be known
	}{
		{"copied from a register", call + "4889d8" + load, 0x7008},
		{"copied to a register", call + "4889c1" + load, 0x9008},
		{"copied from a register that moved on", call + "4889d8 4883c310" + load, 0x6ff8},
		{"computed", call + "488d04cb" + load, 0x7000 + 8*0x9000 + 8},
		{"reloaded from the stack", call + "488b442408" + load, 0xc008},
		{"spilled to the stack", call + "4889442408" + load, 0xc008},
		{"loaded from a field", call + "488b4310" + load, 0xa008},
		{"loaded from a global", call + "488b0500010000" + load, 0xb008},
		{"a call's result", call + load, 0},
		{"from a register that was overwritten", call + "4889d8 48c1e303" + load, 0},
		{"from beyond the copy of the stack", call + "488b442440" + load, 0},
		{"across a jump target", call + "4889d8" + load + "ebf9", 0},
	} {
		code, err := hex.DecodeString(strings.ReplaceAll(c.code, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		fn := &Func{Func: &gobin.Func{Entry: entry}, arch: amd64.Arch}
		fn.decode(code)
		thread := &Thread{
			PC: entry + uint64(strings.LastIndex(string(code), "\x90")), Bias: bias,
			Regs:  isa.Regs{ax: 0xdead, bx: 0x7000, cx: 0x9000, sp: 0xf000},
			Stack: binary.LittleEndian.AppendUint64(make([]byte, 8), 0xc000),
			Load:  func(addr uint64) (uint64, bool) { word, ok := memory[addr]; return word, ok },
		}
		got, ok := (&Program{Arch: amd64.Arch}).Address(thread, fn, fn.Index(thread.PC)-1)
		if ok != (c.want != 0) || ok && got != c.want {
			t.Errorf("%s: address %#x, %v; want %#x", c.name, got, ok, c.want)
		}
	}
}
