package scale

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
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
		view := s.view(r.Sweep)
		for _, row := range text.Align(view.Table) {
			line(plain, row)
		}

		style := colors.Bold
		if s.Verdict == Inconclusive {
			style = colors.Yellow
		}
		fmt.Fprintln(out)
		line(style, "  "+view.Conclusion)
		for _, text := range view.Model {
			line(plain, "  "+text)
		}
		for _, note := range s.Notes {
			line(colors.Dim, "  "+note)
		}
		if view.Next != "" {
			line(plain, "  Find out why: "+view.Next)
		}
	}
	for _, note := range r.Notes {
		line(colors.Dim, "\n"+note)
	}
	return out.Flush()
}
