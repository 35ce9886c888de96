package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// minRuntimeLoss is the least part of its throughput that a benchmark must
	// lose to the collector or the scheduler, beyond what it loses on one CPU.
	minRuntimeLoss = 0.15
	// surelyLimited is the part of the ideal speed-up that a timing's whole
	// interval must lie below for less evidence to do.
	surelyLimited = 0.8
	// minUntimedLoss is the same without a run on one CPU to compare with.
	minUntimedLoss = 0.2
	// minBusy is the fewest CPUs that a program must keep busy for the runtime
	// to be what holds it back. Below that, it is waiting for something to do.
	minBusy = 0.6
	// minSlow is the share of CPU time from which mere slowness gets a note.
	minSlow = 0.2
	// minRuntimeSamples is the fewest samples that can show such losses.
	minRuntimeSamples = 80
	maxSiteParties    = 5
)

// A runtimeUse is the runtime's part in a run.
type runtimeUse struct {
	*analysis
	activity []activity // by stack
	// free is the part of each stack that no earlier detector had claimed.
	free []float64
	// share and baseShare are each activity's free share of CPU time, on all
	// CPUs and on one.
	share, baseShare [activities]float64
	allShare         [activities]float64 // on all CPUs, claimed or not
	slack            slack
}

// detectRuntime looks for the causes that lie in the Go runtime. They are judged
// together, because they all leave Ps idle and spinning in the same way.
func detectRuntime(a *analysis) {
	if a.engine != evidence.EngineSample {
		return
	}
	u := newRuntimeUse(a)
	u.chargeLocks()
	if a.samples >= minRuntimeSamples || a.run.Trace != nil {
		a.check(GC, Scheduler)
		u.detectGC()
		u.detectScheduler()
	} else {
		u.noteAllocations()
	}
	u.detectRuntimeLocks()
	if a.run.Mode == evidence.ModeFile && a.run.Trace != nil && a.samples == 0 {
		a.blindSpots = append(a.blindSpots, "a trace does not show the CPU time of allocating, of channel operations or of spinning on locks: give a CPU profile with it")
	}
}

func newRuntimeUse(a *analysis) *runtimeUse {
	u := &runtimeUse{analysis: a}
	for stack := range evidence.StackID(len(a.run.Stacks)) {
		act, free := classify(a.run, stack), a.unclaimed(stack)
		u.activity, u.free = append(u.activity, act), append(u.free, free)
		u.share[act] += a.shares[stack] * free
		u.allShare[act] += a.shares[stack]
		u.baseShare[act] += a.baseShares[stack] * free
	}
	u.slack = u.newSlack()
	return u
}

func sumShares(shares *[activities]float64, acts ...activity) float64 {
	var total float64
	for _, act := range acts {
		total += shares[act]
	}
	return total
}

// parallel reports whether the program had work for two CPUs. A profile on its
// own cannot tell, and gets the benefit of the doubt.
func (u *runtimeUse) parallel() bool {
	return u.ideal >= 2 || u.run.Mode == evidence.ModeFile && u.run.Trace == nil
}

// A waste is what one of the runtime's causes costs.
type waste struct {
	stacks    map[evidence.StackID]float64
	share     float64 // of CPU time, the kernel's part included
	baseShare float64 // the same on one CPU
	idle      float64 // CPUs
}

// wasteOf adds up the given activities and the culprit's part of the slack.
func (u *runtimeUse) wasteOf(c culprit, acts ...activity) waste {
	w := waste{stacks: map[evidence.StackID]float64{}, idle: u.slack.idle[c]}
	for stack, act := range u.activity {
		part := u.free[stack]
		if slices.Contains(overhead, act) {
			part *= u.slack.part[c]
		} else if !slices.Contains(acts, act) {
			continue
		}
		if id := evidence.StackID(stack); part > 0 && u.shares[id]+u.baseShares[id] > 0 {
			w.stacks[id] = part
		}
	}
	w.share, w.baseShare = weigh(u.shares, w.stacks), weigh(u.baseShares, w.stacks)
	// Kernel time has no stacks, and may as well be the program's own I/O. No
	// cause gets more of it than the waste that was seen to be its own.
	kernel := min(u.slack.kernel*u.slack.part[c], w.share+ratio(w.idle, u.busy))
	w.share += kernel
	w.baseShare += min(kernel, u.slack.baseKernel*ratio(kernel, u.slack.kernel))
	return w
}

// plus returns the sum of two wastes.
func (w waste) plus(v waste) waste {
	sum := waste{maps.Clone(w.stacks), w.share + v.share, w.baseShare + v.baseShare, w.idle + v.idle}
	for stack, part := range v.stacks {
		sum.stacks[stack] += part
	}
	return sum
}

// lost returns the part of the program's capacity that w takes. A benchmark
// could use all its CPUs; any other program, only those that it was seen to want.
func (u *runtimeUse) lost(w waste) float64 {
	capacity := u.capacity()
	if u.run.Scaling == nil {
		var wanted float64
		for _, idle := range u.slack.idle {
			wanted += idle
		}
		capacity = max(1, u.busy) + max(wanted, w.idle)
	}
	return ratio(u.wasted(w.share, w.idle), capacity)
}

// failsToScale reports whether w keeps the program from scaling, and does not
// just make it slow. Without a run on one CPU, harmless is the share of CPU time
// that would be the same on any number of CPUs.
//
// It compares shares, not times, so that noise in the timing cannot turn a cost
// that is the same on one CPU into a finding.
func (u *runtimeUse) failsToScale(w waste, harmless float64) bool {
	speedup, timed := u.timed()
	switch {
	case !u.parallel(), timed && speedup >= scales*u.ideal:
		return false
	case u.baseShares == nil:
		w.share -= harmless
		return u.busy >= minBusy && u.lost(w) >= minUntimedLoss
	}
	kept := 1 - minRuntimeLoss
	if timed && u.run.Scaling.High < surelyLimited*u.ideal {
		kept = 1 - minRuntimeLoss/2 // the loss is certain, and only its cause in question
	}
	return 1-u.lost(w) <= kept*(1-w.baseShare) || u.growsBehindLocks(w)
}

// besideBaseline sets a waste that is no finding beside its share on one CPU.
func (u *runtimeUse) besideBaseline(w waste) string {
	text := fmt.Sprintf("and %s on one CPU", percent(w.baseShare))
	if speedup, timed := u.timed(); timed && speedup >= (1-largeLoss)*u.ideal {
		return text + ": that is slowness, not a limit on scaling"
	}
	return text + ": that is slowness, and too little more of it to explain a loss"
}

// gain returns the speed-up from removing w, what it costs on one CPU included.
func (u *runtimeUse) gain(w waste) float64 {
	most := 100.0
	if u.baseShares == nil {
		most = maxUntimedGain
	}
	return 1 / max(1-u.lost(w), 1/most)
}

// finding starts a finding that costs w and is about the first of its sites.
func (u *runtimeUse) finding(cause Cause, w waste, sites []callSite) Finding {
	f := Finding{Cause: cause, Stacks: w.stacks, Share: min(1, w.share), Idle: w.idle, Gain: u.gain(w)}
	for _, s := range sites[:min(len(sites), maxSiteParties)] {
		if s.weight < sites[0].weight/20 {
			break
		}
		name := u.run.ShortName(s.frame.Function)
		f.Parties = append(f.Parties, Party{
			Name: name, Access: s.verb, Function: name, Position: s.frame.Position(), Share: round(s.share, 3), Stack: s.stack,
		})
	}
	f.Subject, f.ImportPath = "runtime", "runtime"
	if len(sites) > 0 {
		f.Subject, f.ImportPath = f.Parties[0].Function, sites[0].frame.ImportPath()
	}
	if u.baseShares == nil {
		f.Details = append(f.Details, "There was no run on one CPU to compare with, so some of this may be plain slowness: 'hotline test -bench' tells the two apart.")
	}
	return f
}

// perSecond writes how often something happened: "310,000 a second".
func perSecond(count int64, wall time.Duration) string {
	rate := ratio(float64(count), wall.Seconds())
	switch {
	case rate >= 1e6:
		return fmt.Sprintf("%.1f million a second", rate/1e6)
	case rate >= 1e4:
		return fmt.Sprintf("%.0f thousand a second", rate/1e3)
	case rate >= 10:
		return fmt.Sprintf("%.0f a second", rate)
	}
	return fmt.Sprintf("%.1f a second", rate)
}

// roughly writes a duration to two or three digits.
func roughly(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 200 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func megabytes(bytes float64) string {
	if bytes < 10<<20 {
		return fmt.Sprintf("%.1f MB", bytes/(1<<20))
	}
	return fmt.Sprintf("%.0f MB", bytes/(1<<20))
}
