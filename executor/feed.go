package executor

import "github.com/hotline-go/hotline/cacheline"

const (
	// A worker stays with one queue for so many tasks. Then it takes one from
	// each of the others in turn, so that a queue whose own worker is blocked
	// moves even if no worker ever runs dry. If that one is filling up and nobody
	// tends it, it gets a whole stint.
	stint = 32

	// After finding a lane empty so many times running, a worker stops looking.
	patience = 32
)

// A feed is one worker's view of a lane.
type feed struct {
	*lane
	current *queue
	left    int // of the stint at current
	visit   int // the queue to take one task from after that
	weight  int
	credit  int // tasks left to take in this round
	misses  int
}

func (w *worker) takeSeat(s *seat) {
	if s == w.seat {
		return
	}
	w.seat, w.feeds = s, cacheline.MakeSlice[feed](len(s.lanes))
	for i, l := range s.lanes {
		weight := w.e.classes[l.class].weight
		w.feeds[i] = feed{lane: l, current: l.queues[w.order(l)[0]], left: stint, weight: weight, credit: weight}
	}
}

func (w *worker) homeShard() int {
	if w.seat.cpus.IsEmpty() {
		return w.e.callersShard()
	}
	return w.seat.plan.shardOf[w.seat.site.ID]
}

func (w *worker) order(l *lane) []int { return w.seat.plan.order(l, w.homeShard()) }

// next takes a task from the heaviest lane that has one and has credit left.
// When none has, a new round begins.
func (w *worker) next() (func(), *lane) {
	if len(w.feeds) == 1 {
		return w.take(&w.feeds[0]), w.feeds[0].lane
	}
	for {
		outOfCredit := false
		for i := range w.feeds {
			f := &w.feeds[i]
			if !f.ready.Load() {
				continue
			}
			if f.credit == 0 {
				outOfCredit = true
			} else if task := w.take(f); task != nil {
				f.credit, f.misses = f.credit-1, 0
				return task, f.lane
			} else if f.misses++; f.misses%patience == 0 {
				f.settle()
			}
		}
		if !outOfCredit {
			return nil, nil
		}
		for i := range w.feeds {
			w.feeds[i].credit = w.feeds[i].weight
		}
	}
}

// take pops one task at a time: a batch would be stranded if one of it blocked.
func (w *worker) take(f *feed) func() {
	if f.keyed {
		return w.takeKeyed(f.lane)
	}
	if f.left--; f.left >= 0 {
		if j, ok := f.current.ring.TryPop(); ok {
			return j.task
		}
	}
	return w.steal(f)
}

// steal finds a task in the nearest queue that has one.
func (w *worker) steal(f *feed) func() {
	order := w.order(f.lane)
	if f.left < 0 {
		if f.visit++; f.visit >= len(order) {
			f.visit = 0
		}
		if !f.current.tended.Load() {
			f.current.tended.Store(true)
		}
		f.current, f.left = f.queues[order[0]], stint
		visited := f.queues[f.visit]
		if task := visited.pop().task; task != nil {
			if !visited.tended.Swap(false) && visited.len() > visited.ring.Cap()/2 {
				f.current = visited
			}
			return task
		}
	}
	for _, shard := range order {
		if task := f.queues[shard].pop().task; task != nil {
			f.current = f.queues[shard]
			return task
		}
	}
	return nil
}
