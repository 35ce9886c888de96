package reporttest

import (
	"fmt"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Worker ends the stacks of the goroutines that do a sketch's work.
const Worker = " main.worker goexit"

// The tops of the stacks of sleeping goroutines, and of one in the kernel.
const (
	InMutex   = "gopark semacquire1 internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock "
	InSend    = "gopark chansend chansend1 "
	InReceive = "gopark chanrecv chanrecv2 "
	InRead    = "gopark netpollblock internal/poll.(*FD).Read net.(*conn).Read "
	InWrite   = "[kernel] internal/runtime/syscall/linux.Syscall6 syscall.Syscall syscall.Write os.(*File).Write "
)

// Lose makes a sketch lose some CPUs to an account. Each number stands for another
// type or function. It returns the subject that a finding should have.
func (s *Sketch) Lose(account diagnose.Cause, number int, cpus float64) (subject string) {
	name := func(format string) string { return fmt.Sprintf(format, number) }
	taken := s.Taken + cpus
	switch account {
	case diagnose.FalseSharing:
		subject = name("main.Stats%d.hits")
		hits := s.access(Field(name("Stats%d"), "hits", "int64"), 0, evidence.Atomic, name("sync/atomic.AddInt64 main.(*Stats%d).hit"), cpus/2)
		rate := s.access(Field(name("Stats%d"), "rate", "int64"), 8, evidence.Read, name("main.(*Stats%d).convert"), cpus/2)
		s.Lines = append(s.Lines, evidence.Line{Parties: []evidence.Party{hits, rate}, Hits: 500, Conflicts: []evidence.Conflict{{Victim: 1, Watched: 100, Apart: 100}}})
	case diagnose.TrueSharing:
		subject = name("main.Meter%d.marks")
		marks := s.access(Field(name("Meter%d"), "marks", "int64"), 0, evidence.Atomic, name("sync/atomic.AddInt64 main.(*Meter%d).mark"), cpus)
		s.Lines = append(s.Lines, evidence.Line{Parties: []evidence.Party{marks}, Hits: 500, Conflicts: []evidence.Conflict{{Watched: 100}}})
	case diagnose.Lock:
		subject = name("main.Store%d.mu")
		get := name("main.(*Store%d).get") + Worker
		s.Locks = append(s.Locks, evidence.Lock{
			Path:    Field(name("Store%d"), "mu", "sync.Mutex"),
			Slow:    []evidence.Sample{s.Busy("procyield internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock "+get, cpus/4)},
			Blocked: []evidence.Sample{s.Goroutines(cpus*3/4, evidence.ReasonMutex, "", InMutex+get).Sample},
		})
	case diagnose.GC:
		subject = name("main.build%d")
		s.Busy("gcDrainN gcAssistAlloc mallocgc newobject "+subject+Worker, cpus)
	case diagnose.Scheduler:
		subject = name("main.poll%d")
		s.Busy("Gosched "+subject+Worker, cpus/4)
		s.Busy("goschedImpl gosched_m mcall", cpus*3/4)
	case diagnose.Kernel:
		subject = name("main.log%d")
		s.Busy(InWrite+subject+Worker, cpus)
	case diagnose.StackGrowth:
		subject = name("main.recurse%d")
		s.Busy("copystack newstack morestack", cpus)
		s.Goroutines(cpus, evidence.ReasonGrowing, "", subject+name(" main.handle%d goexit"))
	case diagnose.Memory:
		subject = name("main.scan%d")
		s.Busy(subject+Worker, cpus)
		taken += s.Useful(subject+Worker, cpus/8).Time.Seconds() / wall.Seconds()
	case diagnose.NUMA:
		// Memory at five times the distance costs four fifths of the time in reaching it.
		subject = name("main.Index%d.rows")
		lookUp := name("main.(*Index%d).find") + Worker
		remote, local := s.Busy(lookUp, cpus), s.Useful(lookUp, cpus/4)
		if taken += cpus / 4; s.Placement == nil {
			s.Placement = &evidence.Placement{Nodes: 2, Cache: 32 << 20}
		}
		s.Placement.Data = append(s.Placement.Data, evidence.Data{
			Path: Field(name("Index%d"), "rows", "[]int64"), Stack: remote.Stack, Access: evidence.Read, Footprint: 1 << 30,
			Routes: []evidence.Route{{To: 1, Distance: 50, Count: remote.Count + local.Count, Time: remote.Time + local.Time}},
		})
	case diagnose.Pool:
		subject = name("main.Client%d.slots")
		call := name("main.(*Client%d).call")
		s.Locks = append(s.Locks, evidence.Lock{
			Path: Field(name("Client%d"), "slots", "chan struct {}"), Channel: true, Paired: true, Capacity: 4,
			Blocked: []evidence.Sample{s.Goroutines(20*cpus, evidence.ReasonSend, evidence.AwaitsRoom, InSend+call+":10"+Worker).Sample},
			Asleep:  []evidence.Wait{s.Goroutines(4, evidence.ReasonNetwork, evidence.AwaitsReply, InRead+call+":12"+Worker)},
		})
	case diagnose.IO:
		subject = name("main.fetch%d")
		s.Goroutines(cpus, evidence.ReasonNetwork, evidence.AwaitsReply, InRead+subject+Worker)
	case diagnose.Throttling:
		subject = "/app"
		s.Quota(subject, float64(s.CPUs)-cpus, cpus)
		s.RunQueue.Wait += Time(cpus)
		s.Goroutines(cpus, evidence.ReasonRunning, "", "main.work"+Worker)
	case diagnose.CPUWait:
		subject = "app (process 7)"
		s.RunQueue.Wait, s.RunQueue.Others = s.RunQueue.Wait+Time(cpus), s.RunQueue.Others+Time(cpus)
		s.Goroutines(cpus, evidence.ReasonRunning, "", "main.work"+Worker)
	case diagnose.NoDemand:
		s.Goroutines(10*cpus, evidence.ReasonNetwork, "", InRead+"main.readRequest"+Worker)
	case diagnose.Unexplained: // goroutines seem to run, and use no CPU
		s.Goroutines(cpus, evidence.ReasonRunning, "", "main.work"+Worker)
	default:
		panic("a sketch cannot lose a part of its CPUs to " + account)
	}
	s.Taken = taken
	return subject
}

func (s *Sketch) access(path evidence.Path, offset int, access evidence.Access, names string, cpus float64) evidence.Party {
	sample := s.Busy(names+Worker, cpus)
	return evidence.Party{
		Offset: offset, Size: 8, Access: access, Path: path, Stack: sample.Stack, Samples: []evidence.Sample{sample},
		Object: evidence.Object{Storage: evidence.Heap, Size: 48},
	}
}

// Quota adds a cgroup that allows some CPUs and stops others. Each is the parent of the last.
func (s *Sketch) Quota(cgroup string, allowed, stopped float64) {
	const period = 100 * time.Millisecond
	s.Throttling.Quotas = append(s.Throttling.Quotas, evidence.Quota{
		Cgroup: cgroup, Version: 2, Inherited: len(s.Throttling.Quotas) > 0, Quota: time.Duration(allowed * float64(period)), Period: period,
		Periods: 100, Throttled: int64(min(100, 100*stopped)), Stopped: Time(stopped),
	})
}

// Work gives the CPUs that are not spoken for to useful work, and ends the sketch.
func (s *Sketch) Work() *evidence.Recording {
	s.Useful("main.work"+Worker, float64(s.CPUs)-s.Taken)
	return s.Recording()
}

// Serial ends a sketch in which one goroutine, always in main.decode, feeds workers
// that have little to do.
func (s *Sketch) Serial() *evidence.Recording {
	decode := s.Useful("main.decode main.main goexit", 1)
	s.Census.Busiest = []evidence.Sample{decode}
	s.Useful("main.work"+Worker, 0.1)
	s.Goroutines(float64(s.CPUs)-0.1, evidence.ReasonReceive, evidence.AwaitsItem, InReceive+Worker)
	return s.Recording()
}

// Uneven ends a sketch in which each CPU has a worker, and one of those has five
// times the work of the others.
func (s *Sketch) Uneven() *evidence.Recording {
	s.Goroutines(1, evidence.ReasonWaitGroup, "", "gopark semacquire1 sync.(*WaitGroup).Wait main.main goexit")
	s.Census.Busiest = []evidence.Sample{s.Useful("main.work"+Worker, 1)}
	s.During(0, 0.2)
	s.Useful("main.work"+Worker, float64(s.CPUs-1))
	return s.Recording()
}
