// Package amd64 decodes x86-64 code.
package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// The general registers, in DWARF's order.
const (
	ax isa.Reg = iota
	dx
	cx
	bx
	si
	di
	bp
	sp
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15

	no = isa.None
)

// Arch describes x86-64.
var Arch = &isa.Arch{
	Decode: decode, MayRefer: mayRefer,
	SP: sp, FP: bp, G: r14, Closure: dx, Link: no, BarrierResult: r11,
	Args:        []isa.Reg{ax, bx, cx, di, si, r8, r9, r10, r11},
	CallPush:    8,
	PerfRegs:    []isa.Reg{ax, bx, cx, dx, si, di, bp, sp, no, no, no, no, no, no, no, no, r8, r9, r10, r11, r12, r13, r14, r15},
	PtraceRegs:  []isa.Reg{r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, no, no, no, no, sp},
	PtracePC:    16,
	Watchpoints: 4,
}

// encoded lists the registers in the order of their encoding, which is x86asm's.
var encoded = [16]isa.Reg{ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15}

// general returns the general register of which arg is a part, or None.
func general(arg x86asm.Arg) isa.Reg {
	r, _ := arg.(x86asm.Reg)
	switch {
	case x86asm.AL <= r && r <= x86asm.BL:
		return encoded[r-x86asm.AL]
	case x86asm.AH <= r && r <= x86asm.R15B:
		return encoded[r-x86asm.AH]
	case x86asm.AX <= r && r <= x86asm.R15:
		return encoded[(r-x86asm.AX)%16]
	}
	return no
}

// word returns the register that arg is, if it is a whole general register.
func word(arg x86asm.Arg) isa.Reg {
	if r, _ := arg.(x86asm.Reg); x86asm.RAX <= r && r <= x86asm.R15 {
		return general(arg)
	}
	return no
}

// halves returns the stand-ins for the two words of a vector register.
func halves(arg x86asm.Arg) (low, high isa.Reg) {
	if r, _ := arg.(x86asm.Reg); x86asm.X0 <= r && r <= x86asm.X15 {
		low = isa.General + 2*isa.Reg(r-x86asm.X0)
		return low, low + 1
	}
	return no, no
}
