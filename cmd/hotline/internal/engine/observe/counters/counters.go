// Package counters reads the processor's performance counters for a process:
// cycles, instructions, cache misses and loads from other NUMA nodes. Most
// virtual machines have none, and then the run says so.
package counters

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// An event is a perf event's type and config.
type event struct {
	kind   uint32
	config uint64
}

// The indexes of the events. There are only four so that, on most processors,
// they need not take turns.
const (
	cycles = iota
	instructions
	cacheMisses
	remoteLoads
	eventCount
)

// ErrAbsent says that the machine has no counters to offer.
var ErrAbsent = errors.New("this machine has no hardware counters")

type observer struct {
	events [eventCount]event
	open   [eventCount]*counter // nil where the event does not exist
	err    error
}

// NewObserver returns an observer of the hardware counters.
func NewObserver() observe.Observer { return &observer{events: hardwareEvents} }

// Check returns nil if the caller may count its own cycles and instructions.
// Otherwise the error matches [ErrAbsent], [fs.ErrPermission] or
// [errors.ErrUnsupported], if one of those is the reason.
func Check() error {
	o := observer{events: hardwareEvents}
	o.Start(os.Getpid())
	o.close()
	return o.err
}

func (o *observer) Start(pid int) {
	for i, e := range o.events {
		var err error
		if o.open[i], err = openCounter(e, pid); err != nil && i <= instructions {
			o.err = err
			return
		}
	}
}

func (o *observer) Stop(run *evidence.Run) {
	defer o.close()
	var counts [eventCount]*int64
	for i, c := range o.open {
		if c != nil {
			counts[i] = c.read()
		}
	}
	const unseen = "instructions per cycle, cache misses and remote-node loads were not counted"
	switch {
	case errors.Is(o.err, fs.ErrPermission):
		run.AddBlindSpot(unseen + ": perf events are denied ('hotline doctor' says how to allow them)")
	case o.err != nil:
		run.AddBlindSpot(fmt.Sprintf("%s: %v", unseen, o.err))
	case counts[cycles] == nil || counts[instructions] == nil:
		run.AddBlindSpot(unseen + ": the hardware counters never ran")
	default:
		run.Counters = &evidence.Counters{
			Cycles: *counts[cycles], Instructions: *counts[instructions],
			CacheMisses: counts[cacheMisses], RemoteLoads: counts[remoteLoads],
		}
	}
}

func (o *observer) close() {
	for _, c := range o.open {
		if c != nil {
			c.close()
		}
	}
}
