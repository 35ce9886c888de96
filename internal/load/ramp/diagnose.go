package ramp

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/hotline-go/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/measure"
	"github.com/hotline-go/hotline/internal/scale/show"
)

// diagnose samples the server under the load that shows its limit. The generator
// runs in this process, so the run queue's observer books the waiting that it
// causes as hotline's own, and no finding rests on that.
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
	var rec *evidence.Recording
	var failure error
	p, err := s.under(ctx, at.Load, func() { rec, failure = measure.Attach(ctx, s.pid, s.Diagnose, s.Measure) })
	switch {
	case err != nil:
		return err
	case failure != nil:
		s.notef("The server was not diagnosed: %v.", failure)
		return nil
	}
	run := rec.Runs[0]
	if s.report.failed(p) {
		run.AddBlindSpot(fmt.Sprintf("%s of the requests failed while it was sampled, so this is not its usual work", show.Percent(p.ErrorRate)))
	}
	switch limit := s.report.limitOf(at); limit {
	case Generator, Pool:
		run.AddBlindSpot(fmt.Sprintf("the %s limited the load, so the server was not seen at its own limit", limit))
	}
	if c := p.CPUs; c.Shared > 0 && c.Generator >= minShare*float64(c.Shared) {
		run.AddBlindSpot(fmt.Sprintf("hotline's own load took %.1f of the %d CPUs. Waiting for it is not counted against the server, "+
			"but a gain that needs those CPUs will show only under load from elsewhere", c.Generator, c.Shared))
	}
	s.report.Diagnosis = &Diagnosis{
		Load: at.Load, GOMAXPROCS: s.series.GOMAXPROCS, Rate: show.Significant(float64(p.Good)/p.Seconds, 5), Report: diagnose.Diagnose(rec),
	}
	return nil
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
