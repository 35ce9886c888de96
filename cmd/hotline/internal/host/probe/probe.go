// Package probe measures what sharing costs on this machine: cache lines passing
// between cores, memory on other nodes, and the delays of the schedulers.
//
// Each test runs short batches on pinned threads for a set time, and keeps the
// middle of the results, so that an interrupt spoils a batch and not a figure.
package probe

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/machine"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/topology"
)

// Options choose what to measure. The zero value measures everything.
type Options struct {
	CPUs     topology.Set      // by default, all that the process may use
	Only     []string          // some of Tests
	Progress func(test string) // called as each test starts

	hurry int // divides every test's time, for the package's own tests
}

// A test fills in one part of the report, or leaves a note to say why not.
type test struct {
	name  string
	limit time.Duration // however large or busy the machine; together, under a minute
	run   func(*prober, context.Context) error
}

var tests = []test{
	{"latency", 20 * time.Second, (*prober).latency},
	{"mesi", 3 * time.Second, (*prober).mesi},
	{"atomics", 2 * time.Second, (*prober).accesses},
	{"sharing", 2 * time.Second, (*prober).falseSharing},
	{"memory", 15 * time.Second, (*prober).memory},
	{"speed", 6 * time.Second, (*prober).speeds},
	{"wakeup", 4 * time.Second, (*prober).delays},
}

// Tests returns the names of the tests, in the order in which they run.
func Tests() []string {
	var names []string
	for _, t := range tests {
		names = append(names, t.name)
	}
	return names
}

type prober struct {
	machine *topology.Topology
	cpus    []int // neighbours next to each other
	hurry   time.Duration
	report  *Report
}

// Run measures the machine t, which must be this one. It changes GOMAXPROCS
// while it runs.
func Run(ctx context.Context, t *topology.Topology, opts Options) (*Report, error) {
	for _, name := range opts.Only {
		if !slices.Contains(Tests(), name) {
			return nil, fmt.Errorf("unknown test %q; choose from %s", name, strings.Join(Tests(), ", "))
		}
	}
	if opts.CPUs.IsEmpty() {
		opts.CPUs = t.Limits.CPUs
	}
	if err := t.CheckCPUs(opts.CPUs); err != nil {
		return nil, err
	}
	p := &prober{machine: t, cpus: inOrder(t, opts.CPUs), hurry: time.Duration(max(opts.hurry, 1))}
	p.report = &Report{Schema: schema, CPUs: len(p.cpus), Model: t.Model, Machine: machine.Summary(t), Notes: []string{}}
	if q := t.Limits.Quota; q > 0 && q < float64(len(p.cpus)) {
		p.note("A quota of %.3g CPUs may have throttled the tests that need more at once.", q)
	}
	if isVirtual() {
		p.note("These CPUs are virtual. Unless the host pins them, they may be nearer or farther than they seem, and move between tests.")
	}
	// Threads that spin for each other each need a P, and timers need one more.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(len(p.cpus) + 2))
	start := time.Now()
	for _, test := range tests {
		if len(opts.Only) > 0 && !slices.Contains(opts.Only, test.name) {
			continue
		}
		if opts.Progress != nil {
			opts.Progress(test.name)
		}
		if err := p.run(ctx, test); err != nil {
			return nil, err
		}
	}
	p.report.Seconds = time.Since(start).Round(10 * time.Millisecond).Seconds()
	return p.report, nil
}

func (p *prober) run(ctx context.Context, t test) error {
	limited, cancel := context.WithTimeout(ctx, t.limit/p.hurry)
	defer cancel()
	lost := watchLostTime()
	if err := t.run(p, limited); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	if limited.Err() != nil {
		p.note("The %s test ran out of time; what it did not reach is not measured.", t.name)
	}
	// The wakeup test makes its threads wait on purpose.
	if share := lost(); share > 0.2 && t.name != "wakeup" {
		p.note("Other work took %.0f%% of the CPU time that the %s test wanted; repeat it on a quiet machine.", 100*share, t.name)
	}
	return ctx.Err()
}

func (p *prober) note(format string, args ...any) {
	p.report.Notes = append(p.report.Notes, fmt.Sprintf(format, args...))
}

// timeEach returns the time for each of n measurements: the ideal, or less if
// they would not fit, with some to spare, in the time that ctx has left.
func (p *prober) timeEach(ctx context.Context, n int, ideal time.Duration) time.Duration {
	end, _ := ctx.Deadline()
	return min(ideal/p.hurry, time.Until(end)*2/3/time.Duration(max(n, 1)))
}

// watchLostTime returns a function that gives the share of the time, since this call, in which
// this process's threads wanted a CPU and did not have one; 0 if unknown.
func watchLostTime() func() float64 {
	proc, err := procfs.Host()
	if err != nil {
		return func() float64 { return 0 }
	}
	before, _ := proc.Process(os.Getpid())
	machineBefore, _ := proc.Machine()
	return func() float64 {
		after, _ := proc.Process(os.Getpid())
		machineAfter, _ := proc.Machine()
		own, all := after.Since(before), machineAfter.Since(machineBefore)
		waited := float64(own.Wait) / float64(max(own.Run+own.Wait, 1))
		stolen := float64(all.Steal) / float64(max(all.Busy+all.Steal, time.Second/10))
		return max(waited, stolen)
	}
}
