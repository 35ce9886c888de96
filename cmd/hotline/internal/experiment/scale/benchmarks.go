package scale

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// Benchmarks sweeps the benchmarks that flags select in the packages, built by
// each toolchain or, if there are none, by the go command on PATH. It carries on
// after a benchmark fails, and with an error returns what was measured.
func (s Sweep) Benchmarks(ctx context.Context, flags *target.Flags, patterns, toolchains []string) (*Results, error) {
	w, err := s.start()
	if err != nil {
		return w.results, err
	}
	defer w.Progress.Clear()
	builders, err := findToolchains(ctx, flags.Builder(), toolchains)
	if err != nil {
		return w.results, err
	}
	packages, err := builders[0].List(ctx, patterns)
	if err != nil {
		return w.results, err
	}
	dir, err := os.MkdirTemp("", "hotline-scale")
	if err != nil {
		return w.results, err
	}
	defer os.RemoveAll(dir)

	var errs []error
	var others []string
	for _, p := range slices.DeleteFunc(packages, func(p *target.Package) bool { return !p.HasTests() }) {
		groups, skipped, err := w.plan(ctx, flags, builders, p, dir)
		errs, others = append(errs, err), append(others, skipped...)
		for _, trials := range groups {
			errs = append(errs, w.time(ctx, trials))
		}
		if ctx.Err() != nil {
			return w.results, ctx.Err()
		}
	}
	switch err := errors.Join(errs...); {
	case err != nil || !w.results.Empty():
		w.results.noteSkipped(others)
		return w.results, err
	case len(others) > 0:
		return w.results, noSuchParam(w.Param, others[0])
	}
	return w.results, fmt.Errorf("no benchmark matches -bench %s: list them with 'go test -list ^Benchmark'", flags.Bench)
}

// plan builds a package and returns its groups of trials to time against each
// other, and the names of the benchmarks that lack the swept parameter.
func (w *sweeper) plan(ctx context.Context, flags *target.Flags, builders []toolchain, p *target.Package, dir string) (groups [][]trial, skipped []string, err error) {
	index := map[string]int{}
	for _, b := range builders {
		w.Progress.Set("building %s with %s", p.ImportPath, b.name)
		binary, err := b.BuildTest(ctx, p, dir)
		if err != nil {
			return nil, nil, err
		}
		names, err := binary.Benchmarks(ctx, flags)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range names {
			group, ok := name, true
			if w.Param != "" {
				group, _, ok = cutParam(name, w.Param)
			}
			if !ok {
				skipped = append(skipped, name)
				continue
			}
			if _, ok := index[group]; !ok {
				index[group], groups = len(groups), append(groups, nil)
			}
			groups[index[group]] = append(groups[index[group]], w.vary(trial{
				variant: timing.Variant{Path: binary.Path, Dir: p.Dir, Args: flags.TestArgs(), Benchmark: name},
				row:     row{name: name, origin: origin{pkg: p.ImportPath, toolchain: b.name}},
			})...)
		}
	}
	return groups, skipped, nil
}

// A toolchain is a builder with a name to show.
type toolchain struct {
	target.Builder
	name string
}

// findToolchains resolves versions such as "go1.26.1", which the go command
// fetches, and paths of go commands or of their GOROOTs.
func findToolchains(ctx context.Context, base target.Builder, specs []string) ([]toolchain, error) {
	if len(specs) == 0 {
		version, err := base.GoEnv(ctx, "GOVERSION")
		return []toolchain{{base, version}}, err
	}
	var found []toolchain
	for _, spec := range specs {
		b, err := builderFor(base, spec)
		var name string
		if err == nil {
			name, err = b.GoEnv(ctx, "GOVERSION")
		}
		if err != nil {
			return nil, fmt.Errorf("toolchain %s: %w", spec, err)
		}
		if slices.ContainsFunc(found, func(t toolchain) bool { return t.name == name }) {
			name = fmt.Sprintf("%s#%d", name, len(found)+1)
		}
		found = append(found, toolchain{b, name})
	}
	return found, nil
}

func builderFor(b target.Builder, spec string) (target.Builder, error) {
	if !strings.ContainsAny(spec, `/\`) {
		if strings.HasPrefix(spec, "1.") {
			spec = "go" + spec
		}
		if spec != "local" && !strings.HasPrefix(spec, "go1.") {
			return b, errors.New("want a version such as go1.26.1, the word local, or the path of a go command")
		}
		b.Env = []string{"GOTOOLCHAIN=" + spec}
		return b, nil
	}
	info, err := os.Stat(spec)
	if err != nil {
		return b, err
	}
	if info.IsDir() {
		spec = filepath.Join(spec, "bin", "go")
	}
	b.Env = []string{"GOTOOLCHAIN=local", "GOROOT="}
	b.Command, err = filepath.Abs(spec)
	return b, err
}
