package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/baseline"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

func modelHeadline(run *diagnose.Run) string {
	m := run.Model
	text := fmt.Sprintf("modelled on %d cores with %d-byte lines", run.CPUs, m.LineSize)
	if m.Nodes > 1 {
		text += fmt.Sprintf(", in %d nodes", m.Nodes)
	}
	if m.Speedup > 0 {
		return fmt.Sprintf("predicted %s of an ideal %.0fx (%s to %s), %s", Times(m.Speedup),
			run.Ledger.CPUs-run.Ledger.Of(diagnose.NoDemand), Times(m.SpeedupLow), Times(m.SpeedupHigh), strings.Replace(text, " cores", " cores of "+terminal.Printable(m.Machine), 1))
	}
	if m.Ops == 0 {
		return text + "; an operation is 1000 memory accesses and calls"
	}
	return fmt.Sprintf("%s, %d operations", text, m.Ops)
}

// Times writes a predicted factor, with the two digits that it deserves.
func Times(x float64) string { return text.TwoDigits(x) + "x" }

// predictions writes a run's predictions, after its findings.
func (t *textWriter) predictions(r *diagnose.Report, index int) {
	for i := range r.Predictions {
		if p := &r.Predictions[i]; p.Run == index {
			fmt.Fprintf(t, "\n%s false sharing  %s   %s line transfers an operation\n",
				t.colors.Yellow("Predicted "+p.When+":"), t.colors.Bold(terminal.Printable(p.Subject)), text.TwoDigits(p.TransfersPerOp))
			t.parties(&p.Finding)
			t.paragraph("   ", "This is not a finding: it does not happen in the layout that was modelled.")
			t.paragraph("   ", p.Advice)
		}
	}
}

// comparison ends a report that was held against a baseline.
func (t *textWriter) comparison(r *diagnose.Report) {
	if r.Baseline == nil {
		return
	}
	t.WriteString("\n")
	switch r.Baseline.Verdict {
	case diagnose.Healthy:
		t.labelled("Baseline", t.colors.Green, "nothing is new or clearly worse.")
	case diagnose.Inconclusive:
		t.labelled("Baseline", t.colors.Yellow, "cannot tell, because of the inconclusive runs above.")
	case diagnose.Limited:
		t.labelled("Baseline", t.colors.Red, "contention is new or clearly worse. Cure it, or accept it with -write-baseline.")
	}
	row := func(status string, run int, cause diagnose.Cause, subject, counts string) {
		where := cmp.Or(r.Runs[run].Benchmark, r.Runs[run].Package)
		t.WriteString(terminal.Printable(strings.TrimRight(fmt.Sprintf("  %-6s  %s  %s in %s  %s", status, words.Cause(cause), subject, where, counts), " ")) + "\n")
	}
	for _, f := range baseline.Counted(r) {
		if f.Baseline.Status != diagnose.StatusKnown {
			row(string(f.Baseline.Status), f.Run, f.Cause, f.Subject, change(f))
		}
	}
	for _, gone := range r.Baseline.Gone {
		row("gone", gone.Run, gone.Cause, gone.Subject, "")
	}
}

// change writes a finding's counts beside the baseline's.
func change(f *diagnose.Finding) string {
	s := fmt.Sprintf("%s -> %s transfers", text.TwoDigits(f.Baseline.TransfersPerOp), text.TwoDigits(f.TransfersPerOp))
	if f.Model.WaitTicks > 0 {
		s += fmt.Sprintf(" and %s -> %s ticks of waiting", text.TwoDigits(f.Baseline.WaitTicks), text.TwoDigits(f.Model.WaitTicks))
	}
	return s + " an operation"
}
