package observe

import (
	"time"

	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
)

// Switches returns an Observer that counts a process's context switches.
func Switches() Observer { return new(switches) }

type switches struct {
	stop, done chan struct{}
	total      evidence.Switches
	err        error
}

func (s *switches) Start(pid int) {
	s.stop, s.done = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(s.done)
		s.err = s.watch(pid)
	}()
}

// watch adds up the switches step by step, since a thread's count goes with it.
func (s *switches) watch(pid int) error {
	proc, err := procfs.Host()
	if err != nil {
		return err
	}
	start := time.Now()
	before, err := proc.Process(pid)
	if err != nil {
		return err
	}
	for stopped, cost := false, time.Since(start); !stopped; {
		select {
		case <-s.stop:
			stopped = true
		case <-time.After(max(250*time.Millisecond, 200*cost)):
		}
		at := time.Now()
		now, err := proc.Process(pid)
		if err != nil || now.Started != before.Started {
			break // it has exited
		}
		used := now.Since(before)
		s.total.Wall, s.total.Threads = at.Sub(start), max(s.total.Threads, len(now.Threads))
		s.total.Voluntary += used.Voluntary
		s.total.Involuntary += used.Involuntary
		before, cost = now, time.Since(at)
	}
	return nil
}

func (s *switches) Stop(run *evidence.Run) {
	close(s.stop)
	<-s.done
	if s.err != nil {
		run.AddBlindSpot("context switches were not counted: " + s.err.Error())
	} else if s.total.Wall > 0 {
		run.Switches = &s.total
	}
}
