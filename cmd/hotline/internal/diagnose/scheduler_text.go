package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func (u *runtimeUse) schedulerParts(w waste) string {
	if u.samples == 0 {
		return ""
	}
	var share [activities]float64
	for _, stack := range slices.Sorted(maps.Keys(w.stacks)) {
		share[u.activity[stack]] += u.shares[stack] * w.stacks[stack]
	}
	var parts []namedShare
	for _, fault := range schedulerFaults {
		parts = append(parts, namedShare{fault.doing, share[fault.activity]})
	}
	text := "CPU time: " + listShares(append(parts,
		namedShare{"switching goroutines", share[switching]},
		namedShare{"in idle Ps that spin and steal", share[searching]},
		namedShare{"in the kernel", w.share - weigh(u.shares, w.stacks)},
	))
	if u.baseShares != nil {
		text += fmt.Sprintf("; on one CPU, %s in all", percent(w.baseShare))
	}
	return text + "."
}

// parksOf sums a culprit's parks in the trace, if there is one.
func (u *runtimeUse) parksOf(c culprit) (sum evidence.Park) {
	if u.run.Trace == nil {
		return sum
	}
	for _, p := range u.run.Trace.Parks {
		if who, _ := u.blame(p); who == c {
			sum.Count, sum.Ran = sum.Count+p.Count, sum.Ran+p.Ran
		}
	}
	return sum
}

// parkRate says how often a fault's goroutines leave their Ps, and for how little work.
func (u *runtimeUse) parkRate(fault schedulerFault) string {
	sum := u.parksOf(fault.culprit)
	if sum.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%s at %s while traced, and then run for %s on average.",
		fault.event, perSecond(sum.Count, u.run.Trace.Wall), roughly(sum.Ran/time.Duration(sum.Count)))
}

func (u *runtimeUse) queueing() string {
	t := u.run.Trace
	if t == nil || t.Queued.Count == 0 {
		return ""
	}
	text := fmt.Sprintf("A goroutine that is ready waits %s for a P at the median, and %s at the 99th percentile", roughly(t.Queued.Median), roughly(t.Queued.P99))
	if p := t.Preempted; p.Count >= 10 {
		text += fmt.Sprintf("; after preemption, %s and %s", roughly(p.Median), roughly(p.P99))
	}
	return text + "."
}

func (u *runtimeUse) switchRate() string {
	s := u.run.Switches
	if s == nil {
		return ""
	}
	return fmt.Sprintf("Context switches: %s as threads go to sleep, and %s forced by the kernel.", perSecond(s.Voluntary, s.Wall), perSecond(s.Involuntary, s.Wall))
}

func (u *runtimeUse) noteSlowScheduling(fault schedulerFault, w waste, site callSite) {
	if w.share < minSlow || u.baseShares == nil {
		return
	}
	u.notes = append(u.notes, fmt.Sprintf("The scheduler takes %s of CPU time (%s), %s. Most comes from %s at %s.",
		percent(w.share), fault.doing, u.besideBaseline(w), u.run.ShortName(site.frame.Function), site.frame.Position()))
}

// noteBacklog mentions long run queues on Ps that are all busy. They cost
// latency, not throughput, so they are no finding.
func (u *runtimeUse) noteBacklog() {
	const slow = 5 * time.Millisecond
	t := u.run.Trace
	if t != nil && u.run.Benchmark == "" && max(t.Queued.P99, t.Preempted.P99) >= slow && ratio(t.Running+t.GC.Workers, t.Wall) >= 0.9*float64(t.Procs) {
		u.notes = append(u.notes, "Every P is busy and goroutines queue for them, so more CPUs or fewer goroutines at once would cut latency. "+u.queueing())
	}
}
