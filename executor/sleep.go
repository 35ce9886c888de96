package executor

import "slices"

// A worker is busy, searching or asleep, and each of its lanes counts the last
// two in lane.crew. A submitter wakes a worker only if none is searching. No
// wake-up is lost, because each side writes before it reads what the other wrote:
//
//   - A submitter takes its place in a queue, and then reads crew.
//   - A worker counts itself asleep, and then looks at its lanes once more.
//   - The last searcher to find a task uncounts itself, and then wakes another
//     worker for every lane that still holds one.
//
// A worker counts as searching from the moment that it is woken, so a burst of
// tasks costs its submitter one wake-up.
const (
	oneAsleep    = 1
	oneSearching = 1 << 32
)

func needsWaking(crew int64) bool { return 0 < crew && crew < oneSearching }

func (s *seat) count(change int64) {
	for _, l := range s.lanes {
		l.crew.Add(change)
	}
}

func (s *seat) hasTasks() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return !l.isEmpty() })
}

func (w *worker) stopSearching() {
	for _, l := range w.seat.lanes {
		if needsWaking(l.crew.Add(-oneSearching)) && !l.isEmpty() {
			w.e.wakeFor(l, w.homeShard())
		}
	}
}

// sleep takes a searching worker out of service until it may have something to
// do. It reports whether it did sleep; either way the worker is searching again.
func (w *worker) sleep() (slept bool) {
	e := w.e
	e.mu.Lock()
	if w.nextSeat.Load() != w.seat {
		e.mu.Unlock()
		return false
	}
	w.bed = len(e.asleep)
	e.asleep = append(e.asleep, w)
	w.seat.count(oneAsleep - oneSearching)
	e.stopIfDrained()
	e.mu.Unlock()

	if slept = !w.seat.hasTasks(); !slept {
		e.mu.Lock()
		if w.bed >= 0 {
			e.wakeWorker(w)
		}
		e.mu.Unlock()
	}
	w.dismissed = !<-w.alarm
	return slept
}

// wakeFor wakes one of l's workers: if they are pinned, the nearest to shard.
func (e *Executor) wakeFor(l *lane, shard int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !needsWaking(l.crew.Load()) {
		return
	}
	chosen := l.owner
	if chosen == nil {
		p, least := e.plan.Load(), 0
		for _, w := range slices.Backward(e.asleep) { // the last to sleep has the warmest cache
			if !slices.Contains(w.seat.lanes, l) {
				continue
			}
			if d := p.distance(p.site(shard), w.site); chosen == nil || d < least {
				chosen, least = w, d
			}
			if e.pinning == Unpinned || least <= sameGroup {
				break
			}
		}
	}
	e.wakeWorker(chosen)
}

// wakeWorker wakes w, which is asleep. The caller holds e.mu.
func (e *Executor) wakeWorker(w *worker) {
	last := e.asleep[len(e.asleep)-1]
	e.asleep[w.bed], last.bed = last, w.bed
	e.asleep, w.bed = e.asleep[:len(e.asleep)-1], -1
	w.seat.count(oneSearching - oneAsleep)
	w.alarm <- !e.stopped
	e.resumeWatch()
}

// stopIfDrained dismisses the workers of a closing executor once no task is
// running or queued, after which none can be added. The caller holds e.mu.
func (e *Executor) stopIfDrained() {
	if len(e.asleep) < len(e.workers) || !e.isClosing() ||
		slices.ContainsFunc(e.asleep, func(w *worker) bool { return w.seat.hasTasks() }) {
		return
	}
	e.stopped = true
	e.watch.timer.Stop()
	for _, w := range e.workers {
		e.wakeWorker(w)
	}
}
