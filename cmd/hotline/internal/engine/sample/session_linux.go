package sample

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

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
	cpus       int
	executable os.FileInfo
	memoryFile *os.File

	timer              timer         // nil if the process cannot be sampled
	watcher            *perf.Watcher // nil if there are no bursts
	collector          *collect.Collector
	allowance          time.Duration // of the target's time, that bursts may still take
	burstFrom, burstTo time.Duration // the last burst
	usedCPU            time.Duration
	lost               int64

	denial     string // why ptrace stands in for perf
	distorted  string
	failure    string
	blindSpots []string
}

// Run samples until the process exits or ctx ends, and reports which. It then
// lets go of the process.
func (s *Session) Run(ctx context.Context) (exited bool) {
	defer func() { s.memoryFile.Close() }()
	if s.timer == nil {
		return !s.running()
	}
	defer s.timer.Close()
	runtime.LockOSThread() // so that a look can be timed
	defer runtime.UnlockOSThread()
	// The rings hold a few times longestRest.
	const longestRest = 150 * time.Millisecond
	var lookCost, lastBurst time.Duration
	for last := now(); !exited && ctx.Err() == nil; {
		// An uneven rest cannot fall in step with the target's own timers.
		rest := min(max(s.pace.tick, lookCost*time.Duration(s.pace.restPerLook)), longestRest)
		sleep(rest/2 + rand.N(rest))
		// Goroutines first, before hotline's own work has held any of them up.
		began := threadTime()
		s.collector.Look()
		lookCost = (3*lookCost + min(threadTime()-began, longestRest)) / 4
		exited = !s.running()
		at, before := now(), s.usedCPU
		if used, ok := cpuTime(s.pid); ok {
			s.usedCPU = used
		}
		// What a burst costs the target is hotline's doing, and no part of its profile.
		snapshots := slices.DeleteFunc(s.timer.Drain(), func(snap isa.Snapshot) bool {
			return snap.Kernel && s.burstFrom <= snap.Time && snap.Time <= s.burstTo
		})
		s.collector.Add(snapshots, at-last, s.usedCPU-before)
		s.collector.Locality.Locate()
		s.allowance = min(s.allowance+time.Duration(s.pace.burstShare*float64(at-last)), burstLength)
		if s.watcher != nil && !exited && s.allowance > 0 && at-lastBurst >= s.pace.burstGap {
			lastBurst, s.burstFrom = at, now()
			s.burst()
			s.burstTo = now()
		}
		last = at
	}
	s.lost = s.timer.Lost()
	return exited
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
		s.memoryFile.Close()
		s.blindSpots = []string{"the process executed itself anew, so the report covers only the time since then"}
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
	hits, err := s.watcher.Run(perf.Burst{Threads: plan.Threads, Points: plan.Points, Limit: s.pace.burstHits, Duration: burstLength})
	if err == nil {
		s.collector.AddBurst(plan, hits, s.pace.burstHits, burstLength)
		s.allowance -= burstCost(hits)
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
	p.Lost, p.Kernel = s.lost, s.timer != nil && s.timer.SeesKernel()
	return p
}

// Fill adds the session's evidence to run. If last is not zero, it covers that
// much of the end of the session.
func (s *Session) Fill(run *evidence.Run, last time.Duration) {
	s.program.describe(run)
	s.collector.Fill(run, last)
	run.Method, run.CPUs, run.Profile.Lost, run.Failure = s.method, s.cpus, s.lost, s.failure
	run.Profile.Kernel = s.timer != nil && s.timer.SeesKernel()
	run.Distorted = cmp.Or(s.distorted, run.Distorted)
	if procs := s.collector.GOMAXPROCS(); procs > 0 {
		run.CPUs = min(run.CPUs, procs)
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
	if count, _ := run.Profile.Sampled(); s.lost*20 > count {
		run.AddBlindSpot(fmt.Sprintf("%d samples were lost, because hotline got too little CPU time to read them", s.lost))
	}
}
