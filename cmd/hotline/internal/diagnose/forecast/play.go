package forecast

import (
	"container/heap"
	"iter"
	"math/rand/v2"
)

// Locks are played out, because what they cost depends on who is awake. Each goroutine is a
// coroutine with a clock, and the one that is furthest behind runs.

const (
	// steps is the length of a play. The first third is a warm-up, and the rest gives
	// figures that repeat to within a few percent.
	steps = 300_000
	// parkTransfers is the lines that parking or waking fetches: the semaphore's queue, the
	// waiter's record, its g and its stack.
	parkTransfers = 4
)

// A stage is one play.
type stage struct {
	times
	runnable byClock
	left     int
	done     bool
	spent    []LockTime // in ns
	visits   float64
	// searching is the time until which an idle CPU is awake and looking for goroutines.
	searching float64
}

type cpu struct {
	line  *lock // which it can still use, until keeps
	keeps float64
	next  *goroutine // woken by this CPU's goroutine, and not yet taken by another
}

type goroutine struct {
	*stage
	cpu   *cpu
	waker *cpu // while it is that CPU's next
	now   float64
	index int // in runnable

	at       *LockTime // to which its time goes
	since    float64
	sleeping bool

	yield  func(struct{}) bool
	resume func() (struct{}, bool)
}

// play returns the time that an operation loses at each of a run's locks, if it takes each
// nanoseconds without that loss.
func play(classes []*lockClass, locks, cores int, each float64, t times) []LockTime {
	s := &stage{times: t, left: steps, spent: make([]LockTime, locks)}
	var visits float64
	for _, c := range classes {
		visits += c.writes + c.reads
		each -= c.writes*c.writing + c.reads*c.reading
	}
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]*goroutine, cores)
	for i := range all {
		g := &goroutine{stage: s, cpu: new(cpu)}
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			for g.yield = yield; !s.done; {
				g.visit(classes, random, visits, max(0, each)/visits)
			}
		})
		defer stop()
		g.resume, all[i] = resume, g
		heap.Push(&s.runnable, g)
	}
	var now float64
	for _, end := range []int{steps * 2 / 3, 0} {
		clear(s.spent)
		s.visits = 0
		for s.left > end && len(s.runnable) > 0 {
			g := heap.Pop(&s.runnable).(*goroutine)
			now = g.now
			g.resume()
		}
		for _, g := range all {
			g.book(max(now, g.now))
		}
	}
	s.done = true
	lost := make([]LockTime, locks)
	for i, l := range s.spent {
		ops := max(1, s.visits) / visits
		lost[i] = LockTime{max(0, l.Busy) / ops, l.Idle / ops}
	}
	return lost
}

// visit works for about think nanoseconds, and then uses one of the locks.
func (g *goroutine) visit(classes []*lockClass, random *rand.Rand, visits, think float64) {
	vary := func(ns float64) float64 { return ns * (1 + random.ExpFloat64()) / 2 }
	g.pass(vary(think))
	c, pick := classes[0], random.Float64()*visits
	for _, c = range classes {
		if pick < c.writes+c.reads {
			break
		}
		pick -= c.writes + c.reads
	}
	l := &c.locks[0]
	if len(c.locks) > 1 && random.Float64() >= c.hottest {
		l = &c.locks[1+random.IntN(len(c.locks)-1)]
	}
	g.at, g.since = &g.spent[c.index], g.now
	ns := vary(c.reading)
	if pick < c.writes {
		ns = vary(c.writing)
		g.write(c, l, ns)
	} else {
		g.read(l, ns)
	}
	g.book(g.now)
	g.at.Busy -= ns // That is work.
	g.at = nil
	g.visits++
}

// book charges the time until now to the lock that g is at.
func (g *goroutine) book(now float64) {
	if g.at != nil && g.sleeping {
		g.at.Idle += now - g.since
	} else if g.at != nil {
		g.at.Busy += now - g.since
	}
	g.since = now
}

// pass lets time go by.
func (g *goroutine) pass(ns float64) {
	g.now += ns
	if g.left--; !g.done && (g.left%1024 == 0 || len(g.runnable) > 0 && g.runnable[0].now < g.now) {
		heap.Push(&g.runnable, g)
		g.yield(struct{}{})
	}
}

// park sleeps until ready is called for g. The goroutine that g woke last takes over its CPU at once.
func (g *goroutine) park() {
	if g.done {
		return
	}
	if next := g.cpu.next; next != nil {
		g.hurry(next, g.now)
		g.cpu, next.cpu = next.cpu, g.cpu
	}
	g.book(g.now)
	g.sleeping = true
	g.yield(struct{}{})
	if g.waker != nil {
		g.waker.next, g.waker = nil, nil
	}
	g.book(g.now)
	g.sleeping = false
	g.pass(parkTransfers * g.transfer)
}

// ready wakes a goroutine, or the thread that sleeps on a lock of the runtime.
func (g *goroutine) ready(woken *goroutine, thread bool) {
	if g.done {
		return
	}
	cost := parkTransfers * g.transfer
	if thread || g.now > g.searching {
		cost += g.wakeCall
	}
	if thread {
		woken.now = g.now + g.threadWake
	} else {
		if next := g.cpu.next; next != nil { // It goes to the run queue, where any CPU can take it.
			g.hurry(next, g.now+g.threadWake)
		}
		woken.now, woken.waker, g.cpu.next = g.now+g.goroutineWake, g.cpu, woken
		if g.now > g.searching {
			g.searching = g.now + g.goroutineWake
		}
	}
	heap.Push(&g.runnable, woken)
	g.pass(cost)
}

// hurry has the next goroutine of g's CPU run by some time.
func (g *goroutine) hurry(next *goroutine, by float64) {
	next.now, next.waker, g.cpu.next = min(next.now, by), nil, nil
	heap.Fix(&g.runnable, next.index)
}

type byClock []*goroutine

func (h byClock) Len() int           { return len(h) }
func (h byClock) Less(i, j int) bool { return h[i].now < h[j].now }
func (h byClock) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byClock) Push(g any) {
	g.(*goroutine).index = len(*h)
	*h = append(*h, g.(*goroutine))
}

func (h *byClock) Pop() any {
	last := len(*h) - 1
	g := (*h)[last]
	*h = (*h)[:last]
	return g
}
