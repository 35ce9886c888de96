package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// shortLife is the running time below which work is hardly worth a goroutine or a hand-off.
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

// A suspect is a fault that a run shows some sign of.
type suspect struct {
	schedulerFault
	waste
	harmless float64
	sites    []callSite
}

// suspects returns the faults that have a place in the program, the costliest first.
func (u *runtimeUse) suspects() []suspect {
	var all []suspect
	for _, fault := range schedulerFaults {
		s := suspect{schedulerFault: fault, waste: u.wasteOf(fault.culprit, fault.activity), sites: u.schedulerSites(fault)}
		if len(s.sites) == 0 || fault.culprit == byChannel && u.slack.threaded {
			continue
		}
		if fault.culprit == byThread && u.slack.threaded {
			s.waste = u.wasteOf(byThread, threading, channeling)
		}
		s.harmless = u.harmlessScheduling(fault, s.waste)
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(u.lost(b.waste), u.lost(a.waste)) })

	// Goroutines that are started to send one result each are one thing to fix.
	spawn := slices.IndexFunc(all, func(s suspect) bool { return s.culprit == bySpawn })
	channel := slices.IndexFunc(all, func(s suspect) bool { return s.culprit == byChannel })
	if spawn >= 0 && channel >= 0 && u.share[spawning] >= u.share[channeling]/2 && 2*u.parksOf(bySpawn).Count >= u.parksOf(byChannel).Count {
		s, c := &all[spawn], all[channel]
		s.waste, s.harmless, s.sites = s.plus(c.waste), s.harmless+c.harmless, append(s.sites[:min(2, len(s.sites))], c.sites...)
		all = slices.Delete(all, channel, channel+1)
	}
	return all
}

// detectScheduler finds goroutines that start, stop or hand over so often that
// the scheduler keeps the program from scaling.
func (u *runtimeUse) detectScheduler() {
	for _, s := range u.suspects() {
		if u.failsToScale(s.waste, s.harmless) {
			u.addScheduler(s)
		} else {
			u.noteSlowScheduling(s.schedulerFault, s.waste, s.sites[0])
		}
	}
	u.noteBacklog()
	if u.run.Trace == nil && u.run.Mode != evidence.ModeTest {
		cure := "add -debug-url and -debug-trace"
		if u.run.Allocations != nil { // which came from -debug-url
			cure = "add -debug-trace 2s"
		}
		if u.run.Mode == evidence.ModeFile {
			cure = "give one with the profile"
		}
		u.blindSpots = append(u.blindSpots, "run-queue latency and the collector's stops need an execution trace: "+cure)
	}
}

func (u *runtimeUse) addScheduler(s suspect) {
	f := u.finding(Scheduler, s.waste, s.sites)
	f.Summary, f.Advice = s.summary, fmt.Sprintf(s.advice, f.Subject)
	if starts := u.parksOf(bySpawn); s.culprit == bySpawn && starts.Ran > time.Duration(starts.Count)*shortLife && u.share[spawning] < minOwnShare {
		f.Summary = "Parallel work comes in short bursts: much of each is over before a sleeping CPU has woken and taken its part."
		f.Advice = fmt.Sprintf("Make each parallel step of %s last a millisecond or more, or run it serially and parallelise the loop around it.", f.Subject)
	}
	f.Details = nonEmpty(append([]string{u.schedulerParts(s.waste), u.parkRate(s.schedulerFault), u.queueing(), u.switchRate()}, f.Details...))
	if s.culprit == byChannel {
		u.addFunnel(f)
	} else {
		u.add(f)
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
	return senderFirst(set.ranked())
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
