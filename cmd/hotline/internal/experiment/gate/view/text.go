// Package view writes a gate's report as text, Markdown or a web page.
package view

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

// Text writes the report for a terminal.
func Text(w io.Writer, r *gate.Report, colors terminal.Colors) error {
	o := outline(r)
	var b strings.Builder
	fmt.Fprintf(&b, "baseline  %s\ncanary    %s\n", o.Base, o.Canary)
	if len(o.Rows) > 0 {
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "\n  check\tbaseline\tcanary\tlimit\tverdict\n")
		for _, row := range o.Rows {
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", row.Name, row.Base, row.Canary, row.Limit, row.Verdict)
		}
		table.Flush()
	}
	for _, s := range o.Sections {
		fmt.Fprintf(&b, "\n%s:\n", s.Title)
		for _, line := range s.Lines {
			fmt.Fprintf(&b, "  %s\n", line)
		}
	}
	paint := map[gate.Verdict]func(string) string{gate.Pass: colors.Green, gate.Fail: colors.Red, gate.Inconclusive: colors.Yellow}[r.Verdict]
	_, err := fmt.Fprintf(w, "%s\n%s: %s\n", b.String(), colors.Bold(paint(strings.ToUpper(string(r.Verdict)))), o.Reason)
	return err
}
