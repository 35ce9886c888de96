package window

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// heapSampleBytes is the default of runtime.MemProfileRate.
const heapSampleBytes = 512 << 10

// readRecording reads what another command's -save wrote. All its runs
// together are one window.
func readRecording(r io.Reader, kept *stacks) (*Side, error) {
	rec, err := evidence.Decode(r)
	if err != nil {
		return nil, err
	}
	if rec.Engine == evidence.EngineModel {
		return nil, errors.New("the model engine records no times: gate on it with 'hotline test -check -baseline'")
	}
	w := &Window{Start: rec.Time, Profiles: map[Kind]*Profile{}}
	var benchmarks []string
	for _, run := range rec.Runs {
		if run.Failure != "" {
			return nil, errors.New("it holds a run that failed: record it again")
		}
		if err := addRun(w, run, kept); err != nil {
			return nil, err
		}
		if run.Benchmark != "" {
			benchmarks = append(benchmarks, run.Benchmark)
		}
	}
	if run := rec.Runs[0]; len(rec.Runs) == 1 && run.Scaling != nil && run.Scaling.Spoiled == "" {
		if ns := run.Scaling.Points[len(run.Scaling.Points)-1].NsPerOp; ns > 0 && w.Profiles[CPU] != nil {
			// Only the sampled run goes at the timed speed: profiling slows the other.
			w.Profiles[CPU].Work = float64(run.Profile.Wall) / ns
		}
	}
	slices.Sort(benchmarks)
	return &Side{Recorded: true, Subject: strings.Join(benchmarks, ", "), Windows: []*Window{w}}, nil
}

func addRun(w *Window, run *evidence.Run, kept *stacks) (err error) {
	extend := func(kind Kind, wall time.Duration) *Profile {
		if w.Profiles[kind] == nil {
			w.Profiles[kind] = &Profile{Weights: map[Stack]float64{}}
		}
		w.Profiles[kind].Wall += max(0, wall)
		return w.Profiles[kind]
	}
	add := func(p *Profile, id evidence.StackID, weight float64) {
		if weight > 0 && err == nil {
			err = kept.addFrames(p.Weights, slices.Collect(run.Stack(id)), weight)
		}
	}
	if count, total := run.Profile.Sampled(); count > 0 || run.Profile.Wall > 0 {
		p := extend(CPU, run.Profile.Wall)
		p.Quantum = max(p.Quantum, total.Seconds()/float64(max(count, 1)))
		for _, s := range run.Profile.Samples {
			add(p, s.Stack, s.Time.Seconds())
		}
	}
	if c := run.Contention; c != nil {
		p := extend(Locks, c.Wall)
		for _, s := range c.Holders {
			add(p, s.Stack, s.Time.Seconds())
		}
	}
	if a := run.Allocations; a != nil {
		p := extend(Allocations, a.Wall)
		p.Quantum = heapSampleBytes
		for _, site := range a.Sites {
			add(p, site.Stack, float64(site.Bytes))
		}
	}
	return err
}
