package timing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ErrTooSlow means that a process outlasted [Options.Patience].
var ErrTooSlow = errors.New("did not end in time")

// An Error reports a process that failed or gave no result.
type Error struct {
	Variant string
	Err     error
	Output  string // the last lines that it printed
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", e.Variant, e.Err, e.Output))
}

func (e *Error) Unwrap() error { return e.Err }

// A failure's cause is near the start of a crash's output and at the end of a
// test's, so both ends are kept.
const keptLines = 20

// A process is one run of a variant.
type process struct {
	variant Variant
	echo    io.Writer

	mu         sync.Mutex // guards the group below, and echo, while it runs
	stdout     mender
	resultAt   time.Time // when the last benchmark result arrived
	figure     float64
	hasFigure  bool
	head, tail []string
	skipped    int

	wall, cpu time.Duration
	history   history
}

func measure(ctx context.Context, v Variant, opts Options) (Sample, error) {
	if v.Measure != nil {
		return v.Measure(ctx)
	}
	if opts.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, opts.Patience, ErrTooSlow)
		defer cancel()
	}
	p := process{variant: v, echo: opts.Output}
	args, sample := v.Args, p.commandSample
	if v.Benchmark != "" {
		args, sample = testArgs(v, Pattern(v.Benchmark), cmp.Or(v.BenchTime, opts.BenchTime)), p.benchmarkSample
	}
	if err := p.run(ctx, args); err != nil {
		return Sample{}, err
	}
	s, err := sample()
	if err != nil {
		return Sample{}, err
	}
	s.Wall, s.CPU = p.wall, p.cpu
	s.Busy = p.cpu.Seconds() / p.wall.Seconds()
	if v.Benchmark == "" {
		p.history.describeCommand(&s)
	} else {
		timed := min(s.Cost*float64(s.Iterations), p.wall.Seconds())
		p.history.describeBenchmark(&s, p.resultAt, time.Duration(timed*1e9))
	}
	return s, nil
}

func (p *process) commandSample() (Sample, error) {
	switch {
	case p.variant.Figure == nil:
		return Sample{Cost: p.wall.Seconds()}, nil
	case !p.hasFigure:
		return Sample{}, p.failure(errors.New("the figure to measure is not in its output"))
	case !usable(p.figure):
		return Sample{}, p.failure(errors.New("the figure to measure is not a positive number"))
	}
	return Sample{Cost: p.figure}, nil
}

func usable(cost float64) bool { return cost > 0 && !math.IsInf(cost, 0) }

func (p *process) run(ctx context.Context, args []string) error {
	v := p.variant
	cmd := exec.CommandContext(ctx, v.Path, args...)
	cmd.Dir = v.Dir
	cmd.Env = append(cmd.Environ(), v.Env...)
	if v.Procs > 0 {
		// -test.cpu alone comes too late for init functions and for b.Loop.
		cmd.Env = append(cmd.Env, "GOMAXPROCS="+strconv.Itoa(v.Procs))
	}
	stdout := &lineWriter{emit: func(line string) { p.read(line, true) }}
	stderr := &lineWriter{emit: func(line string) { p.read(line, false) }}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.WaitDelay = time.Second // a process left behind may hold the pipes open

	start := v.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	began := time.Now()
	err := start(cmd)
	if err == nil {
		stop := watch(cmd.Process.Pid)
		err = cmd.Wait()
		p.wall = max(time.Since(began), time.Microsecond)
		p.history = stop()
		stdout.flush()
		stderr.flush()
	}
	switch {
	case errors.Is(context.Cause(ctx), ErrTooSlow):
		return p.failure(ErrTooSlow)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrWaitDelay):
		p.wall -= cmd.WaitDelay
	case err != nil:
		return p.failure(err)
	}
	p.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return nil
}

// read takes one line of the process's output.
func (p *process) read(line string, isStdout bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isStdout && p.stdout.add(line) {
		p.resultAt = time.Now()
	}
	if p.variant.Figure != nil {
		if figure, ok := p.variant.Figure(line); ok {
			p.figure, p.hasFigure = figure, true
		}
	}
	if p.echo != nil {
		fmt.Fprintln(p.echo, line)
	}
	if len(p.head) < keptLines {
		p.head = append(p.head, line)
	} else if p.tail = append(p.tail, line); len(p.tail) > keptLines {
		p.tail = p.tail[1:]
		p.skipped++
	}
}

func (p *process) failure(err error) error {
	output := strings.Join(p.head, "\n")
	if p.skipped > 0 {
		output += fmt.Sprintf("\n[%d more lines]", p.skipped)
	}
	output = strings.TrimSpace(output + "\n" + strings.Join(p.tail, "\n"))
	return &Error{Variant: cmp.Or(p.variant.Name, filepath.Base(p.variant.Path)), Err: err, Output: output}
}
