package diagnose

import (
	"path"
	"slices"

	"github.com/hotline-go/hotline/internal/evidence"
)

// chargeStalls adds to the sharing findings the time that their misses cost
// other instructions. A store that misses waits in a buffer, and what stalls is
// some later instruction, so its line gets few samples. The run on one CPU shows
// how much slower the functions around the accesses have become.
func (a *analysis) chargeStalls() {
	speedup, ok := a.timed()
	if !ok || a.baseShares == nil {
		return
	}
	slower := map[string]float64{} // CPUs, by compiled function
	for stack := range evidence.StackID(len(a.run.Stacks)) {
		slower[a.compiledIn(stack)] += a.unclaimed(stack) * (a.shares[stack]*a.busy - a.baseShares[stack]*speedup)
	}
	for i := range a.findings {
		f := &a.findings[i]
		if f.Line == nil {
			continue
		}
		var stalled float64
		for _, p := range f.Parties {
			function := a.compiledIn(p.Stack)
			stalled += max(0, slower[function])
			delete(slower, function)
		}
		// Noise makes functions slower too, so only constant stores get all of it.
		if !storesConstantly(f.Line) {
			stalled = min(stalled, weigh(a.shares, f.Stacks)*a.busy/2)
		}
		f.stalled = ratio(stalled, a.busy)
	}
}

// compiledIn returns the function whose machine code holds a stack's instruction
// or, if that is an atomic operation's, the call of it.
func (a *analysis) compiledIn(stack evidence.StackID) string {
	frame, _ := a.run.Find(stack, func(f evidence.Frame) bool { return !f.Inlined && path.Base(f.ImportPath()) != "atomic" })
	return frame.Function
}

// storesConstantly reports whether plain stores move a line as fast as
// watchpoints can tell.
func storesConstantly(line *evidence.Line) bool {
	return line.Interval == 0 && slices.ContainsFunc(edgesOf(line), func(e edge) bool {
		return line.Parties[e.writer].Access == evidence.Write && e.count >= minWatched
	})
}
