package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Counter is a [Prover] that counts line transfers in the model engine, and predicts
// the gain. The counts repeat, so one run of each build is enough.
type Counter struct{ Machine model.Options }

// leastFall is the fraction of all transfers that a change must remove. Another
// layout shifts the model's schedule, which moves the count by a few percent.
const leastFall = 0.05

// Prove compares the whole benchmark's transfers, so a change that only moves
// the sharing elsewhere gains nothing.
func (c Counter) Prove(ctx context.Context, t Trial) (int, Proof, error) {
	var runs []*evidence.Run
	var counts []float64
	for i, b := range append([]target.Builder{t.Before}, t.After...) {
		t.Progress.Set("%s: modelling build %d of %d", t.Finding.Subject, i+1, len(t.After)+1)
		run, n, err := c.count(ctx, t, b)
		if err != nil {
			return 0, Proof{}, err
		}
		runs, counts = append(runs, run), append(counts, n)
	}
	best, proof := judgeCounts(t.Finding.TransfersPerOp, counts[0], counts[1:])
	proof.predict(runs[0], runs[1+best])
	return best, proof, nil
}

// predict adds the predicted gain, if there is one, and withdraws a change that has next to none.
func (p *Proof) predict(before, after *evidence.Run) {
	// A layout leaves the instructions as they were, so a second timing would add only noise.
	after.Model.Native = before.Model.Native
	from, _ := forecast.Of(before)
	to, _ := forecast.Of(after)
	if from == nil || to == nil {
		return
	}
	p.Speedup, p.Low, p.High = forecast.Change(from, to)
	p.NsPerOpBefore, p.NsPerOpAfter, p.Predicted = from.NsPerOp, to.NsPerOp, true
	switch {
	case p.Verified && p.Speedup < worthMore:
		p.Verified, p.Caveat = false, ""
		p.Reason = fmt.Sprintf("no significant gain: there are fewer cache-line transfers, but the model predicts %.2fx on %d cores", p.Speedup, before.CPUs)
	case p.Verified:
		p.Caveat = fmt.Sprintf("the gain is predicted for %d cores of %s, and was not timed", before.CPUs, before.Model.Hardware.Name)
	}
}

func (c Counter) count(ctx context.Context, t Trial, b target.Builder) (*evidence.Run, float64, error) {
	flags := t.Flags.With(b)
	flags.Bench, flags.Run = timing.Pattern(t.Benchmark), ""
	rec, err := model.Test(ctx, flags, t.Package.Patterns(), c.Machine)
	if err != nil {
		return nil, 0, err
	}
	for i, run := range diagnose.Diagnose(rec).Runs {
		if run.Failure != "" {
			return nil, 0, errors.New(run.Failure)
		}
		if run.Benchmark == t.Benchmark && run.Model != nil {
			return rec.Runs[i], run.Model.TransfersPerOp, nil
		}
	}
	return nil, 0, fmt.Errorf("%s did not run in the model", t.Benchmark)
}

// judgeCounts picks the smallest change that removes nearly as many transfers as the best, and
// verifies it if it removes at least half of the finding's transfers.
func judgeCounts(finding, before float64, after []float64) (int, Proof) {
	least := slices.Min(after)
	best := slices.IndexFunc(after, func(n float64) bool { return n <= least+max(0, before-least)*(worthMore-1) })
	fall := before - after[best]
	p := Proof{Transfers: &Transfers{before, after[best]}, Verified: fall > 0 && fall >= finding/2 && fall >= leastFall*before}
	if p.Verified {
		p.Caveat = "the change was modelled, not timed, and fewer cache-line transfers may not make it faster"
	} else {
		p.Reason = fmt.Sprintf("no significant gain: modelled cache-line transfers go from %.3g to %.3g per operation", before, after[best])
	}
	return best, p
}
