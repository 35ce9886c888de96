package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// placeSenders follows the senders on a full channel to those who should empty it.
// If those are not busy, the hand-offs themselves are slow, which placeWait books.
func (a *analysis) placeSenders(l *lock) {
	senders := slices.DeleteFunc(slices.Clone(l.waits), func(i int) bool { return a.waits[i].standing != queued || !l.Channel })
	if len(senders) == 0 {
		return
	}
	var receivers *role
	sender := a.mainRole(senders)
	seen := map[*role]bool{sender: true}
	for _, i := range a.holdingWaits(l) {
		r := a.waits[i].role
		if !seen[r] && (receivers == nil || a.occupancy(r) > a.occupancy(receivers)) {
			receivers = r
		}
		seen[r] = true
	}
	if receivers == nil || max(a.occupancy(receivers), receivers.busiest*a.workShare(receivers)) < mostly {
		return
	}
	s, holdsAll := a.bottleneck(receivers, l), a.matters(receivers, sender)
	for _, i := range senders {
		w := &a.waits[i]
		if w.site, w.holdsAll, w.heldBy = s, holdsAll, receivers; !holdsAll {
			w.standing = ignored
		}
		s.addCaller(a.stacks[w.Stack].user, w.Stack, evidence.VerbSend, w.mean*largeSite, 0)
	}
}

// occupancy returns the part of a role's time in which it is at work: it runs its
// own code, or waits for anything but work and room in the next queue.
func (a *analysis) occupancy(r *role) float64 {
	held := a.meanOf(r.waits, func(w *wait) bool {
		l := a.lockIn(w.Stack, false)
		return w.standing == outside || w.standing == queued && (l == nil || l.site != nil) || w.standing == ignored && w.Arrivals >= minArrivals
	})
	return ratio(r.cpus*a.workShare(r)+held, max(r.alive, r.cpus+held))
}

// workShare returns the part of a role's CPU time that is not in handing work over.
func (a *analysis) workShare(r *role) float64 { return 1 - ratio(r.handingOver, r.cpus) }

// bottleneck returns the site of a role that others wait for. If it mostly waits
// for a lock or a pool itself, that is followed instead.
func (a *analysis) bottleneck(r *role, queue *lock) *site {
	seen := map[*lock]bool{nil: true}
	for _, i := range r.waits {
		l := a.lockIn(a.waits[i].Stack, false)
		if !seen[l] && l.site != nil && a.meanOf(l.waits, func(w *wait) bool { return w.role == r }) > largeLoss*r.alive {
			return l.site
		}
		seen[l] = true
	}
	switch several := r.alive > 1+mostly; {
	case several && a.occupancy(r) < saturated && r.busiest >= saturated:
		return a.pacerSite(Imbalance, r)
	case !several && r.cpus >= mostly:
		return a.pacerSite(Serial, r)
	}
	s := a.site(Pool, "workers "+r.name)
	if queue != nil && s.subject == "" {
		s.subject = queue.name
	}
	s.describe = func(f *Finding) {
		running, asleep := a.timeOf(r)
		f.Cure, f.Seen.Limit, f.Seen.Holders, f.Seen.Call = AddWorkers, int(round(r.alive, 0)), a.holders(running, asleep), a.run.ShortName(r.name)
		if queue != nil {
			f.Path, f.Seen.Lock, f.Seen.Waiters = queue.Path, queue.Lock, a.perWall(totalTime(queue.Blocked))
		}
	}
	if len(s.callers) == 0 {
		a.addPath(s, r, a.roleWeights(r))
	}
	return s
}

// timeOf returns a role's CPUs by stack, and its waits other than for work.
func (a *analysis) timeOf(r *role) (running map[evidence.StackID]float64, asleep []evidence.Wait) {
	running = map[evidence.StackID]float64{}
	for i := range a.stacks {
		if st := &a.stacks[i]; st.role == r.name && st.cpus > 0 {
			running[evidence.StackID(i)] = st.cpus
		}
	}
	for _, i := range r.waits {
		if w := &a.waits[i]; w.standing > ready && w.standing != spare || w.standing == ignored && w.Arrivals >= minArrivals {
			asleep = append(asleep, w.Wait)
		}
	}
	return running, asleep
}

// roleWeights returns the time of a role by stack, on the CPU or off it.
func (a *analysis) roleWeights(r *role) map[evidence.StackID]float64 {
	weights, asleep := a.timeOf(r)
	for _, w := range asleep {
		weights[w.Stack] += a.perWall(w.Time)
	}
	return weights
}

// findBounds finds the pools whose waiters each have a channel of their own, as
// those of net/http and database/sql do. They look like waits for a reply, except
// that the number of goroutines that have got further in the same caller stays put.
func (a *analysis) findBounds() {
	places := map[position][]int{}
	for i, w := range a.waits {
		if w.site == nil && w.For == evidence.AwaitsReply && evidence.IsChannelReason(w.Reason) && w.standing == outside {
			places[a.stacks[w.Stack].site.position()] = append(places[a.stacks[w.Stack].site.position()], i)
		}
	}
	for _, waiting := range slices.SortedFunc(maps.Values(places), func(p, q []int) int { return cmp.Compare(p[0], q[0]) }) {
		heaviest := a.heaviest(waiting)
		if a.meanOf(waiting, nil) < mostly || !a.matters(heaviest.role) {
			continue
		}
		if past := a.pastOf(heaviest, waiting); past != nil && isSteady(a.countsOf(past, waiting)) {
			a.placeBounded(heaviest, waiting, past)
		}
	}
}

// heaviest returns the place with most goroutines among some.
func (a *analysis) heaviest(places []int) *wait {
	return &a.waits[slices.MaxFunc(places, func(i, j int) int { return cmp.Compare(a.waits[i].mean, a.waits[j].mean) })]
}

// pastOf returns the places of the goroutines that have got beyond a wait, in the
// innermost of its callers that has any.
func (a *analysis) pastOf(w *wait, waiting []int) []int {
	for caller := range a.framesOf(w.Stack) {
		if caller.plumbing {
			continue
		}
		var past []int
		for _, c := range a.callsOf(w.role)[caller.Function] {
			if c.line > caller.Line && !isAmong(waiting, c.wait) {
				past = append(past, c.wait)
			}
		}
		if past = slices.Compact(past); a.meanOf(past, nil) >= mostly {
			return past
		}
	}
	return nil
}

// A call is one frame of one of the census's places.
type call struct{ wait, line int }

func (a *analysis) callsOf(r *role) map[string][]call {
	if r.calls == nil {
		r.calls = map[string][]call{}
		for _, i := range r.waits {
			for f := range a.framesOf(a.waits[i].Stack) {
				r.calls[f.Function] = append(r.calls[f.Function], call{i, f.Line})
			}
		}
	}
	return r.calls
}

// countsOf returns the number of goroutines at some places in each moment in which
// others wait at another, and the mean number of those.
func (a *analysis) countsOf(holding, waiting []int) (counts []float64, waiters float64) {
	side := make([]int8, len(a.waits))
	for _, i := range holding {
		side[i] = 1
	}
	for _, i := range waiting {
		side[i] = 2
	}
	for _, m := range a.moments {
		var n [3]float64
		for _, g := range m {
			n[side[g.Wait]] += g.Goroutines
		}
		if n[2] > 0 {
			counts, waiters = append(counts, n[1]), waiters+n[2]
		}
	}
	return counts, ratio(waiters, float64(len(counts)))
}

// isSteady reports whether a count varies much less than it would if each goroutine
// came and went by itself.
func isSteady(counts []float64, others float64) bool {
	if len(counts) < minMoments {
		return false
	}
	mean := stats.Mean(counts)
	return mean >= mostly && stats.Variance(counts) <= steady*mean*others/(mean+others)
}

func (a *analysis) placeBounded(first *wait, waiting, past []int) {
	st := &a.stacks[first.Stack]
	holders, limit := a.holdersAt(past), int(round(a.meanOf(past, nil), 0))
	account, subject, cure := Pool, "", RaiseLimit
	switch {
	case st.has(evidence.AwaitsHTTPConn):
		subject, cure = "http.Transport.connsPerHostWait", RaiseHTTPLimit
	case st.has(evidence.AwaitsSQLConn):
		subject, cure = "sql.DB.connRequests", RaiseSQLLimit
	case limit <= 1 && holders.OnCPU > holders.Asleep:
		account, cure = Lock, MoveWorkOut
	}
	s := a.site(account, "bound "+st.site.Function)
	s.subject, s.describe = subject, func(f *Finding) {
		f.Cure, f.Seen.Waiters, f.Seen.Holders, f.Seen.Limit, f.Seen.Call = cure, a.meanOf(waiting, nil), holders, limit, a.name(st.site)
	}
	holdsAll := a.bound(s, waiting, past)
	for _, i := range waiting {
		w := &a.waits[i]
		w.standing, w.site, w.holdsAll, w.heldBy = queued, s, holdsAll, first.role
		s.addCaller(a.stacks[w.Stack].user, w.Stack, evidence.VerbWait, w.mean, 0)
	}
}

// ioSite returns the site of a wait for something outside the process.
func (a *analysis) ioSite(w *wait) *site {
	s := a.site(IO, a.stacks[w.Stack].user.position().function)
	s.describe = func(f *Finding) {
		var asleep []evidence.Wait
		for _, w := range a.waits {
			if w.site == s {
				asleep = append(asleep, w.Wait)
			}
		}
		f.Cure, f.Seen.Holders = Overlap, a.holders(nil, asleep)
		f.Seen.Waiters = f.Seen.Holders.Asleep
	}
	return s
}
