package cli

import (
	"errors"
	"flag"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/debugurl"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// measureFlags are the flags of the commands that measure a target.
type measureFlags struct {
	outputFlags
	goFlags target.Flags
	engine  engineFlags
	method  evidence.Method
	watch   bool

	debugInfo  string
	debugURL   string
	debugTrace time.Duration
}

func (m *measureFlags) declare(fs *flag.FlagSet) {
	m.outputFlags.declare(fs)
	fs.BoolVar(&m.watch, "watch", true, "confirm sharing with bursts of watchpoints; -watch=false turns them off")
	fs.Func("method", "take samples by `perf|ptrace` (default: perf; under test and run, ptrace where perf is denied)", func(s string) error {
		if m.method = evidence.Method(s); m.method != evidence.MethodPerf && m.method != evidence.MethodPtrace {
			return errors.New("want perf or ptrace")
		}
		return nil
	})
}

// declareModel adds the flags of the commands that can build from source.
func (m *measureFlags) declareModel(fs *flag.FlagSet) {
	m.engine.declare(fs)
	m.baseline.declare(fs)
}

// declareService adds the flags for a program that may be stripped, or serve net/http/pprof.
func (m *measureFlags) declareService(fs *flag.FlagSet) {
	fs.StringVar(&m.debugInfo, "debuginfo", "", "name a stripped program's variables from this `file`, an unstripped build of the same code")
	fs.StringVar(&m.debugURL, "debug-url", "", "also read the program's net/http/pprof at `URL`")
	fs.DurationVar(&m.debugTrace, "debug-trace", 0, "also take an execution trace of this `length` from -debug-url, at most "+debugurl.MaxTrace.String())
}

// options checks the flags and returns what they ask for.
func (m *measureFlags) options(std stdio) (engine.Options, error) {
	o := engine.Options{
		Flags: m.goFlags, Sample: sample.Options{Method: m.method, NoBursts: !m.watch}, DebugInfo: m.debugInfo,
		Stdin: std.in, Stdout: m.targetOutput(std), Stderr: std.err, Progress: terminal.NewProgress(std.err),
		Unsure: diagnose.Unsure,
	}
	switch {
	case m.debugURL != "":
		service, err := debugurl.New(m.debugURL, m.debugTrace)
		if err != nil {
			return o, usageError{err}
		}
		o.Observers = append(o.Observers, service)
	case m.debugTrace != 0:
		return o, usagef("-debug-trace needs -debug-url")
	}
	if err := m.verify(); err != nil {
		return o, err
	}
	return o, m.baseline.fit(&m.engine)
}
