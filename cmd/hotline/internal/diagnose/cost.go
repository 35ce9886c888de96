package diagnose

import (
	"math"
	"slices"
)

// Findings are priced in CPUs wasted: those kept busy with no more work done,
// and those kept idle. That puts a stalled load and a sleeping waiter on one scale.
const (
	// minWaste is the least part of the capacity that is worth a fix.
	minWaste = 0.05
	// minBesideFirst is the least cost of a finding, as a part of the run's
	// first. Below that it is best judged again after the first is cured.
	minBesideFirst = 0.15
	// scales is the part of the ideal speed-up at which a benchmark scales.
	scales = 0.85
	// maxUntimedGain bounds an estimate that no timing bounds.
	maxUntimedGain = 10
)

// timed returns the run's speed-up, if it was timed and the timing is sound.
func (a *analysis) timed() (speedup float64, ok bool) {
	if s := a.run.Scaling; s != nil && s.Spoiled == "" && s.Speedup > 0 {
		return s.Speedup, true
	}
	return 0, false
}

// wasted returns the CPUs that a share of the CPU time and some idle CPUs come to.
func (a *analysis) wasted(share, idle float64) float64 { return share*a.busy + idle }

// capacity returns the CPUs that the program used or could have used.
func (a *analysis) capacity() float64 { return max(a.attainable(), a.busy) }

// wanted returns the CPUs that findings are weighed against. A benchmark could
// use all of its capacity. Any other program may have many goroutines and a big
// machine but little load or a small quota, so only what it was seen to want counts.
func (a *analysis) wanted() float64 {
	if a.run.Scaling != nil {
		return a.capacity()
	}
	const leastParallel = 2
	cpus := max(leastParallel, a.busy)
	for i := range a.findings {
		cpus += a.findings[i].Idle
	}
	return min(cpus, a.capacity())
}

// price fills in the findings' figures and drops those too small to fix.
func (a *analysis) price() {
	wanted := a.wanted()
	var first float64
	for i := range a.findings {
		a.priceOne(&a.findings[i], wanted)
		first = max(first, a.findings[i].cost)
	}
	a.findings = slices.DeleteFunc(a.findings, func(f Finding) bool {
		return f.TransfersPerOp == 0 && f.cost < max(minWaste*wanted, minBesideFirst*first)
	})
}

func (a *analysis) priceOne(f *Finding, wanted float64) {
	if f.TransfersPerOp > 0 {
		return // the model's detectors price their own
	}
	if f.Share == 0 {
		f.Share = weigh(a.shares, f.Stacks)
	}
	f.Share += f.stalled
	f.cost = a.wasted(f.Share, f.Idle)
	// Work gets done on the CPUs that are not wasted, and the cure adds its own to them.
	useful := max(wanted-f.cost, wanted/maxUntimedGain)
	if speedup, ok := a.timed(); ok {
		// What the same code costs on one CPU is slowness, not a failure to scale.
		loss := max(0, wanted-speedup)
		f.cost = min(f.cost-weigh(a.baseShares, f.Stacks)*speedup, loss)
		if speedup >= scales*a.ideal && a.ideal > 1 && f.cost < 2*minWaste*wanted {
			f.cost = 0
		}
		f.Loss = round(ratio(f.cost, loss), 3)
		useful = speedup
	}
	if f.Gain == 0 {
		f.Gain = min(1+f.cost/useful, wanted/useful)
	}
	f.Share, f.Idle, f.Gain = round(f.Share, 3), round(f.Idle, 2), round(f.Gain, 2)
}

func round(x float64, digits int) float64 {
	scale := math.Pow10(digits)
	return math.Round(x*scale) / scale
}
