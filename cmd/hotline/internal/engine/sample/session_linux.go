package sample

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/collect"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// A timer takes snapshots of running threads.
type timer interface {
	Drain() []isa.Snapshot
	SeesKernel() bool
	Lost() int64
	Close()
}

// A Session is the sampling of one process.
type Session struct {
	program *Program
	opts    Options
	pace    pace
	method  evidence.Method

	pid        int
	started    uint64
	cpus       []int
	executable os.FileInfo
	memoryFile *os.File

	timer     timer         // nil if the process cannot be sampled
	follower  *perf.Timer   // the timer, if it must be told which threads to sample
	watcher   *perf.Watcher // nil if there are no bursts
	collector *collect.Collector

	lookedAt, lookCost time.Duration
	usedCPU            time.Duration
	busy               float64       // CPUs, lately
	unsampled          time.Duration // CPU time for which samples are overdue
	allowance          time.Duration // of the target's time, that bursts may still take
	burstFrom, burstTo time.Duration // the last burst
	refusals           int           // of bursts, in a row

	lap  lap
	lost losses

	denial     string // why ptrace stands in for perf
	restarted  bool
	distorted  string
	failure    string
	blindSpots []string
}

// Run samples until the process exits or ctx ends, and reports which. It then
// lets go of the process.
func (s *Session) Run(ctx context.Context) (exited bool) {
	defer s.Close()
	if s.timer == nil {
		return !s.running()
	}
	const enoughLooks, spareCPU = 32, 0.2
	runtime.LockOSThread() // so that a look can be timed
	defer runtime.UnlockOSThread()
	s.lookedAt = cmp.Or(s.lookedAt, now())
	for looks := 0; !exited && ctx.Err() == nil; looks++ {
		// An uneven rest cannot fall in step with the target's own timers.
		rest := min(max(s.pace.tick, s.lookCost*time.Duration(s.pace.restPerLook)), s.pace.longestRest)
		// However much a look costs, a short run needs enough of them. Only the end of a timeline counts.
		if looks < enoughLooks || s.opts.KeepTimeline {
			rest = min(rest, max(s.pace.tick, time.Second/enoughLooks/2))
		}
		// A look is for the idle CPUs. With none it tells little, and the target pays for it.
		if s.opts.Pace == Gentle && looks >= enoughLooks && s.busy > float64(len(s.cpus))-spareCPU {
			rest = s.pace.longestRest
		}
		sleep(rest/2 + rand.N(rest))
		exited = s.Look()
	}
	s.countLosses()
	return exited
}

// Look is one step of [Session.Run], for a caller that keeps the time itself.
func (s *Session) Look() (exited bool) {
	// Goroutines first, before hotline's own work has held any of them up.
	if s.pace.restPerLook == 0 {
		s.collector.Look()
	} else {
		began := threadTime()
		s.collector.Look()
		s.lookCost = (3*s.lookCost + min(threadTime()-began, s.pace.longestRest)) / 4
	}
	exited = !s.running()
	at, before := now(), s.usedCPU
	if used, ok := proc.CPUTime(s.pid); ok {
		s.usedCPU = used
	}
	s.busy = (3*s.busy + float64(s.usedCPU-before)/float64(max(1, at-s.lookedAt))) / 4
	snapshots := s.timer.Drain()
	s.follow(snapshots, s.usedCPU-before)
	// What a burst costs the target is hotline's doing, and no part of its profile.
	snapshots = slices.DeleteFunc(snapshots, func(snap isa.Snapshot) bool {
		return snap.Kernel && s.burstFrom <= snap.Time && snap.Time <= s.burstTo
	})
	s.collector.Add(snapshots, at-s.lookedAt, s.usedCPU-before)
	s.collector.Locality.Locate()
	s.allowance = min(s.allowance+time.Duration(s.pace.burstShare*float64(at-s.lookedAt)), burstLength)
	if s.watcher != nil && !exited && s.allowance > 0 && at-s.burstFrom >= s.pace.burstGap {
		s.burstFrom = now()
		s.burst()
		s.burstTo = now()
	}
	s.lookedAt = at
	return exited
}

// Close lets go of the process.
func (s *Session) Close() {
	if s.timer != nil {
		s.timer.Close()
	}
	s.memoryFile.Close()
}

// running reports whether the process is alive and still runs the program. If it
// has executed the same program anew, the evidence starts again.
func (s *Session) running() bool {
	now, err := os.Stat(proc.Path(s.pid, "exe"))
	switch {
	case err != nil || s.executable == nil:
		return false
	case !os.SameFile(now, s.executable):
		s.distorted = "the process replaced itself with another program (exec), which was not sampled: give hotline that program, or attach to the process once it runs it"
		return false
	case s.wasReplaced():
		if started, _ := proc.Started(s.pid); started != s.started {
			return false // another process has its PID
		}
		s.memoryFile.Close()
		s.blindSpots = []string{"the process executed itself anew, so the report covers only the time since then"}
		s.restarted = true
		s.open(s.pid)
	}
	return true
}

// wasReplaced reports whether the memory that was opened is gone from a live process.
func (s *Session) wasReplaced() bool {
	if s.memoryFile == nil {
		return false
	}
	if _, ok := s.collector.Memory.Word(s.program.code.File.ELF.Entry + s.collector.Bias); ok {
		return false
	}
	_, alive := proc.EntryPoint(s.pid)
	return alive
}

func (s *Session) burst() {
	if s.collector.SawExclusive() {
		s.watcher = nil
		s.blindSpots = append(s.blindSpots, "the program's atomics are LL/SC loops, which a watchpoint would stall")
		return
	}
	plan := s.collector.Plan(s.program.code.Arch.Watchpoints)
	if plan == nil {
		return
	}
	burst := &perf.Burst{Threads: plan.Threads, Points: plan.Points, Limit: s.pace.burstHits, Duration: burstLength}
	hits, err := s.watcher.Run(burst)
	const mostRefusals = 8
	if err == nil {
		plan.Threads, s.refusals = burst.Threads, 0
		s.collector.AddBurst(plan, hits, s.pace.burstHits, burstLength)
		s.allowance -= burstCost(hits)
	} else if errors.Is(err, unix.ENOSPC) && s.refusals < mostRefusals {
		s.refusals++ // another hotline has the debug registers for a moment
	} else if s.running() {
		s.watcher = nil
		s.blindSpots = append(s.blindSpots, fmt.Sprintf("watchpoints do not work here (%v)", err))
	}
}

// burstCost estimates what a burst took from the thread that it hit most.
func burstCost(hits []isa.Snapshot) time.Duration {
	const setUp, perHit = 150 * time.Microsecond, 14 * time.Microsecond
	byThread, most := map[int]int{}, 0
	for i := range hits {
		byThread[hits[i].Thread]++
		most = max(most, byThread[hits[i].Thread])
	}
	return setUp + min(burstLength, time.Duration(most)*perHit)
}

// Profile returns the CPU profile alone, with its stacks added to run. If last
// is not zero, it covers that much of the end of the session.
func (s *Session) Profile(run *evidence.Run, last time.Duration) evidence.Profile {
	p := s.collector.Profile(run, last)
	p.Lost, p.Kernel = s.lost.samples(), s.timer != nil && s.timer.SeesKernel()
	return p
}

// Fill adds the session's evidence to run. If last is not zero, it covers that
// much of the end of the session.
func (s *Session) Fill(run *evidence.Run, last time.Duration) {
	s.program.describe(run)
	s.collector.Fill(run, last)
	run.Method, run.CPUs, run.Profile.Lost, run.Failure = s.method, len(s.cpus), s.lost.samples(), s.failure
	run.Profile.Kernel = s.timer != nil && s.timer.SeesKernel()
	run.Distorted = cmp.Or(s.distorted, run.Distorted)
	if procs := s.collector.GOMAXPROCS(); procs > 0 {
		run.CPUs = min(run.CPUs, procs)
	}
	if cores := coresOf(machine(), s.cpus); cores < len(s.cpus) {
		run.Cores = cores
	}
	for _, text := range s.blindSpots {
		run.AddBlindSpot(text)
	}
	if s.denial != "" {
		run.AddBlindSpot(s.denial + ", so ptrace took the samples")
	}
	if run.Unwatched = s.watcher == nil; run.Unwatched {
		run.AddBlindSpot("no watchpoints confirmed the samples, so a writer that is seldom sampled, and contention spread over many cache lines, can be missed")
	}
	s.describeLosses(run)
}

// Lap adds the evidence so far to run, and starts on new evidence.
func (s *Session) Lap(run *evidence.Run) {
	s.countLosses()
	s.Fill(run, 0)
	s.collector.Restart()
}

// Outdated reports whether the process has executed itself anew, or been given other
// CPUs, since the session began.
func (s *Session) Outdated() bool {
	var set unix.CPUSet
	if s.restarted || unix.SchedGetaffinity(s.pid, &set) != nil {
		return s.restarted
	}
	same := set.Count() == len(s.cpus) && !slices.ContainsFunc(s.cpus, func(cpu int) bool { return !set.IsSet(cpu) })
	return !same && !slices.Equal(proc.CPUs(s.pid), s.cpus) // its main thread alone may be pinned
}
