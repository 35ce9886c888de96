package collect

import "math"

// Restart drops the evidence so far, for a caller that wants one short stretch after
// another. It keeps what is known of the goroutines, which is costly to learn, and
// from now on leaves the heap profile unread.
func (c *Collector) Restart() {
	old := *c
	*c = *newCollector(old.Target, old.runtime, false)
	c.RuntimeErr, c.looker.tracker, c.heap.due = old.RuntimeErr, old.looker.tracker, math.MaxInt64
	c.procs, c.exclusive, c.instrumented = old.procs, old.exclusive, old.instrumented
}
