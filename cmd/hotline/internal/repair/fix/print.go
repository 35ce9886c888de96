package fix

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
)

// WriteJSON writes the report, with the fixes, their total gain and the diagnosis after them.
func (r *Result) WriteJSON(w io.Writer) error {
	return text.JSON(w, struct {
		*diagnose.Report
		Fixes  []*Fix           `json:"fixes"`
		Totals []Total          `json:"totals,omitempty"`
		After  *diagnose.Report `json:"after,omitempty"`
	}{r.Report, r.Fixes, r.Totals, r.After})
}

// WriteText writes the changes, their total gain and what is left. "git apply" skips
// all but the diffs, so it accepts the whole text. The current directory is cwd.
func (r *Result) WriteText(w io.Writer, cwd string) error {
	p := &printer{Result: r, colors: terminal.ColorsFor(w), cwd: cwd}
	for _, fix := range r.Fixes {
		if fix.Verified {
			p.heading(fix.problem)
			p.fix(fix)
			p.WriteString("\n")
		}
	}
	p.totals()
	p.left()
	p.summary()
	_, err := io.WriteString(w, p.String())
	return err
}

type printer struct {
	strings.Builder
	*Result
	colors terminal.Colors
	cwd    string
	count  int
}

// say writes indented lines. No text from the program can then pass for a diff.
func (p *printer) say(format string, args ...any) {
	for line := range strings.Lines(terminal.Printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\r\n", "\n"))) {
		p.WriteString(strings.TrimRight("   "+line, " \n") + "\n")
	}
}

func (p *printer) totals() {
	for _, t := range p.Totals {
		name := terminal.Printable(t.Benchmark)
		switch {
		case t.Transfers != nil:
			fmt.Fprintf(&p.Builder, "In all, %s goes from %.3g to %.3g modelled cache-line transfers per operation.\n\n", name, t.Transfers.Before, t.Transfers.After)
		case t.Speedup > 0:
			fmt.Fprintf(&p.Builder, "In all, %s is %.2fx as fast (99%% interval %.2fx to %.2fx).\n\n", name, t.Speedup, t.Low, t.High)
		default:
			fmt.Fprintf(&p.Builder, "The total gain in %s could not be measured:\n", name)
			p.say("%s\n\n", t.Reason)
		}
	}
}

// latest returns the last diagnosis that was made.
func (r *Result) latest() *diagnose.Report { return cmp.Or(r.After, r.Report) }

func (p *printer) left() {
	if p.unknown != nil {
		p.WriteString("The changed code could not be diagnosed, so what is left is not known:\n")
		p.say("%v\n\n", p.unknown)
		return
	}
	left := slices.DeleteFunc(problems(p.latest()), p.covered)
	switch {
	case p.After != nil && len(left) > 0:
		p.WriteString("Left for you, as measured with the changes:\n\n")
	case p.After != nil && p.After.Verdict == diagnose.Healthy:
		p.WriteString("With the changes, nothing else was found.\n")
	}
	for _, problem := range left {
		p.heading(problem)
		if i := slices.IndexFunc(p.Fixes, func(fix *Fix) bool { return fix.problem == problem }); i >= 0 {
			p.fix(p.Fixes[i])
		} else {
			p.unmatched(problem.found)
		}
		if !problem.isPadded() {
			p.advice(problem.found)
		}
		p.WriteString("\n")
	}
}

func (p *printer) unmatched(f *diagnose.Finding) {
	if pkg := p.original.Find(f.ImportPath); pkg != nil && !codebase.IsOwn(pkg) {
		p.say("Not changed: the code is in %s, and fix rewrites only your own.", f.ImportPath)
	} else {
		p.say("Not changed: none of fix's rewrites is for such code.")
	}
}

func (p *printer) heading(problem problem) {
	f := problem.found
	p.count++
	cause := strings.ReplaceAll(string(f.Cause), "-", " ")
	if f.Kind != "" {
		cause += " (" + string(f.Kind) + ")"
	}
	fmt.Fprintf(&p.Builder, "%d. %s  %s  in %s\n", p.count, cause, p.colors.Bold(terminal.Printable(f.Subject)), terminal.Printable(problem.run().Benchmark))
}

func (p *printer) advice(f *diagnose.Finding) {
	p.say("%s", strings.TrimSpace(f.Summary+"\n"+f.Advice))
	if f.Snippet != "" {
		p.say("\n\t%s", strings.ReplaceAll(strings.TrimSpace(f.Snippet), "\n", "\n\t"))
	}
}

func (p *printer) fix(f *Fix) {
	if !f.Verified {
		if f.Change != "" {
			p.say("Tried: %s.", f.Change)
		}
		p.say("Not changed: %s", f.Reason)
		p.caveat(f)
		return
	}
	if f.Object != "" && f.BytesAdded > 0 {
		p.say("Change: %s. It adds %d bytes to %s.", f.Change, f.BytesAdded, f.Object)
	} else {
		p.say("Change: %s.", f.Change)
	}
	if t := f.Transfers; t != nil {
		p.say("Verified in the model: cache-line transfers fall from %.3g to %.3g per operation.", t.Before, t.After)
		if f.Predicted {
			p.say("Predicted: %sx faster (%sx to %sx).", text.TwoDigits(f.Speedup), text.TwoDigits(f.Low), text.TwoDigits(f.High))
		}
	} else {
		p.say("Verified: %.2fx faster, %s -> %s ns/op (99%% interval %.2fx to %.2fx, %d rounds).",
			f.Speedup, text.Number(f.NsPerOpBefore), text.Number(f.NsPerOpAfter), f.Low, f.High, f.Rounds)
	}
	p.caveat(f)
	if len(f.Tested) > 0 && f.Pattern != "" {
		p.say("Tests pass with the change, also under -race: %s.", strings.Join(f.Tested, ", "))
	} else if len(f.Tested) > 0 {
		p.say("Tests pass with the change: %s.", strings.Join(f.Tested, ", "))
	} else {
		p.say("No test ran with the change: there are none, or -skip matched them all.")
	}
	for _, warning := range f.Warnings {
		p.say("Warning: %s.", warning)
	}
	if f.Upstream != "" {
		p.upstream(f)
		return
	}
	if f.Dir != p.cwd && !f.Written {
		p.say("The diff applies in %s.", f.Dir)
	}
	p.WriteString("\n")
	p.diff(f.Diff)
}

func (p *printer) caveat(f *Fix) {
	if f.Caveat != "" {
		p.say("Note: %s.", strings.TrimSuffix(f.Caveat, "."))
	}
}

func (p *printer) upstream(f *Fix) {
	project := f.Upstream
	if project == codebase.StandardLibrary {
		project = "Go's standard library"
	}
	p.say("The code belongs to %s: the change was checked on a temporary copy, without that project's tests. Send the diff upstream.", project)
	if f.Workaround != "" {
		p.say("Until then: %s", strings.ToLower(f.Workaround[:1])+f.Workaround[1:])
	}
	p.WriteString("\n")
	if slices.ContainsFunc(p.Fixes, func(other *Fix) bool { return other.Verified && other.Upstream != f.Upstream }) {
		p.say("%s", f.Diff) // one tree cannot take both
	} else {
		p.diff(f.Diff)
	}
}

func (p *printer) diff(text string) {
	if !p.colors {
		p.WriteString(text)
		return
	}
	for line := range strings.Lines(text) {
		switch line = terminal.Printable(strings.TrimRight(line, "\r\n")); {
		case strings.HasPrefix(line, "+"):
			line = p.colors.Green(line)
		case strings.HasPrefix(line, "-"):
			line = p.colors.Red(line)
		}
		p.WriteString(line + "\n")
	}
}

func (p *printer) summary() {
	for _, run := range p.latest().Runs {
		if run.Verdict == diagnose.Inconclusive {
			fmt.Fprintf(&p.Builder, "%s could not be judged: %s\n", terminal.Printable(run.Benchmark), terminal.Printable(run.Reason))
		}
	}
	switch {
	case slices.ContainsFunc(p.Fixes, func(f *Fix) bool { return f.Written }):
		var names []string
		for _, name := range slices.Sorted(maps.Keys(p.edited)) {
			if rel, ok := under(p.cwd, name); ok {
				name = rel
			}
			names = append(names, name)
		}
		fmt.Fprintf(&p.Builder, "Wrote %s.", strings.Join(names, ", "))
		if slices.ContainsFunc(p.Fixes, func(f *Fix) bool { return f.Written && f.Pattern == "" }) {
			p.WriteString(" Run 'hotline vet' in CI to keep the layout.")
		}
		p.WriteString("\n")
	case p.refused:
	case len(p.edited) > 0:
		p.WriteString("No file was changed. Pass -w to write the change, or pipe this text to 'git apply'.\n")
	case p.Report.Verdict == diagnose.Healthy && len(p.Report.Opportunities) == 0:
		p.WriteString("Healthy: nothing to fix. No file was changed.\n")
	default:
		p.WriteString("No file was changed.\n")
	}
}
