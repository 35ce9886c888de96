package arm64

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

func (d *decoder) loadOrStore(w word) {
	switch {
	case w.is(0x3f000000, 0x08000000):
		d.exclusiveOrOrdered(w)
	case w.is(0x3b000000, 0x18000000):
		d.literal(w)
	case w.is(0x3a000000, 0x28000000):
		d.pair(w)
	case w.is(0x3f200c00, 0x38200000):
		d.atomic(w)
	case w.is(0x3a000000, 0x38000000):
		d.single(w)
	case w.is(0x3f200c00, 0x19000000): // LDAPUR, STLUR
		d.transfer(w, d.offset(w.regOrSP(rn), w.signed(20, 12)), evidence.Atomic)
	case w.is(0xbe000000, 0x0c000000):
		d.structure(w)
	default: // memory copies and tags, which change up to three registers
		d.clobber(w.reg(rd), w.reg(rn), w.reg(rm))
	}
}

// size returns the bytes that a load or store of one register moves.
func (w word) size() uint8 {
	if w.bit(26) && w.bit(23) {
		return 16
	}
	return 1 << w.bits(31, 30)
}

// single lowers a load or store of one register, in any addressing mode.
func (d *decoder) single(w word) {
	const postIndex, registerOffset, preIndex = 1, 2, 3
	base, disp, mode := w.regOrSP(rn), w.signed(20, 12), w.bits(11, 10)
	switch {
	case w.bit(24):
		d.transfer(w, d.offset(base, int64(w.bits(21, 10))*int64(w.size())), evidence.Write)
	case w.bit(21) && mode == registerOffset:
		shift := w.bits(12, 12) * uint32(bits.TrailingZeros8(w.size()))
		d.transfer(w, d.indexed(base, w.reg(rm), shift, w.bit(13)), evidence.Write)
	case w.bit(21): // a load with pointer authentication
		d.clobber(w.reg(rd), w.reg(rn))
	case mode == postIndex:
		d.transfer(w, d.offset(base, 0), evidence.Write)
		d.writeBack(base, disp)
	default:
		d.transfer(w, d.offset(base, disp), evidence.Write)
		if mode == preIndex {
			d.writeBack(base, disp)
		}
	}
}

func (d *decoder) writeBack(base isa.Reg, by int64) {
	d.sum(base, isa.Mem{Base: base, Index: no, Disp: by})
}

// transfer emits the access of a load or store of one register. A store's
// access is the one given.
func (d *decoder) transfer(w word, m isa.Mem, store evidence.Access) {
	const loadSigned = 2
	kind, vector := w.bits(23, 22), w.bit(26)
	access := evidence.Read
	switch {
	case vector && !w.bit(22), kind == 0:
		access = store
	case !vector && kind == loadSigned && w.size() == 8: // a prefetch
		d.clobber()
		return
	case w.is(0xfffffc1f, 0x39800000|word(temp)): // MOVB (Rn), R27
		access = evidence.NilCheck
	}
	d.move(m, access, w.size(), w.words(rd, w.size()))
}

// words returns the registers for each word that is moved from or to the
// register in a field.
func (w word) words(at int, size uint8) []isa.Reg {
	if !w.bit(26) {
		return []isa.Reg{w.reg(at)}
	}
	low, high := w.halves(at)
	if size < 16 {
		return []isa.Reg{low}
	}
	return []isa.Reg{low, high}
}

// move emits an access of size bytes to or from regs, as a part for each word
// if they hold whole words. The part at the lowest address has the access.
func (d *decoder) move(m isa.Mem, access evidence.Access, size uint8, regs []isa.Reg) {
	if int(size) != 8*len(regs) {
		in := isa.Inst{Mem: m, Access: access, Size: size, Reg: no}
		if !access.Writes() {
			in.Writes = isa.Set(regs...)
		}
		d.emit(in)
		return
	}
	parts := make([]isa.Inst, len(regs))
	for i, r := range regs {
		parts[i] = isa.Inst{Op: isa.Store, Reg: r, Mem: m}
		parts[i].Mem.Disp += 8 * int64(i)
		if !access.Writes() {
			parts[i].Op, parts[i].Writes = isa.Load, isa.Set(r)
		}
		if !access.Writes() && r == no {
			parts[i].Op = isa.Other
		}
	}
	parts[0].Access, parts[0].Size = access, size
	// Parts take effect in order, so one that overwrites the base goes last.
	if parts[0].Writes.Has(m.Base) {
		slices.Reverse(parts)
	}
	for _, part := range parts {
		d.emit(part)
	}
}

func (d *decoder) pair(w word) {
	const postIndex, preIndex = 1, 3
	each := uint8(4) << w.bits(31, 31)
	if w.bit(26) {
		each = 4 << min(2, w.bits(31, 30))
	}
	access := evidence.Write
	if w.bit(22) {
		access = evidence.Read
	}
	base, disp, mode := w.regOrSP(rn), w.signed(21, 15)*int64(each), w.bits(24, 23)
	before := disp
	if mode == postIndex {
		before = 0
	}
	d.move(d.offset(base, before), access, 2*each, append(w.words(rd, each), w.words(rt2, each)...))
	if mode == postIndex || mode == preIndex {
		d.writeBack(base, disp)
	}
}

// atomic lowers LSE's read-modify-writes: LDADD, LDCLR, LDSET, SWP and the like.
func (d *decoder) atomic(w word) {
	m := d.offset(w.regOrSP(rn), 0)
	if w.bits(15, 12) == 0b1100 { // LDAPR
		d.move(m, evidence.Read, w.size(), []isa.Reg{w.reg(rd)})
		return
	}
	d.emit(isa.Inst{Mem: m, Access: evidence.Atomic, Size: w.size(), Reg: no, Writes: isa.Set(w.reg(rd))})
}

// exclusiveOrOrdered lowers compare-and-swap, the acquiring and releasing
// accesses, and the exclusive ones of an LL/SC loop.
func (d *decoder) exclusiveOrOrdered(w word) {
	ordered, load, paired := w.bit(23), w.bit(22), w.bit(21)
	in := isa.Inst{Mem: d.offset(w.regOrSP(rn), 0), Access: evidence.Atomic, Size: w.size(), Reg: no}
	switch {
	case ordered && paired: // CAS
		in.Writes = isa.Set(w.reg(rm))
	case ordered: // LDAR, STLR
		if load {
			in.Access = evidence.Read
		}
		d.move(in.Mem, in.Access, in.Size, []isa.Reg{w.reg(rd)})
		return
	case paired && !w.bit(31): // CASP
		in.Size, in.Writes = 8<<w.bits(30, 30), isa.Set(w.reg(rm), (w|1<<rm).reg(rm))
	default:
		// The load counts as atomic too: it is where the loop waits for the line.
		in.Exclusive, in.Writes = true, isa.Set(w.reg(rm))
		if load {
			in.Writes = isa.Set(w.reg(rd), w.reg(rt2))
		}
		if paired {
			in.Size *= 2
		}
	}
	d.emit(in)
}

// literal lowers a load of a constant that lies among the instructions.
func (d *decoder) literal(w word) {
	const signedWord, prefetch = 2, 3
	kind, vector := w.bits(31, 30), w.bit(26)
	if kind == prefetch {
		d.clobber()
		return
	}
	size := uint64(4) << kind
	if kind == signedWord && !vector {
		size = 4
	}
	addr := d.pc + uint64(w.signed(23, 5)*4)
	for i := uint64(0); i < size; i += 4 {
		d.pool[addr+i] = true
	}
	switch offset := addr - d.entry; {
	case vector:
		d.clobber(w.halves(rd))
	case offset > uint64(len(d.code)) || size > uint64(len(d.code))-offset:
		d.clobber(w.reg(rd))
	case size == 8:
		d.setConstant(w.reg(rd), int64(binary.LittleEndian.Uint64(d.code[offset:])), true)
	default:
		d.setConstant(w.reg(rd), int64(int32(binary.LittleEndian.Uint32(d.code[offset:]))), kind == signedWord)
	}
}

// structure lowers SIMD's LD1 to LD4 and ST1 to ST4.
func (d *decoder) structure(w word) {
	// The registers that each opcode of the whole-register forms moves.
	count := [16]uint8{0b0000: 4, 0b0010: 4, 0b0100: 3, 0b0110: 3, 0b0111: 1, 0b1000: 2, 0b1010: 2}[w.bits(15, 12)]
	each := uint8(8) << w.bits(30, 30)
	if w.bit(24) { // one lane of each
		count = uint8(w.bits(13, 13)<<1|w.bits(21, 21)) + 1
		each = [4]uint8{1, 2, 4 << w.bits(10, 10), 1 << w.bits(11, 10)}[w.bits(15, 14)]
	}
	if count == 0 {
		d.control(isa.Return, 0) // undefined
		return
	}
	base := w.regOrSP(rn)
	in := isa.Inst{Mem: d.offset(base, 0), Access: evidence.Write, Size: count * each, Reg: no}
	if w.bit(22) {
		in.Access = evidence.Read
		for i := range word(count) {
			in.Writes |= isa.Set((w + i).halves(rd))
		}
	}
	d.emit(in)
	switch step := w.reg(rm); {
	case !w.bit(23):
	case step == no:
		d.writeBack(base, int64(in.Size))
	default:
		d.sum(base, isa.Mem{Base: base, Index: step, Scale: 1})
	}
}
