package view

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const textWidth, barWidth = 100, 12

// Text writes the report for a terminal.
func Text(w io.Writer, r *compare.Report, colors terminal.Colors) error {
	o := outlineOf(r)
	var b strings.Builder
	paragraph := func(s string) { b.WriteString(text.Paragraph(terminal.Printable(s), "", "  ", textWidth)) }
	tones := map[timing.Verdict]func(string) string{
		timing.Faster: colors.Green, timing.Slower: colors.Red, timing.Same: colors.Bold, timing.Inconclusive: colors.Yellow,
	}
	paragraph(o.Sides)
	for _, it := range o.Items {
		fmt.Fprintf(&b, "\n%s  %s: %s\n", colors.Bold(terminal.Printable(it.Title)), tones[it.Verdict](string(it.Verdict)), it.Headline)
		if it.Speeds != nil {
			rows := text.Align(it.Speeds)
			fmt.Fprintf(&b, "\n%s\n%s\n", colors.Dim(rows[0]), strings.Join(rows[1:], "\n"))
		}
		if it.Ledger != nil {
			fmt.Fprintf(&b, "\n%s\n", colors.Dim(fmt.Sprintf("  %-13s  %-*s  %-*s  mostly", "account", barWidth+7, "CPUs before", barWidth+7, "CPUs after")))
		}
		for _, a := range it.Ledger {
			row := fmt.Sprintf("  %-13s", a.Name)
			for _, side := range a.Sides {
				row += fmt.Sprintf("  %6s %-*s", side.CPUs, barWidth, strings.Repeat("#", min(max(0, int(math.Round(barWidth*side.Share))), barWidth)))
			}
			fmt.Fprintln(&b, strings.TrimRight(row+"  "+terminal.Printable(a.Subject()), " "))
		}
		if it.Lines != nil {
			b.WriteString("\n")
		}
		for _, l := range it.Lines {
			paragraph(l.Label + ": " + l.Text)
		}
	}
	if o.Notes != nil {
		b.WriteString("\n")
	}
	for _, note := range o.Notes {
		paragraph("Note: " + note)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
