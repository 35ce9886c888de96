package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/baseline"
)

// baselineFlags compare a report with a baseline of accepted contention.
type baselineFlags struct {
	read, write string // files; write is "true" for the one that is read
	accepted    *baseline.Baseline
}

func (b *baselineFlags) declare(fs *flag.FlagSet) {
	fs.StringVar(&b.read, "baseline", "", "with -check, fail only on findings that are new or clearly worse than in `file`")
	fs.BoolFunc("write-baseline", "accept the findings: write them to the -baseline file, or to the file that follows", func(s string) error {
		if b.write = s; s == "false" {
			b.write = ""
		}
		return nil
	})
}

// withBaselineFile lets -write-baseline take a file, as its next word, where
// there is no -baseline to name one.
func withBaselineFile(parse func(*flag.FlagSet, []string) ([]string, error)) func(*flag.FlagSet, []string) ([]string, error) {
	return func(fs *flag.FlagSet, args []string) ([]string, error) {
		is := func(name string) func(string) bool {
			return func(arg string) bool { return arg == "-"+name || arg == "--"+name }
		}
		named := slices.ContainsFunc(args, func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return is("baseline")(name)
		})
		if i := slices.IndexFunc(args, is("write-baseline")); i >= 0 && !named && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			args = slices.Replace(slices.Clone(args), i, i+2, args[i]+"="+args[i+1])
		}
		return parse(fs, args)
	}
}

// load reads the baseline, if there is one yet, so that a mistake in it is reported before
// anything is measured.
func (b *baselineFlags) load() error {
	if b.write == "true" && b.read != "" {
		b.write = b.read
	} else if b.write == "true" || strings.HasSuffix(b.write, "...") { // It took the packages.
		return usagef("-write-baseline needs a file: -write-baseline FILE")
	}
	if b.write != "" && b.read != "" && b.write != b.read {
		return usagef("-baseline and -write-baseline name different files")
	}
	name := cmp.Or(b.write, b.read)
	if name == "" {
		return nil
	}
	if _, err := atomicfile.Check(name); err != nil && b.write != "" {
		return fmt.Errorf("-write-baseline %s: %w", name, err)
	}
	var err error
	if b.accepted, err = baseline.ReadFile(name); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if b.write == "" {
		return fmt.Errorf("there is no baseline %s: make it by adding -write-baseline", name)
	}
	return nil
}

// fit takes -cores and -line from the baseline, and refuses different values.
func (b *baselineFlags) fit(e *engineFlags) error {
	if b.accepted == nil {
		return nil
	}
	if e.given("cores") == "" {
		e.model.Cores = b.accepted.Cores
	}
	if e.given("line") == "" {
		e.model.LineSize = b.accepted.LineSize
	}
	return b.accepted.Fits(e.model.Cores, e.model.LineSize)
}

// apply writes the baseline if that was asked for, and compares the report with it.
func (b *baselineFlags) apply(std stdio, r *diagnose.Report) error {
	if b.write != "" {
		if failure(r) != nil {
			fmt.Fprintf(std.err, "hotline: %s was not written, because the run failed\n", b.write)
			return nil
		}
		accepted, err := baseline.Accept(r, b.accepted)
		if err == nil {
			err = atomicfile.Write(b.write, accepted.Encode)
		}
		if err != nil {
			return err
		}
		b.accepted = accepted
		fmt.Fprintf(std.err, "hotline: wrote %s\n", b.write)
	}
	if b.accepted == nil {
		return nil
	}
	if drift := b.accepted.Drift(r); drift != "" {
		fmt.Fprintf(std.err, "hotline: %s\n", drift)
	}
	return b.accepted.Compare(r)
}
