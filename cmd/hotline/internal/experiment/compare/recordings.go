package compare

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// drift is how far a shared machine's speed is taken to move between two
// recordings. No round of one was paired with a round of the other, so nothing in
// them measures it.
const drift = 1.25

// Recordings compares the runs that two recordings have in common.
func Recordings(names [2]string, recs [2]*evidence.Recording) (*Report, error) {
	if recs[0].Engine != recs[1].Engine {
		return nil, fmt.Errorf("%s is from the %s engine, and %s from the %s engine: record both with the same -engine", names[0], recs[0].Engine, names[1], recs[1].Engine)
	}
	r := &Report{Engine: recs[0].Engine, Base: names[0], Head: names[1]}
	before, after := report.Of(recs[0]), report.Of(recs[1])
	single := len(recs[0].Runs) == 1 && len(recs[1].Runs) == 1
	left := slices.Clone(recs[0].Runs)
	var lonely [2][]string
	for j, run := range recs[1].Runs {
		i := slices.IndexFunc(left, func(old *evidence.Run) bool {
			// Two builds of a program often have different names.
			return old != nil && old.Benchmark == run.Benchmark && (single || old.Package == run.Package && old.Program == run.Program)
		})
		if i < 0 {
			lonely[1] = append(lonely[1], title(run))
			continue
		}
		c := newComparison(run.Package, run.Benchmark, run.Program)
		c.setRuns(left[i], run, recs[0].Machine == recs[1].Machine)
		c.setDiagnoses(diagnosisOf(before, i), diagnosisOf(after, j))
		r.Comparisons, left[i] = append(r.Comparisons, c), nil
	}
	for _, run := range left {
		if run != nil {
			lonely[0] = append(lonely[0], title(run))
		}
	}
	if r.Notes = oneSided(names, lonely); len(r.Comparisons) == 0 {
		return nil, fmt.Errorf("the recordings have no run in common. %s Record the same benchmark or program twice", strings.Join(r.Notes, " "))
	}
	r.conclude()
	return r, nil
}

func title(run *evidence.Run) string { return cmp.Or(run.Benchmark, run.Program, run.Package) }

// predict fills in a comparison from a modelled run of each side.
func (s *session) predict(c *Comparison, record func(side int, o model.Options) (*evidence.Recording, error)) error {
	o := *s.Model
	o.Progress = s.Progress
	var recs [2]*evidence.Recording
	for i, d := range s.sides {
		var err error
		if recs[i], err = record(i, o); err == nil && recs[i].Runs[0].Failure != "" {
			err = errors.New(recs[i].Runs[0].Failure)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	c.setRuns(recs[0].Runs[0], recs[1].Runs[0], true)
	c.setDiagnoses(diagnosisOf(report.Of(recs[0]), 0), diagnosisOf(report.Of(recs[1]), 0))
	return nil
}

// setRuns gives a comparison the outcome of two runs that were not timed against each other.
func (c *Comparison) setRuns(before, after *evidence.Run, sameMachine bool) {
	c.Outcome = Outcome{CPUs: after.CPUs, Verdict: timing.Inconclusive}
	switch {
	case before.Failure != "" || after.Failure != "":
		c.Reason = "a run was cut short: " + cmp.Or(before.Failure, after.Failure)
	case !sameMachine:
		c.Reason = "they were recorded on different kinds of machine, so their speeds say nothing about the code"
	case before.CPUs != after.CPUs:
		c.CPUs, c.Reason = 0, fmt.Sprintf("one had %d CPUs and the other %d, so their speeds say nothing about the code", before.CPUs, after.CPUs)
	case before.Model != nil && after.Model != nil:
		c.setForecast(before, after)
	case before.Scaling == nil || after.Scaling == nil:
		c.Reason = "only a benchmark's recording says how much work was done; to time a program, give compare its command"
	default:
		c.setScalings(before.Scaling, after.Scaling)
	}
	c.round()
}

func (c *Comparison) setScalings(before, after *evidence.Scaling) {
	if spoiled := cmp.Or(before.Spoiled, after.Spoiled); spoiled != "" {
		c.Reason = "a timing was spoiled: " + spoiled
		return
	}
	// A recording has an interval only for its own speed-up, which includes both of its timings' noise.
	margin := drift * before.High / before.Speedup * after.High / after.Speedup
	between := func(p, q evidence.ScalingPoint) Outcome {
		o := Outcome{CPUs: q.CPUs, NsPerOpBefore: p.NsPerOp, NsPerOpAfter: q.NsPerOp, Speedup: p.NsPerOp / q.NsPerOp}
		o.Low, o.High = o.Speedup/margin, o.Speedup*margin
		if !finite(o.Low, o.High) || o.Low <= 0 || margin < 1 {
			return Outcome{CPUs: q.CPUs, Verdict: timing.Inconclusive, Reason: "a recording holds no usable timing"}
		}
		if o.Verdict = timing.VerdictOf(o.Low, o.High); o.Verdict == timing.Inconclusive {
			o.Reason = "a machine can drift by this much between two recordings; 'hotline compare -bench' times both sides in turn"
		}
		o.round()
		return o
	}
	c.Outcome = between(before.Points[len(before.Points)-1], after.Points[len(after.Points)-1])
	c.OneCPU = new(between(before.Points[0], after.Points[0]))
	c.noteTradeOff()
}

func (c *Comparison) setForecast(before, after *evidence.Run) {
	var both [2]*forecast.Forecast
	for i, run := range []*evidence.Run{before, after} {
		var obstacle forecast.Obstacle
		if both[i], obstacle = forecast.Of(run); both[i] == nil {
			c.Reason = "the model predicts no speed: " + words.NoForecast(run, obstacle)
			return
		}
	}
	if !reflect.DeepEqual(before.Model.Hardware, after.Model.Hardware) {
		c.Reason = "they model different machines: record both with the same -machine and -nodes"
		return
	}
	c.NsPerOpBefore, c.NsPerOpAfter = both[0].NsPerOp, both[1].NsPerOp
	c.Speedup, c.Low, c.High = forecast.Change(both[0], both[1])
	c.Verdict, c.Reason = timing.VerdictOf(c.Low, c.High), fmt.Sprintf("it is predicted for %d cores of %s, and was not timed", after.CPUs, after.Model.Hardware.Name)
	if timing.VerdictOf(c.Low*forecast.Margin, c.High/forecast.Margin) == timing.Same {
		c.Verdict = timing.Same // What the margin stands for is alike on both sides.
	} else if c.Verdict == timing.Inconclusive {
		c.Reason = "the predicted range holds both a gain and a loss: name the machine with -machine, or time the change"
	}
}
