package bpf

import (
	"slices"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// Slots on the programs' stack.
const (
	slotKey   = -8
	slotNow   = -16
	slotValue = -24
)

// Registers that survive calls.
const (
	rTask   = asm.R6 // the task that wakes up, or leaves the CPU
	rNext   = asm.R7 // the task that gets the CPU
	rWait   = asm.R7 // its wait, once rNext is no longer needed
	rCPU    = asm.R8 // *cpuState
	rConfig = asm.R9 // *config
)

type code = asm.Instructions

// An assembler writes the programs for one kernel and one set of maps.
type assembler struct {
	task taskLayout
	maps
}

// wakeup is the program for sched_wakeup and sched_wakeup_new: a wait begins.
func (a assembler) wakeup() code {
	return slices.Concat(
		code{
			asm.LoadMem(rTask, asm.R1, 0, asm.DWord),
			asm.LoadMapValue(rConfig, a.config.FD(), 0),
		},
		a.unless(rTask, atTarget, "exit"),
		readClock(),
		a.beginWait(),
		exit(),
	)
}

// contextSwitch is the program for sched_switch(preempt, prev, next).
func (a assembler) contextSwitch() code {
	return slices.Concat(
		code{
			asm.LoadMem(rTask, asm.R1, 8, asm.DWord),
			asm.LoadMem(rNext, asm.R1, 16, asm.DWord),
			asm.LoadMapValue(rConfig, a.config.FD(), 0),
			asm.StoreImm(asm.RFP, slotKey, 0, asm.Word),
		},
		call(asm.FnMapLookupElem, a.cpus, asm.RFP, slotKey),
		code{asm.JEq.Imm(asm.R0, 0, "exit"), asm.Mov.Reg(rCPU, asm.R0)},
		a.learn(atTarget, "target learnt"),
		a.learn(atSelf, "self learnt"),
		readClock(),
		a.noteWhoLeaves(),

		// A thread that leaves while still runnable begins to wait.
		a.unless(rTask, atTarget, "arrival"),
		code{asm.LoadMem(asm.R1, rTask, a.task.state, asm.Word), asm.JNE.Imm(asm.R1, 0, "arrival")},
		a.beginWait(),

		label("arrival"),
		a.unless(rNext, atTarget, "exit"),
		a.endWait(),
		a.chargeRival(),
		countInHistogram(),
		exit(),
	)
}

// learn fills in an identity's TGID if the current task belongs to it.
func (a assembler) learn(who int16, done string) code {
	return slices.Concat(code{
		asm.LoadMem(asm.R1, rConfig, who+atTGID, asm.Word),
		asm.JNE.Imm(asm.R1, notLearnt, done),
		asm.LoadMem(asm.R1, rConfig, who+atDevice, asm.DWord),
		asm.LoadMem(asm.R2, rConfig, who+atInode, asm.DWord),
	}, address(asm.R3, asm.RFP, slotValue), code{
		asm.Mov.Imm(asm.R4, 8),
		asm.FnGetNsCurrentPidTgid.Call(),
		asm.JNE.Imm(asm.R0, 0, done),
		asm.LoadMem(asm.R1, asm.RFP, slotValue+4, asm.Word), // bpf_pidns_info.tgid
		asm.LoadMem(asm.R2, rConfig, who+atPID, asm.Word),
		asm.JNE.Reg(asm.R1, asm.R2, done),
		asm.LoadMem(asm.R1, rTask, a.task.tgid, asm.Word),
		asm.StoreMem(rConfig, who+atTGID, asm.R1, asm.Word),
	}, label(done))
}

// noteWhoLeaves keeps the CPU's record of its current gap up to date.
func (a assembler) noteWhoLeaves() code {
	const rStay = asm.R4
	return slices.Concat(
		code{
			asm.LoadMem(rStay, asm.RFP, slotNow, asm.DWord),
			asm.LoadMem(asm.R1, rCPU, atSwitched, asm.DWord),
			asm.Sub.Reg(rStay, asm.R1),
		},
		storeNow(atSwitched),
		a.unless(rTask, atSelf, "another leaves"),
		code{asm.LoadMem(asm.R1, rCPU, atOwnIsOld, asm.DWord), asm.JEq.Imm(asm.R1, 0, "same gap")},
		store(atOwnStay, 0),
		store(atOwnIsOld, 0),
		label("same gap"),
		add(rCPU, atOwnStay, rStay),
		storeNow(atOwnUntil),
		code{asm.Ja.Label("noted")},

		label("another leaves"),
		code{asm.LoadMem(asm.R1, rTask, a.task.tgid, asm.Word), asm.JEq.Imm(asm.R1, 0, "gap begins")},
		a.unless(rTask, atTarget, "rival leaves"),
		label("gap begins"),
		store(atOwnIsOld, 1),
		code{asm.Mov.Imm(rStay, 0), asm.Ja.Label("is last")},

		label("rival leaves"),
		code{
			asm.LoadMem(asm.R1, rCPU, atLastStay, asm.DWord),
			asm.JLE.Reg(rStay, asm.R1, "noted"),
			asm.StoreMem(rCPU, atLastStay, rStay, asm.DWord).WithSymbol("is last"),
			asm.LoadMem(asm.R1, rTask, a.task.tgid, asm.Word),
			asm.StoreMem(rCPU, atLast, asm.R1, asm.DWord),
		},
		address(asm.R1, rCPU, atComm),
		code{asm.Mov.Imm(asm.R2, int32(len(rivalKey{}.Comm))), asm.FnGetCurrentComm.Call()},
		label("noted"),
	)
}

func (a assembler) beginWait() code {
	return slices.Concat(
		a.keyByTID(rTask),
		address(asm.R3, asm.RFP, slotNow),
		code{asm.Mov.Imm(asm.R4, int32(ebpf.UpdateAny))},
		call(asm.FnMapUpdateElem, a.waiting, asm.RFP, slotKey),
	)
}

// endWait adds rNext's wait to the totals, and leaves in rWait the part of it
// in which hotline did not have this CPU.
func (a assembler) endWait() code {
	const rBegan = rTask
	return slices.Concat(
		a.keyByTID(rNext),
		call(asm.FnMapLookupElem, a.waiting, asm.RFP, slotKey),
		code{asm.JEq.Imm(asm.R0, 0, "exit"), asm.LoadMem(rBegan, asm.R0, 0, asm.DWord)},
		call(asm.FnMapDeleteElem, a.waiting, asm.RFP, slotKey),
		code{
			asm.LoadMem(rWait, asm.RFP, slotNow, asm.DWord),
			asm.JLE.Reg(rWait, rBegan, "exit"),
			asm.Sub.Reg(rWait, rBegan),
		},
		add(rCPU, atTotal, rWait),
		code{
			// R1 = min(OwnUntil - began, OwnStay)
			asm.LoadMem(asm.R1, rCPU, atOwnUntil, asm.DWord),
			asm.JLE.Reg(asm.R1, rBegan, "ended"),
			asm.Sub.Reg(asm.R1, rBegan),
			asm.LoadMem(asm.R2, rCPU, atOwnStay, asm.DWord),
			asm.JLE.Reg(asm.R1, asm.R2, "overlap"),
			asm.Mov.Reg(asm.R1, asm.R2),
			asm.Sub.Reg(rWait, asm.R1).WithSymbol("overlap"),
		},
		add(rCPU, atOwn, asm.R1),
		code{asm.JSLE.Imm(rWait, 0, "exit").WithSymbol("ended")},
	)
}

func (a assembler) chargeRival() code {
	return slices.Concat(
		call(asm.FnMapLookupElem, a.rivals, rCPU, atLast),
		code{
			asm.JEq.Imm(asm.R0, 0, "new rival"),
			asm.StoreXAdd(asm.R0, rWait, asm.DWord),
			asm.Ja.Label("charged"),
			asm.StoreMem(asm.RFP, slotValue, rWait, asm.DWord).WithSymbol("new rival"),
			asm.Mov.Imm(asm.R4, int32(ebpf.UpdateNoExist)),
		},
		address(asm.R3, asm.RFP, slotValue),
		call(asm.FnMapUpdateElem, a.rivals, rCPU, atLast),
		label("charged"),
	)
}

// countInHistogram finds log2(rWait) by binary search, which ends in the last
// bucket for any longer wait.
func countInHistogram() code {
	c := code{asm.Mov.Imm(asm.R1, 0)}
	for step := int32(Buckets / 2); step > 0; step /= 2 {
		next := "below 2^" + strconv.Itoa(int(step))
		c = slices.Concat(c, code{
			asm.JLT.Imm(rWait, 1<<step, next),
			asm.RSh.Imm(rWait, step),
			asm.Add.Imm(asm.R1, 8*step),
		}, label(next))
	}
	return slices.Concat(c,
		code{asm.Add.Reg(rCPU, asm.R1), asm.Mov.Imm(asm.R1, 1)},
		add(rCPU, atHistogram, asm.R1))
}

// unless jumps unless the task belongs to an identity.
func (a assembler) unless(task asm.Register, who int16, to string) code {
	return code{
		asm.LoadMem(asm.R1, task, a.task.tgid, asm.Word),
		asm.LoadMem(asm.R2, rConfig, who+atTGID, asm.Word),
		asm.JNE.Reg(asm.R1, asm.R2, to),
	}
}

func (a assembler) keyByTID(task asm.Register) code {
	return code{asm.LoadMem(asm.R1, task, a.task.pid, asm.Word), asm.StoreMem(asm.RFP, slotKey, asm.R1, asm.Word)}
}

func readClock() code {
	return code{asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.RFP, slotNow, asm.R0, asm.DWord)}
}

func storeNow(field int16) code {
	return code{asm.LoadMem(asm.R1, asm.RFP, slotNow, asm.DWord), asm.StoreMem(rCPU, field, asm.R1, asm.DWord)}
}

func store(field int16, value int32) code {
	return code{asm.Mov.Imm(asm.R1, value), asm.StoreMem(rCPU, field, asm.R1, asm.DWord)}
}

// call calls a map helper with the key at base+offset.
func call(helper asm.BuiltinFunc, m *ebpf.Map, base asm.Register, offset int16) code {
	return append(address(asm.R2, base, offset), asm.LoadMapPtr(asm.R1, m.FD()), helper.Call())
}

func address(dst, base asm.Register, offset int16) code {
	return code{asm.Mov.Reg(dst, base), asm.Add.Imm(dst, int32(offset))}
}

// add adds value to a per-CPU counter, through R3.
func add(base asm.Register, offset int16, value asm.Register) code {
	return code{
		asm.LoadMem(asm.R3, base, offset, asm.DWord),
		asm.Add.Reg(asm.R3, value),
		asm.StoreMem(base, offset, asm.R3, asm.DWord),
	}
}

// label is a jump target. It needs an instruction, and R0 is never live at one.
func label(name string) code { return code{asm.Mov.Imm(asm.R0, 0).WithSymbol(name)} }

func exit() code { return append(label("exit"), asm.Return()) }
