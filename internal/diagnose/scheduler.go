package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/hotline-go/hotline/internal/evidence"
)

// shortLife is the running time below which a goroutine is hardly worth starting.
const shortLife = 10 * time.Microsecond

// A schedulerFault is one way of making the scheduler the bottleneck.
type schedulerFault struct {
	culprit  culprit
	activity activity
	doing    string // completes "12% ..."
	event    string // what the trace counts
	summary  string
	advice   string // %s is the subject
}

var schedulerFaults = []schedulerFault{{
	byChannel, channeling, "in channel operations", "Goroutines park on channels",
	"A channel funnel: goroutines take turns to hand work over, and sleep and wake for each item while CPUs stand idle.",
	"Hand over less often in %s: send batches, or let each goroutine keep its own results and merge them at the end. " +
		"A buffer spares some sleeps; if one receiver cannot keep up, add receivers.",
}, {
	bySpawn, spawning, "starting and ending goroutines", "Goroutines start",
	"Goroutine churn: each goroutine does little more work than it takes to start it and move it to another CPU.",
	"Give each goroutine that %s starts more to do: split the work into about GOMAXPROCS parts, or feed batches to workers that stay.",
}, {
	byYield, yielding, "in runtime.Gosched", "Goroutines yield",
	"Goroutines poll with runtime.Gosched. Each call goes through the global run queue, under the one lock that all Ps share.",
	"Make %s wait on a channel, sync.Cond or WaitGroup, or yield far less often.",
}, {
	byThread, threading, "passing Ps between threads", "Goroutines that are locked to their threads park",
	"Goroutines that are locked to their threads sleep and wake often. Each time, the kernel must switch threads, which costs tens of times a goroutine switch.",
	"Pass work to and from %s in batches, or call runtime.LockOSThread only around the calls that need it.",
}}

// detectScheduler finds goroutines that start, stop or hand over so often that
// the scheduler keeps the program from scaling.
func (u *runtimeUse) detectScheduler() {
	for _, fault := range schedulerFaults {
		w, sites := u.wasteOf(fault.culprit, fault.activity), u.schedulerSites(fault)
		if len(sites) == 0 || fault.culprit == byChannel && u.slack.threaded {
			continue
		}
		if fault.culprit == byThread && u.slack.threaded {
			w = u.wasteOf(byThread, threading, channeling)
		}
		if !u.failsToScale(w, u.harmlessScheduling(fault, w)) {
			u.noteSlowScheduling(fault, w, sites[0])
			continue
		}
		f := u.finding(Scheduler, w, sites)
		f.Summary, f.Advice = fault.summary, fmt.Sprintf(fault.advice, f.Subject)
		if starts := u.parksOf(bySpawn); fault.culprit == bySpawn && starts.Ran > time.Duration(starts.Count)*shortLife && u.share[spawning] < minSlow/2 {
			f.Summary = "Parallel work comes in short bursts: much of each is over before a sleeping CPU has woken and taken its part."
			f.Advice = fmt.Sprintf("Make each parallel step of %s last a millisecond or more, or run it serially and parallelise the loop around it.", f.Subject)
		}
		f.Details = nonEmpty(append([]string{u.schedulerParts(fault, w), u.parkRate(fault), u.queueing(), u.switchRate()}, f.Details...))
		u.add(f)
	}
	u.noteBacklog()
	if u.run.Trace == nil && u.run.Mode != evidence.ModeTest {
		cure := "add -debug-url and -debug-trace"
		if u.run.Mode == evidence.ModeFile {
			cure = "give one with the profile"
		}
		u.blindSpots = append(u.blindSpots, "run-queue latency and the collector's stops need an execution trace: "+cure)
	}
}

// harmlessScheduling returns the part of a fault's share of CPU time that is no
// sign of trouble by itself. Calls that do not park cost the same on any number
// of Ps, and Ps that spin for want of work stop when there is more.
func (u *runtimeUse) harmlessScheduling(fault schedulerFault, w waste) float64 {
	harmless := u.share[fault.activity] / 2
	if w.idle < 0.1 && u.busy < scales*u.ideal {
		harmless += w.share - u.share[fault.activity] - u.share[switching]*u.slack.part[fault.culprit]
	}
	return harmless
}

// schedulerSites ranks the places that make a fault, by the CPU time that they
// take and the CPUs that they leave idle.
func (u *runtimeUse) schedulerSites(fault schedulerFault) []callSite {
	set := u.newSiteSet()
	set.addSamples(u.schedulerVerb, fault.activity)
	switch t := u.run.Trace; {
	case t != nil:
		for _, p := range t.Parks {
			if c, idle := u.blame(p); c == fault.culprit {
				set.add(p.Stack, verbOf(p.Reason), ratio(idle+time.Duration(p.Count)*switchCost, t.Wall), 0)
			}
		}
	case fault.culprit == byThread && u.share[threading] > 0:
		// The hand-over has no stack of the program's, but what leads to it has.
		set.addSamples(u.schedulerVerb, channeling, mutexWaiting, otherWaiting, yielding)
	}
	return set.ranked()
}

func verbOf(reason string) string {
	switch {
	case evidence.IsChannelReason(reason):
		return strings.TrimPrefix(reason, "chan ")
	case reason == evidence.ReasonGo:
		return "go"
	case reason == evidence.ReasonYield:
		return "yield"
	}
	return "wait"
}

func (u *runtimeUse) schedulerVerb(stack evidence.StackID) string {
	switch u.activity[stack] {
	case spawning:
		return verbOf(evidence.ReasonGo)
	case yielding:
		return verbOf(evidence.ReasonYield)
	}
	if reason := u.run.WaitReason(stack); reason != "" || u.activity[stack] != channeling {
		return verbOf(reason)
	}
	return verbOf(evidence.ReasonSelect) // with a default case
}

func (u *runtimeUse) schedulerParts(fault schedulerFault, w waste) string {
	if u.samples == 0 {
		return ""
	}
	part := u.slack.part[fault.culprit]
	text := "CPU time: " + listShares([]namedShare{
		{fault.doing, u.share[fault.activity]},
		{"switching goroutines", u.share[switching] * part},
		{"in idle Ps that spin and steal", u.share[searching] * part},
		{"in the kernel", w.share - weigh(u.shares, w.stacks)},
	})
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
	u.notes = append(u.notes, fmt.Sprintf("The scheduler takes %s of CPU time (%s), and %s on one CPU: that is slowness, not a limit on scaling. Most comes from %s at %s.",
		percent(w.share), fault.doing, percent(w.baseShare), u.run.ShortName(site.frame.Function), site.frame.Position()))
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
