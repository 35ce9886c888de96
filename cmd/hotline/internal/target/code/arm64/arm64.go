// Package arm64 decodes A64 code.
//
// It reads the encodings itself. golang.org/x/arch's disassembler does not know
// the LSE atomics, which are the instructions that matter most here, and keeps
// its operands' values private; the tests use it as a second opinion.
package arm64

import (
	"golang.org/x/sys/cpu"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// General registers are numbered as they are encoded, which is DWARF's order.
const (
	barrierResult isa.Reg = 25
	closure       isa.Reg = 26
	temp          isa.Reg = 27 // the assembler's, for addresses and large constants
	goroutine     isa.Reg = 28
	fp            isa.Reg = 29
	link          isa.Reg = 30
	sp            isa.Reg = 31

	// scratch stands for an index that has been shifted, extended or multiplied
	// in a way that an isa.Mem cannot express.
	scratch isa.Reg = isa.Registers - 1

	no = isa.None
)

// Arch describes arm64.
var Arch = &isa.Arch{
	Decode: decode, MayRefer: mayRefer,
	SP: sp, FP: fp, G: goroutine, Closure: closure, Link: link, BarrierResult: barrierResult,
	Args:       first(16),
	PerfRegs:   first(32),
	PtraceRegs: first(32),
	PtracePC:   32,

	SplitsAddresses: true,

	Watchpoints: watchpoints(),
	Early:       true,
}

// watchpoints is zero on a processor without LSE. There every atomic operation
// is an LL/SC loop, which cannot end while each turn is trapped.
func watchpoints() int {
	if !cpu.ARM64.HasATOMICS {
		return 0
	}
	return 4
}

func first(n int) []isa.Reg {
	regs := make([]isa.Reg, n)
	for i := range regs {
		regs[i] = isa.Reg(i)
	}
	return regs
}

// A word is an encoded instruction.
type word uint32

// Where an instruction keeps its registers.
const (
	rd  = 0 // the destination, or what is loaded or stored
	rn  = 5 // the first source, or the base
	rt2 = 10
	rm  = 16
)

// bits returns the field from bit high down to bit low.
func (w word) bits(high, low int) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }

func (w word) bit(n int) bool { return w>>n&1 == 1 }

// signed is like bits, and extends the sign.
func (w word) signed(high, low int) int64 { return int64(int32(w<<(31-high)) >> (31 - high + low)) }

func (w word) is(mask, value word) bool { return w&mask == value }

// regOrSP returns the register in a field where 31 is the stack pointer.
func (w word) regOrSP(at int) isa.Reg { return isa.Reg(w >> at & 31) }

// reg returns the register in a field where 31 is the zero register.
func (w word) reg(at int) isa.Reg {
	if r := w.regOrSP(at); r != sp {
		return r
	}
	return no
}

// halves returns the stand-ins for the two words of the vector register in a
// field. There are too few for all, so they go to those that Go copies through.
func (w word) halves(at int) (low, high isa.Reg) {
	switch v := w.regOrSP(at); {
	case v < 7:
		low = isa.General + 2*v
	case 16 <= v && v < 24:
		low = isa.General + 2*(v-16+7)
	default:
		return no, no
	}
	return low, low + 1
}
