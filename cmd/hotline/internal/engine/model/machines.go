package model

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// The built-in machines. No figure here comes from a benchmark that the model predicts.
//
// Latencies are medians from github.com/nviennot/core-to-core-latency (commit 96a943a), which
// times the same exchange as 'hotline probe'. Bandwidths are the peaks of the memory channels:
// eight of DDR4-3200, and six of DDR4-2933 in each of two sockets. docs/how-it-works.md has the sources.
//
// That source has nothing else, so the other figures are from 'hotline probe' on a virtual
// AMD EPYC (Zen 3). On arm64 a round of spinning is 30 ns by Go's runtime/asm_arm64.s.
const (
	miss          = 1.3
	keep          = 0.43
	x86Spin       = 730
	arm64Spin     = 30
	threadWake    = 13_000
	goroutineWake = 100_000
	wakeCall      = 2600
)

// MachineNames lists the built-in machines.
var MachineNames = []string{"x86", "x86-2s", "arm64"}

// Machine returns the built-in machine of this name with so many cores, or nil.
func Machine(name string, cores, nodes int) *evidence.Hardware {
	h := &evidence.Hardware{Name: name, Miss: miss, Keep: keep, Spin: x86Spin, ThreadWake: threadWake, GoroutineWake: goroutineWake, WakeCall: wakeCall, Bandwidth: 205}
	switch slices.Index(MachineNames, name) {
	case 0: // Intel Xeon Platinum 8375C
		h.Tiers = []evidence.Tier{{Ns: 51}}
	case 1: // two of Intel Xeon Gold 6242
		nodes = max(2, nodes)
		h.Tiers, h.Bandwidth = []evidence.Tier{{Cores: (cores + nodes - 1) / nodes, Ns: 48}, {Ns: 141}}, 281
	case 2: // AWS Graviton2
		h.Tiers, h.Spin = []evidence.Tier{{Ns: 47}}, arm64Spin
	default:
		return nil
	}
	return h
}

// hardware returns the machine that was asked for, or else the built-in one that can have so
// many cores and nodes.
func (o Options) hardware() *evidence.Hardware {
	if o.Hardware != nil {
		return o.Hardware
	}
	const x86Cores = 32 // in a socket
	name := "x86"
	if o.Nodes > 1 {
		name = "x86-2s"
	} else if o.Cores > x86Cores {
		name = "arm64"
	}
	h := Machine(name, o.Cores, o.Nodes)
	h.Assumed = true
	return h
}
