package forecast

import (
	"container/heap"
	"iter"
	"math/rand/v2"
	"slices"
)

// Locks are played out, because what they cost depends on who is awake. Each goroutine is a
// coroutine with a clock, and the one that is furthest behind runs.

const (
	// steps is the length of a play. The first third is a warm-up, and the rest gives
	// figures that repeat to within a few percent.
	steps = 150_000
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
	// cores is the number of goroutines, and asleep that of the parked ones. company sums up,
	// for each visit, the chance of a miss as a part of that with all awake.
	cores, asleep int
	company       float64
	// searching is the time until which an idle CPU is awake and looking for goroutines.
	searching float64
}

type cpu struct {
	line  *lock // which it can still use, until keeps
	keeps float64
	next  *goroutine   // woken by this CPU's goroutine, and not yet taken by another
	queue []*goroutine // woken before next
}

type goroutine struct {
	*stage
	cpu   *cpu
	waker *cpu // while it is that CPU's next, or in its queue
	now   float64
	index int // in runnable

	at       *LockTime // to which its time goes
	since    float64
	sleeping bool
	warm     bool // it woke on its waker's CPU

	yield  func(struct{}) bool
	resume func() (struct{}, bool)
}

// play returns the time that an operation loses at each of a run's locks, if it works and
// stalls for so many nanoseconds apart from that. It also returns the part of the stalls that
// remains, since a goroutine that sleeps takes no lines from the others.
func play(classes []*lockClass, locks, cores int, work, stalls float64, t times) (lost []LockTime, company float64) {
	s := &stage{times: t, cores: cores, left: steps, spent: make([]LockTime, locks)}
	var visits float64
	for _, c := range classes {
		visits += c.writes + c.reads
		work -= c.writes*c.writing + c.reads*c.reading
	}
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]*goroutine, cores)
	for i := range all {
		g := &goroutine{stage: s, cpu: new(cpu)}
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			for g.yield = yield; !s.done; {
				g.visit(classes, random, visits, max(0, work)/visits, stalls/visits)
			}
		})
		defer stop()
		g.resume, all[i] = resume, g
		heap.Push(&s.runnable, g)
	}
	var now float64
	for _, end := range []int{steps * 2 / 3, 0} {
		clear(s.spent)
		s.visits, s.company = 0, 0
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
	lost = make([]LockTime, locks)
	for i, l := range s.spent {
		ops := max(1, s.visits) / visits
		lost[i] = LockTime{max(0, l.Busy) / ops, l.Idle / ops}
	}
	return lost, min(1, s.company/max(1, s.visits))
}

// visit works and stalls for about so many nanoseconds, and then uses one of the locks.
func (g *goroutine) visit(classes []*lockClass, random *rand.Rand, visits, work, stall float64) {
	vary := func(ns float64) float64 { return ns * (1 + random.ExpFloat64()) / 2 }
	company := (1 - 1/float64(g.cores-g.asleep)) / (1 - 1/float64(g.cores))
	g.pass(vary(work + company*stall))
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
	g.company += company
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

// park sleeps until ready is called for g. A goroutine that waits for g's CPU takes it over at once.
func (g *goroutine) park() {
	if g.done {
		return
	}
	if c := g.cpu; c.next != nil || len(c.queue) > 0 {
		next := c.next
		if next == nil {
			next = c.queue[0]
		}
		next.leaveQueue()
		next.hurry(g.now)
		g.cpu, next.cpu, next.warm = next.cpu, c, true
	}
	g.book(g.now)
	g.sleeping, g.warm = true, false
	g.asleep++
	g.yield(struct{}{})
	g.asleep--
	g.leaveQueue()
	g.book(g.now)
	if g.sleeping = false; !g.warm {
		g.pass(parkTransfers * g.transfer)
	}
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
	if c := g.cpu; thread {
		woken.now = g.now + g.threadWake
	} else {
		if c.next != nil { // It goes to the run queue, from which an idle CPU takes it sooner.
			c.next.hurry(g.now + g.threadWake)
			c.queue = append(c.queue, c.next)
		}
		woken.now, woken.waker, c.next = g.now+g.goroutineWake, c, woken
		if g.now > g.searching {
			g.searching = g.now + g.goroutineWake
		}
	}
	heap.Push(&g.runnable, woken)
	g.pass(cost)
}

// hurry has a woken goroutine run by some time.
func (g *goroutine) hurry(by float64) {
	g.now = min(g.now, by)
	heap.Fix(&g.runnable, g.index)
}

func (g *goroutine) leaveQueue() {
	if c := g.waker; c != nil && c.next == g {
		c.next = nil
	} else if c != nil {
		c.queue = slices.DeleteFunc(c.queue, func(other *goroutine) bool { return other == g })
	}
	g.waker = nil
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
