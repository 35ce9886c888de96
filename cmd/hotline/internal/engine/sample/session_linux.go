package sample

import (
	"context"
	"fmt"
	"os"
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

	timer     timer         // nil if the process cannot be sampled
	watcher   *perf.Watcher // nil if there are no bursts
	collector *collect.Collector
	allowance time.Duration // of the target's time, that bursts may still take
	usedCPU   time.Duration
	lost      int64

	denial     string // why ptrace stands in for perf
	failure    string
	blindSpots []string
}

// Run samples until the process exits or ctx ends, and reports which. It then
// lets go of the process.
func (s *Session) Run(ctx context.Context) (exited bool) {
	defer s.memoryFile.Close()
	if s.timer == nil {
		return !s.running()
	}
	defer s.timer.Close()
	ticker := time.NewTicker(s.pace.tick)
	defer ticker.Stop()
	for last := time.Now(); !exited && ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		// Goroutines first, before hotline's own work has held any of them up.
		s.collector.Look()
		exited = !s.running()
		now, before := time.Now(), s.usedCPU
		if used, ok := cpuTime(s.pid); ok {
			s.usedCPU = used
		}
		s.collector.Add(s.timer.Drain(), now.Sub(last), s.usedCPU-before)
		s.collector.Locality.Locate()
		s.allowance = min(s.allowance+time.Duration(s.pace.burstShare*float64(now.Sub(last))), burstLength)
		if s.watcher != nil && !exited && s.allowance > 0 {
			s.burst()
		}
		last = now
	}
	s.lost = s.timer.Lost()
	return exited
}

// running reports whether the process is alive and still runs the program.
func (s *Session) running() bool {
	now, err := os.Stat(proc.Path(s.pid, "exe"))
	if err != nil || s.executable == nil {
		return false
	}
	if !os.SameFile(now, s.executable) {
		s.blindSpots = append(s.blindSpots, "the process went on to execute another program, which was not sampled: give hotline that one")
		return false
	}
	return true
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
	return s.collector.Profile(run, last)
}

// Fill adds the session's evidence to run. If last is not zero, it covers that
// much of the end of the session.
func (s *Session) Fill(run *evidence.Run, last time.Duration) {
	s.program.describe(run)
	s.collector.Fill(run, last)
	run.Method, run.CPUs, run.Profile.Lost, run.Failure = s.method, s.cpus, s.lost, s.failure
	if procs := s.collector.GOMAXPROCS(); procs > 0 {
		run.CPUs = min(run.CPUs, procs)
	}
	for _, text := range s.blindSpots {
		run.AddBlindSpot(text)
	}
	if s.denial != "" {
		run.AddBlindSpot(s.denial + ", so ptrace took the samples")
	}
	if s.watcher == nil {
		run.AddBlindSpot("no watchpoints confirmed the samples, so a writer that is seldom sampled, and contention spread over many cache lines, can be missed")
	}
	if count, _ := run.Profile.Sampled(); s.lost*20 > count {
		run.AddBlindSpot(fmt.Sprintf("%d samples were lost, because hotline got too little CPU time to read them", s.lost))
	}
}
