package timing

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// ErrNoResult means that a benchmark's process succeeded without timing it.
var ErrNoResult = errors.New("gave no result: it was skipped, has sub-benchmarks, or does not exist under that name")

// Pattern returns the -bench pattern that selects the named benchmark or
// sub-benchmark and none of its siblings.
func Pattern(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

func procsSuffix(procs int) string {
	if procs == 1 {
		return ""
	}
	return "-" + strconv.Itoa(procs)
}

// testArgs returns the arguments that run only the benchmarks matching pattern.
// The variant's own come last, since they may end in operands.
func testArgs(v Variant, pattern, benchTime string) []string {
	args := []string{"-test.run=^$", "-test.bench=" + pattern, "-test.benchtime=" + benchTime}
	if v.Procs > 0 {
		args = append(args, "-test.cpu="+strconv.Itoa(v.Procs))
	}
	return append(args, withoutFlags(v.Args, "run", "bench", "cpu", "count")...)
}

// withoutFlags removes the named -test flags, which all take a value.
func withoutFlags(args []string, names ...string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		flag, _, hasValue := strings.Cut(args[i], "=")
		name, isTest := strings.CutPrefix(strings.TrimPrefix(flag, "--"), "test.")
		if !isTest {
			name, isTest = strings.CutPrefix(flag, "-test.")
		}
		if !isTest || !slices.Contains(names, name) {
			kept = append(kept, args[i])
		} else if !hasValue {
			i++
		}
	}
	return kept
}

// isResultOf reports whether a result's name is that of v's benchmark.
func isResultOf(v Variant, printed string) bool {
	suffix, ok := strings.CutPrefix(printed, v.Benchmark)
	if !ok || v.Procs > 0 {
		return ok && suffix == procsSuffix(v.Procs)
	}
	n, err := strconv.Atoi(strings.TrimPrefix(suffix, "-"))
	return suffix == "" || err == nil && suffix == procsSuffix(n)
}

// benchmarkSample returns the figures that p's benchmark printed.
func (p *process) benchmarkSample() (Sample, error) {
	var s Sample
	err := p.stdout.results(func(res *benchfmt.Result) {
		if !isResultOf(p.variant, "Benchmark"+res.Name.String()) {
			return
		}
		s = Sample{Iterations: res.Iters, Values: map[string]float64{}}
		for _, v := range res.Values {
			value, unit := Printed(v)
			s.Values[unit] = value
		}
		s.Cost = s.Values["ns/op"] / 1e9
	})
	switch {
	case err != nil:
		return s, err
	case s.Values == nil:
		return s, p.failure(fmt.Errorf("%s %w", p.variant.Benchmark, ErrNoResult))
	case !usable(s.Cost):
		return s, p.failure(fmt.Errorf("%s reported no time per operation (ns/op)", p.variant.Benchmark))
	}
	return s, nil
}
