package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
)

// Benchstat writes the rounds that the verdicts rest on in Go's benchmark format,
// for "benchstat -col side".
func Benchstat(w io.Writer, r *compare.Report) error {
	var b strings.Builder
	for side, label := range []string{"before", "after"} {
		for _, c := range r.Comparisons {
			name := c.Benchmark
			if name == "" {
				name = "BenchmarkCommand/cmd=" + strings.Join(strings.Fields(c.Program), "_")
			}
			fmt.Fprintf(&b, "side: %s\n%s\n", label, strings.TrimSpace("pkg: "+c.Package))
			for _, o := range []*compare.Outcome{c.OneCPU, &c.Outcome} {
				if o == nil || o.Timing == nil {
					continue
				}
				suffix := ""
				if o.CPUs > 1 {
					suffix = fmt.Sprint("-", o.CPUs)
				}
				for _, round := range o.Timing.Clean() {
					s := round[side]
					fmt.Fprintf(&b, "%s%s %d %.6g ns/op", name, suffix, max(1, s.Iterations), s.Cost*1e9)
					for _, unit := range slices.Sorted(maps.Keys(s.Values)) {
						if unit != "ns/op" {
							fmt.Fprintf(&b, " %v %s", s.Values[unit], unit)
						}
					}
					b.WriteString("\n")
				}
			}
			b.WriteString("\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
