package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

const textWidth = 100

// A textWriter lays out a report for a terminal.
type textWriter struct {
	strings.Builder
	colors terminal.Colors
}

// Text writes a report for a person.
func Text(w io.Writer, r *diagnose.Report, colors terminal.Colors) error {
	t := &textWriter{colors: colors}
	for i := range r.Runs {
		if i > 0 {
			t.WriteString("\n")
		}
		t.run(r, i)
	}
	t.comparison(r)
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *textWriter) run(r *diagnose.Report, index int) {
	run := &r.Runs[index]
	title := cmp.Or(run.Benchmark, run.Program, run.Package, "profile")
	if run.Benchmark != "" && slices.ContainsFunc(r.Runs, func(other diagnose.Run) bool { return other.Package != run.Package }) {
		title = run.Package + " " + title
	}
	fmt.Fprintf(t, "%s  %s\n", t.colors.Bold(terminal.Printable(title)), headline(r, index))

	t.ledger(run.Ledger)
	for n, item := range Items(r, index) {
		t.finding(n+1, item)
	}
	t.predictions(r, index)

	t.WriteString("\n")
	if run.Failure != "" && run.Failure != run.Reason {
		t.labelled("Cut short", t.colors.Red, sentence(run.Failure)+" The report covers what was seen until then.")
	}
	switch run.Verdict {
	case diagnose.Healthy:
		t.labelled("Healthy", t.colors.Green, healthy(run))
	case diagnose.Inconclusive:
		t.labelled("Inconclusive", t.colors.Yellow, sentence(run.Reason))
	case diagnose.Limited:
		if run.Scaling != nil && run.Scaling.Spoiled != "" {
			t.labelled("Timing spoiled", t.colors.Yellow, sentence(run.Scaling.Spoiled)+" The gains rest on samples alone.")
		}
	}
	t.clues(run)
	t.paragraph("", accounting(run))
	for _, note := range run.Notes {
		t.labelled("Note", t.colors.Dim, note)
	}
	for _, spot := range run.BlindSpots {
		t.labelled("Not seen", t.colors.Dim, sentence(spot))
	}
}

// headline sums up what was measured.
func headline(r *diagnose.Report, index int) string {
	run, profile := &r.Runs[index], &r.Recording.Runs[index].Profile
	if run.Model != nil {
		return modelHeadline(run)
	}
	if s := run.Scaling; s != nil {
		one, all := s.Points[0], s.Points[len(s.Points)-1]
		return fmt.Sprintf("1 CPU %s -> %d CPUs %s: %.1fx of an ideal %.1fx", Rate(one.NsPerOp), all.CPUs, Rate(all.NsPerOp), s.Speedup, s.Ideal)
	}
	if profile.Wall <= 0 || run.CPUs == 0 {
		return fmt.Sprintf("%d samples", run.Samples)
	}
	return fmt.Sprintf("%.1f of %d CPUs busy for %.1f s, %d samples", profile.CPU.Seconds()/profile.Wall.Seconds(), run.CPUs, profile.Wall.Seconds(), run.Samples)
}

// Rate writes the operations a second that a time for one comes to: "3.3M/s".
func Rate(nsPerOp float64) string {
	rate, unit := 1e9/nsPerOp, ""
	for _, larger := range []string{"k", "M", "G"} {
		if rate >= 1000 {
			rate, unit = rate/1000, larger
		}
	}
	if rate >= 100 {
		return fmt.Sprintf("%.0f%s/s", rate, unit)
	}
	return fmt.Sprintf("%.1f%s/s", rate, unit)
}

func accounting(run *diagnose.Run) string {
	var parts, causes []string
	for _, c := range run.RuledOut {
		if c == diagnose.Lock {
			c += "s"
		}
		causes = append(causes, words.Cause(c))
	}
	if len(causes) > 0 {
		parts = append(parts, "Ruled out: "+strings.Join(causes, ", ")+".")
	}
	return strings.Join(parts, " ")
}

func healthy(run *diagnose.Run) string {
	const large = 0.1
	if l := run.Ledger; l != nil && l.Of(diagnose.NoDemand) >= large*l.CPUs {
		return fmt.Sprintf("no work waited while CPUs were idle. It had nothing for %s to do, so this says nothing of a heavier load.", text.CPUs(l.Of(diagnose.NoDemand)))
	}
	return "goroutines ran side by side, and nothing that was checked holds them back."
}

// An Item is a finding or an opportunity.
type Item struct {
	*diagnose.Finding
	Opportunity bool
}

// Items returns the findings and opportunities of one run, or with a negative
// index of all. The findings come first, and within each the largest gain.
func Items(r *diagnose.Report, index int) (items []Item) {
	for i := range r.Findings {
		items = append(items, Item{&r.Findings[i], false})
	}
	for i := range r.Opportunities {
		items = append(items, Item{&r.Opportunities[i], true})
	}
	items = slices.DeleteFunc(items, func(item Item) bool { return index >= 0 && item.Run != index })
	return items
}

func (t *textWriter) finding(n int, item Item) {
	f, cause, color := item.Finding, words.Cause(item.Cause), t.colors.Red
	if item.Opportunity {
		cause, color = cause+" (opportunity)", t.colors.Yellow
	}
	if f.Kind != "" {
		cause += " (" + string(f.Kind) + ")"
	}
	fmt.Fprintf(t, "\n%d. %s  %s   %s\n", n, color(cause), t.colors.Bold(terminal.Printable(f.Subject)), costOf(f))
	t.parties(f)
	const indent = "   "
	t.paragraph(indent, f.Summary)
	for _, detail := range f.Details {
		t.paragraph(indent, detail)
	}
	// A command gets a line of its own, so that it can be copied.
	advice, command, ok := strings.Cut(f.Advice, ": hotline ")
	if ok {
		advice += ":"
	}
	t.paragraph(indent, advice)
	if ok {
		fmt.Fprintf(t, "%s  %s\n", indent, t.colors.Bold("hotline "+terminal.Printable(command)))
	}
	if f.Snippet != "" && n == 1 {
		t.WriteString("\n")
		for line := range strings.SplitSeq(strings.ReplaceAll(f.Snippet, "\t", "    "), "\n") {
			t.WriteString(strings.TrimRight(indent+"    "+line, " ") + "\n")
		}
	}
}

func costOf(f *diagnose.Finding) string {
	if f.TransfersPerOp > 0 {
		return fmt.Sprintf("%s line transfers an operation, modelled", text.TwoDigits(f.TransfersPerOp))
	}
	var parts []string
	if f.Share >= 0.005 {
		parts = append(parts, fmt.Sprintf("%.0f%% of CPU time", 100*f.Share))
	}
	if f.Idle >= 0.05 {
		parts = append(parts, fmt.Sprintf("%.1f CPUs idle", f.Idle))
	}
	if f.Gain > 1 {
		parts = append(parts, fmt.Sprintf("roughly %.1fx to gain", f.Gain))
	}
	return strings.Join(parts, ", ")
}

func sentence(s string) string { return strings.TrimSuffix(s, ".") + "." }

func (t *textWriter) labelled(label string, style func(string) string, text string) {
	wrapped := wrap(label+": "+terminal.Printable(text), "", "  ")
	t.WriteString(style(label+":") + wrapped[len(label)+1:])
}

func (t *textWriter) paragraph(indent, text string) {
	if text != "" {
		t.WriteString(wrap(terminal.Printable(text), indent, indent))
	}
}

// wrap fills text to the report's width. Text that has lines of its own keeps them.
func wrap(text, first, rest string) string {
	if strings.Contains(text, "\n") {
		return first + strings.ReplaceAll(text, "\n", "\n"+rest) + "\n"
	}
	var b strings.Builder
	line, empty := first, true
	for word := range strings.FieldsSeq(text) {
		switch {
		case empty:
			line += word
		case len(line)+1+len(word) > textWidth:
			b.WriteString(line + "\n")
			line = rest + word
		default:
			line += " " + word
		}
		empty = false
	}
	return b.String() + line + "\n"
}
