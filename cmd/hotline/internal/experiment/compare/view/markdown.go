package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
)

// Markdown writes the report for a pull request or a job's summary.
func Markdown(w io.Writer, r *compare.Report) error {
	o := outlineOf(r)
	var b strings.Builder
	fmt.Fprintf(&b, "## hotline compare: %s\n\n%s\n", o.Verdict, text.Markdown(o.Sides))
	for _, note := range o.Notes {
		fmt.Fprintf(&b, "\n%s\n", text.Markdown(note))
	}
	for _, it := range o.Items {
		fmt.Fprintf(&b, "\n### %s\n\n**%s**: %s\n\n", text.Markdown(it.Title), it.Verdict, it.Headline)
		for i, row := range it.Speeds {
			if fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | ")); i == 0 {
				b.WriteString(strings.Repeat("|--:", len(row)) + "|\n")
			}
		}
		if it.Speeds != nil && it.Lines != nil {
			b.WriteString("\n")
		}
		for _, l := range it.Lines {
			fmt.Fprintf(&b, "- **%s:** %s\n", l.Label, text.Markdown(l.Text))
		}
		if it.Ledger != nil {
			b.WriteString("\n<details><summary>Where the CPUs went</summary>\n\n| account | CPUs before | CPUs after | mostly |\n|---|--:|--:|---|\n")
			for _, a := range it.Ledger {
				fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", a.Name, a.Sides[0].CPUs, a.Sides[1].CPUs, text.Markdown(a.Subject()))
			}
			b.WriteString("\n</details>\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
