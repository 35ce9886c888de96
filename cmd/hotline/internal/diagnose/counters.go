package diagnose

import (
	"fmt"
	"strings"
)

// noteCounters reports the hardware counters. They make no finding of their own,
// since a low rate of instructions has many causes.
func noteCounters(a *analysis) {
	c := a.run.Counters
	if c == nil || c.Cycles == 0 || c.Instructions == 0 {
		return
	}
	figures := []string{fmt.Sprintf("%.2f instructions a cycle", ratio(c.Instructions, c.Cycles))}
	for _, count := range []struct {
		name string
		n    *int64
	}{{"cache misses", c.CacheMisses}, {"remote-node loads", c.RemoteLoads}} {
		if count.n == nil {
			figures = append(figures, count.name+" are not counted by this processor")
		} else {
			figures = append(figures, fmt.Sprintf("%.2f %s in 1,000 instructions", 1000*ratio(*count.n, c.Instructions), count.name))
		}
	}
	a.notes = append(a.notes, "Hardware counters: "+strings.Join(figures, "; ")+".")
}
