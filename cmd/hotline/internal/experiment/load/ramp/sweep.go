package ramp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
)

const (
	usualDuration = 2 * time.Second
	// slicesInStep is how many parts of a step give its throughput an interval.
	slicesInStep = 5
	// mostClients ends a ramp that has no list of steps.
	mostClients = 1024
	// ballast makes the generator's GC run less often.
	ballast = 16 << 20
)

// A sweep is a Plan in progress.
type sweep struct {
	Plan
	report *Report
	began  time.Time

	// These are of the server now under load.
	series  *Series
	pid     int
	seen    load.Sighting
	meter   *meter
	threads int
}

// Run carries out the plan. With an error it returns what was measured until
// then, or nil if nothing was. It changes GOMAXPROCS while it runs.
func (p Plan) Run(ctx context.Context) (*Report, error) {
	defer p.Progress.Clear()
	defer runtime.KeepAlive(make([]byte, ballast))
	s := &sweep{Plan: p, began: time.Now(), report: &Report{
		Sweep: sweepClients, Server: p.Target.Origin(), Protocol: p.Target.Protocol(), URLs: p.Target.URLs(),
		MaxErrors: p.MaxErrors, usableCPUs: usableCPUs(),
	}}
	if len(p.Rates) > 0 {
		s.report.Sweep = sweepRate
	}
	procs := p.CPUs
	if len(procs) == 0 {
		procs = []int{0}
	}
	var err error
	for i := 0; i < len(procs) && err == nil; i++ {
		s.series = &Series{GOMAXPROCS: procs[i]}
		err = s.withServer(ctx, func(ctx context.Context) error { return s.measure(ctx, i == len(procs)-1) })
		if len(s.series.Points) > 0 {
			s.report.Series = append(s.report.Series, s.series)
		}
	}
	if len(s.report.Series) == 0 {
		return nil, err
	}
	if err != nil {
		s.notef("The sweep ended early, and shows what was measured until then.")
	}
	if errors.Is(err, errBudget) {
		s.notef("Its -budget of %v was too short for another step.", p.Budget)
		err = nil
	}
	s.report.analyze(p.Predict)
	return s.report, err
}

func (s *sweep) notef(format string, args ...any) {
	s.report.Notes = append(s.report.Notes, fmt.Sprintf(format, args...))
}

// measure runs the ramp against a running server. With several servers, only the last also
// gets the idle connections and the diagnosis.
func (s *sweep) measure(ctx context.Context, last bool) error {
	s.meter = newMeter(s.pid, s.seen.Local)
	if s.threads = s.Threads; s.threads == 0 {
		// Go's idle threads spin, and would take CPU time from a server on the same machine.
		if s.threads = runtime.GOMAXPROCS(0); s.meter.shared {
			s.threads = max(1, s.threads/2)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.threads))

	steps := s.steps()
	// Idle connections come first, since memory that a ramp has freed would hide theirs.
	if s.Idle > 0 && last {
		if err := s.weighIdle(ctx, steps[0]); err != nil {
			return err
		}
	}
	for _, amount := range steps {
		p, err := s.step(ctx, amount)
		if err != nil {
			return err
		}
		if s.series.Points = append(s.series.Points, p); s.enough() {
			break
		}
	}
	if last && s.pid != 0 && s.Diagnose > 0 {
		return s.diagnose(ctx)
	}
	return nil
}

func (s *sweep) steps() []float64 {
	if len(s.Rates) > 0 {
		return s.Rates
	} else if len(s.Clients) > 0 {
		return s.Clients
	}
	var steps []float64
	for n := 1; n <= mostClients && n*s.Target.Pipeline() <= MaxClients; n *= 2 {
		steps = append(steps, float64(n*s.Target.Pipeline()))
	}
	return steps
}

// enough reports whether more load would harm the server and show nothing new.
func (s *sweep) enough() bool {
	points := s.series.Points
	n := len(points)
	switch {
	case s.report.failed(points[n-1]):
		return true
	case len(s.Rates) > 0:
		return n >= 2 && points[n-1].behind() && points[n-2].behind()
	}
	const flat = 3
	return len(s.Clients) == 0 && n > flat && nearPeak*peak(points[n-flat:]) <= peak(points[:n-flat])
}

// level turns a step into load.
func (s *sweep) level(amount float64) load.Level {
	if len(s.Rates) == 0 {
		return load.Level{Clients: int(amount), Pool: s.Pool}
	}
	// By Little's law, this many connections sustain the rate until the latency has grown by a
	// factor of room.
	const room, fewest, most = 8, 64, 4096
	needed := math.Ceil(room * amount * s.seen.Latency.Seconds())
	return load.Level{Clients: int(min(max(needed, fewest), most)), Rate: amount, Pool: s.Pool}
}

// times returns how long a step warms up and is measured. A slow server gets longer.
func (s *sweep) times() (warmUp, duration time.Duration) {
	const responses, longest = 20, 20 * time.Second
	duration = cmp.Or(s.Duration, min(max(usualDuration, responses*s.seen.Latency), longest))
	return min(max(duration/8, 2*s.seen.Latency), duration, 5*time.Second), duration
}

var errBudget = errors.New("-budget is too short for even one step: raise it, or shorten -duration")

// afford says whether the budget has room for some more load.
func (s *sweep) afford(d time.Duration) error {
	if s.Budget > 0 && time.Since(s.began)+d > s.Budget {
		return errBudget
	}
	return nil
}

func (s *sweep) step(ctx context.Context, amount float64) (*Point, error) {
	warmUp, duration := s.times()
	if err := s.afford(warmUp + duration); err != nil {
		return nil, err
	}
	status := "loading with " + s.report.load(amount)
	if n := len(s.series.Points); n > 0 {
		status += ", after " + text.Count(s.series.Points[n-1].Rate.Value) + " requests/s"
	}
	s.Progress.Set("%s", status)
	return s.under(ctx, amount, func() { wait.Sleep(ctx, duration) })
}

// under measures the load while during runs, after a warm-up.
func (s *sweep) under(ctx context.Context, amount float64, during func()) (*Point, error) {
	warmUp, duration := s.times()
	run := s.Target.Start(ctx, s.level(amount))
	wait.Sleep(ctx, warmUp)
	before := s.meter.read()
	run.Begin(slicesInStep, duration/slicesInStep)
	during()
	cpus := s.meter.since(before)
	result := run.End()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	cpus.Threads = s.threads
	p := &Point{
		Load: amount, Connections: result.Connections, InFlight: result.InFlight, Dialed: result.Dialed,
		Seconds: text.Significant(result.Duration.Seconds(), 4), Bytes: math.Round(float64(result.Bytes) / result.Duration.Seconds()),
		Good: result.Good, Errors: result.Failures, Queued: result.Queued, Unsent: result.Unsent,
		Latency: result.Latency, Service: result.Service, Lag: result.Lag, CPUs: cpus, rates: result.Rates, unloaded: s.seen.Latency,
	}
	p.sum()
	return p, nil
}
