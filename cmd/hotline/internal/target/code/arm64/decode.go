package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// A decoder lowers one function.
//
// A64 needs two instructions where x86 needs one to reach a global or a far
// field. The decoder joins them, so that the second has the whole address.
type decoder struct {
	code  []byte
	entry uint64
	out   []isa.Inst
	pool  map[uint64]bool // the words that are constants, not instructions

	pc uint64
	// What the previous instruction left in a register, and what this one does.
	before, after constant
}

// A constant is a known value in a register.
type constant struct {
	reg   isa.Reg
	value int64
	page  bool // it is an address in the program, from ADRP
}

func decode(code []byte, pc uint64) []isa.Inst {
	d := decoder{code: code, entry: pc, pool: map[uint64]bool{}, after: constant{reg: no}}
	for offset := 0; offset+4 <= len(code); offset += 4 {
		d.pc, d.before, d.after = pc+uint64(offset), d.after, constant{reg: no}
		switch w := word(binary.LittleEndian.Uint32(code[offset:])); {
		case d.pool[d.pc], w.is(0xffff0000, 0): // UDF
			d.control(isa.Return, 0)
		case w.is(0x1c000000, 0x10000000):
			d.immediate(w)
		case w.is(0x1c000000, 0x14000000):
			d.branchOrSystem(w)
		case w.is(0x0a000000, 0x08000000):
			d.loadOrStore(w)
		case w.is(0x0e000000, 0x0a000000):
			d.register(w)
		case w.is(0x0e000000, 0x0e000000):
			d.vector(w)
		default: // SVE and SME, whose accesses no general register determines
			low, high := w.halves(rd)
			d.clobber(w.reg(rd), low, high)
		}
	}
	return d.out
}

// mayRefer finds the ADRP instructions that give addr's page.
func mayRefer(code []byte, pc, addr uint64) (places []uint64) {
	for ; len(code) >= 4; code, pc = code[4:], pc+4 {
		if w := word(binary.LittleEndian.Uint32(code)); w.is(0x9f000000, 0x90000000) && int64(pc>>12)+w.distance() == int64(addr>>12) {
			places = append(places, pc)
		}
	}
	return places
}

// distance returns the operand of ADR, in bytes, or of ADRP, in pages.
func (w word) distance() int64 { return w.signed(23, 5)<<2 | int64(w.bits(30, 29)) }

func (d *decoder) emit(in isa.Inst) {
	in.PC = d.pc
	d.out = append(d.out, in)
}

func (d *decoder) clobber(regs ...isa.Reg) { d.emit(isa.Inst{Reg: no, Writes: isa.Set(regs...)}) }

func (d *decoder) control(op isa.Op, target uint64) {
	d.emit(isa.Inst{Op: op, Reg: no, Target: target})
}

// sum emits dst = the address m.
func (d *decoder) sum(dst isa.Reg, m isa.Mem) {
	if dst == no {
		d.clobber()
		return
	}
	d.emit(isa.Inst{Op: isa.Addr, Reg: dst, Writes: isa.Set(dst), Mem: m})
}

func (d *decoder) zero(dst isa.Reg) { d.emit(isa.Inst{Op: isa.Zero, Reg: dst, Writes: isa.Set(dst)}) }

// offset returns base+disp, as an address in the program if base holds a page.
func (d *decoder) offset(base isa.Reg, disp int64) isa.Mem {
	if d.before.page && d.before.reg == base {
		// The page alone points into some other variable: let nothing follow it.
		adrp := &d.out[len(d.out)-1]
		*adrp = isa.Inst{PC: adrp.PC, Reg: no, Writes: adrp.Writes}
		base, disp = no, d.before.value+disp
	}
	return isa.Mem{Base: base, Index: no, Disp: disp}
}

// indexed returns base + index<<shift. If whole is false, only a part of the
// index is used.
func (d *decoder) indexed(base, index isa.Reg, shift uint32, whole bool) isa.Mem {
	value, known := d.constant(index)
	switch {
	case index == no:
		return d.offset(base, 0)
	case known && whole:
		return d.offset(base, value<<shift)
	case shift > 7 || !whole:
		d.clobber(scratch)
		index, shift = scratch, 0
	}
	return isa.Mem{Base: base, Index: index, Scale: 1 << shift}
}

// constant returns the number that the assembler has just put in r. A constant
// in any other register may be a loop's first index.
func (d *decoder) constant(r isa.Reg) (int64, bool) {
	return d.before.value, r == temp && d.before.reg == temp && !d.before.page
}

func (d *decoder) setConstant(dst isa.Reg, value int64, wide bool) {
	if !wide {
		value = int64(uint32(value))
	}
	d.after = constant{reg: dst, value: value}
	if value == 0 && dst != no {
		d.zero(dst)
	} else {
		d.clobber(dst)
	}
}

// immediate lowers data processing with an immediate operand.
func (d *decoder) immediate(w word) {
	wide := w.bit(31)
	switch w.bits(25, 23) {
	case 0, 1: // ADR, ADRP
		disp := w.distance()
		addr := int64(d.pc) + disp
		if w.bit(31) {
			addr = int64(d.pc&^0xfff) + disp<<12
			d.after = constant{reg: w.reg(rd), value: addr, page: true}
		}
		d.sum(w.reg(rd), isa.Mem{Base: no, Index: no, Disp: addr})
	case 2: // ADD, SUB
		disp := int64(w.bits(21, 10)) << (12 * w.bits(22, 22))
		if w.bit(30) {
			disp = -disp
		}
		if wide {
			d.sum(w.destination(w.bit(29)), d.offset(w.regOrSP(rn), disp))
		} else {
			d.clobber(w.destination(w.bit(29)))
		}
	case 4: // AND, ORR, EOR, ANDS
		if w.bits(30, 29) == 1 && w.reg(rn) == no {
			d.setConstant(w.regOrSP(rd), w.bitmask(), wide)
		} else {
			d.clobber(w.destination(w.bits(30, 29) == 3))
		}
	case 5:
		d.moveWide(w)
	default:
		d.clobber(w.reg(rd))
	}
}

// destination returns the destination of an instruction that may write the
// stack pointer unless it sets the flags.
func (w word) destination(setsFlags bool) isa.Reg {
	if setsFlags {
		return w.reg(rd)
	}
	return w.regOrSP(rd)
}

// bitmask expands a logical immediate: a run of ones, rotated and repeated.
func (w word) bitmask() int64 {
	ones, rotation := w.bits(15, 10), w.bits(21, 16)
	size := uint32(1) << max(1, bits.Len32(w.bits(22, 22)<<6|^ones&63)-1)
	pattern := uint64(1)<<(ones&(size-1)+1) - 1
	for ; size < 64; size *= 2 {
		pattern |= pattern << size
	}
	return int64(bits.RotateLeft64(pattern, -int(rotation)))
}

func (d *decoder) moveWide(w word) {
	const movn, movz, movk = 0, 2, 3
	shift := 16 * w.bits(22, 21)
	dst, value := w.reg(rd), int64(w.bits(20, 5))<<shift
	old, known := d.constant(dst)
	switch kind := w.bits(30, 29); {
	case kind == movn:
		d.setConstant(dst, ^value, w.bit(31))
	case kind == movz:
		d.setConstant(dst, value, w.bit(31))
	case kind == movk && known:
		d.setConstant(dst, old&^(0xffff<<shift)|value, w.bit(31))
	default:
		d.clobber(dst)
	}
}

// register lowers data processing on general registers.
func (d *decoder) register(w word) {
	dst, left, right := w.reg(rd), w.reg(rn), w.reg(rm)
	value, known := d.constant(right)
	switch {
	case w.is(0x7fe0ffe0, 0x2a0003e0) && right == no && dst != no: // MOV ZR
		d.zero(dst)
	case w.is(0xffe0fc1f, 0xeb00001f) && left != no && right != no: // CMP
		d.emit(isa.Inst{Reg: no, Compared: isa.Set(left, right)})
	case w.is(0xffe0ffe0, 0xaa0003e0): // MOV
		d.sum(dst, d.offset(right, 0))
	case w.is(0xdfe00000, 0x8b000000) && left != no: // ADD, shifted left
		d.sum(dst, d.indexed(left, right, w.bits(15, 10), true))
	case w.is(0x1fe00000, 0x0b200000): // ADD and SUB, extended
		dst, left = w.destination(w.bit(29)), w.regOrSP(rn)
		whole := w.bits(14, 13) == 3
		switch {
		case w.bit(31) && !w.bit(30):
			d.sum(dst, d.indexed(left, right, w.bits(12, 10), whole))
		case w.bit(31) && known && whole: // a large frame
			d.sum(dst, d.offset(left, -value<<w.bits(12, 10)))
		default:
			d.clobber(dst)
		}
	case w.is(0xffe08000, 0x9b000000) && w.reg(rt2) != no: // MADD: an element whose size is no power of two
		d.sum(dst, d.indexed(w.reg(rt2), scratch, 0, false))
	case w.is(0x1fe00000, 0x1a400000): // CCMP and CCMN keep flags where others have a destination
		d.clobber()
	default:
		d.clobber(dst)
	}
}

// vector lowers floating-point and SIMD data processing.
func (d *decoder) vector(w word) {
	const scvtf, ucvtf, fmovToVector = 2, 3, 7
	opcode := w.bits(18, 16)
	converts := w.is(0x5f20fc00, 0x1e200000) || w.is(0x5f200000, 0x1e000000)
	switch {
	case converts && opcode != scvtf && opcode != ucvtf && opcode != fmovToVector,
		w.is(0xbfe0ec00, 0x0e002c00): // SMOV, UMOV
		d.clobber(w.reg(rd))
	default:
		d.clobber(w.halves(rd))
	}
}

func (d *decoder) branchOrSystem(w word) {
	relative := func(high, low int) uint64 { return d.pc + uint64(w.signed(high, low)*4) }
	switch {
	case w.is(0xfc000000, 0x14000000): // B
		d.control(isa.Jump, relative(25, 0))
	case w.is(0xfc000000, 0x94000000): // BL
		d.control(isa.Call, relative(25, 0))
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // B.cond, CBZ, CBNZ
		d.control(isa.Branch, relative(23, 5))
	case w.is(0x7e000000, 0x36000000): // TBZ, TBNZ
		d.control(isa.Branch, relative(18, 5))
	case w.is(0xfee00000, 0xd6000000): // BR
		d.control(isa.Jump, 0)
	case w.is(0xfee00000, 0xd6200000): // BLR
		d.control(isa.Call, 0)
	case w.is(0xffe0001f, 0xd4000001): // SVC
		d.clobber(0)
	case w.is(0xfe000000, 0xd6000000), w.is(0xff000000, 0xd4000000): // RET, BRK
		d.control(isa.Return, 0)
	case w.is(0xffe00000, 0xd5200000): // MRS
		d.clobber(w.reg(rd))
	default: // hints, barriers and cache maintenance
		d.clobber()
	}
}
