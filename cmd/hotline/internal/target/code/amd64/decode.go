package amd64

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

func decode(code []byte, pc uint64) []isa.Inst {
	var out []isa.Inst
	for len(code) > 0 {
		x, err := x86asm.Decode(code, 64)
		switch {
		case len(code) >= 3 && code[0] == 0xc5 && code[2] == 0x77:
			x = x86asm.Inst{Op: x86asm.NOP, Len: 3} // VZEROUPPER, to which x86asm gives an operand
		case err != nil || x.Op == 0:
			// Guessing where the next instruction starts would invent accesses.
			return append(out, isa.Inst{PC: pc, Op: isa.Return, Reg: no})
		}
		out = lower(out, &x, pc)
		code, pc = code[x.Len:], pc+uint64(x.Len)
	}
	return out
}

// mayRefer finds the displacements that lead to addr if they end their instruction.
func mayRefer(code []byte, pc, addr uint64) (places []uint64) {
	for at := 0; at+4 <= len(code); at++ {
		if binary.LittleEndian.Uint32(code[at:]) == uint32(addr-pc-uint64(at)-4) {
			places = append(places, pc+uint64(at))
		}
	}
	return places
}

// lower appends what x does.
func lower(out []isa.Inst, x *x86asm.Inst, pc uint64) []isa.Inst {
	in := isa.Inst{PC: pc, Reg: no, Writes: written(x)}
	next := pc + uint64(x.Len)
	memAt := slices.IndexFunc(x.Args[:], func(a x86asm.Arg) bool { _, ok := a.(x86asm.Mem); return ok })
	hasMem := false
	if memAt >= 0 {
		if in.Mem, hasMem = address(x.Args[memAt].(x86asm.Mem), next); hasMem {
			in.Access = access(x, memAt)
		}
		if in.Access != "" {
			in.Size = uint8(max(1, min(x.MemBytes, 64)))
		}
	}
	if rel, ok := x.Args[0].(x86asm.Rel); ok {
		in.Op, in.Target = isa.Branch, next+uint64(int64(rel))
	}

	dst, src := word(x.Args[0]), word(x.Args[1])
	imm, hasImm := x.Args[1].(x86asm.Imm)
	in.Constant = hasImm && x.Op == x86asm.MOV
	sum := func(base, index isa.Reg, disp int64) {
		in.Op, in.Reg, in.Mem = isa.Addr, dst, isa.Mem{Base: base, Index: index, Scale: 1, Disp: disp}
	}
	switch x.Op {
	case x86asm.CALL:
		in.Op, in.Writes = isa.Call, 0
	case x86asm.JMP:
		in.Op = isa.Jump
	case x86asm.RET, x86asm.INT, x86asm.UD2:
		in.Op = isa.Return
	case x86asm.PUSH:
		return append(out, moveSP(pc, -8))
	case x86asm.POP:
		return append(out, in, moveSP(pc, 8))
	case x86asm.LEA:
		if dst != no && hasMem {
			in.Op, in.Reg = isa.Addr, dst
		}
	case x86asm.MOV:
		switch {
		case dst != no && src != no:
			sum(src, no, 0)
		case dst != no && hasMem:
			in.Op, in.Reg = isa.Load, dst
		case memAt == 0 && hasMem && in.Size == 8:
			in.Op, in.Reg = isa.Store, src
		}
	case x86asm.ADD:
		if dst != no && hasImm {
			sum(dst, no, int64(imm))
		} else if dst != no && src != no {
			sum(dst, src, 0)
		}
	case x86asm.SUB:
		if dst != no && hasImm {
			sum(dst, no, -int64(imm))
		}
	case x86asm.CMP:
		if dst != no && src != no || hasMem {
			in.Compared = isa.Set(dst, src)
		}
	case x86asm.XOR:
		if r := general(x.Args[0]); r != no && x.Args[0] == x.Args[1] {
			in.Op, in.Reg = isa.Zero, r
		}
	case x86asm.MOVUPS:
		if hasMem {
			return append(out, copyPair(in, x.Args[1-memAt], memAt == 0)...)
		}
	}
	return append(out, in)
}

func moveSP(pc uint64, by int64) isa.Inst {
	return isa.Inst{PC: pc, Op: isa.Addr, Reg: sp, Writes: isa.Set(sp), Mem: isa.Mem{Base: sp, Index: no, Disp: by}}
}

// copyPair lowers a 16-byte move to two of a word. The first keeps the access.
func copyPair(low isa.Inst, vector x86asm.Arg, store bool) []isa.Inst {
	low.Op = isa.Load
	if store {
		low.Op = isa.Store
	}
	high := low
	low.Reg, high.Reg = halves(vector)
	high.Access, high.Size = "", 0
	high.Mem.Disp += 8
	if !store {
		low.Writes, high.Writes = isa.Set(low.Reg), isa.Set(high.Reg)
	}
	return []isa.Inst{low, high}
}

// address converts a memory operand, unless the general registers do not
// determine it: thread-local storage and vector indexes.
func address(m x86asm.Mem, next uint64) (isa.Mem, bool) {
	// x86asm does not extend the sign of a 32-bit displacement.
	mem := isa.Mem{Base: word(m.Base), Index: word(m.Index), Scale: m.Scale, Disp: int64(int32(m.Disp))}
	switch {
	case m.Segment == x86asm.FS || m.Segment == x86asm.GS, m.Index != 0 && mem.Index == no:
		return isa.Mem{}, false
	case m.Base == x86asm.RIP:
		mem.Disp += int64(next)
		return mem, true
	}
	return mem, mem.Base != no
}

// access returns how x uses its memory operand, which is argument memAt.
func access(x *x86asm.Inst, memAt int) evidence.Access {
	// The bytes of a vector prefix are listed too, and may look like anything.
	vector := slices.Contains([]x86asm.Prefix{x86asm.PrefixVEX2Bytes, x86asm.PrefixVEX3Bytes, x86asm.PrefixEVEX}, x.Prefix[0]&0xff)
	locked := !vector && slices.ContainsFunc(x.Prefix[:], func(p x86asm.Prefix) bool { return p&0xff == x86asm.PrefixLOCK })
	mem := x.Args[memAt].(x86asm.Mem)
	switch {
	case x.Op == x86asm.LEA, x.Op == x86asm.NOP, strings.HasPrefix(x.Op.String(), "PREFETCH"):
		return ""
	case locked, x.Op == x86asm.XCHG:
		return evidence.Atomic
	case x.Op == x86asm.TEST && x.Args[1] == x86asm.AL && mem.Disp == 0 && mem.Index == 0:
		return evidence.NilCheck
	case memAt == 0 && !onlyReads(x):
		return evidence.Write
	}
	return evidence.Read
}

// onlyReads reports whether x leaves its first operand as it was.
func onlyReads(x *x86asm.Inst) bool {
	switch x.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.CALL, x86asm.JMP, x86asm.NOP,
		x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.CMPSB, x86asm.CMPSQ,
		x86asm.UCOMISD, x86asm.UCOMISS, x86asm.COMISD, x86asm.COMISS, x86asm.PTEST:
		return true
	case x86asm.IMUL:
		return x.Args[1] == nil
	}
	return false
}

// written returns the registers that x changes.
func written(x *x86asm.Inst) isa.RegSet {
	var set isa.RegSet
	if !onlyReads(x) {
		set = isa.Set(general(x.Args[0])) | isa.Set(halves(x.Args[0]))
	}
	switch x.Op {
	case x86asm.XCHG, x86asm.XADD:
		if x.Args[0] == x.Args[1] { // a no-op
			return 0
		}
		set |= isa.Set(general(x.Args[1]))
	case x86asm.CMPXCHG, x86asm.CBW, x86asm.CWDE, x86asm.CDQE:
		set |= isa.Set(ax)
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		set |= isa.Set(dx)
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.IMUL, x86asm.CMPXCHG16B, x86asm.RDTSC:
		if x.Args[1] == nil {
			set |= isa.Set(ax, dx)
		}
	case x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ, x86asm.CMPSB, x86asm.CMPSQ,
		x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ:
		set |= isa.Set(si, di, cx)
	case x86asm.CPUID, x86asm.RDTSCP, x86asm.SYSCALL:
		set |= isa.Set(ax, bx, cx, dx, r11)
	}
	return set
}
