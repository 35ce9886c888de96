package collect

import (
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// lookSize is how many goroutines one look examines, at four small reads each.
const lookSize = 48

// Look counts the target's goroutines by state, and notes where they wait.
// Waiters that sleep take no CPU time, so timer snapshots never see them.
func (c *Collector) Look() {
	goroutines, weight := c.runtime.Goroutines(lookSize)
	if len(goroutines) == 0 {
		return
	}
	c.procs = c.runtime.GOMAXPROCS()
	epoch := c.timeline.current
	epoch.looks++
	for i := range goroutines {
		g := &goroutines[i]
		if fn := c.Program.Func(g.Entry - c.Bias); fn == nil || strings.HasPrefix(fn.Name, "runtime.") && fn.Name != "runtime.main" {
			continue
		}
		if g.Running {
			epoch.running += weight
			continue
		}
		if g.Runnable {
			epoch.runnable += weight
			g.Reason = evidence.ReasonRunnable
		}
		st := c.stacks.intern(c.appendCalls(c.pcs[:0], c.runtime.Returns(g)))
		epoch.waits[wait{st, g.Reason}] += weight
	}
}
