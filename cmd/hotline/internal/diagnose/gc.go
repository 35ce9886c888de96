package diagnose

import (
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// tracerHeap is what the runtime keeps on the heap while it traces.
	tracerHeap = 2304 << 10
	// moreRoom is the factor by which the advice grows the room between collections.
	moreRoom = 4
)

// detectGC finds allocation and collection that keep a program from scaling.
func (u *runtimeUse) detectGC() {
	w := u.wasteOf(byGC, gcActivities...)
	// Each P allocates and zeroes by itself, and marking is spread over the Ps.
	harmless := sumShares(&u.share, allocating, marking, idleMarking)
	if t := u.run.Trace; t != nil && u.samples == 0 {
		harmless = ratio(t.GC.Workers, u.cpu)
		w.share = harmless + ratio(t.GC.Assists+t.GC.Sweeping, u.cpu)
	}
	sites := u.allocationSites()
	// Beside a run on one CPU, allocating counts as work. In a program that does
	// little else, it would hide any growth in the rest.
	rest := w
	if u.baseShares != nil {
		rest.share, rest.baseShare = w.share-u.share[allocating], w.baseShare-u.baseShare[allocating]
	}
	if s := u.run.Scaling; s != nil && s.Spoiled != "" {
		// Whatever spoiled the timing also held up the threads that each stop waits for.
		rest.idle /= 2
	}
	if !u.failsToScale(rest, harmless) {
		u.noteSlowAllocation(w, sites)
		return
	}

	f := u.finding(GC, w, sites)
	f.Summary = "Allocation starts one collection after another. Each stops every CPU twice, and goroutines that allocate meanwhile are made to mark and sweep."
	f.Advice = fmt.Sprintf("Allocate less in %s: reuse buffers (sync.Pool, or one for each worker), size them to their contents, and keep short-lived values from escaping.", f.Subject)
	details := []string{u.gcParts(w), u.gcCycles(), u.gcHeap()}
	switch firstVerb(sites) {
	case verbCollect:
		f.Summary = "The program forces collections. Each stops every CPU twice, and its caller waits for the whole cycle."
		f.Advice = fmt.Sprintf("Remove the call to runtime.GC or debug.FreeOSMemory from %s, and set GOMEMLIMIT if memory must stay low.", f.Subject)
	case verbStop:
		f.Summary = "The program stops the world, as runtime.ReadMemStats and a dump of all goroutines do, and every CPU waits each time."
		f.Advice = fmt.Sprintf("Make that call in %s far less often, or read runtime/metrics, which stops nothing.", f.Subject)
		details = details[:1]
	default:
		details = append(details, u.gcSources(sites), u.gcTuning(w))
	}
	f.Details = nonEmpty(append(details, f.Details...))
	u.add(f)
}

// What a call site does to the collector.
const (
	verbAllocate = "allocate"
	verbCollect  = "collect"
	verbStop     = "stop the world"
)

func firstVerb(sites []callSite) string {
	if len(sites) == 0 {
		return ""
	}
	return sites[0].verb
}

func (u *runtimeUse) gcVerb(stack evidence.StackID) string {
	verb := verbAllocate
	for f := range u.run.Stack(stack) {
		switch f.Function {
		case "runtime.GC":
			return verbCollect
		case "runtime.ReadMemStats", "runtime.stopTheWorld", "runtime.startTheWorld":
			verb = verbStop
		}
	}
	return verb
}

// allocationSites ranks the places that allocate, collect or stop the world.
// Bytes start collections and calls take CPU time, so a site's weight is its part
// of the one plus its part of the other.
func (u *runtimeUse) allocationSites() []callSite {
	set := u.newSiteSet()
	set.addSamples(u.gcVerb, gcActivities...)
	scale := max(sumShares(&u.share, gcActivities...)/2, 0.01)
	if al := u.run.Allocations; al != nil {
		for _, s := range al.Sites {
			set.add(s.Stack, verbAllocate, scale*ratio(s.Bytes, allocatedBytes(al)), 0)
		}
	}
	if t := u.run.Trace; t != nil {
		var count int64
		for _, p := range t.GC.Payers {
			count += p.Count
		}
		for _, p := range t.GC.Payers {
			set.add(p.Stack, u.gcVerb(p.Stack), scale*ratio(p.Count, count), 0)
		}
		for _, p := range t.Parks {
			if u.gcVerb(p.Stack) == verbCollect && p.Reason == evidence.ReasonGC {
				set.add(p.Stack, verbCollect, 4*scale*min(1, ratio(p.Count, t.GC.Cycles)), 0)
			}
		}
	}
	return set.ranked()
}

func allocatedBytes(al *evidence.Allocations) int64 { return sumAllocations(al.Sites).Bytes }

// gcParts says where the CPU time of allocation and collection went.
func (u *runtimeUse) gcParts(w waste) string {
	share := u.share
	if t := u.run.Trace; t != nil && u.samples == 0 {
		share[assisting], share[sweeping], share[marking] = ratio(t.GC.Assists, u.cpu), ratio(t.GC.Sweeping, u.cpu), ratio(t.GC.Workers, u.cpu)
	}
	text := "CPU time: " + listShares([]namedShare{
		{"allocating", sumShares(&share, allocating, refilling)},
		{"assisting the collector", share[assisting]},
		{"marking", sumShares(&share, marking, idleMarking)},
		{"sweeping", share[sweeping]},
		{"stopping and starting the world", share[stopping]},
		{"in the kernel and the scheduler", w.share - sumShares(&share, gcActivities...)},
	})
	if u.baseShares != nil {
		text += fmt.Sprintf("; on one CPU, %s in all", percent(w.baseShare))
	}
	return text + "."
}

type namedShare struct {
	name  string
	share float64
}

func listShares(parts []namedShare) string {
	var words []string
	for _, p := range parts {
		if p.share >= 0.005 {
			words = append(words, percent(p.share)+" "+p.name)
		}
	}
	if len(words) == 0 {
		return "next to none"
	}
	return strings.Join(words, ", ")
}

func (u *runtimeUse) gcCycles() string {
	t := u.run.Trace
	if t == nil || t.GC.Cycles == 0 {
		return ""
	}
	stops := t.GC.Stops
	return fmt.Sprintf("Collections: %s, marking for %s of the time. The world was stopped for %s of it (median %s, longest %s, of which up to %s to preempt goroutines).",
		perSecond(t.GC.Cycles, t.Wall), percent(ratio(t.GC.Marking, t.Wall)), percent(ratio(stops.Total, t.Wall)),
		roughly(stops.Median), roughly(stops.Max), roughly(t.GC.Stopping.Max))
}

// heapSizes returns the live heap and the room above it before a collection is
// due, in bytes. The room is zero if they are unknown.
func (u *runtimeUse) heapSizes() (live, room float64) {
	t := u.run.Trace
	if t == nil || t.GC.Goal <= t.GC.Live {
		return 0, 0
	}
	return float64(max(0, t.GC.Live-tracerHeap)), float64(t.GC.Goal - t.GC.Live)
}

func (u *runtimeUse) gcHeap() string {
	if live, room := u.heapSizes(); room > 0 {
		t := u.run.Trace
		return fmt.Sprintf("It allocates %s a second on a live heap of %s, with %s of room before each collection is due.",
			megabytes(ratio(float64(t.GC.Allocated), t.Wall.Seconds())), megabytes(live), megabytes(room))
	}
	if al := u.run.Allocations; al != nil && al.Wall > 0 {
		return fmt.Sprintf("It allocates %s a second on a live heap of about %s.",
			megabytes(float64(allocatedBytes(al))/al.Wall.Seconds()), megabytes(float64(al.Live)))
	}
	return ""
}

// gcTuning says what more memory would buy. Cycles come in inverse proportion to
// the room between them; allocating and sweeping cost the same however rare they are.
func (u *runtimeUse) gcTuning(w waste) string {
	w.share -= sumShares(&u.share, allocating, refilling, sweeping)
	gain := 1 / (1 - min(0.9, max(0, u.lost(w)))*(1-1.0/moreRoom))
	live, room := u.heapSizes()
	switch {
	case gain < 1.05:
		return "A higher GOGC or GOMEMLIMIT would change little: the cost is in allocating, not in how often the collector runs."
	case room == 0:
		return fmt.Sprintf("Raising GOGC %d-fold (from 100 to %d) would cut collections as much, for about %.1fx (modelled), and cost up to %.1f times the heap.",
			moreRoom, 100*moreRoom, gain, (1+moreRoom)/2.0)
	case room < live/2:
		return fmt.Sprintf("The room is only %s of the live heap, so GOMEMLIMIT or a low GOGC is squeezing the collector. Allowing a heap of %s would give about %.1fx (modelled).",
			percent(room/live), megabytes(live+moreRoom*room), gain)
	}
	return fmt.Sprintf("Raising GOGC %d-fold (from 100 to %d) would cut collections as much, for about %.1fx (modelled), with a heap of about %s. So would GOGC=off with a GOMEMLIMIT that leaves the heap that much.",
		moreRoom, 100*moreRoom, gain, megabytes(live+moreRoom*room))
}

// noteSlowAllocation mentions allocation that is costly but not the limit on scaling.
func (u *runtimeUse) noteSlowAllocation(w waste, sites []callSite) {
	if w.share < minSlow || len(sites) == 0 {
		return
	}
	why := "but most of it is of a kind that scales"
	switch {
	case !u.parallel() || u.baseShares == nil && u.busy < minBusy:
		why = "which is slowness, not a limit on scaling"
	case u.baseShares != nil:
		why = u.besideBaseline(w)
	}
	u.notes = append(u.notes, fmt.Sprintf("Allocation and collection take %s of CPU time, %s. %s", percent(w.share), why, u.gcSources(sites)))
}

// noteAllocations says what little an allocation profile says on its own.
func (u *runtimeUse) noteAllocations() {
	if u.run.Allocations == nil || u.run.Mode != evidence.ModeFile {
		return
	}
	u.blindSpots = append(u.blindSpots, "an allocation profile does not say what allocation costs: give a CPU profile or an execution trace with it")
	if sites := u.allocationSites(); len(sites) > 0 {
		u.notes = append(u.notes, fmt.Sprintf("Of %s allocated, the most comes from %s at %s.",
			megabytes(float64(allocatedBytes(u.run.Allocations))), u.run.ShortName(sites[0].frame.Function), sites[0].frame.Position()))
	}
}

func nonEmpty(lines []string) []string {
	var kept []string
	for _, line := range lines {
		if line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}
