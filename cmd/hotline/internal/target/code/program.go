// Package code decodes a program's functions on demand, and works out from a
// thread's registers which memory it has just used.
package code

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/amd64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/arm64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

var architectures = map[elf.Machine]*isa.Arch{
	elf.EM_X86_64:  amd64.Arch,
	elf.EM_AARCH64: arm64.Arch,
}

// A Program is a Go executable's code. It is not safe for concurrent use.
type Program struct {
	File *gobin.File
	Arch *isa.Arch

	funcs  map[uint64]*Func // by entry
	byPC   map[uint64]*Func
	frames map[uint64][]evidence.Frame
}

// New returns the code of file.
func New(file *gobin.File) (*Program, error) {
	arch := architectures[file.ELF.Machine]
	if arch == nil {
		return nil, fmt.Errorf("sampling a program for %v: %w", file.ELF.Machine, errors.ErrUnsupported)
	}
	return &Program{
		File: file, Arch: arch,
		funcs: map[uint64]*Func{}, byPC: map[uint64]*Func{}, frames: map[uint64][]evidence.Frame{},
	}, nil
}

// A Func is a function and its instructions.
type Func struct {
	*gobin.Func
	arch    *isa.Arch
	insts   []isa.Inst
	targets map[uint64]bool
	used    bool // since the last Trim
}

// Func returns the Go function that holds pc, or nil.
func (p *Program) Func(pc uint64) *Func {
	if fn, ok := p.byPC[pc]; ok {
		return fn
	}
	found := p.File.Func(pc)
	if found == nil {
		return nil
	}
	fn := p.funcs[found.Entry]
	if fn == nil {
		fn = &Func{Func: found, arch: p.Arch}
		p.funcs[found.Entry] = fn
	}
	p.byPC[pc] = fn
	return fn
}

// Frames returns the calls in progress at pc, innermost first, or nothing if pc
// is not in Go code.
func (p *Program) Frames(pc uint64) []evidence.Frame {
	frames, ok := p.frames[pc]
	if fn := p.Func(pc); !ok && fn != nil {
		frames = fn.Frames(fn.lockPosition(pc))
		p.frames[pc] = frames
	}
	return frames
}

// lockPosition returns pc, unless that is the compare-and-swap of an inlined
// Mutex.Lock. The compiler may give that instruction its caller's position, so this
// returns the branch that tests its result, which has the right one.
func (fn *Func) lockPosition(pc uint64) uint64 {
	const reach = 4
	insts, i := fn.Insts(), fn.Index(pc)
	if i < 0 || i >= len(insts) || insts[i].PC != pc || insts[i].Access != evidence.Atomic {
		return pc
	}
	for _, in := range insts[i+1 : min(i+1+reach, len(insts))] {
		if in.Access == evidence.Atomic || in.Op == isa.Call || in.Op == isa.Jump || in.Op == isa.Return {
			break
		}
		if in.Op == isa.Branch {
			if frames := fn.Frames(in.PC); len(frames) > 1 && strings.TrimPrefix(frames[0].Function, "internal/") == "sync.(*Mutex).Lock" {
				return in.PC
			}
			break
		}
	}
	return pc
}

// IsAssembly reports whether a function was written in assembly, outside the runtime.
func (p *Program) IsAssembly(fn *Func) bool {
	frames := p.Frames(fn.Entry)
	return len(frames) > 0 && strings.HasSuffix(frames[0].File, ".s") && frames[0].ImportPath() != "runtime"
}

// Trim drops the instructions of the functions that have not been asked for since the
// last call. They take most of a Program's memory, and are decoded again on demand.
func (p *Program) Trim() {
	for _, fn := range p.funcs {
		if !fn.used {
			fn.insts, fn.targets = nil, nil
		}
		fn.used = false
	}
}

// Callee returns the name of the function that a direct call calls.
func (p *Program) Callee(call *isa.Inst) string {
	if fn := p.Func(call.Target); fn != nil && call.Op == isa.Call {
		return fn.Name
	}
	return ""
}

// NeverReturns reports whether in calls one of the runtime's ways of failing or
// of restarting a function on a larger stack.
func (p *Program) NeverReturns(in *isa.Inst) bool {
	return evidence.EffectOf.Get(p.Callee(in)) == evidence.NeverReturns
}

// Insts returns the function's instructions.
func (fn *Func) Insts() []isa.Inst {
	if fn.used = true; fn.targets == nil {
		fn.decode(fn.Code())
	}
	return fn.insts
}

func (fn *Func) decode(code []byte) {
	fn.insts, fn.targets = slices.Clip(fn.arch.Decode(code, fn.Entry)), map[uint64]bool{}
	for _, in := range fn.insts {
		if in.Op == isa.Jump || in.Op == isa.Branch {
			fn.targets[in.Target] = true
		}
	}
}

// Index returns the first instruction at or after pc.
func (fn *Func) Index(pc uint64) int {
	insts := fn.Insts()
	return sort.Search(len(insts), func(i int) bool { return insts[i].PC >= pc })
}

// IsTarget reports whether the function jumps to instruction i from elsewhere.
func (fn *Func) IsTarget(i int) bool {
	insts := fn.Insts()
	return fn.targets[insts[i].PC] && (i == 0 || insts[i-1].PC != insts[i].PC)
}

// FallsInto reports whether instruction i can be reached only from the one
// before it, with the registers as that one left them.
func (fn *Func) FallsInto(i int) bool {
	insts := fn.Insts()
	if i <= 0 || i >= len(insts) || fn.IsTarget(i) {
		return false
	}
	op := insts[i-1].Op
	return op != isa.Call && op != isa.Jump && op != isa.Return
}

// AccessAt returns the index of the part of the instruction at pc that uses
// memory.
func (fn *Func) AccessAt(pc uint64) (int, bool) {
	insts := fn.Insts()
	for i := fn.Index(pc); i < len(insts) && insts[i].PC == pc; i++ {
		if insts[i].Access != "" {
			return i, true
		}
	}
	return 0, false
}
