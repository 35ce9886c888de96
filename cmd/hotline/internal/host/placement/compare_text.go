package placement

import (
	"fmt"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// WriteText writes the layouts, and then a table for each benchmark.
func (r *Comparison) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, l := range r.Layouts {
		fmt.Fprintf(&b, "%-12s %v\n", l.Name+":", l.Instance)
	}
	for _, bench := range r.Benchmarks {
		fmt.Fprintf(&b, "\n%s  %s, %s\n", bench.Name, bench.Package, text.Plural(bench.Rounds, "round"))
		for i, t := range bench.Timings {
			decimals := 0
			if t.NsPerOp < 100 {
				decimals = 2
			}
			fmt.Fprintf(&b, "  %-12s %12.*f ns/op", t.Layout, decimals, t.NsPerOp)
			if i > 0 {
				fmt.Fprintf(&b, "  %.2fx local", t.Slowdown)
			}
			if i > 0 && t.Low > 0 {
				fmt.Fprintf(&b, " (95%% interval %.2f-%.2f)", t.Low, t.High)
			}
			fmt.Fprintln(&b)
		}
		fmt.Fprintf(&b, "  %s\n", bench.Reason)
	}
	_, err := io.WriteString(w, terminal.Printable(b.String()))
	return err
}
