package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
)

// WriteText writes the report for a person.
func (r *Report) WriteText(w io.Writer) error {
	colors := terminal.ColorsFor(w)
	var b strings.Builder
	fmt.Fprintln(&b, colors.Bold("Engines"))
	writeChecks(&b, colors, r.Engines)
	subject := "a program started from here"
	if r.PID != 0 {
		subject = fmt.Sprintf("%s (process %d)", terminal.Printable(r.Program), r.PID)
	}
	fmt.Fprintln(&b, "\n"+colors.Bold("Settings, for "+subject))
	writeChecks(&b, colors, r.Settings)
	_, err := io.WriteString(w, b.String())
	return err
}

func writeChecks(b *strings.Builder, colors terminal.Colors, checks []Check) {
	const layout = "  %-15s  %s  %s\n"
	style := map[Status]func(string) string{OK: colors.Green, Warning: colors.Red, Unavailable: colors.Yellow, Unknown: colors.Dim}
	pad := func(s Status) string { return fmt.Sprintf("%-*s", len(Unavailable), s) }
	for _, c := range checks {
		fmt.Fprintf(b, layout, c.Name, style[c.Status](pad(c.Status)), terminal.Printable(c.Detail))
		lead := "cure: "
		for _, cure := range c.Cures {
			fmt.Fprintf(b, layout, "", pad(""), lead+terminal.Printable(cure))
			lead = "  or: "
		}
	}
}
