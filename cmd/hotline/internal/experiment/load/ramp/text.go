package ramp

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// WriteText writes the report for a person.
func (r *Report) WriteText(w io.Writer) error {
	colors, out := terminal.ColorsFor(w), bufio.NewWriter(w)
	heading := func(title, context string) {
		fmt.Fprintln(out, strings.TrimSpace(colors.Bold(terminal.Printable(title))+"  "+colors.Dim(terminal.Printable(context))))
	}
	paragraphs := func(style func(string) string, texts ...string) {
		for _, paragraph := range texts {
			for _, line := range text.Wrap(terminal.Printable(paragraph), 98) {
				fmt.Fprintln(out, "  "+style(line))
			}
		}
	}
	for i, s := range r.sections() {
		if i > 0 {
			fmt.Fprintln(out)
		}
		heading(s.Title, s.Context)
		if s.Table != nil {
			fmt.Fprintf(out, "%s\n\n", strings.Join(text.Align(s.Table), "\n"))
		}
		if s.Doubtful {
			paragraphs(colors.Yellow, s.Conclusion)
		} else {
			paragraphs(colors.Bold, s.Conclusion)
		}
		paragraphs(func(text string) string { return text }, s.Findings...)
		paragraphs(colors.Dim, s.Notes...)
	}
	paragraphs(colors.Dim, r.Notes...)
	if d := r.Diagnosis; d != nil {
		fmt.Fprintln(out)
		heading(r.diagnosisHeading(), text.Count(d.Rate)+" requests/s")
		if err := report.Text(out, d.Report, colors); err != nil {
			return err
		}
	}
	return out.Flush()
}
