package target

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// A Test is one process's worth of "go test": a benchmark or, if Benchmark is
// empty, a package's tests.
type Test struct {
	*Binary
	Benchmark string
}

// Tests builds the packages below dir, and returns what the flags select in
// them. -bench leaves out the tests, unless -run is given too. Each build is
// announced to progress.
func (b Builder) Tests(ctx context.Context, f *Flags, patterns []string, dir string, progress func(format string, args ...any)) ([]Test, error) {
	packages, err := b.List(ctx, patterns)
	if err != nil {
		return nil, err
	}
	var tests []Test
	var others []string
	for _, p := range packages {
		if !p.HasTests() {
			continue
		}
		progress("building %s", p.ImportPath)
		binary, err := b.BuildTest(ctx, p, dir)
		if err != nil {
			return nil, err
		}
		found, err := binary.selected(ctx, f)
		if err != nil {
			return nil, err
		}
		if tests = append(tests, found...); len(tests) == 0 {
			others = append(others, binary.AllBenchmarks(ctx, f)...)
		}
	}
	if len(tests) == 0 {
		return nil, NothingSelected(f, cmp.Or(strings.Join(patterns, " "), "."), others)
	}
	if name := f.ProfileFlag(); name != "" && len(tests) > 1 {
		return nil, fmt.Errorf("-%s needs one benchmark, or the tests of one package: %d are selected, and the process of each would overwrite the last one's file", name, len(tests))
	}
	return tests, nil
}

// RunsTests reports whether the flags select any of the binary's tests, as opposed to benchmarks.
func (b *Binary) RunsTests(ctx context.Context, f *Flags) (bool, error) {
	if f.Bench != "" && f.Run == "" {
		return false, nil
	}
	topLevel, _, _ := strings.Cut(f.Run, "/")
	names, err := b.list(ctx, f, cmp.Or(topLevel, "."), "Test", "Example", "Fuzz")
	return len(names) > 0, err
}

func (b *Binary) selected(ctx context.Context, f *Flags) ([]Test, error) {
	var tests []Test
	if ok, err := b.RunsTests(ctx, f); err != nil {
		return nil, err
	} else if ok {
		tests = append(tests, Test{Binary: b})
	}
	if f.Bench == "" {
		return tests, nil
	}
	names, err := b.Benchmarks(ctx, f)
	for _, name := range names {
		tests = append(tests, Test{b, name})
	}
	return tests, err
}

// AllBenchmarks returns the binary's top-level benchmarks, for a hint. It runs none.
func (b *Binary) AllBenchmarks(ctx context.Context, f *Flags) []string {
	names, _ := b.list(ctx, f, "^Benchmark", "Benchmark")
	return names
}

// list returns the top-level names that match pattern and have one of the prefixes.
func (b *Binary) list(ctx context.Context, f *Flags, pattern string, prefixes ...string) ([]string, error) {
	out, err := b.Command(ctx, f.WithoutProfiles(), "-test.list="+pattern).CombinedOutput()
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the tests of %s failed to start (%w):\n%s", b.Package.ImportPath, err, strings.TrimSpace(string(out))))
	}
	var names []string
	for name := range strings.FieldsSeq(string(out)) {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// NothingSelected returns the error for flags that select nothing in some
// packages, which have the given benchmarks.
func NothingSelected(f *Flags, where string, benchmarks []string) error {
	const mostListed = 8
	what := "there is no test"
	if f.Bench != "" {
		what = fmt.Sprintf("no benchmark matches %q", f.Bench)
	} else if f.Run != "" {
		what = fmt.Sprintf("no test matches %q", f.Run)
	}
	if len(benchmarks) == 0 {
		return fmt.Errorf("%s in %s, which has no benchmarks: write one that uses b.RunParallel, or measure a program with 'hotline run'", what, where)
	}
	if len(benchmarks) > mostListed {
		benchmarks = append(benchmarks[:mostListed], "...")
	}
	return fmt.Errorf("%s in %s: -bench can select %s", what, where, strings.Join(benchmarks, ", "))
}
