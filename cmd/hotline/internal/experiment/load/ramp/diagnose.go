package ramp

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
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
	var rec *evidence.Recording
	var failure error
	p, err := s.under(ctx, at.Load, func() { rec, failure = engine.Attach(ctx, s.pid, s.Diagnose, s.Measure) })
	switch {
	case err != nil:
		return err
	case failure != nil:
		s.notef("The server was not diagnosed: %v.", failure)
		return nil
	}
	run := rec.Runs[0]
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
	bookLoad(run, p.CPUs)
	s.report.Diagnosis = &Diagnosis{
		Load: at.Load, GOMAXPROCS: s.series.GOMAXPROCS, Rate: text.Significant(rate, 5), Report: report.Of(rec),
	}
	if strings.Contains(s.report.Diagnosis.Reason, "too short") {
		s.notef("A server that is mostly in the kernel gives few samples: lengthen -diagnose.")
	}
	return nil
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
