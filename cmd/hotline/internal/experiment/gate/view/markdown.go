package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<|&#~$!@]|://")

// escape keeps text from being read as markup, a link or a mention.
func escape(text string) string {
	return strings.ReplaceAll(markup.ReplaceAllString(text, `\$0`), `\@`, "@\u200b")
}

// Markdown writes the report for a pull request or a job's summary.
func Markdown(w io.Writer, r *gate.Report) error {
	o := outline(r)
	var b strings.Builder
	fmt.Fprintf(&b, "## hotline gate: %s\n\nReason: %s\n\n- Baseline: %s\n- Canary: %s\n", r.Verdict, escape(o.Reason), escape(o.Base), escape(o.Canary))
	if len(o.Rows) > 0 {
		b.WriteString("\n| Check | Baseline | Canary | Limit | Verdict |\n|---|--:|--:|--:|---|\n")
	}
	for _, row := range o.Rows {
		verdict := string(row.Verdict)
		if row.Verdict != gate.Pass {
			verdict = "**" + verdict + "**"
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", escape(row.Name), row.Base, row.Canary, row.Limit, verdict)
	}
	for _, s := range o.Sections {
		fmt.Fprintf(&b, "\n### %s\n\n", s.Title)
		for _, line := range s.Lines {
			fmt.Fprintf(&b, "- %s\n", escape(line))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
