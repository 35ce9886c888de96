package ramp

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// steady is a fraction of a step's throughput. If the server falls below it while being
// sampled, the report says so.
const steady = 0.8

// diagnose samples the server under the load that shows its limit.
func (s *sweep) diagnose(ctx context.Context) error {
	at := s.report.pastKnee(s.series)
	if at == nil {
		return nil
	}
	warmUp, _ := s.times()
	if err := s.afford(warmUp + s.Diagnose); err != nil {
		return err
	}
	runtime.GOMAXPROCS(s.threads + 1) // for the sampler
	rec, p, err := s.sample(ctx, at.Load, s.Diagnose, s.Measure)
	if rec == nil {
		return err
	}
	run, knee := rec.Runs[0], s.report.knee(s.series)
	isPast := knee != nil && knee != at
	if s.report.failed(p) {
		run.AddBlindSpot(fmt.Sprintf("%s of the requests failed while it was sampled, so the diagnosis may not reflect its usual work", text.Percent(p.ErrorRate)))
	}
	rate := float64(p.Good) / p.Seconds
	if rate < steady*at.Rate.Value {
		s.notef("While it was sampled, the server answered only %s as many requests as in the ramp. "+
			"The sampler takes CPU time too, and -watch=false makes it lighter.", text.Percent(rate/at.Rate.Value))
	}
	switch limit := s.report.limitOf(at); limit {
	case Generator, Pool:
		run.AddBlindSpot(fmt.Sprintf("the %s limited the load, so the server was not seen at its own limit", limit))
	}
	r := report.Of(rec)
	// Past the knee there is more work than the server does, so CPUs are not idle for lack of it.
	const large = 0.2
	if l := r.Runs[0].Ledger; r.Verdict == diagnose.Healthy && isPast && s.report.limitOf(at) == "" && l.Of(diagnose.NoDemand) >= large*l.CPUs {
		run.Partial = true
		run.AddBlindSpot(fmt.Sprintf("why more load brought no more throughput, while %s were idle and the server's goroutines seemed to wait only for work", text.CPUs(l.Of(diagnose.NoDemand))))
		r = report.Of(rec)
	}
	s.report.Diagnosis = &Diagnosis{Load: at.Load, GOMAXPROCS: s.series.GOMAXPROCS, Rate: text.Significant(rate, 5), Report: r}
	if r.Runs[0].Doubt == diagnose.TooShort {
		s.notef("A server that is mostly in the kernel gives few samples: lengthen -diagnose.")
	}
	if !isPast || run.Census == nil {
		return nil
	}
	return s.compareWaits(ctx, knee)
}

// compareWaits adds to the diagnosis the waits that are longer than at the knee.
func (s *sweep) compareWaits(ctx context.Context, knee *Point) error {
	// Counting goroutines takes less time than finding shared cache lines, and no watchpoints.
	d, length, opts := s.report.Diagnosis, min(s.Diagnose, usualDuration), s.Measure
	opts.Sample.NoBursts, opts.Observers = true, nil
	if warmUp, _ := s.times(); s.afford(warmUp+length) != nil {
		return nil
	}
	rec, _, err := s.sample(ctx, knee.Load, length, opts)
	if rec != nil && rec.Runs[0].Census != nil {
		d.KneeLoad, d.Growing = knee.Load, growingWaits(diagnose.Diagnose(rec), d.Report)
	}
	return err
}

// sample records the server under an amount of load. If the server cannot be
// sampled it notes why, and returns neither a recording nor an error.
func (s *sweep) sample(ctx context.Context, amount float64, length time.Duration, opts engine.Options) (*evidence.Recording, *Point, error) {
	var rec *evidence.Recording
	var failure error
	p, err := s.under(ctx, amount, func() { rec, failure = engine.Attach(ctx, s.pid, length, opts) })
	switch {
	case err != nil:
		return nil, nil, err
	case failure != nil:
		s.notef("The server was not diagnosed at %s: %v.", s.report.load(amount), failure)
		return nil, nil, nil
	}
	bookLoad(rec.Runs[0], p.CPUs)
	return rec, p, nil
}

// bookLoad adds the generator's CPU time to the evidence, so that the server is
// blamed neither for waiting behind it nor for leaving those CPUs idle.
func bookLoad(run *evidence.Run, c CPUs) {
	q := run.RunQueue
	if q == nil || c.Shared == 0 {
		return
	}
	// If the server may use only some of the CPUs, count only the generator's time on those.
	part := float64(q.Wall) * min(1, float64(q.CPUs)/float64(c.Shared))
	q.Load, q.Interrupts = time.Duration(c.Generator*part), time.Duration(c.interrupts*part)
	if c.Generator >= minShare*float64(c.Shared) {
		run.AddBlindSpot(fmt.Sprintf("how the server does with all %d CPUs: hotline's own load took %.1f of them, which no finding or gain counts. "+
			"Load it from another machine, and run 'hotline attach' here", c.Shared, c.Generator))
	}
}

// pastKnee returns the step just past the knee, since contention needs requests
// that wait. Failing that it returns the last good step, or nil.
func (r *Report) pastKnee(s *Series) *Point {
	good := r.good(s)
	if len(good) == 0 {
		return nil
	}
	if i := slices.Index(good, r.knee(s)); i >= 0 && i+1 < len(good) {
		return good[i+1]
	}
	return good[len(good)-1]
}
