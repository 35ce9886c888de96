package scale

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hotline-go/hotline/internal/terminal"
)

// WriteText writes the report for a person.
func (r *Report) WriteText(w io.Writer) error {
	colors, out := terminal.ColorsFor(w), bufio.NewWriter(w)
	line := func(style func(string) string, text string) {
		fmt.Fprintln(out, style(terminal.Printable(text)))
	}
	plain := func(text string) string { return text }
	for i, s := range r.Series {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprint(out, colors.Bold(terminal.Printable(strings.TrimSpace(displayName(s.Benchmark)+"  "+s.Source))), "  ")
		line(colors.Dim, strings.Join(s.context(), ", "))
		var aligned strings.Builder
		table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', tabwriter.AlignRight)
		for _, row := range s.table(r.Sweep) {
			fmt.Fprintln(table, strings.Join(row, "\t")+"\t")
		}
		table.Flush()
		for row := range strings.Lines(aligned.String()) {
			line(plain, strings.TrimRight(row, " \n"))
		}

		style := colors.Bold
		if s.Verdict == Inconclusive {
			style = colors.Yellow
		}
		fmt.Fprintln(out)
		line(style, "  "+s.conclusion(r.Sweep))
		for _, text := range s.model() {
			line(plain, "  "+text)
		}
		for _, note := range s.Notes {
			line(colors.Dim, "  "+note)
		}
		if next := s.nextStep(r.Sweep); next != "" {
			line(plain, "  Find out why: "+next)
		}
	}
	for _, note := range r.Notes {
		line(colors.Dim, "\n"+note)
	}
	return out.Flush()
}
