package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// A Printer writes a report for a person, run by run. Where there are several runs
// it keeps each short, and ends with what concerns them all.
type Printer struct {
	Out    io.Writer
	Colors terminal.Colors

	printed  int
	wasBrief bool
}

// Text writes a whole report for a person.
func Text(w io.Writer, r *diagnose.Report, colors terminal.Colors) error {
	return (&Printer{Out: w, Colors: colors}).Finish(r)
}

// Next writes one of several runs, as soon as it has been measured. r holds that
// run alone. severalPackages says that the others are not all of its package.
func (p *Printer) Next(r *diagnose.Report, severalPackages bool) error {
	t := &textWriter{colors: p.Colors}
	p.oneOfSeveral(t, r, 0, severalPackages)
	_, err := io.WriteString(p.Out, t.String())
	return err
}

// Finish writes the runs of a report that [Printer.Next] has not, and its end.
func (p *Printer) Finish(r *diagnose.Report) error {
	t := &textWriter{colors: p.Colors}
	if len(r.Runs) == 1 && p.printed == 0 {
		t.run(r, 0, title(&r.Runs[0], false))
	} else if r.IsMerged() {
		for n, i := range t.merged(r) {
			if n > 0 {
				t.WriteString("\n")
			}
			t.run(r, i, title(&r.Runs[i], severalPackages(r)))
		}
	} else {
		for packages := severalPackages(r); p.printed < len(r.Runs); {
			p.oneOfSeveral(t, r, p.printed, packages)
		}
		t.overview(r)
	}
	t.remarks(blindSpots(r))
	t.comparison(r)
	_, err := io.WriteString(p.Out, t.String())
	return err
}

func (p *Printer) oneOfSeveral(t *textWriter, r *diagnose.Report, index int, severalPackages bool) {
	run := &r.Runs[index]
	brief := isSerial(run)
	if p.printed > 0 && (!brief || !p.wasBrief) {
		t.WriteString("\n")
	}
	if name := title(run, severalPackages); brief {
		fmt.Fprintf(t, "%s  %s\n", terminal.Printable(name), t.colors.Dim("nothing ran in parallel"))
	} else {
		t.run(r, index, name)
	}
	p.printed, p.wasBrief = p.printed+1, brief
}

func (t *textWriter) overview(r *diagnose.Report) {
	t.WriteString("\n")
	if table := ranking(r); len(table) > 1 {
		var aligned strings.Builder
		w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
		for _, row := range table {
			fmt.Fprintln(w, "  "+strings.Join(row, "\t"))
		}
		w.Flush()
		heading, rows, _ := strings.Cut(terminal.Printable(aligned.String()), "\n")
		fmt.Fprintf(t, "%s\n%s\n%s\n", t.colors.Bold("What to fix first"), t.colors.Dim(heading), rows)
	}
	t.paragraph("", tally(r))
}
