package observe

import (
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
)

// Switches returns an Observer that counts a process's context switches.
func Switches(pace Pace) Observer { return &switches{pace: pace} }

type switches struct {
	pace  Pace
	stop  func()
	start time.Time
	last  procfs.Process
	total evidence.Switches
	err   error
}

func (s *switches) Start(pid int) {
	s.stop, s.start = func() {}, time.Now()
	var proc procfs.FS
	if proc, s.err = procfs.Host(); s.err != nil {
		return
	}
	if s.last, s.err = proc.Process(pid); s.err != nil {
		return
	}
	// The switches are added up step by step, since a thread's count ends with it.
	s.stop = s.pace.Poll(func() bool {
		now, err := proc.Process(pid)
		if err != nil || now.Started != s.last.Started {
			return false // it has exited
		}
		used := now.Since(s.last)
		s.total.Wall, s.total.Threads = time.Since(s.start), max(s.total.Threads, len(now.Threads))
		s.total.Voluntary += used.Voluntary
		s.total.Involuntary += used.Involuntary
		s.last = now
		return true
	})
}

func (s *switches) Stop(run *evidence.Run) {
	s.stop()
	if s.err != nil {
		run.AddBlindSpot("context switches were not counted: " + s.err.Error())
	} else if s.total.Wall > 0 {
		run.Switches = &s.total
	}
}
