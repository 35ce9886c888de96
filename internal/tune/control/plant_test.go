package control

import (
	"math"
	"math/rand/v2"
	"time"
)

// A curve gives the rate of work on n CPUs.
type curve func(n float64) float64

// usl is the Universal Scalability Law.
func usl(contention, coherence float64) curve {
	return func(n float64) float64 { return n / (1 + contention*(n-1) + coherence*n*(n-1)) }
}

// plateau is a contended mutex: fast on one P, and equally slow on any more.
func plateau(n float64) float64 {
	if n <= 1 {
		return n
	}
	return 0.4
}

// A plant is a model of a process that always has work, on a 64-core machine.
type plant struct {
	curve     curve
	quota     float64 // CPUs, or 0
	neighbour float64 // another process's busy threads
	// fragility is the share of its rate that the process would lose if its
	// threads were always off their CPUs, as when a lock's holder is preempted.
	fragility float64
}

const plantCPUs = 64

func (p plant) max() int {
	if p.quota > 0 {
		return int(math.Ceil(p.quota))
	}
	return plantCPUs
}

// run returns the true rate and the CPUs used. The kernel shares CPUs by thread.
func (p plant) run(procs int) (rate, usage float64) {
	n := float64(procs)
	usage = n * min(1, plantCPUs/(n+p.neighbour))
	if p.quota > 0 {
		usage = min(usage, p.quota)
	}
	running := usage / n
	return p.curve(n) * running * (1 - p.fragility*(1-running)), usage
}

func (p plant) best() (procs int, rate float64) {
	for n := 1; n <= p.max(); n++ {
		if r, _ := p.run(n); r > rate {
			procs, rate = n, r
		}
	}
	return procs, rate
}

// A simulation closes the loop between a law and a plant.
type simulation struct {
	law   *Law
	rand  *rand.Rand
	noise float64 // the standard deviation of every measurement, as a share of it
	last  Decision
}

func simulate(mode Mode, seed uint64, noise float64) *simulation {
	return &simulation{
		law:  New(Config{mode, DefaultWeights}),
		rand: rand.New(rand.NewPCG(seed, 1)), noise: noise, last: Decision{Procs: plantCPUs},
	}
}

func (s *simulation) noisy(x float64) float64 { return max(0, x*(1+s.noise*s.rand.NormFloat64())) }

func (s *simulation) signals(p plant) Signals {
	rate, usage := p.run(s.last.Procs)
	in := NoSignals()
	in.Elapsed, in.Procs, in.Work = Interval, s.last.Procs, int64(s.noisy(10_000*rate))
	in.Min, in.Max, in.CPUs, in.Quota = 1, p.max(), plantCPUs, p.quota
	in.Usage, in.Load = s.noisy(usage), min(s.noisy(usage+p.neighbour), plantCPUs)
	in.Delay = time.Duration(s.noisy(float64(5 * time.Millisecond)))
	if p.quota > 0 {
		in.GroupUsage, in.Throttled = in.Usage, 0
		if float64(in.Procs) > p.quota {
			in.Throttled = 1
		}
	}
	return in
}

// An outcome sums up a stretch of a simulation.
type outcome struct {
	efficiency float64 // work done over the best fixed setting's, trials included
	moves      int     // of the held setting
	trying     float64 // share of the time away from it
}

func (s *simulation) run(p plant, length time.Duration) outcome {
	var o outcome
	_, best := p.best()
	steps := float64(length / Interval)
	for range length / Interval {
		rate, _ := p.run(s.last.Procs)
		o.efficiency += rate / best / steps
		d := s.law.Step(s.signals(p))
		if d.Held != s.last.Held {
			o.moves++
		}
		if d.Procs != d.Held {
			o.trying += 1 / steps
		}
		s.last = d
	}
	return o
}
