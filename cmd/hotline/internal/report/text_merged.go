package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// merged sums up several recordings, and returns the runs that show their findings best.
func (t *textWriter) merged(r *diagnose.Report) (shown []int) {
	const mostRows, mostShown = 20, 5
	verdicts := map[diagnose.Verdict]int{}
	for i := range r.Runs {
		verdicts[r.Runs[i].Verdict]++
	}
	fmt.Fprintf(t, "%s  %d limited, %d inconclusive, %d healthy\n", t.colors.Bold(text.Plural(len(r.Runs), "run")),
		verdicts[diagnose.Limited], verdicts[diagnose.Inconclusive], verdicts[diagnose.Healthy])
	rows := r.Recurring[:min(len(r.Recurring), mostRows)]
	if len(rows) > 0 {
		table := [][]string{{"CPUs", "cause", "subject", "program", "runs", "processes", "hosts", "when (UTC)"}}
		for _, c := range rows {
			table = append(table, []string{
				fmt.Sprintf("%.1f", c.CPUs), string(c.Cause), terminal.Printable(c.Subject), terminal.Printable(c.Program),
				fmt.Sprint(len(c.Runs)), fmt.Sprint(c.Processes), fmt.Sprint(c.Hosts), span(c.First, c.Last),
			})
			if !slices.Contains(shown, c.Runs[0]) {
				shown = append(shown, c.Runs[0])
			}
		}
		fmt.Fprintf(t, "\n%s\n", strings.Join(text.Align(table), "\n"))
	}
	for i := range r.Runs {
		if len(r.Runs) <= mostShown && !slices.Contains(shown, i) && r.Runs[i].Verdict != diagnose.Limited {
			shown = append(shown, i)
		}
	}
	shown = shown[:min(len(shown), mostShown)]
	if t.WriteString("\n"); len(shown) < len(r.Runs) {
		t.paragraph("", fmt.Sprintf("Shown in full: %s, the clearest for each of the first findings. -json has every run and finding.", text.Plural(len(shown), "run")))
		t.WriteString("\n")
	}
	return shown
}

func span(first, last time.Time) string {
	const day, clock = "Jan 2 15:04", "15:04"
	from, to := first.UTC().Format(day), last.UTC().Format(day)
	switch {
	case first.IsZero():
		return ""
	case from == to:
		return from
	case first.UTC().YearDay() == last.UTC().YearDay():
		to = last.UTC().Format(clock)
	}
	return from + " to " + to
}

// instance says, in a report of several recordings, which one a run is from.
func (t *textWriter) instance(r *diagnose.Report, run *diagnose.Run) {
	if r.IsMerged() {
		t.WriteString(t.colors.Dim(terminal.Printable(cmp.Or(words.Instance(run.Instance), "an unknown process"))) + "\n")
	}
}
