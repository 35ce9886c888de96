// Package control decides what GOMAXPROCS should be. It reads no clock and no
// file: [Law.Step] turns signals into a decision, in a process, in the daemon
// and in a simulation alike.
//
// A PID controller turns CPU use, scheduling delay and load into advice. The
// [Mode] says what becomes of it.
package control

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// Interval is the length of a step for which the law is tuned.
const Interval = 100 * time.Millisecond

// A Mode is what moves the setting within its bounds.
type Mode string

// The modes.
const (
	ModeLimits  Mode = "limits"  // nothing: it stays at the upper bound
	ModeSignals Mode = "signals" // the PID's advice
	ModeSearch  Mode = "search"  // trials, of the advice and of neighbouring settings
)

// Weights are the signals' shares in the PID's error. Only their ratios matter.
type Weights struct {
	CPU   float64 `json:"cpu"`
	Delay float64 `json:"delay"`
	Load  float64 `json:"load"`
}

// DefaultWeights are the weights unless the user gives others.
var DefaultWeights = Weights{CPU: 0.40, Delay: 0.35, Load: 0.25}

// A Config chooses a law.
type Config struct {
	Mode    Mode    `json:"mode"`
	Weights Weights `json:"weights"`
}

// Check returns what is wrong with c, if anything.
func (c Config) Check() error {
	if c.Mode != ModeLimits && c.Mode != ModeSignals && c.Mode != ModeSearch {
		return fmt.Errorf("unknown mode %.20q", c.Mode)
	}
	w := c.Weights
	if sum := w.CPU + w.Delay + w.Load; min(w.CPU, w.Delay, w.Load) < 0 || !(sum > 0) || math.IsInf(sum, 0) {
		return errors.New("weights must be finite and not negative, and one must be positive")
	}
	return nil
}

// An Event is the kind of a decision.
type Event string

// The events. A step that decides nothing new has none.
const (
	Limit  Event = "limit"  // the bounds moved the setting
	Signal Event = "signal" // the PID did
	Idle   Event = "idle"   // too little work to measure: back to the upper bound
	Try    Event = "try"    // a trial begins
	Keep   Event = "keep"   // it won
	Undo   Event = "undo"   // it did not
)

// Events lists every event.
var Events = []Event{Limit, Signal, Idle, Try, Keep, Undo}

// A Decision is the outcome of a step.
type Decision struct {
	Procs  int    `json:"procs"`  // the setting for the next step
	Held   int    `json:"held"`   // the same, but for trials
	Advice int    `json:"advice"` // the PID's
	Event  Event  `json:"event,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// A Law is the state of one process's controller.
type Law struct {
	mode    Mode
	average Signals
	pid     pid
	search  search
	held    int // 0 before the first step
}

// New returns a law that starts at the upper bound. c must pass [Config.Check].
func New(c Config) *Law {
	return &Law{mode: c.Mode, average: NoSignals(), pid: pid{weights: c.Weights}, search: newSearch()}
}

// Step takes one step's signals, in which 1 <= Min <= Max.
func (l *Law) Step(s Signals) Decision {
	before := l.average
	l.average.smooth(s)
	advice := l.pid.step(&l.average)

	d := Decision{Advice: advice}
	held := l.held
	switch {
	case s.Min != before.Min || s.Max != before.Max:
		held = clamp(l.held, s.Min, s.Max)
		if l.held == before.Max { // nothing but the bound kept it there
			held = s.Max
		}
		if l.mode == ModeSignals {
			held = advice
		}
		l.search.restart(held)
		if held != cmp.Or(l.held, s.Procs) {
			d.Event, d.Reason = Limit, fmt.Sprintf("the bounds are %d to %d", s.Min, s.Max)
		}
	case l.mode == ModeSignals && advice != held:
		held = advice
		d.Event, d.Reason = Signal, l.average.Describe()
	case l.mode == ModeSearch:
		d.Event, d.Reason = l.search.step(s, advice, l.average.calm())
		held = l.search.held
	}
	l.held = held
	d.Held, d.Procs = held, held
	if t := l.search.trial; t != nil && t.onCandidate {
		d.Procs = t.procs
	}
	return d
}

// Average returns the smoothed signals on which the last advice rests.
func (l *Law) Average() Signals { return l.average }
