package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

var activityNames = map[evidence.Activity]string{
	evidence.Allocating: "allocating", evidence.Refilling: "getting more heap", evidence.Assisting: "assisting the GC with marking",
	evidence.Sweeping: "sweeping", evidence.Marking: "marking", evidence.Stopping: "stop-the-world pauses",
	evidence.Channeling: "channel operations", evidence.Signalling: "Cond operations", evidence.Spawning: "starting and ending goroutines",
	evidence.Yielding: "runtime.Gosched", evidence.Threading: "passing Ps between threads", evidence.Timing: "timers",
	evidence.Switching: "switching goroutines", evidence.Searching: "looking for work and waking threads", evidence.MutexWaiting: "waiting for the mutex",
}

// activities says where a finding's CPU time went.
func activities(f *diagnose.Finding) string {
	var total float64
	for _, cpus := range f.Seen.Activities {
		total += cpus
	}
	var items []string
	for act, cpus := range f.Seen.Activities {
		if name := activityNames[evidence.Activity(act)]; name != "" && cpus/total*f.Share >= noticeable {
			items = append(items, percent(cpus/total*f.Share)+" on "+name)
		}
	}
	if len(items) == 0 {
		return ""
	}
	return "Of all CPU time, it spends " + text.List(items, len(activityNames)) + "."
}

func (w writer) gc(f *diagnose.Finding) []string {
	seen := &f.Seen
	what := "memory"
	if m := seen.Made; m != nil && m.Variable != "" {
		what = fmt.Sprintf("%s (a %s, which escapes to the heap)", m.Variable, w.typeName(m.Type))
	} else if m != nil && m.Type != "" {
		what = "a " + w.typeName(m.Type)
	}
	if seen.Call != "" {
		what += ", mostly in " + seen.Call
	}
	f.Summary = fmt.Sprintf("%s allocates %s. That includes its part of the collections that allocation starts.", f.Subject, what)
	f.Advice = fmt.Sprintf("Allocate less in %s: keep short-lived values from escaping (go build -gcflags=-m says why they do), or reuse them through a sync.Pool.", f.Subject)
	switch f.Cure {
	case diagnose.DropForcedGC:
		f.Summary = "The program forces collections. Each stops every CPU twice, and its caller waits for the whole cycle."
		f.Advice = fmt.Sprintf("Remove the call to runtime.GC or debug.FreeOSMemory from %s, and set GOMEMLIMIT if memory must stay low.", f.Subject)
		return []string{activities(f)}
	case diagnose.StopLess:
		f.Summary = "The program stops the world, as runtime.ReadMemStats and a dump of all goroutines do, and every CPU waits each time."
		f.Advice = fmt.Sprintf("Make that call in %s far less often, or read runtime/metrics, which stops nothing.", f.Subject)
		return []string{activities(f)}
	case diagnose.KeepPool:
		f.Summary = fmt.Sprintf("%s takes from a sync.Pool that was seen to miss, and allocates %s.", f.Subject, what)
		f.Advice = "Make the pool once and keep it, for instance in a package-level variable, and check that every Get is followed by a Put."
	case diagnose.FewerPointers:
		f.Summary = fmt.Sprintf("Most of this is marking the live heap again at each collection that the allocation in %s starts. %s", f.Subject, w.liveHeap(seen.Live))
		f.Advice = "Give the long-lived data fewer pointers: store values in place of pointers, and indexes or offsets in place of strings and slices. Allocating less helps too."
	}
	return []string{activities(f), w.collections(), tuning(f)}
}

func (w writer) liveHeap(live []evidence.Live) string {
	const most = 3
	var items []string
	for _, l := range live[:min(len(live), most)] {
		if site, _ := w.Site(l.Stack); float64(l.Objects) >= 0.1*float64(live[0].Objects) {
			kind := "objects"
			if l.Type != "" {
				kind = "of " + w.typeName(l.Type)
			}
			items = append(items, fmt.Sprintf("about %s %s (%s) from %s", text.ShortCount(float64(l.Objects)), kind, text.Bytes(l.Bytes), site.Position()))
		}
	}
	return "It holds " + list(items) + "."
}

func (w writer) collections() string {
	t := w.Trace
	if t == nil || t.GC.Cycles == 0 {
		return ""
	}
	return fmt.Sprintf("The trace shows %s collections a second, with the world stopped for %s of the time (at most %s at once).",
		text.Number(float64(t.GC.Cycles)/t.Wall.Seconds()), percent(t.GC.Stops.Total.Seconds()/t.Wall.Seconds()), text.Duration(t.GC.Stops.Max, 2))
}

// tuning says what more memory would buy. Collections come in inverse proportion
// to the room between them, while allocating and sweeping cost the same.
func tuning(f *diagnose.Finding) string {
	const factor, worthwhile = 4, 1.05
	saved := (1 - 1/f.Gain) * f.Seen.Rarer * (1 - 1.0/factor)
	if gain := 1 / (1 - saved); gain >= worthwhile {
		return fmt.Sprintf("Modelled: raising GOGC %d-fold would give about %.1fx, and take up to %.1f times the heap.", factor, gain, (1+factor)/2.0)
	}
	return ""
}

func (w writer) scheduler(f *diagnose.Finding) []string {
	switch f.Cure {
	case diagnose.Batch:
		f.Summary = "Goroutines hand work to each other over channels so often that the handing over takes this much of the CPUs."
		f.Advice = fmt.Sprintf("Hand over less often in %s: send batches, or let each goroutine keep its own results and merge them at the end.", f.Subject)
	case diagnose.Signal:
		f.Summary = fmt.Sprintf("Each Broadcast wakes all the goroutines that wait on the Cond, %s on average, and they take its mutex one after another.", goroutines(f.Seen.Waiters+f.Seen.Woken))
		f.Advice = "Call Signal where only one waiter can go on, or give each waiter, or each thing that is waited for, a Cond or a channel of its own."
	case diagnose.FewerStarts:
		f.Summary = "Goroutines are started so often that starting them, and waking a CPU for them, takes this much of the CPUs."
		f.Advice = fmt.Sprintf("Give each goroutine that %s starts more to do: split the work into about GOMAXPROCS parts, or feed batches to workers that stay.", f.Subject)
	case diagnose.BlockInstead:
		f.Summary = "Goroutines poll with runtime.Gosched. Each call goes through the global run queue, under the one lock that all Ps share."
		f.Advice = fmt.Sprintf("Make %s wait on a channel, sync.Cond or WaitGroup, or yield far less often.", f.Subject)
	case diagnose.UnlockThread:
		f.Summary = "Goroutines that are locked to their threads sleep and wake often, and each time the kernel must switch threads."
		f.Advice = fmt.Sprintf("Pass work to and from %s in batches, or call runtime.LockOSThread only around the calls that need it.", f.Subject)
	case diagnose.ReuseTimers:
		f.Summary = fmt.Sprintf("%s sets timers, or wakes from them, so often that they take this much of the CPUs.", f.Subject)
		f.Advice = "Try the operation first without a timer, and start one only when it must wait. Keep one time.Timer and Reset it, in place of time.After. " +
			"Stop a ticker while it has nothing to do."
	default:
		f.Summary = "Goroutines sleep and wake here so often that it takes this much of the CPUs."
	}
	details := []string{activities(f)}
	if s := w.Switches; s != nil && s.Wall > 0 && f.Idle >= noticeable {
		details = append(details, fmt.Sprintf("Its threads go to sleep %s times a second.", text.ShortCount(float64(s.Voluntary)/s.Wall.Seconds())))
	}
	return details
}

// busy describes the findings in which CPUs are busy outside the runtime's GC and scheduler.
func (w writer) busy(f *diagnose.Finding) {
	seen := &f.Seen
	switch f.Cure {
	case diagnose.FewerCalls:
		f.Summary = fmt.Sprintf("%s keeps the kernel busy, mostly through %s.", f.Subject, cmp.Or(seen.Call, "system calls"))
		f.Advice = "Make fewer system calls: keep what one call returned, or do more in each."
		if call := strings.ToLower(seen.Call); strings.Contains(call, "read") || strings.Contains(call, "write") {
			f.Advice = "Make fewer, larger calls: put a bufio.Reader or bufio.Writer in between, or read the data once and keep it."
		}
	case diagnose.ReuseMemory:
		f.Summary = fmt.Sprintf("The kernel works for %s outside any system call, which it does to serve page faults.", f.Subject)
		f.Advice = "Reuse memory that has been touched before, in place of mapping or allocating it anew."
	case diagnose.KeepWorkers:
		f.Summary = fmt.Sprintf("Goroutines that run %s outgrow their stacks, most often in %s. The runtime copies the whole stack each time that it doubles.", seen.Call, f.Subject)
		f.Advice = "Run this code on workers that stay, since those keep their stacks, or make its frames smaller: large arrays and deep recursion."
	case diagnose.TouchLess:
		f.Summary = fmt.Sprintf("The same code takes longer beside itself than on one CPU, and no conflict over a cache line was seen. "+
			"Its CPUs share something else: memory bandwidth, a cache, or a core. The time grew most in %s", seen.Call)
		if seen.Slowdown > 1 {
			f.Summary += fmt.Sprintf(", which takes %.1f times as long", seen.Slowdown)
		}
		f.Summary += "."
		f.Advice = "If it goes through much memory, touch less of it, or work on pieces that fit in the cache. 'hotline topology' shows which CPUs share a core or a cache."
	default:
		f.Summary = "The runtime copies goroutines' stacks as they grow. No look caught a goroutine at it, so whose they are is unknown."
	}
}
