// Package isa describes machine instructions by what hotline needs of them: the
// memory that they touch, and how they move pointers between registers. Each
// architecture's decoder lowers its instructions to these.
package isa

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// A Reg is a register. General registers have their DWARF numbers, which are
// below General. The rest stand for halves of vector registers, through which
// compilers copy pairs of words.
type Reg uint8

const (
	// General is more than the number of any general register.
	General = 32
	// Registers is more than the number of any register.
	Registers = 64
	// None is the absence of a register.
	None Reg = 255
)

// A RegSet is a set of registers.
type RegSet uint64

// Set returns the set of the given registers, less None.
func Set(regs ...Reg) RegSet {
	var s RegSet
	for _, r := range regs {
		s |= 1 << r
	}
	return s
}

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s&(1<<r) != 0 }

// Regs holds the values of the general registers.
type Regs [General]uint64

// A Mem is the address Base + Index*Scale + Disp. Without a base, Disp is an
// address in the program's image, as linked.
type Mem struct {
	Base, Index Reg
	Scale       uint8
	Disp        int64
}

// An Op says how an instruction moves words and control.
type Op uint8

// The operations.
const (
	Other  Op = iota // whatever it writes becomes unknown
	Zero             // Reg = 0
	Addr             // Reg = the address Mem; also a move or an addition
	Load             // Reg = the word at Mem
	Store            // the word at Mem = Reg, which is None if it is no register
	Call             // to Target, or through a register if that is zero
	Jump             // likewise
	Branch           // to Target, or on to the next instruction
	Return           // or a trap: nothing follows it
)

// An Inst is an instruction or, where one instruction does several things, one
// of them. Parts of an instruction have the same PC, and take effect in order.
type Inst struct {
	PC     uint64
	Target uint64
	Mem    Mem
	// Writes holds every register that changes, Reg included. A Call leaves it empty.
	Writes RegSet
	// Compared holds the registers of a comparison of two words. If there is only
	// one, the other word is at Mem.
	Compared RegSet
	// Access is how the instruction uses Size bytes at Mem; empty if it does not.
	Access evidence.Access
	Size   uint8
	Op     Op
	Reg    Reg
	// Constant says that what it writes to a register depends on nothing else.
	Constant bool
	// Exclusive marks the load and the store of an LL/SC loop. Any trap between
	// them makes the store fail.
	Exclusive bool
}

// Absolute returns the address in the program's image that the instruction spells
// out, if it does.
func (in *Inst) Absolute() (uint64, bool) {
	return uint64(in.Mem.Disp), in.Mem.Base == None && (in.Op == Addr || in.Access != "")
}

// An Arch is an architecture, and Go's conventions on it.
type Arch struct {
	// Decode lowers a function's code, which starts at pc.
	Decode func(code []byte, pc uint64) []Inst
	// MayRefer returns places in some code, which starts at pc, that may spell an
	// address. It is much quicker than Decode.
	MayRefer func(code []byte, pc, addr uint64) []uint64

	SP, FP  Reg
	G       Reg   // holds the goroutine
	Closure Reg   // holds the closure at a function's entry
	Link    Reg   // holds the return address at entry; None if the stack does
	Args    []Reg // integer arguments and results, in order
	// BarrierResult is the one register of note that a call of the write
	// barrier changes.
	BarrierResult Reg

	// SplitsAddresses says that it takes two instructions to spell an address.
	SplitsAddresses bool

	// CallPush is how many bytes a call pushes. DWARF's frame base is that far
	// above the stack pointer at entry.
	CallPush int64

	// PerfRegs maps the bits of perf's sample_regs_user to registers, with None
	// for those not wanted, and PtraceRegs does so for the words of
	// NT_PRSTATUS, in which PtracePC is the program counter.
	PerfRegs, PtraceRegs []Reg
	PtracePC             int

	// Watchpoints is how many words can be watched at once without harm to the
	// target.
	Watchpoints int
	// Early says that a watchpoint reports an access before it has happened, and
	// that a timer may. Otherwise both report the instruction after it.
	Early bool
}
