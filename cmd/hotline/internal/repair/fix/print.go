package fix

import (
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

// WriteJSON writes the report, with the fixes as one more field.
func (r *Result) WriteJSON(w io.Writer) error {
	return text.JSON(w, struct {
		*diagnose.Report
		Fixes []*Fix `json:"fixes"`
	}{r.Report, r.Fixes})
}

// WriteText writes what came of each finding. "git apply" skips all but the
// diffs, so it accepts the whole text. The current directory is cwd.
func (r *Result) WriteText(w io.Writer, cwd string) error {
	p := &printer{Result: r, colors: terminal.ColorsFor(w), cwd: cwd}
	for i, f := range r.Report.Findings {
		at := slices.IndexFunc(r.Fixes, func(fix *Fix) bool { return fix.Finding == i })
		if at < 0 && f.Cause == diagnose.FalseSharing {
			continue // another finding's fix covers it
		}
		p.heading(f)
		if at >= 0 {
			p.fix(r.Fixes[at])
		} else {
			p.advice(f)
		}
		p.WriteString("\n")
	}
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

func (p *printer) heading(f diagnose.Finding) {
	p.count++
	cause := strings.ReplaceAll(string(f.Cause), "-", " ")
	if f.Kind != "" {
		cause += " (" + string(f.Kind) + ")"
	}
	fmt.Fprintf(&p.Builder, "%d. %s  %s  in %s\n", p.count, cause, p.colors.Bold(terminal.Printable(f.Subject)), terminal.Printable(p.Report.Runs[f.Run].Benchmark))
}

func (p *printer) advice(f diagnose.Finding) {
	p.say("Not changed: padding does not fix this.\n%s", strings.TrimSpace(f.Summary+"\n"+f.Advice))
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
	p.say("Change: %s. It adds %d bytes to %s.", f.Change, f.BytesAdded, f.Object)
	if t := f.Transfers; t != nil {
		p.say("Verified in the model: cache-line transfers fall from %.3g to %.3g per operation.", t.Before, t.After)
	} else {
		p.say("Verified: %.2fx faster, %s -> %s ns/op (99%% interval %.2fx to %.2fx, %d rounds).",
			f.Speedup, text.Number(f.NsPerOpBefore), text.Number(f.NsPerOpAfter), f.Low, f.High, f.Rounds)
	}
	p.caveat(f)
	if len(f.Tested) > 0 {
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
	for _, run := range p.Report.Runs {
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
		fmt.Fprintf(&p.Builder, "Wrote %s. Run 'hotline vet' in CI to keep the layout.\n", strings.Join(names, ", "))
	case p.refused:
	case len(p.edited) > 0:
		p.WriteString("No file was changed. Pass -w to write the change, or pipe this text to 'git apply'.\n")
	case p.Report.Verdict == diagnose.Healthy:
		p.WriteString("Healthy: no false sharing to fix. No file was changed.\n")
	default:
		p.WriteString("No file was changed.\n")
	}
}
