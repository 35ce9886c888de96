package bpf

import (
	"math"
	"unsafe"
)

// An identity lets the programs recognise a process. They see the IDs of the
// first PID namespace, which hotline may not, so they learn TGID the first time
// that a thread with this PID in this namespace leaves a CPU.
type identity struct {
	Device, Inode uint64 // of the process's PID namespace
	PID           uint32 // in that namespace
	TGID          uint32 // notLearnt at first
}

const notLearnt = math.MaxInt32

// A config is the one value of the config map.
type config struct{ Target, Self identity }

// A rivalKey is a key of the rivals map.
type rivalKey struct {
	TGID uint64 // 0 for the idle task
	Comm [16]byte
}

// A cpuState is each CPU's value of the cpus map. A gap is a time in which the
// CPU is neither idle nor running the target, so that the target may be waiting.
type cpuState struct {
	Switched uint64 // when the current task arrived

	// Last is the task with the longest stay in the current gap, so that a kernel thread that
	// runs only briefly is not blamed.
	Last     rivalKey
	LastStay uint64

	// OwnStay is hotline's time in the latest gap in which it ran, until
	// OwnUntil. OwnIsOld is 1 once that gap has ended.
	OwnStay, OwnUntil, OwnIsOld uint64

	Total, Own uint64
	Histogram  [Buckets]uint64
}

// Offsets in the maps' values.
const (
	atTarget = int16(unsafe.Offsetof(config{}.Target))
	atSelf   = int16(unsafe.Offsetof(config{}.Self))
	atDevice = int16(unsafe.Offsetof(identity{}.Device))
	atInode  = int16(unsafe.Offsetof(identity{}.Inode))
	atPID    = int16(unsafe.Offsetof(identity{}.PID))
	atTGID   = int16(unsafe.Offsetof(identity{}.TGID))

	atSwitched  = int16(unsafe.Offsetof(cpuState{}.Switched))
	atLastStay  = int16(unsafe.Offsetof(cpuState{}.LastStay))
	atOwnStay   = int16(unsafe.Offsetof(cpuState{}.OwnStay))
	atOwnIsOld  = int16(unsafe.Offsetof(cpuState{}.OwnIsOld))
	atOwnUntil  = int16(unsafe.Offsetof(cpuState{}.OwnUntil))
	atLast      = int16(unsafe.Offsetof(cpuState{}.Last))
	atComm      = atLast + int16(unsafe.Offsetof(rivalKey{}.Comm))
	atTotal     = int16(unsafe.Offsetof(cpuState{}.Total))
	atOwn       = int16(unsafe.Offsetof(cpuState{}.Own))
	atHistogram = int16(unsafe.Offsetof(cpuState{}.Histogram))
)
