package forecast

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// stalls returns, for an operation, how long its core waits for some misses if no line has a
// queue, and how long they keep the lines from serving anyone else.
func (w *workload) stalls(m *evidence.Misses, s scenario, t times) (stall, service float64) {
	all := float64(m.Reads + m.Atomics + m.Stores)
	if all <= 0 {
		return 0, 0
	}
	// The model's cores take turns at every access. A real one keeps a line while the next
	// request is on its way, so an access that soon follows a miss is often a hit.
	left := all
	for i, n := range m.Again {
		gap := math.Ldexp(math.Sqrt2, i) * w.tick
		left -= float64(n) * math.Exp(-gap/t.keep)
	}
	ns := max(0, left) / all * t.transfer / w.ops
	atomics := float64(m.Atomics) + min(float64(m.Retries), s.retries*float64(m.Atomics))
	return (float64(m.Reads) + atomics + s.stores*float64(m.Stores)) * ns * w.hardware.Miss, (float64(m.FirstReads+m.Stores) + atomics) * ns
}

// A queue stands for some lines that are equally busy.
type queue struct {
	line    int     // in the run
	stall   float64 // of an operation, on them all
	service float64 // of an operation, on one of them
	sharers float64
	miss    float64 // a stall over a transfer
}

type queues struct {
	all   []queue
	lines int
}

// queues makes two queues of each of the run's lines: its busiest instance, and the others.
func (w *workload) queues(s scenario, t times, cure Cure, cores float64) queues {
	q := queues{lines: len(w.run.Lines)}
	for i, line := range w.run.Lines {
		spread := line.Spread
		if spread == nil || spread.Misses == nil {
			continue
		}
		stall, service := w.stalls(spread.Misses, s, t)
		left, hot, sharers := max(0, 1-cure.Lines[i]), spread.Hottest, max(1, min(cores, spread.Misses.Sharers))
		q.all = append(q.all, queue{i, stall * left * hot, service * left * hot, sharers, w.hardware.Miss})
		if others := float64(spread.Instances - 1); others > 0 {
			q.all = append(q.all, queue{i, stall * left * (1 - hot), service * left * (1 - hot) / others, sharers, w.hardware.Miss})
		}
	}
	return q
}

func (q queues) unqueued() (ns float64) {
	for _, one := range q.all {
		ns += one.stall
	}
	return ns
}

func (q queues) scale(part float64) {
	for i := range q.all {
		q.all[i].stall *= part
		q.all[i].service *= part
	}
}

// wait returns an operation's time at a queue when all cores together do rate operations a
// nanosecond. It is Schweitzer's approximation for a closed network: a core finds the others
// there as often as they are there on average.
func (q queue) wait(rate float64) float64 {
	busy := rate * q.service * (q.sharers - 1) / q.sharers
	// A core waits at least for its own misses, and at most for those of all the others too.
	queued := max(q.stall/q.miss, q.service)
	if busy >= 1 {
		return max(q.stall, queued*q.sharers)
	}
	return max(q.stall, min(q.stall+queued*busy/(1-busy), queued*q.sharers))
}

// settle returns a core's time for an operation that takes rest apart from the lines, and each
// line's part of it.
func (q queues) settle(rest, cores float64) (each float64, lines []float64) {
	lines = make([]float64, q.lines)
	total := func(rate float64) float64 {
		clear(lines)
		sum := rest
		for _, one := range q.all {
			wait := one.wait(rate)
			lines[one.line] += wait
			sum += wait
		}
		return sum
	}
	low, high := 0.0, cores/rest
	for range 50 {
		if rate := (low + high) / 2; rate*total(rate) < cores {
			low = rate
		} else {
			high = rate
		}
	}
	return total(low), lines
}
