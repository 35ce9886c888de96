package cli

import (
	"errors"
	"flag"
	"io"
	"os"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/pprof"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/sarif"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/web"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// outputFlags are the flags of every command that ends in a diagnosis.
type outputFlags struct {
	json, check bool
	files       []*fileOutput
	baseline    baselineFlags // declared by the commands that can model
	printer     report.Printer
}

// A fileOutput is a flag that writes the diagnosis to a file in some format.
type fileOutput struct {
	flag, usage string
	write       func(io.Writer, *diagnose.Report) error
	name        string
}

func (o *outputFlags) declare(fs *flag.FlagSet) {
	fs.BoolVar(&o.json, "json", false, "print the report as JSON; the target's output goes to stderr")
	fs.BoolVar(&o.check, "check", false, "exit with 1 if there are findings, and 3 if the verdict is inconclusive")
	o.files = []*fileOutput{
		{flag: "html", usage: "write the report as one self-contained web page to `file`", write: web.Write},
		{flag: "markdown", usage: "write the report as Markdown, for a pull request or a job's summary, to `file`", write: report.Markdown},
		{flag: "pprof", usage: "write a profile with field and cause as labels to `file`", write: pprof.Write},
		{flag: "sarif", usage: "write the findings as SARIF, for code scanning, to `file`", write: writeSARIF},
		{flag: "save", usage: "save the recording in `file`, for 'hotline report'", write: func(w io.Writer, r *diagnose.Report) error { return r.Recording.Encode(w) }},
	}
	for _, f := range o.files {
		fs.StringVar(&f.name, f.flag, "", f.usage)
	}
}

func writeSARIF(w io.Writer, r *diagnose.Report) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return report.SARIF(w, r, sarif.Root(dir))
}

// verify reads the baseline, so that a mistake in it is reported before anything is measured.
func (o *outputFlags) verify() error { return o.baseline.load() }

// targetOutput returns where the target's standard output goes.
func (o *outputFlags) targetOutput(std stdio) io.Writer {
	if o.json {
		return std.err
	}
	return std.out
}

func (o *outputFlags) writeFiles(r *diagnose.Report) error {
	var errs []error
	for _, f := range o.files {
		if f.name != "" {
			errs = append(errs, atomicfile.Write(f.name, func(w io.Writer) error { return f.write(w, r) }))
		}
	}
	return errors.Join(errs...)
}

// write prints a report and writes the files that were asked for. If one output fails, the
// others are still written.
func (o *outputFlags) write(std stdio, r *diagnose.Report) error {
	errs := []error{o.baseline.apply(std, r), o.writeFiles(r)}
	if o.json {
		return errors.Join(append(errs, text.JSON(std.out, r))...)
	}
	return errors.Join(append(errs, o.printTo(std).Finish(r))...)
}

func (o *outputFlags) printTo(std stdio) *report.Printer {
	o.printer.Out, o.printer.Colors = std.out, terminal.ColorsFor(std.out)
	return &o.printer
}

// printEach makes the engine print each of several results as it comes.
func (o *outputFlags) printEach(std stdio, opts *engine.Options) {
	if o.json {
		return
	}
	opts.Measured = func(rec *evidence.Recording, all []target.Test) {
		if len(all) > 1 {
			packages := slices.ContainsFunc(all, func(t target.Test) bool { return t.Package.ImportPath != all[0].Package.ImportPath })
			_ = o.printTo(std).Next(report.Of(rec), packages) // an output that fails does so at the end too
		}
	}
}

// finish diagnoses a new recording, writes the report, and returns the
// command's outcome.
func (o *outputFlags) finish(std stdio, rec *evidence.Recording) error {
	r := report.Of(rec)
	if err := o.write(std, r); err != nil {
		return err
	}
	if err := failure(r); err != nil {
		return err
	}
	return o.checked(r)
}

// failure returns the first way in which a target failed, if any did.
func failure(r *diagnose.Report) error {
	for _, run := range r.Runs {
		if run.Failure != "" {
			return errors.New(run.Failure)
		}
	}
	return nil
}

// checked returns the outcome that -check gives a report.
func (o *outputFlags) checked(r *diagnose.Report) error {
	verdict := r.Verdict
	if r.Baseline != nil {
		verdict = r.Baseline.Verdict
	}
	switch {
	case o.check && verdict == diagnose.Limited:
		return exitStatus(exitCheckFailed)
	case o.check && verdict == diagnose.Inconclusive:
		return exitStatus(exitInconclusive)
	}
	return nil
}
