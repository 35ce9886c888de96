package engine

import (
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Light is a measurement of a running process that is cheap enough to go on all
// day. It has no goroutine: its caller looks about once in a [sample.LightTick].
type Light struct {
	*sample.Session
	pid    int
	name   string
	meters []observe.Meter
}

// AttachLightly begins to measure a process that runs program. Those of one program
// must all be used from one goroutine.
func AttachLightly(program *sample.Program, pid int, name string) (*Light, error) {
	roster := new(threads.Roster)
	session, err := program.Attach(pid, sample.Options{Pace: sample.Light, Threads: roster})
	if err != nil {
		return nil, err
	}
	meters := []observe.Meter{observe.Throttling(os.DirFS("/"), observe.Manual), runqueue.NewObserver(roster, observe.Manual, runqueue.Totals)}
	for _, m := range meters {
		m.Start(pid)
	}
	return &Light{session, pid, name, meters}, nil
}

// Lap returns what was seen since the last call. It holds no source.
func (l *Light) Lap() *evidence.Recording {
	run := &evidence.Run{Mode: evidence.ModeAttach, Program: l.name, Instance: instance(l.pid), Partial: true}
	for _, m := range l.meters {
		m.Lap(run)
	}
	l.Session.Lap(run)
	run.AddBlindSpot("the process was sampled lightly, so small causes, NUMA and the names of variables are missing: 'hotline attach' looks closer")
	return &evidence.Recording{Engine: evidence.EngineSample, Time: run.Instance.End, Machine: machine(), Runs: []*evidence.Run{run}}
}
