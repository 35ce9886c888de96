package diagnose

import (
	"path"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// chargeStalls adds to the sharing findings the time that their misses cost
// other instructions. A store that misses waits in a buffer, and what stalls is
// some later store or fence, so its own line gets few samples.
func (a *analysis) chargeStalls() {
	if a.engine != evidence.EngineSample {
		return
	}
	for i := range a.findings {
		if f := &a.findings[i]; f.Cause == FalseSharing {
			a.chargeFences(f)
		}
	}
	if speedup, ok := a.timed(); ok && a.baseShares != nil {
		a.chargeSlowdown(speedup)
		return
	}
	for i := range a.findings {
		a.chargeFullBuffer(&a.findings[i])
	}
}

// chargeFences splits evenly the time of an atomic operation that is contended
// itself and must also wait for f's stores to leave the buffer. Samples cannot
// tell the two waits apart.
func (a *analysis) chargeFences(f *Finding) {
	functions := a.storing(f)
	for i := range a.findings {
		other := &a.findings[i]
		for _, p := range other.Parties {
			isFence := p.Bytes != nil && p.Bytes.Atomic && slices.Contains(functions, a.compiledIn(p.Stack)[0])
			if other.Cause == TrueSharing && isFence && f.Stacks[p.Stack] == 0 {
				other.Stacks[p.Stack] /= 2
				f.Stacks[p.Stack] = other.Stacks[p.Stack]
			}
		}
	}
}

// chargeSlowdown charges each finding with how much slower than on one CPU the
// rest of its functions has become.
func (a *analysis) chargeSlowdown(speedup float64) {
	slower := map[string]float64{} // CPUs, by compiled function
	for stack := range evidence.StackID(len(a.run.Stacks)) {
		slower[a.compiledIn(stack)[0]] += a.unclaimed(stack) * (a.shares[stack]*a.busy - a.baseShares[stack]*speedup)
	}
	take := func(function string) float64 {
		defer delete(slower, function)
		return max(0, slower[function])
	}
	for i := range a.findings {
		f := &a.findings[i]
		if f.Line == nil {
			continue
		}
		var byStores, byOthers float64
		for _, function := range a.storing(f) {
			byStores += take(function)
		}
		for _, p := range f.Parties {
			byOthers += take(a.compiledIn(p.Stack)[0])
		}
		// Noise makes functions slower too, and a stalled load needs no such help.
		f.stalled = ratio(byStores+min(byOthers, weigh(a.shares, f.Stacks)*a.busy/2), a.busy)
	}
}

// chargeFullBuffer serves where there is no run on one CPU. Code that spends most
// of its time standing at stores is waiting for the buffer to drain.
func (a *analysis) chargeFullBuffer(f *Finding) {
	functions := a.storing(f)
	share := func(samples []evidence.Sample) (total float64) {
		for _, s := range samples {
			if slices.Contains(functions, a.compiledIn(s.Stack)[0]) {
				total += a.unclaimed(s.Stack) * ratio(s.Time, a.cpu)
			}
		}
		return total
	}
	if atStores := share(a.run.Stores); atStores > 0.6*share(a.run.Profile.Samples) {
		f.stalled = atStores * a.contendable()
	}
}

// storing returns the functions in which plain stores move a finding's line as
// fast as watchpoints can tell, and their callers.
func (a *analysis) storing(f *Finding) []string {
	if f.Line == nil || f.Line.Interval > 0 {
		return nil
	}
	var functions []string
	for _, e := range edgesOf(f.Line) {
		if p := &f.Line.Parties[e.writer]; p.Access == evidence.Write && e.count >= minWatched {
			in := a.compiledIn(p.Stack)
			functions = append(functions, in[:]...)
		}
	}
	return functions
}

// compiledIn returns the function whose machine code holds a stack's
// instruction, and its caller. An atomic operation belongs to whoever calls it.
func (a *analysis) compiledIn(stack evidence.StackID) (functions [2]string) {
	n := 0
	for f := range a.run.Stack(stack) {
		if n < len(functions) && !f.Inlined && path.Base(f.ImportPath()) != "atomic" {
			functions[n] = f.Function
			n++
		}
	}
	return functions
}
