package cli

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

// modelled reports whether the flags ask for the model. Unlike the other commands, scale needs no
// engine to time, so it takes the model only when asked.
func (o *scaleOptions) modelled() bool {
	return o.engine.engine == evidence.EngineModel || o.engine.given(modelOnly...) != ""
}

// runModel predicts benchmarks' curves, and times the sizes that this machine has.
func (o *scaleOptions) runModel(ctx context.Context, std stdio, packages []string) error {
	for _, name := range []string{"cpu", "gogc", "param", "go", "predict", "rate", "time", "url", "urls"} {
		if o.gave(name) {
			return usagef("-%s does not apply to -engine model, which sweeps the cores up to -cores", name)
		}
	}
	if o.goFlags.Bench == "" || o.command != nil || slices.ContainsFunc(packages, scale.IsFile) {
		return usagef("-engine model predicts benchmarks: give -bench REGEXP and packages")
	} else if o.sweep.Budget <= 0 {
		return usagef("-budget must be positive")
	}
	if _, err := o.engine.modelled(); err != nil {
		return err
	} else if err := o.withoutLoad(packages); err != nil {
		return err
	}
	options, flags := o.engine.model, o.goFlags
	options.Progress, flags.Benchtime = o.sweep.Progress, o.sweep.BenchTime
	sizes := scale.ModelSizes(options.Cores)
	runs, err := model.Curve(ctx, &flags, packages, options, sizes)
	if err != nil {
		return err
	}
	o.sweep.CPUs = append([]int{1}, slices.DeleteFunc(sizes, func(n int) bool { return n > runtime.GOMAXPROCS(0) })...)
	if !o.gave("budget") {
		o.sweep.Budget = 5 * time.Second
	}
	results, failure := o.sweep.Benchmarks(ctx, &o.goFlags, packages, nil)
	if results == nil || results.Empty() {
		return failure
	}
	if o.save != "" {
		failure = errors.Join(failure, atomicfile.Write(o.save, results.Write))
	}
	report, err := scale.Analyze(results, nil)
	if err != nil {
		return cmp.Or(failure, err)
	}
	report.AddModel(runs)
	return errors.Join(failure, o.write(std, report))
}
