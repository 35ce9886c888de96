package report

import (
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// A Remark is a sentence with a label.
type Remark struct {
	Label, Text string
	// tone is the verdict whose colour it has, if any.
	tone diagnose.Verdict
}

// verdict returns what is said of how a run ended.
func verdict(run *diagnose.Run) (remarks []Remark) {
	if run.Failure != "" && run.Failure != run.Reason {
		remarks = append(remarks, Remark{"Cut short", text.Sentence(run.Failure) + " The report covers what was seen until then.", diagnose.Limited})
	}
	switch run.Verdict {
	case diagnose.Healthy:
		remarks = append(remarks, Remark{"Healthy", healthy(run), run.Verdict})
	case diagnose.Inconclusive:
		remarks = append(remarks, Remark{"Inconclusive", text.Sentence(run.Reason), run.Verdict})
	case diagnose.Limited:
		if run.Scaling != nil && run.Scaling.Spoiled != "" {
			remarks = append(remarks, Remark{"Timing spoiled", text.Sentence(run.Scaling.Spoiled) + " The gains rest on samples alone.", diagnose.Inconclusive})
		}
	}
	return append(remarks, Clues(run)...)
}

// Clues returns what there is to go on when much of a run's loss is unexplained.
func Clues(run *diagnose.Run) (clues []Remark) {
	const most, large = 4, 0.1
	if run.Ledger == nil || run.Ledger.Of(diagnose.Unexplained) < large*max(1, run.Ledger.CPUs-run.Ledger.Of(diagnose.NoDemand)) {
		return nil
	}
	var grew, waits []string
	for _, g := range run.Grew {
		grew = append(grew, fmt.Sprintf("%s (by %s)", g.Function, text.CPUs(g.CPUs)))
	}
	for _, w := range run.Waits[:min(len(run.Waits), most)] {
		waits = append(waits, fmt.Sprintf("%s in %s at %s (%s)", text.Digits(w.Goroutines, 2), w.Function, w.Position, w.Reason))
	}
	if len(grew) > 0 {
		clues = append(clues, Remark{"Slower than on one CPU", text.List(grew, most) + ".", diagnose.Inconclusive})
	}
	if len(waits) > 0 {
		clues = append(clues, Remark{"Goroutines that wait most", text.List(waits, most) + ".", diagnose.Inconclusive})
	}
	return clues
}

func notes(run *diagnose.Run) (remarks []Remark) {
	for _, note := range run.Notes {
		remarks = append(remarks, Remark{Label: "Note", Text: note})
	}
	return remarks
}

func (t *textWriter) remarks(remarks []Remark) {
	styles := map[diagnose.Verdict]func(string) string{
		diagnose.Healthy: t.colors.Green, diagnose.Inconclusive: t.colors.Yellow, diagnose.Limited: t.colors.Red, "": t.colors.Dim,
	}
	for _, r := range remarks {
		t.labelled(r.Label, styles[r.tone], r.Text)
	}
}
