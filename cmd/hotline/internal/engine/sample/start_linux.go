package sample

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/collect"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/foreign"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/locality"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/ptrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/arm64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/topology"
)

func supported() error { return nil }

// machine is nil if /sys is masked.
var machine = sync.OnceValue(func() *topology.Topology {
	t, _ := topology.Discover()
	return t
})

func (p *Program) newSession(cpus []int, opts Options) *Session {
	opts.Threads = cmp.Or(opts.Threads, new(threads.Roster))
	return &Session{program: p, opts: opts, pace: paces[opts.Pace], cpus: cpus, method: evidence.MethodPerf}
}

// config returns the timer's settings for a program with this GOMAXPROCS, or zero.
func (p *pace) config(arch *isa.Arch, cpus []int, procs int) perf.Config {
	return perf.Config{Arch: arch, CPUs: cpus, Period: p.periodOn(min(len(cpus), cmp.Or(procs, len(cpus)))), Rest: p.longestRest * 3 / 2}
}

// Launch starts cmd, which must run this program, and samples it. The caller
// waits for cmd, but not before [Session.Run] has returned.
func (p *Program) Launch(cmd *exec.Cmd, opts Options) (*Session, error) {
	cpus := proc.CPUs(os.Getpid())
	if len(cpus) == 0 {
		return nil, errors.New("sampling needs /proc, which does not say what CPUs there are")
	}
	s := p.newSession(cpus, opts)
	start := func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	}

	var denial string
	if opts.Method != evidence.MethodPtrace {
		timer, err := perf.Launch(s.pace.config(p.code.Arch, cpus, opts.Procs), start)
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
	cpus := proc.CPUs(pid)
	if len(cpus) == 0 {
		return nil, fmt.Errorf("process %d has exited, or /proc does not say what CPUs it may use", pid)
	}
	s := p.newSession(cpus, opts)
	s.open(pid)
	var err error
	if opts.Method == evidence.MethodPtrace {
		err = s.usePtrace()
	} else {
		err = s.usePerf()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.usedCPU, _ = proc.CPUTime(pid)
	s.lookedAt, s.lap.cpu = now(), s.usedCPU
	return s, nil
}

func (s *Session) usePerf() error {
	active, count := s.opts.Threads.Active(s.pid, false)
	if count == 0 {
		return fmt.Errorf("process %d has exited", s.pid)
	}
	timer, err := perf.Attach(s.pace.config(s.program.code.Arch, s.cpus, s.collector.GOMAXPROCS()), s.pid, active, count)
	if denial := perf.Denial(err); denial != "" && s.opts.Pace == Light {
		return &Denial{denial, err}
	} else if denial != "" {
		return fmt.Errorf("perf events are denied (%s); or pass -method ptrace, which freezes the process's threads if hotline is stopped while it samples them", denial)
	} else if err != nil {
		return err
	}
	if s.timer = timer; timer.Follows() {
		s.follower = timer
	}
	return nil
}

// open prepares to read a process, which may already have exited.
func (s *Session) open(pid int) {
	s.pid = pid
	s.started, _ = proc.Started(pid)
	machine := machine()
	target := collect.Target{
		Program: s.program.code, Info: s.program.info, LineSize: lineSize(machine),
		Threads: newKernelThreads(pid), Foreign: foreign.New(pid).Name,
	}
	if machine != nil && len(machine.Nodes) > 1 && s.opts.Pace != Light {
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
	if s.opts.Pace == Light {
		s.collector.Restart()
	}
	if err := s.collector.RuntimeErr; err != nil {
		s.blindSpots = append(s.blindSpots, fmt.Sprintf("objects' bounds and sleeping goroutines are missing, because %v", err))
	}
	if !s.opts.NoBursts && s.method == evidence.MethodPerf && s.program.code.Arch.Watchpoints > 0 {
		s.watcher = perf.NewWatcher(s.program.code.Arch, pid)
	}
}

func (s *Session) usePtrace() error {
	s.method, s.watcher = evidence.MethodPtrace, nil
	timer, err := ptrace.Attach(s.program.code.Arch, s.pace.ptracePeriod, s.pid, s.collector.Memory, func() []int {
		active, _ := s.opts.Threads.Active(s.pid, true)
		return active
	})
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

// coresOf returns how many physical cores some CPUs lie on, or zero if that is unknown.
func coresOf(machine *topology.Topology, cpus []int) int {
	if machine == nil {
		return 0
	}
	cores := map[int]bool{}
	for _, id := range cpus {
		cpu, ok := machine.CPU(id)
		if !ok {
			return 0
		}
		cores[cpu.Core] = true
	}
	return len(cores)
}
