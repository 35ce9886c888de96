package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

// Markdown writes the report for a pull request or a job's summary.
func Markdown(w io.Writer, r *gate.Report) error {
	o := outline(r)
	var b strings.Builder
	fmt.Fprintf(&b, "## hotline gate: %s\n\nReason: %s\n\n- Baseline: %s\n- Canary: %s\n", r.Verdict, text.Markdown(o.Reason), text.Markdown(o.Base), text.Markdown(o.Canary))
	if len(o.Rows) > 0 {
		b.WriteString("\n| Check | Baseline | Canary | Limit | Verdict |\n|---|--:|--:|--:|---|\n")
	}
	for _, row := range o.Rows {
		verdict := string(row.Verdict)
		if row.Verdict != gate.Pass {
			verdict = "**" + verdict + "**"
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", text.Markdown(row.Name), row.Base, row.Canary, row.Limit, verdict)
	}
	for _, s := range o.Sections {
		fmt.Fprintf(&b, "\n### %s\n\n", s.Title)
		for _, line := range s.Lines {
			fmt.Fprintf(&b, "- %s\n", text.Markdown(line))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
