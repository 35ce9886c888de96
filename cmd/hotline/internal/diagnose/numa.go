package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	localDistance = 10
	// minRemote is the least part of the accesses that must be remote. Threads
	// that roam over two nodes reach a half.
	minRemote = 0.3
	// minRemoteSamples is the fewest samples on remote pages that show a pattern.
	minRemoteSamples = 30
	// minRemoteLoads is the fewest remote loads in an instruction that can matter.
	minRemoteLoads = 1e-4
	maxNUMAParties = 5
)

// A remoteData is one field, or one unnamed site, that is reached across nodes.
type remoteData struct {
	party        Party
	all, remote  time.Duration
	penalty      time.Duration // what remote exceeds local by, going by the distances
	footprint    int64
	remoteCount  int64
	penaltyStack []evidence.Sample
}

// detectNUMA finds time lost in reaching memory on another node.
//
// A sample cannot tell a cache hit from a miss, and a hit costs the same
// wherever the page lies. So only data too large for the cache is counted.
func detectNUMA(a *analysis) {
	p := a.run.Placement
	if p == nil {
		return
	}
	large := slices.DeleteFunc(slices.Clone(p.Data), func(d evidence.Data) bool { return !p.Large(d.Footprint) })
	fields, total := a.remoteByField(large)
	if total.remoteCount < minRemoteSamples || ratio(total.remote, total.all) < minRemote {
		a.explainNoRemote(p)
		return
	}
	a.check(NUMA)
	if c := a.run.Counters; c != nil && c.RemoteLoads != nil && *c.RemoteLoads > 0 && ratio(*c.RemoteLoads, c.Instructions) < minRemoteLoads {
		return
	}
	first := fields[0]
	f := Finding{
		Cause: NUMA, Subject: first.party.Name, ImportPath: first.party.Path.ImportPath(), Path: first.party.Path,
		Stacks:  a.claim(total.penaltyStack),
		Summary: fmt.Sprintf("%s of the time in accesses to large data goes to memory on another NUMA node.", percent(ratio(total.remote, total.all))),
	}
	for _, d := range fields[:min(len(fields), maxNUMAParties)] {
		d.party.Share = round(ratio(d.penalty, a.cpu), 3)
		f.Parties = append(f.Parties, d.party)
		f.Details = append(f.Details, fmt.Sprintf("%s: %s remote, over about %d MiB.", d.party.Name, percent(ratio(d.remote, d.all)), d.footprint>>20))
	}
	route, advice := placementAdvice(large)
	f.Details = append(f.Details, route, "The cost is modelled from the firmware's node distances; 'hotline numa compare' measures it.")
	f.Advice = advice
	a.add(f)
}

// explainNoRemote rules NUMA out, unless much of the time is in accesses that were
// never located, or in remote ones that were seen too seldom: few addresses can
// only ever show a small footprint.
func (a *analysis) explainNoRemote(p *evidence.Placement) {
	small := slices.DeleteFunc(slices.Clone(p.Data), func(d evidence.Data) bool { return p.Large(d.Footprint) })
	_, all := a.remoteByField(small)
	_, unsized := a.remoteByField(slices.DeleteFunc(small, sized))
	if ratio(unsized.remote, a.cpu) > minRemote {
		a.blindSpots = append(a.blindSpots, fmt.Sprintf("%s of CPU time is in accesses to another NUMA node's memory, and there are too few samples "+
			"to tell whether the cache hides that: measure for longer", percent(ratio(all.remote, a.cpu))))
		return
	}
	if unknown := ratio(p.Unlocated+unsized.remote, a.cpu); unknown > minRemote {
		a.blindSpots = append(a.blindSpots, fmt.Sprintf("%s of CPU time follows accesses with too few samples of their addresses "+
			"to tell which NUMA node served them: measure for longer", percent(unknown)))
		return
	}
	a.check(NUMA)
	if ratio(all.remote, a.cpu) > minRemote {
		a.notes = append(a.notes, fmt.Sprintf("%s of CPU time is in accesses to another NUMA node's memory, but that data fits in the cache.",
			percent(ratio(all.remote, a.cpu))))
	}
}

// sized reports whether d's footprint rests on enough samples. It is estimated
// from the pairs of them that meet on a page.
func sized(d evidence.Data) bool {
	const page, minMeetings = 4096, 8
	var n int64
	for _, route := range d.Routes {
		n += route.Count
	}
	n = cmp.Or(d.Addresses, n)
	return n >= minMeetings && n*(n-1)/2*page >= minMeetings*d.Footprint
}

// remoteByField returns the fields with remote accesses, costliest first, and
// the sum over all of the data.
func (a *analysis) remoteByField(data []evidence.Data) (fields []*remoteData, total remoteData) {
	byName := map[string]*remoteData{}
	for _, d := range data {
		access := "read"
		if d.Access.Writes() {
			access = "write"
		}
		party := a.party(a.run.Name(d.Path), access, d.Stack)
		party.Name, party.Path = cmp.Or(party.Name, party.Function), d.Path
		if byName[party.Name] == nil {
			byName[party.Name] = &remoteData{party: party}
			fields = append(fields, byName[party.Name])
		}
		byName[party.Name].add(d)
		total.add(d)
	}
	fields = slices.DeleteFunc(fields, func(d *remoteData) bool { return d.remoteCount == 0 })
	slices.SortStableFunc(fields, func(x, y *remoteData) int { return cmp.Compare(y.penalty, x.penalty) })
	return fields, total
}

func (r *remoteData) add(d evidence.Data) {
	r.footprint = max(r.footprint, d.Footprint)
	for _, route := range d.Routes {
		r.all += route.Time
		if route.From == route.To {
			continue
		}
		penalty := time.Duration(float64(route.Time) * (1 - localDistance/float64(max(route.Distance, localDistance))))
		r.remote, r.penalty, r.remoteCount = r.remote+route.Time, r.penalty+penalty, r.remoteCount+route.Count
		r.penaltyStack = append(r.penaltyStack, evidence.Sample{Stack: d.Stack, Time: penalty})
	}
}

// placementAdvice says where the threads and the data are, and how to bring
// them together.
func placementAdvice(data []evidence.Data) (route, advice string) {
	var total time.Duration
	from, to := map[int]time.Duration{}, map[int]time.Duration{}
	for _, d := range data {
		for _, r := range d.Routes {
			from[r.From] += r.Time
			to[r.To] += r.Time
			total += r.Time
		}
	}
	cpuNode, memoryNode := ranked(from)[0], ranked(to)[0]
	route = fmt.Sprintf("Node %d's CPUs made %s of these accesses, and node %d's memory served %s.",
		cpuNode, percent(ratio(from[cpuNode], total)), memoryNode, percent(ratio(to[memoryNode], total)))
	if ratio(from[cpuNode], total) > 0.9 {
		return route, fmt.Sprintf("Keep the memory with the threads: start the program under 'hotline numa run -node %d', "+
			"or give its cpuset that node's memory ('hotline numa plan' prints the settings).", cpuNode)
	}
	return route, "Its threads span nodes, and Go does not keep a goroutine near its data. Run one instance a node ('hotline numa run -each'), " +
		"or split the data by node with numa.Alloc and work on each part under numa.RunOnNode."
}
