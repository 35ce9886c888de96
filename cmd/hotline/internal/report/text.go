package report

import (
	"fmt"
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

func (t *textWriter) run(r *diagnose.Report, index int, title string) {
	run := &r.Runs[index]
	fmt.Fprintf(t, "%s  %s\n", t.colors.Bold(terminal.Printable(title)), headline(r, index))
	t.instance(r, run)
	t.curve(run.Scaling)

	t.ledger(run.Ledger)
	for n, item := range Items(r, index) {
		t.finding(n+1, item)
	}
	t.predictions(r, index)

	t.WriteString("\n")
	t.remarks(verdict(run))
	t.paragraph("", accounting(run))
	t.remarks(notes(run))
}

// curve gives the speed-up at each timed point, if there are more than the headline's two.
func (t *textWriter) curve(s *diagnose.Scaling) {
	if s == nil || len(s.Points) <= 2 {
		return
	}
	var points []string
	for _, p := range s.Points[1 : len(s.Points)-1] {
		points = append(points, fmt.Sprintf("%.1fx on %d", s.Points[0].NsPerOp/p.NsPerOp, p.CPUs))
	}
	fmt.Fprintf(t, "On the way: %s CPUs.\n", strings.Join(points, ", "))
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
	if l := run.Ledger; l != nil && l.Modelled {
		s := fmt.Sprintf("it is predicted to turn %s of the CPUs that it has work for into throughput.", text.Percent(l.Of(diagnose.Work)/(l.CPUs-l.Of(diagnose.NoDemand))))
		if l.Of(diagnose.NoDemand) >= large*l.CPUs {
			s += fmt.Sprintf(" It has nothing for %s to do.", text.CPUs(l.Of(diagnose.NoDemand)))
		}
		return s
	}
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

// cause names an item's cause, and says if it is an opportunity.
func (item Item) cause() string {
	cause := words.Cause(item.Cause)
	if item.Kind != "" {
		cause += " (" + string(item.Kind) + ")"
	}
	if item.Opportunity {
		cause += " (opportunity)"
	}
	return cause
}

// SplitAdvice returns a finding's advice, and apart from it the command that it ends in, if any.
func SplitAdvice(f *diagnose.Finding) (advice, command string) {
	if advice, command, ok := strings.Cut(f.Advice, ": hotline "); ok {
		return advice + ":", "hotline " + command
	}
	return f.Advice, ""
}

func (t *textWriter) finding(n int, item Item) {
	f, color := item.Finding, t.colors.Red
	if item.Opportunity {
		color = t.colors.Yellow
	}
	fmt.Fprintf(t, "\n%d. %s  %s   %s\n", n, color(item.cause()), t.colors.Bold(terminal.Printable(f.Subject)), costOf(f))
	t.parties(f)
	const indent = "   "
	t.paragraph(indent, f.Summary)
	for _, detail := range f.Details {
		t.paragraph(indent, detail)
	}
	// A command gets a line of its own, so that it can be copied.
	advice, command := SplitAdvice(f)
	t.paragraph(indent, advice)
	if command != "" {
		fmt.Fprintf(t, "%s  %s\n", indent, t.colors.Bold(terminal.Printable(command)))
	}
	if f.Snippet != "" && n == 1 {
		t.WriteString("\n")
		for line := range strings.SplitSeq(strings.ReplaceAll(f.Snippet, "\t", "    "), "\n") {
			t.WriteString(strings.TrimRight(indent+"    "+line, " ") + "\n")
		}
	}
}

func costOf(f *diagnose.Finding) string {
	if f.TransfersPerOp > 0 && f.Gain == 0 {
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
	if f.Seen.Predicted {
		parts = append(parts, "modelled")
	}
	return strings.Join(parts, ", ")
}

func (t *textWriter) labelled(label string, style func(string) string, s string) {
	wrapped := text.Paragraph(terminal.Printable(label+": "+s), "", "  ", textWidth)
	t.WriteString(strings.Replace(wrapped, label+":", style(label+":"), 1))
}

func (t *textWriter) paragraph(indent, s string) {
	if s != "" {
		t.WriteString(text.Paragraph(terminal.Printable(s), indent, indent, textWidth))
	}
}
