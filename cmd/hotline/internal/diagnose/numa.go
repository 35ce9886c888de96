package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	localDistance  = 10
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

// bookNUMA books the time lost in reaching memory on another node.
//
// A sample cannot tell a cache hit from a miss, and a hit costs the same
// wherever the page lies. So only data too large for the cache is counted.
func (a *analysis) bookNUMA() {
	p := a.run.Placement
	if p == nil {
		a.unseen = append(a.unseen, NUMA)
		return
	}
	large := slices.DeleteFunc(slices.Clone(p.Data), func(d evidence.Data) bool { return !p.Large(d.Footprint) })
	fields, total := a.remoteByField(large)
	if total.remoteCount < minRemoteSamples || ratio(total.remote, total.all) < minRemote {
		// Few addresses can only ever show a small footprint.
		unsized := slices.DeleteFunc(slices.Clone(p.Data), func(d evidence.Data) bool { return p.Large(d.Footprint) || sized(d) })
		if _, unsure := a.remoteByField(unsized); a.perWall(p.Unlocated+unsure.remote) > minRemote*a.busy {
			a.gap(RemoteUnsure, NUMA)
		}
		return
	}
	if c := a.run.Counters; c != nil && c.RemoteLoads != nil && *c.RemoteLoads > 0 && ratio(*c.RemoteLoads, c.Instructions) < minRemoteLoads {
		return
	}
	s, first := a.site(NUMA, "remote"), fields[0].party
	for _, penalty := range total.penaltyStack {
		a.bookExcess(s, penalty.Stack, a.perWall(penalty.Time))
	}
	s.subject, s.describe = first.Name, func(f *Finding) {
		remote := routesOf(large)
		remote.Share = ratio(total.remote, total.all)
		for _, d := range fields[:min(len(fields), maxNUMAParties)] {
			d.party.Share = round(ratio(a.perWall(d.penalty), a.busy), 3)
			f.Parties = append(f.Parties, d.party)
			remote.Fields = append(remote.Fields, RemoteField{Part{d.party.Name, ratio(d.remote, d.all)}, d.footprint})
		}
		f.ImportPath, f.Path, f.Seen.Remote, f.Cure = first.Path.ImportPath(), first.Path, remote, OnePerNode
		if remote.CPUShare > saturated {
			f.Cure = BindToNode
		}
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

// routesOf says where the threads and the data are.
func routesOf(data []evidence.Data) *Remote {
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
	return &Remote{CPUNode: cpuNode, MemoryNode: memoryNode, CPUShare: ratio(from[cpuNode], total), MemoryShare: ratio(to[memoryNode], total)}
}
