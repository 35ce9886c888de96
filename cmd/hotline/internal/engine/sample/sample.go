// Package sample is the sampling engine. It watches an unmodified Go process
// from outside, with no hardware counters and no privilege, in three stages: a
// timer finds the cache lines where time goes, bursts of watchpoints show who
// shares them, and the code's types give them names.
package sample

import (
	"fmt"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// Options say how to sample.
type Options struct {
	// Method is perf or ptrace. If it is empty, a launch takes ptrace where perf
	// is denied, and an attach fails.
	Method evidence.Method
	Pace   Pace
	// Procs is the GOMAXPROCS that a launched program will have, if that is known.
	Procs int
	// Threads is shared with the observers, so that threads are read once. It may be nil.
	Threads *threads.Roster
	// NoBursts turns the watchpoints off.
	NoBursts bool
	// KeepTimeline allows the evidence to be cut to the last part of the run.
	KeepTimeline bool
}

// A Pace is how hard a target is pressed.
type Pace int

// The paces.
const (
	Brisk  Pace = iota // for a program that may be short
	Gentle             // takes less of the target's time, and so needs longer
	Light              // can go on all day
)

type pace struct {
	period       time.Duration // of CPU time between samples
	wide         int           // the CPUs beyond which the period grows, since one goroutine reads all samples
	ptracePeriod time.Duration
	tick         time.Duration // the least mean time between looks at the rings and the goroutines
	longestRest  time.Duration // the most mean time between them
	restPerLook  int           // the least time between looks, as a multiple of what one takes
	burstGap     time.Duration // the least time between bursts
	burstShare   float64       // of a thread's time that bursts may take
	burstHits    int           // for each watchpoint and thread
}

const burstLength = time.Millisecond

// In a virtual machine a sample costs a thread about 25 microseconds, and a hit
// 8 to 17. So the hits of four watchpoints stay under 2 ms at the gentle pace,
// even if hotline never ends the burst.
var paces = [...]pace{
	Brisk: {
		period: time.Millisecond, wide: 32, ptracePeriod: 7 * time.Millisecond,
		tick: 6 * time.Millisecond, longestRest: 150 * time.Millisecond, restPerLook: 30,
		burstGap: 20 * time.Millisecond, burstShare: 0.03, burstHits: 36,
	},
	Gentle: {
		period: 5 * time.Millisecond, wide: 32, ptracePeriod: 8 * time.Millisecond,
		tick: 40 * time.Millisecond, longestRest: 150 * time.Millisecond, restPerLook: 200,
		burstGap: 100 * time.Millisecond, burstShare: 0.003, burstHits: 16,
	},
	Light: {
		period: LightPeriod, wide: 8, tick: LightTick, longestRest: LightTick,
		burstGap: time.Second, burstShare: 0.0003, burstHits: 16,
	},
}

// At the [Light] pace, LightTick is the mean time between looks, and LightPeriod the
// CPU time between samples on a small machine.
const LightTick, LightPeriod = time.Second / 3, 20 * time.Millisecond

// periodOn returns the period for a program that can use so many CPUs.
func (p *pace) periodOn(cpus int) time.Duration {
	return p.period * time.Duration(max(cpus, p.wide)) / time.Duration(p.wide)
}

// A Program is an executable that is ready to be sampled.
type Program struct {
	code *code.Program
	info *debuginfo.Info
	// unnamed says why info is nil, if it is.
	unnamed error
	light   bool // its DWARF was left unread
}

// Open reads and indexes the executable at path.
func Open(path string) (*Program, error) { return open(path, false) }

// OpenLightly is like [Open], but leaves out the debug information, which takes
// most of the time and memory. Variables then have no names.
func OpenLightly(path string) (*Program, error) { return open(path, true) }

func open(path string, light bool) (*Program, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	file, err := gobin.Open(path)
	if err != nil {
		return nil, err
	}
	p := &Program{light: light}
	if p.code, err = code.New(file); err != nil {
		file.Close()
		return nil, err
	}
	if light {
		p.info = debuginfo.OpenStripped(p.code)
	} else {
		p.info, p.unnamed = debuginfo.Open(p.code)
	}
	return p, nil
}

// UseDebugInfo takes the program's debug information from another file, unless
// path is empty. It refuses a file that describes other code.
func (p *Program) UseDebugInfo(path string) error {
	if path == "" {
		return nil
	}
	info, err := debuginfo.OpenTwin(p.code, path)
	if err == nil {
		p.info, p.unnamed = info, nil
	}
	return err
}

// Trim frees what has been decoded and not used since the last call.
func (p *Program) Trim() { p.code.Trim() }

// Close releases the executable.
func (p *Program) Close() error { return p.code.File.Close() }

// describe records what the executable says of itself, and what it does not.
func (p *Program) describe(run *evidence.Run) {
	file := p.code.File
	run.GoVersion = file.GoVersion
	if run.Package == "" {
		run.Package = file.Package
	}
	if run.Module == "" {
		run.Module = file.Module
	}
	if file.Sanitizer != "" {
		run.Distorted = fmt.Sprintf("the program was built with %s, whose checks take most of its time and hide the real contention: measure a build without that flag", file.Sanitizer)
	}
	if warning := file.VersionWarning(); warning != "" {
		run.AddBlindSpot(warning)
		run.Partial = true
	}
	if p.unnamed != nil {
		run.AddBlindSpot(fmt.Sprintf("%v, so field names, the kind of false sharing and sleeping goroutines are missing: rebuild it", p.unnamed))
	} else if p.info.Stripped() && !p.light {
		run.AddBlindSpot("the program is stripped, so its variables and some fields have no names: build it without -s and -w in -ldflags, or give such a build to -debuginfo")
	}
}

// A Denial is the error of perf events that cannot be used.
type Denial struct {
	Reason string // with its cure
	Err    error
}

func (d *Denial) Error() string { return "perf events are denied (" + d.Reason + ")" }
func (d *Denial) Unwrap() error { return d.Err }

// ErrLimit matches the errors of a limit on open files or locked memory that is too low.
var ErrLimit = perf.ErrLimit
