package target

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
)

// Command returns a command that runs a test binary as "go test" would: in its
// package's directory, with the user's flags. The arguments in args override
// theirs.
func (b *Binary) Command(ctx context.Context, f *Flags, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Path, f.TestArgs(args...)...)
	cmd.Dir = b.Package.Dir
	return cmd
}

// TestArgs returns the arguments of a test binary: the user's test flags, then
// args, then what followed -args.
func (f *Flags) TestArgs(args ...string) []string {
	return slices.Concat([]string{"-test.paniconexit0", "-test.timeout=10m"}, f.Test, args, f.Args)
}

// Benchmarks returns the full names of the benchmarks and sub-benchmarks that
// f.Bench selects. Sub-benchmarks exist only at run time, so it runs each once.
func (b *Binary) Benchmarks(ctx context.Context, f *Flags) ([]string, error) {
	// In test2json mode the names come marked, whatever else is printed.
	out, err := b.Command(ctx, f.WithoutProfiles(), "-test.run=^$", "-test.bench="+f.Bench,
		"-test.benchtime=1x", "-test.count=1", "-test.v=test2json").CombinedOutput()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		out = bytes.Map(dropFraming, out)
		return nil, fmt.Errorf("the benchmarks of %s failed (%w):\n%s", b.Package.ImportPath, err, bytes.TrimSpace(out))
	}
	return timedBenchmarks(string(out)), nil
}

func dropFraming(r rune) rune {
	if r == '\x16' {
		return -1
	}
	return r
}

// A benchmark starts with its name, and a result is followed by an empty one.
var benchmarkMark = regexp.MustCompile("\x16=== (?:RUN +(Benchmark\\S*)|NAME +\r?\n)")

// timedBenchmarks returns the benchmarks in a test binary's output that gave a
// result. The others were skipped, or ran only to find their sub-benchmarks.
func timedBenchmarks(output string) []string {
	var names []string
	var running string
	for _, m := range benchmarkMark.FindAllStringSubmatch(output, -1) {
		if m[1] == "" && running != "" {
			names = append(names, running)
		}
		running = m[1]
	}
	return names
}
