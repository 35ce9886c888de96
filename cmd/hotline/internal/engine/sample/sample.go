// Package sample is the sampling engine. It watches an unmodified Go process
// from outside, with no hardware counters and no privilege, in three stages: a
// timer finds the cache lines where time goes, bursts of watchpoints show who
// shares them, and the code's types give them names.
package sample

import (
	"fmt"
	"time"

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
	// Gentle takes less of the target's time, and so needs longer.
	Gentle bool
	// NoBursts turns the watchpoints off.
	NoBursts bool
	// KeepTimeline allows the evidence to be cut to the last part of the run.
	KeepTimeline bool
}

// A pace is how hard a target is pressed.
type pace struct {
	period       time.Duration // of CPU time between samples
	ptracePeriod time.Duration
	tick         time.Duration // the least mean time between looks at the rings and the goroutines
	restPerLook  int           // the least time between looks, as a multiple of what one takes
	burstGap     time.Duration // the least time between bursts
	burstShare   float64       // of a thread's time that bursts may take
	burstHits    int           // for each watchpoint and thread
}

const burstLength = time.Millisecond

// In a virtual machine a sample costs a thread about 25 microseconds, and a hit
// 8 to 17. So the hits of four watchpoints stay under 2 ms at the gentle pace,
// even if hotline never ends the burst.
var (
	brisk  = pace{time.Millisecond, 7 * time.Millisecond, 6 * time.Millisecond, 30, 20 * time.Millisecond, 0.03, 36}
	gentle = pace{5 * time.Millisecond, 8 * time.Millisecond, 40 * time.Millisecond, 200, 100 * time.Millisecond, 0.003, 16}
)

func (o Options) pace() pace {
	if o.Gentle {
		return gentle
	}
	return brisk
}

// A Program is an executable that is ready to be sampled.
type Program struct {
	code *code.Program
	info *debuginfo.Info
	// unnamed says why info is nil, if it is.
	unnamed error
}

// Open reads and indexes the executable at path.
func Open(path string) (*Program, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	file, err := gobin.Open(path)
	if err != nil {
		return nil, err
	}
	p := new(Program)
	if p.code, err = code.New(file); err != nil {
		file.Close()
		return nil, err
	}
	p.info, p.unnamed = debuginfo.Open(p.code)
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
	} else if p.info.Stripped() {
		run.AddBlindSpot("the program is stripped, so its variables and some fields have no names: build it without -s and -w in -ldflags, or give such a build to -debuginfo")
	}
}
