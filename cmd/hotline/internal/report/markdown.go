package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// A markdownWriter lays out a report for a pull request or a job's summary.
type markdownWriter struct{ strings.Builder }

// Markdown writes a report as Markdown. Names from the program stay text in it.
func Markdown(w io.Writer, r *diagnose.Report) error {
	m, several, packages := new(markdownWriter), len(r.Runs) > 1, severalPackages(r)
	fmt.Fprintf(m, "## hotline: %s\n", r.Verdict)
	m.comparison(r)
	if several {
		m.table(ranking(r))
		m.paragraph(tally(r))
	}
	for i := range r.Runs {
		if run := &r.Runs[i]; !several || !isSerial(run) {
			fmt.Fprintf(m, "\n### %s\n", escape(title(run, packages)))
			m.run(r, i)
		}
	}
	if spots := blindSpots(r); several && len(spots) > 0 {
		m.WriteString("\n---\n")
	}
	m.remarks(blindSpots(r))
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *markdownWriter) run(r *diagnose.Report, index int) {
	run := &r.Runs[index]
	m.paragraph(headline(r, index))
	if l := run.Ledger; l != nil {
		m.table(text.Table(l.Rows,
			text.Col("CPUs", func(row diagnose.Row) string { return fmt.Sprintf("%.2f", row.CPUs) }),
			text.Col("95% interval", func(row diagnose.Row) string { return Interval(run, row) }),
			text.Col("account", func(row diagnose.Row) string { return string(row.Account) }),
			text.Col("mostly", RowSubject),
		))
	}
	for n, item := range Items(r, index) {
		fmt.Fprintf(m, "\n#### %d. %s: %s\n", n+1, escape(item.cause()), escape(item.Subject))
		m.finding(item.Finding)
	}
	for i := range r.Predictions {
		if p := &r.Predictions[i]; p.Run == index {
			fmt.Fprintf(m, "\n#### Predicted %s: false sharing on %s\n", escape(p.When), escape(p.Subject))
			m.finding(&p.Finding)
		}
	}
	m.remarks(verdict(run))
	m.paragraph(accounting(run))
	m.remarks(notes(run))
}

func (m *markdownWriter) finding(f *diagnose.Finding) {
	if cost := costOf(f); cost != "" {
		m.paragraph(text.Sentence(text.Capitalize(cost)))
	}
	m.table(text.Table(f.Parties,
		text.Col("offset", func(p diagnose.Party) string {
			if p.Bytes == nil {
				return ""
			}
			return fmt.Sprint(p.Bytes.Offset)
		}),
		text.Col("what", func(p diagnose.Party) string {
			if p.Name == p.Function {
				return ""
			}
			return p.Name
		}),
		text.Col("access", accessInWords),
		text.Col("where", func(p diagnose.Party) string { return p.Function + " " + p.Position }),
		text.Col("from", func(p diagnose.Party) string {
			if p.Caller == nil {
				return ""
			}
			return p.Caller.Function + " " + p.Caller.Position
		}),
	))
	m.paragraph(strings.Join(append([]string{f.Summary}, f.Details...), " "))
	advice, command := SplitAdvice(f)
	m.remarks([]Remark{{Label: "Cure", Text: advice}})
	m.code(strings.TrimSpace(command + "\n\n" + f.Snippet))
}

func (m *markdownWriter) comparison(r *diagnose.Report) {
	if r.Baseline == nil {
		return
	}
	t := new(textWriter)
	t.comparison(r)
	m.code(strings.TrimSpace(t.String()))
}

func (m *markdownWriter) paragraph(s string) {
	if s = escape(s); s != "" {
		fmt.Fprintf(m, "\n%s\n", s)
	}
}

func (m *markdownWriter) remarks(remarks []Remark) {
	for _, r := range remarks {
		fmt.Fprintf(m, "\n**%s:** %s\n", escape(r.Label), escape(r.Text))
	}
}

// code writes an indented block, which unlike a fenced one no text can end.
func (m *markdownWriter) code(s string) {
	if s != "" {
		fmt.Fprintf(m, "\n    %s\n", strings.ReplaceAll(terminal.Printable(s), "\n", "\n    "))
	}
}

// table writes a table whose first row is its headings, unless it has no other.
func (m *markdownWriter) table(rows [][]string) {
	for i, row := range rows {
		switch {
		case len(rows) == 1:
			return
		case i == 0:
			m.WriteString("\n")
		case i == 1:
			m.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
		for _, cell := range row {
			fmt.Fprintf(m, "| %s ", escape(cell))
		}
		m.WriteString("|\n")
	}
}

// blockStart matches what would make a line a quotation, a list or a rule.
var blockStart = regexp.MustCompile(`^()([->+=])|^(\d+)([.)](?: |$))`)

func escape(s string) string {
	return blockStart.ReplaceAllString(text.Markdown(terminal.Printable(strings.TrimSpace(s))), `$1$3\$2$4`)
}
