package control

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

// drive runs a search on two CPUs, where rate gives the units of work a step.
type drive struct {
	law    *Law
	last   Decision
	events map[Event]int
	usage  func(procs int) float64
}

func newDrive() *drive {
	return &drive{
		law: New(Config{ModeSearch, DefaultWeights}), last: Decision{Procs: 2}, events: map[Event]int{},
		usage: func(procs int) float64 { return float64(procs) },
	}
}

// run returns the work done. The counter moves in whole units.
func (d *drive) run(length time.Duration, rate func(step, procs int) float64) (work float64) {
	for step := range int(length / Interval) {
		s, before := NoSignals(), work
		work += rate(step, d.last.Procs)
		s.Elapsed, s.Procs, s.Min, s.Max, s.CPUs = Interval, d.last.Procs, 1, 2, 2
		s.Work, s.Usage = int64(work)-int64(before), d.usage(s.Procs)
		d.last = d.law.Step(s)
		d.events[d.last.Event]++
	}
	return work
}

func scaling(_, procs int) float64   { return 1000 * float64(procs) }
func contended(_, procs int) float64 { return 1000 / float64(procs) }

func TestEachPhaseIsFoundWithinFiveSeconds(t *testing.T) {
	for length := 5 * time.Second; length < 20*time.Second; length += 300 * time.Millisecond {
		d := newDrive()
		for range 10 {
			for want, rate := range []func(int, int) float64{1: contended, 2: scaling}[1:] {
				if d.run(5*time.Second, rate); d.last.Held != want+1 {
					t.Fatalf("phases of %v: holding %d, want %d", length, d.last.Held, want+1)
				}
				d.run(length-5*time.Second, rate)
			}
		}
	}
}

func TestHealthyProgramLosesLittle(t *testing.T) {
	for name, tc := range map[string]struct {
		load    func(step int) float64
		allowed float64
	}{
		"steady": {func(int) float64 { return 1 }, 0.002},
		// Every change looks like a new phase, and only the credit holds the trials back.
		"restless": {func(step int) float64 { return float64(1 + step/7%2) }, 0.015},
	} {
		rate := func(step, procs int) float64 { return tc.load(step) * scaling(step, procs) }
		d := newDrive()
		work := d.run(10*time.Minute, rate)
		var ideal float64
		for step := range int(10 * time.Minute / Interval) {
			ideal += rate(step, 2)
		}
		if loss := 1 - work/ideal; loss > tc.allowed || d.events[Keep] > 0 {
			t.Errorf("%s: lost %.2f%%, events %v", name, 100*loss, d.events)
		}
	}
}

func TestCalmServiceIsLeftAlone(t *testing.T) {
	d := newDrive()
	d.usage = func(int) float64 { return 0.8 }
	if d.run(10*time.Minute, func(step, _ int) float64 { return float64(500 + step%100*10) }); d.events[Try] > 0 {
		t.Errorf("events %v", d.events)
	}
}

func TestLowerSettingMustKeepEarningItsPlace(t *testing.T) {
	for name, rate := range map[string]func(int, int) float64{
		"a tie":   func(int, int) float64 { return 300 },
		"no work": func(int, int) float64 { return 0 },
	} {
		d := newDrive()
		if d.run(5*time.Second, contended); d.last.Held != 1 {
			t.Fatalf("holding %d", d.last.Held)
		}
		if d.run(5*time.Second, rate); d.last.Held != 2 {
			t.Errorf("%s: holding %d, events %v", name, d.last.Held, d.events)
		}
	}
}

func TestSlowCounter(t *testing.T) {
	d := newDrive()
	if d.run(time.Minute, func(step, procs int) float64 { return contended(step, procs) / 400 }); d.last.Held != 1 {
		t.Errorf("at 12 units a second: holding %d, events %v", d.last.Held, d.events)
	}
	d = newDrive()
	if d.run(time.Minute, func(step, procs int) float64 { return contended(step, procs) / 4000 }); d.events[Try] > 0 {
		t.Errorf("at 1 unit a second: events %v", d.events)
	}
}

func TestJumpDuringATrialIsNoWin(t *testing.T) {
	for jump := range 20 {
		d := newDrive()
		d.run(time.Minute, func(step, procs int) float64 {
			if step < jump {
				return scaling(step, procs)
			}
			return 10 * scaling(step, procs)
		})
		if d.events[Keep] > 0 {
			t.Errorf("a jump at step %d: events %v", jump, d.events)
		}
	}
}

func TestPIDDoesNotWindUp(t *testing.T) {
	quiet, crowded := plant{curve: linear}, plant{curve: linear, neighbour: 24}
	sim := simulate(ModeSignals, 1, 0)
	for range 2 {
		sim.run(quiet, time.Hour)
		if sim.run(crowded, 5*time.Second); sim.last.Held > 48 {
			t.Errorf("5 s after a neighbour came: %+v", sim.last)
		}
		if sim.run(plant{curve: linear, neighbour: 500}, time.Hour); sim.last.Held < 28 {
			t.Errorf("beside a greedy neighbour: %+v", sim.last)
		}
		if sim.run(quiet, 5*time.Second); sim.last.Held != plantCPUs {
			t.Errorf("5 s after it went: %+v", sim.last)
		}
	}
}

func TestPIDHeedsEachSignal(t *testing.T) {
	base := NoSignals()
	base.Elapsed, base.Procs, base.Min, base.Max, base.CPUs, base.Usage = Interval, 16, 1, 16, 16, 10
	sibling := func(s *Signals) { s.CPUs, s.Quota, s.GroupUsage, s.Throttled = 64, 16, 16, 1 }
	for name, tc := range map[string]struct {
		weights Weights
		set     func(*Signals)
		want    int
	}{
		"none":                     {DefaultWeights, func(s *Signals) { s.Usage = Missing }, 16},
		"a sibling uses the quota": {DefaultWeights, sibling, 10},
		"but weighs nothing":       {Weights{Load: 1}, sibling, 16},
		"but nothing is throttled": {DefaultWeights, func(s *Signals) { sibling(s); s.Throttled = 0 }, 16},
		"a full machine":           {DefaultWeights, func(s *Signals) { s.Load = 16 }, 10},
		"by the delay alone":       {Weights{Delay: 1}, func(s *Signals) { s.Load, s.Delay = 16, 5*time.Millisecond }, 10},
		"a busy machine":           {DefaultWeights, func(s *Signals) { s.Load = 14 }, 16},
		"on which threads wait":    {DefaultWeights, func(s *Signals) { s.Load, s.RunQueue = 14, 5*time.Millisecond }, 12},
	} {
		s, law := base, New(Config{ModeSignals, tc.weights})
		tc.set(&s)
		var d Decision
		for range 300 {
			d = law.Step(s)
		}
		if math.Abs(float64(d.Held-tc.want)) > 1 {
			t.Errorf("%s: holding %d, want %d", name, d.Held, tc.want)
		}
	}
}

func TestDecisionsStayWithinBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		law := New(Config{rapid.SampledFrom([]Mode{ModeLimits, ModeSignals, ModeSearch}).Draw(t, "mode"), DefaultWeights})
		wild := rapid.OneOf(rapid.Float64Range(-1, 64), rapid.Float64())
		d := Decision{Procs: 1}
		for range 10 {
			s := Signals{
				Elapsed: time.Duration(rapid.Int64Range(0, 1e9).Draw(t, "elapsed")), Min: rapid.IntRange(1, 8).Draw(t, "min"), CPUs: 64,
				Quota: wild.Draw(t, "quota"), Usage: wild.Draw(t, "usage"), GroupUsage: wild.Draw(t, "group"),
				Throttled: wild.Draw(t, "throttled"), Load: wild.Draw(t, "load"), Delay: time.Duration(rapid.Int64().Draw(t, "delay")),
			}
			s.Max = rapid.IntRange(s.Min, 64).Draw(t, "max")
			for _, s.Work = range rapid.SliceOfN(rapid.Int64(), 1, 30).Draw(t, "work") {
				s.Procs = d.Procs
				if d = law.Step(s); min(d.Procs, d.Held, d.Advice) < s.Min || max(d.Procs, d.Held, d.Advice) > s.Max {
					t.Fatalf("%+v for %+v", d, s)
				}
			}
		}
	})
}
