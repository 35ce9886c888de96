package collect

import (
	"slices"
	"time"
)

const (
	// epochLength spans a few of the Go scheduler's time slices.
	epochLength = 50 * time.Millisecond
	maxEpochs   = 256
)

// An epoch is the profile of a stretch of time.
type epoch struct {
	wall, cpu time.Duration
	stacks    map[*stack]tally
	parallel  int64
	// crowds gives, for each number of busy goroutines, the samples taken among so many.
	crowds map[int]int64

	looks             int
	running, runnable float64          // summed over the looks
	waits             map[wait]float64 // likewise
	arrivals          map[wait]int64
	moments           []moment
}

type wait struct {
	stack  *stack
	reason string
}

func newEpoch() *epoch {
	return &epoch{stacks: map[*stack]tally{}, crowds: map[int]int64{}, waits: map[wait]float64{}, arrivals: map[wait]int64{}}
}

func (e *epoch) merge(other *epoch) {
	e.wall, e.cpu, e.parallel = e.wall+other.wall, e.cpu+other.cpu, e.parallel+other.parallel
	e.looks, e.running, e.runnable = e.looks+other.looks, e.running+other.running, e.runnable+other.runnable
	for s, t := range other.stacks {
		e.stacks[s] = e.stacks[s].plus(t)
	}
	for n, samples := range other.crowds {
		e.crowds[n] += samples
	}
	for w, n := range other.waits {
		e.waits[w] += n
	}
	for w, n := range other.arrivals {
		e.arrivals[w] += n
	}
	e.moments = append(e.moments, other.moments...)
	e.moments = thin(e.moments)
}

// A timeline keeps the latest epochs apart, so that a benchmark's set-up and
// trial rounds can be left out afterwards. The first holds all that came before.
type timeline struct {
	epochs     []*epoch
	limit      int
	current    *epoch
	goroutines map[uint64]int64 // the current epoch's samples, by goroutine
}

func newTimeline(keep bool) timeline {
	t := timeline{limit: 1, current: newEpoch(), goroutines: map[uint64]int64{}}
	if keep {
		t.limit = maxEpochs
	}
	return t
}

func (t *timeline) advance(wall, cpu time.Duration) {
	t.current.wall += wall
	t.current.cpu += cpu
	if t.current.wall >= epochLength {
		t.endEpoch()
	}
}

func (t *timeline) endEpoch() {
	crowd, samples := busyGoroutines(t.goroutines)
	t.current.crowds[crowd] += samples
	clear(t.goroutines)
	t.epochs, t.current = append(t.epochs, t.current), newEpoch()
	if len(t.epochs) > t.limit {
		t.epochs[0].merge(t.epochs[1])
		t.epochs = slices.Delete(t.epochs, 1, 2)
	}
}

// last returns the sum of the epochs in a benchmark's last round, which took
// span, or of all of them if span is zero.
func (t *timeline) last(span time.Duration) *epoch {
	t.endEpoch()
	sum := newEpoch()
	for _, e := range slices.Backward(withoutTeardown(t.epochs, span)) {
		if span > 0 && sum.wall >= span/2 && sum.wall+e.wall > span {
			break
		}
		sum.merge(e)
	}
	sum.fitToCPUTime()
	return sum
}

// withoutTeardown drops the serial epochs at the end, if they cannot be the
// round's: parallel work as long as the whole round comes just before them. A
// serial part as long as the round may be the round, after a parallel set-up.
func withoutTeardown(epochs []*epoch, span time.Duration) []*epoch {
	var serial, parallel time.Duration
	end := len(epochs)
	for ; end > 0 && epochs[end-1].parallel == 0; end-- {
		serial += epochs[end-1].wall
	}
	for i := end - 1; i >= 0 && epochs[i].parallel > 0; i-- {
		parallel += epochs[i].wall
	}
	if span > 0 && parallel >= span*95/100 && (serial < span*9/10 || parallel <= span*11/10) {
		return epochs[:end]
	}
	return epochs
}

// fitToCPUTime scales the samples down if they claim more than the CPU time that
// was used. A timer also runs while the hypervisor has taken the CPU away, and
// ptrace cannot tell a running thread from one that waits to run.
func (e *epoch) fitToCPUTime() {
	var sampled time.Duration
	for _, t := range e.stacks {
		sampled += t.time
	}
	if e.cpu <= 0 || sampled <= e.cpu {
		return
	}
	for s, t := range e.stacks {
		e.stacks[s] = tally{t.count, time.Duration(float64(t.time) * float64(e.cpu) / float64(sampled))}
	}
}

// busyGoroutines counts the goroutines that do a real part of the work. One
// that ticks in the background does not count, but a swarm of short ones does.
func busyGoroutines(samples map[uint64]int64) (busy int, total int64) {
	var most, lightSamples int64
	for _, n := range samples {
		total, most = total+n, max(most, n)
	}
	for _, n := range samples {
		if n*8 >= most {
			busy++
		} else {
			lightSamples += n
		}
	}
	if lightSamples*4 >= total {
		busy = len(samples)
	}
	return busy, total
}

// typicalCrowd returns the number of busy goroutines that the busiest third of
// the samples had at least.
func (e *epoch) typicalCrowd() int {
	var crowds []int
	var total, seen int64
	for n, samples := range e.crowds {
		crowds, total = append(crowds, n), total+samples
	}
	slices.Sort(crowds)
	for _, n := range slices.Backward(crowds) {
		if seen += e.crowds[n]; seen*3 >= total {
			return n
		}
	}
	return 0
}
