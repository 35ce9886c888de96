package observe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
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

// ErrNoCounters says that the machine has no counters to offer.
var ErrNoCounters = errors.New("this machine has no hardware counters")

type counters struct {
	roster *threads.Roster
	events [eventCount]event
	open   [eventCount]*counter // nil where the event does not exist
	err    error
}

// Counters returns an Observer of the hardware counters. Only their ratios are used,
// so of a process with many threads it counts the busiest.
func Counters(roster *threads.Roster) Observer {
	return &counters{roster: roster, events: hardwareEvents}
}

// CheckCounters returns nil if the caller may count its own cycles and instructions.
// Otherwise the error matches [ErrNoCounters], [fs.ErrPermission] or
// [errors.ErrUnsupported], if one of those is the reason.
func CheckCounters() error {
	o := counters{roster: new(threads.Roster), events: hardwareEvents}
	o.Start(os.Getpid())
	o.close()
	return o.err
}

func (o *counters) Start(pid int) {
	const mostThreads = 16
	active, _ := o.roster.Active(pid, false)
	for i, e := range o.events {
		var err error
		if o.open[i], err = openCounter(e, active[:min(len(active), mostThreads)]); err != nil && i <= instructions {
			o.err = err
			return
		}
	}
}

func (o *counters) Stop(run *evidence.Run) {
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

func (o *counters) close() {
	for _, c := range o.open {
		if c != nil {
			c.close()
		}
	}
}
