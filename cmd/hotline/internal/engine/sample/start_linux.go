package sample

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/collect"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/foreign"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/locality"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/ptrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/arm64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/topology"
)

// Launch starts cmd, which must run this program, and samples it. The caller
// waits for cmd, but not before [Session.Run] has returned.
func (p *Program) Launch(cmd *exec.Cmd, opts Options) (*Session, error) {
	self, err := snapshot(os.Getpid())
	if err != nil {
		return nil, fmt.Errorf("sampling needs /proc: %w", err)
	}
	s := &Session{program: p, opts: opts, pace: opts.pace(), cpus: len(self.CPUs), method: evidence.MethodPerf}
	start := func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	}

	var denial string
	if opts.Method != evidence.MethodPtrace {
		timer, err := perf.Launch(p.code.Arch, self.CPUs, s.pace.period, start)
		if err == nil {
			s.timer = timer
			s.open(cmd.Process.Pid)
			return s, nil
		}
		if denial = perf.Denial(err); denial == "" {
			return nil, err
		}
		if denial = "perf events are denied (" + denial + ")"; opts.Method == evidence.MethodPerf {
			return nil, errors.New(denial)
		}
	}

	pid, err := start()
	if err != nil {
		return nil, err
	}
	s.open(pid)
	s.denial = denial
	if err := s.usePtrace(); err != nil {
		// The program has begun, and may be one that must not be cut off half-way.
		s.failure = err.Error()
	}
	return s, nil
}

// Attach samples a running process, which must be running this program.
func (p *Program) Attach(pid int, opts Options) (*Session, error) {
	process, err := snapshot(pid)
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	s := &Session{program: p, opts: opts, pace: opts.pace(), cpus: len(process.CPUs), method: evidence.MethodPerf}
	s.open(pid)
	if opts.Method == evidence.MethodPtrace {
		err = s.usePtrace()
	} else {
		var threads []int
		for _, t := range process.Threads {
			threads = append(threads, t.TID)
		}
		var timer *perf.Timer
		if timer, err = perf.Attach(p.code.Arch, process.CPUs, s.pace.period, pid, threads); err == nil {
			s.timer = timer
		} else if denial := perf.Denial(err); denial != "" {
			err = fmt.Errorf("perf events are denied (%s); or pass -method ptrace, which freezes the process's threads if hotline is stopped while it samples them", denial)
		}
	}
	if err != nil {
		s.memoryFile.Close()
		return nil, err
	}
	s.usedCPU, _ = cpuTime(pid)
	return s, nil
}

// open prepares to read a process, which may already have exited.
func (s *Session) open(pid int) {
	s.pid = pid
	machine, _ := topology.Discover() // nil if /sys is masked
	target := collect.Target{
		Program: s.program.code, Info: s.program.info, LineSize: lineSize(machine),
		Threads: &kernelThreads{pid: pid}, Foreign: foreign.New(pid).Name,
	}
	if machine != nil && len(machine.Nodes) > 1 {
		target.Locality = locality.New(machine, pid)
	} else if machine == nil {
		s.blindSpots = append(s.blindSpots, "the machine's NUMA nodes and line size cannot be read from /sys")
	}
	entry, alive := proc.EntryPoint(pid)
	if alive {
		target.Bias = entry - s.program.code.File.ELF.Entry
		s.executable, _ = os.Stat(proc.Path(pid, "exe"))
	}
	var err error
	if s.memoryFile, err = os.Open(proc.Path(pid, "mem")); err == nil {
		target.Memory = goruntime.NewMemory(processMemory{s.memoryFile, pid})
	} else if alive && s.running() {
		s.blindSpots = append(s.blindSpots, "the process's memory cannot be read, so objects' bounds and sleeping goroutines are missing: "+proc.TraceCure())
	}
	s.collector = collect.New(target, s.opts.KeepTimeline)
	if err := s.collector.RuntimeErr; err != nil {
		s.blindSpots = append(s.blindSpots, fmt.Sprintf("objects' bounds and sleeping goroutines are missing, because %v", err))
	}
	if !s.opts.NoBursts && s.method == evidence.MethodPerf && s.program.code.Arch.Watchpoints > 0 {
		s.watcher = perf.NewWatcher(s.program.code.Arch, pid)
	}
}

func (s *Session) usePtrace() error {
	s.method, s.watcher = evidence.MethodPtrace, nil
	timer, err := ptrace.Attach(s.program.code.Arch, s.pace.ptracePeriod, s.pid, s.collector.Memory)
	if err == nil {
		s.timer = timer
	} else if s.running() {
		return fmt.Errorf("nothing could be sampled, because ptrace is denied (%w): %s; or use -engine model", err, proc.TraceCure())
	}
	return nil
}

func lineSize(machine *topology.Topology) int {
	const usual = 64
	if machine != nil && machine.LineSize() > 0 {
		return machine.LineSize()
	}
	return cmp.Or(arm64.LineSize(), usual)
}
