package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const benchmarkBudget = 12 * time.Second

// Benchmarks compares the benchmarks that -bench selects in some packages. One
// that fails does not stop the others.
func (j Job) Benchmarks(ctx context.Context, patterns []string) (*Report, error) {
	return j.run(ctx, false, func(s *session) error {
		pairs, err := s.findBenchmarks(ctx, patterns)
		if err != nil {
			return err
		}
		var errs []error
		for _, tests := range pairs {
			c := newComparison(tests[1].Package.ImportPath, tests[1].Benchmark, "")
			if s.Model != nil {
				err = s.predictBenchmark(ctx, c, tests)
			} else {
				err = s.timeBenchmark(ctx, c, tests)
			}
			if ctx.Err() != nil {
				break
			} else if err != nil {
				errs = append(errs, fmt.Errorf("%s failed in %w", c.Benchmark, err))
			} else {
				s.report.Comparisons = append(s.report.Comparisons, c)
			}
		}
		return errors.Join(errs...)
	})
}

// findBenchmarks builds both sides, and pairs their benchmarks by directory and name.
func (s *session) findBenchmarks(ctx context.Context, patterns []string) (pairs [][2]target.Test, err error) {
	// The working tree goes first, since a mistake in the arguments shows there.
	head, others, err := s.build(ctx, s.sides[1], patterns)
	if err != nil {
		return nil, err
	}
	base, _, err := s.build(ctx, s.sides[0], patterns, "-e") // It may lack a package.
	if err != nil {
		return nil, err
	}
	if len(head)+len(base) == 0 {
		return nil, target.NothingSelected(&s.Flags, cmp.Or(strings.Join(patterns, " "), "."), others)
	}
	var lonely [2][]string
	for _, t := range head {
		i := slices.IndexFunc(base, func(b target.Test) bool {
			return b.Benchmark == t.Benchmark && (b.Package.Dir == s.tree.Path(t.Package.Dir) || b.Package.ImportPath == t.Package.ImportPath)
		})
		if i < 0 {
			lonely[1] = append(lonely[1], t.Benchmark)
			continue
		}
		pairs = append(pairs, [2]target.Test{base[i], t})
		base = slices.Delete(base, i, i+1)
	}
	for _, t := range base {
		lonely[0] = append(lonely[0], t.Benchmark)
	}
	notes := oneSided([2]string{s.sides[0].name, s.sides[1].name}, lonely)
	if len(pairs) == 0 {
		return nil, fmt.Errorf("no benchmark exists on both sides. %s Commit a new benchmark by itself, before the change that it measures", strings.Join(notes, " "))
	}
	s.report.Notes = append(s.report.Notes, notes...)
	return pairs, nil
}

// oneSided words, for each side, the benchmarks that the other lacks.
func oneSided(sides [2]string, lonely [2][]string) (notes []string) {
	for i, names := range lonely {
		verb := "exists"
		if len(names) > 1 {
			verb = "exist"
		}
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf("%s %s only in %s, and cannot be compared.", text.List(names, 8), verb, sides[i]))
		}
	}
	return notes
}

// build returns the benchmarks that are selected on one side and, if none is, those that could be.
func (s *session) build(ctx context.Context, d side, patterns []string, listFlags ...string) (tests []target.Test, others []string, err error) {
	lister := d.flags.Builder()
	lister.Flags = slices.Concat(lister.Flags, listFlags)
	packages, err := lister.List(ctx, d.patterns(patterns))
	if err != nil {
		return nil, nil, d.unbuilt(err)
	}
	for _, p := range slices.DeleteFunc(packages, func(p *target.Package) bool { return !p.HasTests() }) {
		s.Progress.Set("building %s in %s", p.ImportPath, d.name)
		binary, err := d.flags.Builder().BuildTest(ctx, p, s.scratch)
		if err != nil {
			return nil, nil, d.unbuilt(err)
		}
		names, err := binary.Benchmarks(ctx, d.flags)
		if err != nil {
			return nil, nil, fmt.Errorf("in %s, %w", d.name, err)
		}
		for _, name := range names {
			tests = append(tests, target.Test{Binary: binary, Benchmark: name})
		}
		if len(tests) == 0 {
			others = append(others, binary.AllBenchmarks(ctx, d.flags)...)
		}
	}
	return tests, others, nil
}

func (s *session) timeBenchmark(ctx context.Context, c *Comparison, tests [2]target.Test) error {
	both, err := s.time(ctx, c, benchmarkBudget, func(cpus int) (v [2]timing.Variant) {
		for i, t := range tests {
			v[i] = timing.Variant{
				Name: variantName(s.sides[i], cpus), Path: t.Path, Dir: t.Package.Dir,
				Args: s.Flags.TestArgs(), Procs: cpus, Benchmark: t.Benchmark,
			}
		}
		return v
	})
	if err != nil {
		return err
	}
	s.diagnose(c, func(i int) (*evidence.Recording, error) {
		o := engine.Options{Flags: *s.sides[i].flags, Progress: s.Progress}
		if !strings.HasSuffix(o.Flags.Benchtime, "x") {
			o.Flags.Benchtime = "" // It is for the rounds, and may be too short for a ledger.
		}
		if both != nil {
			o.Timing = both.Pair(2+i, i)
		}
		return engine.Benchmark(ctx, tests[i], o)
	})
	return nil
}

func (s *session) predictBenchmark(ctx context.Context, c *Comparison, tests [2]target.Test) error {
	return s.predict(c, func(i int, o model.Options) (*evidence.Recording, error) {
		flags := *s.sides[i].flags
		flags.Bench = timing.Pattern(c.Benchmark)
		return model.Test(ctx, &flags, tests[i].Package.Patterns(), o)
	})
}
