package diagnose

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A lock is one of the run's mutexes, channels or Conds.
type lock struct {
	*evidence.Lock
	name   string // empty if it has none
	claims []claim
	// waits indexes the places where goroutines sleep on it.
	waits []int
	// waiting is the CPUs that spin for it and the goroutines that sleep on it.
	waiting float64
	// site is where it is booked. It is chosen once, by what the lock was seen to
	// be used as.
	site *site
}

// isBookedAsLock reports whether it was used as a lock, and not as a pool or for hand-offs.
func (l *lock) isBookedAsLock() bool { return l.site != nil && l.site.account == Lock }

func (a *analysis) indexLocks() {
	a.lockAt, a.lockNamed = map[position]int{}, map[string]int{}
	for i := range a.run.Locks {
		l := lock{Lock: &a.run.Locks[i], name: a.run.Name(a.run.Locks[i].Path)}
		for _, s := range slices.Concat(l.Ops, l.Fast, l.Slow, l.Woken, l.Blocked) {
			a.stacks[s.Stack].lock = i + 1
			// Samples that miss a lock's address make a second lock of it, without a name.
			if at := a.stacks[s.Stack].site.position(); l.Shape != evidence.ShapeC && (l.name != "" || a.lockAt[at] == 0) {
				a.lockAt[at] = i + 1
			}
		}
		if l.name != "" {
			a.lockNamed[l.name] = cmp.Or(a.lockNamed[l.name], i+1)
		}
		a.locks = append(a.locks, l)
	}
}

// lockIn returns the lock that a stack operates or waits on, or nil. The stacks of
// a trace or a profile differ from the samples' inside the runtime, so those go by their line.
func (a *analysis) lockIn(id evidence.StackID, byLine bool) *lock {
	i := a.stacks[id].lock
	if i == 0 && byLine {
		i = a.lockAt[a.stacks[id].site.position()]
	}
	if i == 0 {
		return nil
	}
	return &a.locks[i-1]
}

// lockBehind returns the lock that a claim is really about: the bytes fought
// over are a lock, or are used under one. Data moves between cores along with
// the mutex that guards it, and no padding changes that.
func (a *analysis) lockBehind(c claim) (index int, ok bool) {
	if c.falsely {
		return 0, false
	}
	p := c.culprit()
	index = cmp.Or(a.lockNamed[a.run.Name(p.Path)], a.stacks[p.Stack].lock, p.Guard, c.self().Guard) - 1
	return index, index >= 0
}

// sortLocks gives each lock its site.
func (a *analysis) sortLocks() {
	for i := range a.locks {
		l := &a.locks[i]
		account := Lock
		switch waiters := a.meanOf(l.waits, func(w *wait) bool { return w.Reason != evidence.ReasonRunnable }); {
		case a.isSemaphore(l, waiters):
			if holders := a.holdersOf(l); l.Capacity > 1 || holders.Asleep > holders.OnCPU || holders.OnCPU > 1+mostly {
				account = Pool
			}
		case l.Shape == evidence.ShapeCond, l.Channel && (waiters > 0 || a.run.Census == nil || len(a.run.Census.Moments) == 0 && len(l.Blocked) > 0):
			continue // goroutines hand over to each other through it
		}
		l.site = a.site(account, "lock "+strconv.Itoa(i))
		l.site.subject, l.site.describe = l.name, func(f *Finding) { a.describeLock(f, l) }
	}
}

// isSemaphore reports whether a channel or a Cond bounds how many goroutines go on.
func (a *analysis) isSemaphore(l *lock, waiters float64) bool {
	if !l.Paired || waiters == 0 {
		return false
	}
	// One Cond may serve both ends of a queue, whose workers then signal it too.
	return l.Channel || isSteady(a.countsOf(a.holdingWaits(l), l.waits))
}

// bookLocks books the CPU time of waiting for locks.
func (a *analysis) bookLocks() {
	for i := range a.locks {
		l := &a.locks[i]
		if !l.isBookedAsLock() {
			continue
		}
		for _, s := range l.Slow {
			if st := &a.stacks[s.Stack]; !isGC(st.activity) {
				l.site.addCaller(a.lockCaller(s.Stack), s.Stack, a.verbOf(s.Stack), st.cpus, st.cpus)
				excess := st.cpus*st.left - st.base
				if l.Shape == evidence.ShapeC { // C code runs in parallel, and contends, even with GOMAXPROCS=1
					excess = st.cpus
				}
				a.bookExcess(l.site, s.Stack, excess)
			}
		}
		l.waiting = l.site.busy + a.perWall(totalTime(l.Blocked))
	}
	// A profile has no addresses, and the runtime's locks have no names.
	for i := range a.stacks {
		id, st := evidence.StackID(i), &a.stacks[i]
		if st.cpus == 0 || st.lock != 0 {
			continue
		}
		if name := a.runtimeLockIn(id); name != "" && st.activity == evidence.Working {
			s := a.runtimeLockSite(name)
			s.addCaller(st.user, id, evidence.VerbLock, st.cpus, st.cpus)
			a.bookExcess(s, id, st.cpus*a.contendable()-st.base)
		} else if st.activity == evidence.MutexWaiting {
			a.bookCall(a.unnamedLock(id), id, a.verbOf(id))
		}
	}
}

// bookLockOps books the taking of free locks, as far as no shared line has explained
// its cost. That is work, unless the lock is also waited for.
func (a *analysis) bookLockOps() {
	for i := range a.locks {
		l := &a.locks[i]
		if !l.isBookedAsLock() {
			continue
		}
		taking := totalTime(l.Fast) + totalTime(l.Ops)
		for _, s := range slices.Concat(l.Fast, l.Ops) {
			st := &a.stacks[s.Stack]
			// Without a timing, a lock that is seldom waited for gets no more than its waiting again.
			excess := st.cpus*st.left - st.base
			if a.speedup == 0 {
				excess = min(excess*a.contendable(), l.waiting*ratio(s.Time, taking))
			}
			l.site.addCaller(a.lockCaller(s.Stack), s.Stack, a.verbOf(s.Stack), st.cpus, st.cpus)
			if l.waiting*float64(a.samples) >= minWatched*a.busy && !isGC(st.activity) {
				a.bookExcess(l.site, s.Stack, excess)
			}
		}
	}
}

// bookForeignWakeUps gives a C mutex the idle CPUs that its threads were woken for and
// had not reached. To a look, their goroutines seem to run. Its part of all wake-ups is
// its part of the kernel's time in sleeping and waking.
func (a *analysis) bookForeignWakeUps() {
	var all float64
	for i := range a.stacks {
		if st := &a.stacks[i]; st.kernel && st.has(evidence.Contends) {
			all += st.cpus
		}
	}
	idle := min(a.notRunning, a.idleLeft())
	for i := range a.locks {
		l := &a.locks[i]
		for _, s := range l.Slow {
			if st := &a.stacks[s.Stack]; l.Shape == evidence.ShapeC && l.isBookedAsLock() && st.kernel && st.has(evidence.Contends) {
				a.notRunning -= a.bookIdleTo(l.site, idle*ratio(st.cpus, all))
			}
		}
	}
}

func (a *analysis) runtimeLockSite(name string) *site {
	s := a.site(Lock, "runtime "+name)
	s.subject, s.describe = "runtime."+name, func(f *Finding) { a.describeRuntimeLock(f, s, name) }
	return s
}

// unnamedLock returns the site of a mutex that is known only by the code that takes
// it. The mutexes that one type's methods take count as one.
func (a *analysis) unnamedLock(id evidence.StackID) *site {
	owner := declaredIn(a.stacks[id].site)
	if end := slices.Index([]byte(owner), ')'); end >= 0 {
		owner = owner[:end]
	}
	return a.site(Lock, "in "+owner)
}

// lockCaller returns the frame that takes a lock: the caller of its wrapper, if it has one.
func (a *analysis) lockCaller(id evidence.StackID) *frame {
	l := a.lockIn(id, false)
	if l != nil && (l.Shape == evidence.ShapeFD || l.Shape == evidence.ShapeC) {
		return a.stacks[id].user
	}
	for f := range a.framesOf(id) {
		if !f.primitive && evidence.WrapperVerb(f.Frame) == "" {
			return f
		}
	}
	return nil
}

// verbOf says what the outermost primitive in a stack does.
func (a *analysis) verbOf(id evidence.StackID) string {
	verb := evidence.VerbLock
	for f := range a.framesOf(id) {
		if !f.primitive {
			break
		}
		verb = cmp.Or(evidence.OperationOf.Get(f.Function).Verb, verb)
	}
	return verb
}

// runtimeLockIn returns the name of the runtime's own lock that a stack takes or releases, or "".
func (a *analysis) runtimeLockIn(id evidence.StackID) string {
	if !a.stacks[id].has(evidence.TakesRuntimeLock) {
		return ""
	}
	inside := false
	for f := range a.framesOf(id) {
		switch {
		case f.trait == evidence.TakesRuntimeLock:
			inside = true
		case inside:
			taker := declaredIn(f)
			name, known := evidence.RuntimeLockOf.Lookup(taker)
			if !known && f.primitive {
				_, name = evidence.SplitSymbol(taker + ".lock")
			}
			return name
		}
	}
	return ""
}
