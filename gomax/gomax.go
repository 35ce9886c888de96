package gomax

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/internal/tune/ceiling"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/signals"
	"github.com/hotline-go/hotline/topology"
)

// An idle process gets longer steps, because waking it costs more than the step itself.
const (
	idleUsage    = 0.02 // CPUs
	idleInterval = 5 * control.Interval
)

// running is true while a controller runs. A process has one GOMAXPROCS, so it can have only
// one.
var running atomic.Bool

// A Controller adapts the process's GOMAXPROCS until it is stopped. Its methods
// may be called from any goroutine.
type Controller struct {
	options
	cancel context.CancelFunc
	done   chan struct{}

	// These belong to the controller's goroutine.
	decider *decider
	held    int       // the setting, trials aside; 0 before the first step
	began   time.Time // the step in progress
	counted uint64    // work, when it began

	mu    sync.Mutex
	state state
}

// Start starts the controller. GOMAXPROCS is within the bounds when it returns.
//
// If the GOMAXPROCS environment variable is set, that choice stands: the
// controller runs as with [DryRun]. Start fails if an option is invalid, or if
// another controller is running.
func Start(opts ...Option) (*Controller, error) {
	o, err := newOptions(opts)
	if err != nil {
		return nil, fmt.Errorf("gomax: %w", err)
	}
	if !running.CompareAndSwap(false, true) {
		return nil, errors.New("gomax: a controller is already running in this process; stop it first")
	}
	c := newController(o)
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	started := make(chan struct{})
	go c.run(ctx, started) // also keeps takeOver off the caller's thread, which may be pinned
	<-started
	return c, nil
}

func newController(o options) *Controller {
	if pinned() {
		o.dryRun = true
		o.log.Info("the GOMAXPROCS variable is set, so gomax will change nothing")
	}
	if o.dryRun {
		o.log = o.log.With("dry_run", true)
	}
	if o.work != nil {
		o.law.Mode = control.ModeSearch
		if o.dryRun {
			o.law.Mode = control.ModeSignals
		}
	}
	if o.read == nil {
		o.read = signals.Self(topology.Dir("/"), o.log).Read
	}
	return &Controller{
		options: o, done: make(chan struct{}), decider: newDecider(o.law, o.socket, o.log),
		state: state{events: map[control.Event]uint64{}},
	}
}

// Stop ends the controller and restores what [Start] found: a fixed value, or
// the runtime's automatic updates. Further calls do nothing.
func (c *Controller) Stop() {
	c.cancel()
	<-c.done
}

func (c *Controller) run(ctx context.Context, started chan<- struct{}) {
	defer close(c.done)
	defer running.Store(false)
	if !c.dryRun {
		defer takeOver()()
		defer ceiling.Set(0)
	}
	defer c.decider.close()

	c.beginStep()
	c.step(ctx)
	close(started)
	timer := time.NewTimer(control.Interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			timer.Reset(c.step(ctx))
		}
	}
}

// step measures, decides and acts. It returns the length of the next step.
func (c *Controller) step(ctx context.Context) time.Duration {
	elapsed, work := c.beginStep()
	s := c.read()
	s.Elapsed, s.Work = elapsed, work
	s.Min, s.Max = c.min, max(c.min, min(s.Max, c.max))
	if c.law.Mode == control.ModeSearch {
		ceiling.Set(s.Max)
	}

	d := c.decider.decide(ctx, s)
	if ctx.Err() != nil {
		return control.Interval
	}
	if !c.dryRun && d.Procs != s.Procs {
		runtime.GOMAXPROCS(d.Procs)
		c.beginStep() // that may have waited for a collection, at the old setting
	}
	was := cmp.Or(c.held, s.Procs)
	if c.held = d.Held; d.Event == "" && d.Held != was { // in a dry run, on joining or leaving the daemon
		d.Event, d.Reason = control.Limit, "the controller starts afresh"
	}
	d.Log(ctx, c.log, was)
	c.record(s, d, was)
	if s.Usage >= 0 && s.Usage < idleUsage {
		return idleInterval
	}
	return control.Interval
}

// beginStep returns the length of the step that it ends, and the work done in it.
func (c *Controller) beginStep() (elapsed time.Duration, work int64) {
	now := time.Now()
	if !c.began.IsZero() {
		elapsed = now.Sub(c.began)
	}
	c.began, work = now, control.Missing
	if c.work != nil {
		count := c.work()
		if done := count - c.counted; done <= math.MaxInt64 { // or else it went backwards
			work = int64(done)
		}
		c.counted = count
	}
	return elapsed, work
}
