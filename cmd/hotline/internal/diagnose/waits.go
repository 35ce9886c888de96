package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A standing says what the goroutines at one place mean for an idle CPU. The
// longest waits are those of workers with nothing to do, so the length of a wait
// says nothing; what it is for does.
type standing int

const (
	ignored standing = iota // parked for good, or a background loop
	onCPU
	ready   // could run now
	queued  // has work, and waits for its turn at something in the program
	outside // has work, and waits for a reply, a disk or a pause
	joining // waits for others to finish
	spare   // waits for work
)

// A wait is one of the census's places.
type wait struct {
	evidence.Wait
	mean float64 // goroutines
	// stackReason is the reason that its stack gives, if any, and else Reason.
	stackReason string
	standing    standing
	role        *role
	// own says that they are not the runtime's. One that has not begun may have no role yet.
	own bool
	// site takes the CPUs that it leaves idle. If it is nil, they are the GC's.
	site *site
	// holdsAll says that what it waits for limits the whole program: every idle CPU
	// is its doing, and not only one for each waiter.
	holdsAll bool
	heldBy   *role
}

// A role is the goroutines that were started for one function.
type role struct {
	name string
	// handingOver is the part of cpus that is in channels and Conds.
	cpus, handingOver float64
	// alive is the mean number that are not dormant, and active of those that run or
	// could. peak is the most that were active at once.
	alive, active, peak float64
	// busiest is the part of the time that its busiest goroutine ran.
	busiest  float64
	launched bool
	serves   bool // it waits for requests from the network
	waits    []int
	// calls holds, for each function, the lines at which its waits are in it. It is made when needed.
	calls map[string][]call
}

func (a *analysis) roleOf(id evidence.StackID) *role {
	name := a.stacks[id].role
	if a.roles[name] == nil {
		a.roles[name] = &role{name: name, launched: a.stacks[id].launched}
	}
	return a.roles[name]
}

// matters reports whether some roles do enough of the program's work to set its pace.
func (a *analysis) matters(roles ...*role) bool {
	var cpus float64
	for i, r := range roles {
		// What looks like a launcher may be a worker that runs jobs of several kinds.
		if r != nil && r.launched && r.alive > a.cpus {
			return true
		}
		if r != nil && !slices.Contains(roles[:i], r) {
			cpus += r.cpus
		}
	}
	return cpus >= background*a.ownCPUs
}

// sortWaits gives each place in the census its standing and its site.
func (a *analysis) sortWaits() {
	for i := range a.stacks {
		if st := &a.stacks[i]; st.role != "" && st.cpus > 0 {
			r := a.roleOf(evidence.StackID(i))
			r.cpus, a.ownCPUs = r.cpus+st.cpus, a.ownCPUs+st.cpus
			if st.activity == evidence.Channeling || st.activity == evidence.Signalling {
				r.handingOver += st.cpus
			}
		}
	}
	if c := a.run.Census; c != nil {
		a.moments, a.waitsIn = c.Moments, map[evidence.StackID][]int{}
		for i, w := range c.Waits {
			a.waits = append(a.waits, wait{Wait: w, mean: a.perWall(w.Time), stackReason: cmp.Or(a.run.WaitReason(w.Stack), w.Reason), role: a.roleOf(w.Stack)})
			a.waits[i].own = slices.ContainsFunc(a.run.Stacks[w.Stack], func(f int) bool {
				return a.frames[f].importPath != "" && !evidence.IsRuntime(a.frames[f].importPath)
			})
			a.waitsIn[w.Stack] = append(a.waitsIn[w.Stack], i)
			a.waits[i].standing = a.standingOf(&a.waits[i])
			if l := a.lockIn(w.Stack, false); l != nil && a.waits[i].standing > onCPU && (w.Reason != evidence.ReasonRunnable || a.wasWoken(w.Stack)) {
				l.waits = append(l.waits, i)
			}
		}
		a.describeRoles(c)
	}
	a.sortLocks()
	for i := range a.locks {
		a.placeWaiters(&a.locks[i])
	}
	a.findBounds()
	for i := range a.waits {
		if w := &a.waits[i]; w.site == nil {
			a.placeWait(w)
		}
	}
}

// wasWoken reports whether a runnable goroutine had been asleep, and not preempted.
func (a *analysis) wasWoken(id evidence.StackID) bool { return a.stacks[id].has(evidence.Parks) }

func (a *analysis) standingOf(w *wait) standing {
	st, reason := &a.stacks[w.Stack], w.stackReason
	switch {
	case evidence.IsOnCPU(w.Reason):
		return onCPU
	case w.Reason == evidence.ReasonRunnable:
		return ready
	case st.activity == evidence.Harness:
		return ignored
	case evidence.IsLockReason(reason), evidence.IsLockReason(w.Reason), w.Reason == evidence.ReasonGC, reason == evidence.ReasonGC:
		return queued
	case w.Arrivals < minArrivals:
		return ignored
	case w.For == evidence.AwaitsRoom, w.Reason == evidence.ReasonSend, w.Reason == evidence.ReasonFutex && st.has(evidence.CallsC):
		return queued
	case reason == evidence.ReasonWaitGroup:
		return joining
	case w.For == evidence.AwaitsReply, w.Reason == evidence.ReasonSyscall, w.Reason == evidence.ReasonNetwork && st.has(evidence.WritesOut):
		return outside
	case w.Reason == evidence.ReasonSleep, w.For == evidence.AwaitsTimer:
		if a.matters(w.role) {
			return outside
		}
		return ignored
	}
	return spare
}

func (a *analysis) describeRoles(c *evidence.Census) {
	for i, w := range a.waits {
		r := w.role
		if r.waits = append(r.waits, i); w.standing == ignored {
			continue
		}
		if r.alive += w.mean; w.standing <= ready {
			r.active += w.mean
		}
		r.serves = r.serves || w.standing == spare && w.Reason == evidence.ReasonNetwork
	}
	for _, s := range c.Busiest {
		r := a.roleOf(s.Stack)
		r.busiest = max(r.busiest, a.perWall(s.Time))
	}
	// A look is not instant, so a peak counts once it has been seen twice.
	once, active := map[*role]float64{}, map[*role]float64{}
	for _, m := range a.moments {
		clear(active)
		for _, g := range m {
			if w := &a.waits[g.Wait]; w.standing == onCPU || w.standing == ready {
				active[w.role] += g.Goroutines
			}
		}
		for r, n := range active {
			r.peak, once[r] = max(r.peak, min(n, once[r])), max(once[r], n)
		}
	}
	// Looks miss a short time in which every CPU is busy, since hotline waits for one too.
	// Samples do not. Each pair has two sides, so other roles would have half of that time.
	if part := ratio(a.run.Profile.Parallel, a.samples); part >= minParallel {
		a.peak = 2
		together := min(part*a.busy, 2*(a.ownCPUs-1))
		for _, r := range a.roles {
			if r.name != "" && a.ownCPUs-r.cpus < together/4 {
				r.peak = max(r.peak, 2)
			}
		}
	}
}

// meanOf returns the mean number of goroutines at those of some places that match.
func (a *analysis) meanOf(waits []int, match func(*wait) bool) (n float64) {
	for _, i := range waits {
		if match == nil || match(&a.waits[i]) {
			n += a.waits[i].mean
		}
	}
	return n
}

// placeWaiters gives the waiters on a lock, a channel or a Cond their site.
func (a *analysis) placeWaiters(l *lock) {
	if len(l.waits) == 0 {
		return
	}
	if l.site == nil {
		a.placeSenders(l)
		return
	}
	holding := a.holdingWaits(l)
	holder := a.mainRole(holding)
	holdsAll := a.bound(l.site, l.waits, holding)
	for _, i := range l.waits {
		w := &a.waits[i]
		if w.standing != ready {
			w.standing = queued
		}
		if w.site, w.holdsAll, w.heldBy = l.site, holdsAll, holder; !a.matters(w.role, holder) && l.site.account == Pool {
			w.standing = ignored
		}
		l.site.addCaller(a.lockCaller(w.Stack), w.Stack, a.waitVerb(w), w.mean, 0)
	}
}

// bound sets the ceiling of a site whose holders sleep: if all who wait could go
// on too, they would be that many times as many. It reports whether the site
// holds the whole program back.
func (a *analysis) bound(s *site, waiting, holding []int) (holdsAll bool) {
	waiters, holders := a.meanOf(waiting, nil), a.meanOf(holding, nil)
	if asleep := a.meanOf(holding, func(w *wait) bool { return w.standing > ready || w.standing == ignored }); asleep < mostly*max(1, holders) {
		return s.account == Pool
	}
	if a.mainRole(waiting) != a.mainRole(holding) {
		return true // one who hands work out stands for all the work that is behind it
	}
	s.ceiling = 1 + waiters/holders
	return waiters >= largeLoss*holders
}

// mainRole returns the role with the most goroutines at some places, or nil.
func (a *analysis) mainRole(waits []int) *role {
	counts := map[string]float64{}
	for _, i := range waits {
		counts[a.waits[i].role.name] += a.waits[i].mean
	}
	if len(counts) == 0 {
		return nil
	}
	return a.roles[ranked(counts)[0]]
}

func (a *analysis) waitVerb(w *wait) string {
	if l := a.lockIn(w.Stack, false); l != nil && l.Shape != evidence.ShapeC {
		return a.verbOf(w.Stack)
	}
	return evidence.VerbWait
}

// placeWait gives a site to a place that is no known lock's or pool's.
func (a *analysis) placeWait(w *wait) {
	st := &a.stacks[w.Stack]
	reason := w.stackReason
	caller, verb := st.user, evidence.VerbWait
	switch {
	case w.standing == outside && (!a.matters(w.role) || a.readsForOthers(w)):
		w.standing = spare
		return
	case w.standing == outside:
		w.site = a.ioSite(w)
	case w.standing != ready && w.standing != queued, reason == evidence.ReasonGC, w.Reason == evidence.ReasonGC, isGC(st.activity):
		return
	case st.lock != 0 || evidence.IsChannelReason(reason) || reason == evidence.ReasonCond:
		w.site, verb = a.handOffSite(w.Stack), a.verbOf(w.Stack)
	case evidence.IsLockReason(reason):
		w.site, verb = a.unnamedLock(w.Stack), a.verbOf(w.Stack)
	case st.activity == evidence.Yielding:
		w.site, verb = a.schedulerSite(verbYield, st.user, BlockInstead), verbYield
	case len(a.run.Stacks[w.Stack]) == 1, reason == evidence.ReasonWaitGroup: // a fork or its join
		if caller = cmp.Or(st.user, &a.frames[a.run.Stacks[w.Stack][0]]); caller.plumbing && reason != evidence.ReasonWaitGroup {
			caller = a.mainStarter()
		}
		w.site, verb = a.schedulerSite(verbGo, caller, FewerStarts), verbGo
	case !a.wasWoken(w.Stack):
		return // preempted, which leaves a P idle only when the world stops
	default:
		w.site = a.remainder(Scheduler)
	}
	w.site.addCaller(caller, w.Stack, verb, min(w.mean, a.cpus-a.busy), 0)
}

// readsForOthers reports whether a wait is that of a goroutine of the standard
// library's, which reads the replies that the program's own goroutines wait for.
func (a *analysis) readsForOthers(w *wait) bool {
	isUsers := func(w *wait) bool {
		user := a.stacks[w.Stack].user
		return user != nil && (user.own || user.dependency)
	}
	return w.Reason == evidence.ReasonNetwork && !isUsers(w) && slices.ContainsFunc(a.waits, func(other wait) bool {
		return other.For == evidence.AwaitsReply && evidence.IsChannelReason(other.Reason) && other.Arrivals >= minArrivals && isUsers(&other)
	})
}

// waitGraph says who waits for what.
func (a *analysis) waitGraph() (graph []Wait, sleeps []Sleep) {
	const most = 12
	index, subjects := map[string]int{}, map[*site]string{}
	for _, w := range a.waits {
		st, sleep := &a.stacks[w.Stack], Sleep{Sample: w.Sample, Idle: w.standing == ignored || w.standing >= joining}
		if w.site != nil && !sleep.Idle {
			if subjects[w.site] == "" {
				subjects[w.site] = a.subjectOf(w.site)
			}
			sleep.Account, sleep.On = w.site.account, subjects[w.site]
		} else if w.standing == queued {
			sleep.Account, sleep.On = GC, a.name(st.user)
		}
		if w.standing != onCPU {
			sleeps = append(sleeps, sleep)
		}
		if w.standing <= ready || st.user == nil || st.user.importPath == "testing" {
			continue
		}
		edge := Wait{Role: a.shortName(st.role), Site: Site{a.name(st.user), st.user.Position()}, Reason: w.stackReason}
		edge.Account, edge.On = sleep.Account, sleep.On
		if st.site != st.user {
			edge.Call = a.name(st.site)
		}
		if w.heldBy != nil {
			edge.HeldUpBy = a.shortName(w.heldBy.name)
		}
		key := edge.Role + " " + edge.Position + " " + edge.Call + " " + edge.Reason + " " + edge.On
		if _, ok := index[key]; !ok {
			index[key], graph = len(graph), append(graph, edge)
		}
		graph[index[key]].Goroutines += w.mean
	}
	for i := range graph {
		graph[i].Goroutines = round(graph[i].Goroutines, 3)
	}
	graph = slices.DeleteFunc(graph, func(w Wait) bool { return w.Goroutines < largeSite })
	slices.SortStableFunc(graph, func(p, q Wait) int { return cmp.Compare(q.Goroutines, p.Goroutines) })
	return graph[:min(len(graph), most)], sleeps
}
