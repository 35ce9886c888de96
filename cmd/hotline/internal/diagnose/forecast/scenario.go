package forecast

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// A scenario settles what the evidence leaves open.
type scenario struct {
	// slow multiplies the machine's latencies, and divides the time that a core keeps a line.
	slow, keep float64
	// stores is the part of a plain store's miss that stalls its core. The store buffer hides
	// the rest, until an atomic operation or the next miss has to wait for it.
	stores float64
	// retries is the most failures for each compare-and-swap that succeeds. The first failure
	// brings the line, so the second try is usually in time.
	retries float64
	// unseen says where the time lies that has no ticks, such as arithmetic, assembly and the
	// inside of maps: under no lock (-1), spread like the ticks (0), or all under locks (1).
	unseen int
	// restless has waiters look again and wake much sooner, as they do where PAUSE is short and
	// timers have no slack. They then fight for a lock that one goroutine would have had to itself.
	restless bool
}

const (
	worst = iota
	expected
	best
	restless
)

func scenarios(h *evidence.Hardware) [restless + 1]scenario {
	// The pairs of cores of one machine differ by about a third. Between machines, the published
	// means run from about half of the built-in ones to twice them.
	const pairs, machines = 4.0 / 3, 2.0
	doubt := pairs
	if h.Assumed {
		doubt = machines
	}
	return [...]scenario{
		worst:    {slow: doubt, keep: 1 / pairs, stores: 1, retries: 2, unseen: 1},
		expected: {slow: 1, keep: 1, stores: 0.5, retries: 1},
		best:     {slow: 1 / doubt, keep: pairs, unseen: -1},
		restless: {slow: doubt, keep: 1 / pairs, stores: 0.5, retries: 1, restless: true},
	}
}

// times are a machine's latencies in one scenario, in nanoseconds.
type times struct {
	transfer, keep, spin, threadWake, goroutineWake, wakeCall float64
}

func (s scenario) times(h *evidence.Hardware, cores int) times {
	transfer := meanTransfer(h.Tiers, cores) * s.slow
	if s.restless {
		return times{transfer, transfer * h.Keep * s.keep, min(h.Spin, transfer), h.WakeCall, h.WakeCall, h.WakeCall}
	}
	return times{transfer, transfer * h.Keep * s.keep, h.Spin, h.ThreadWake * s.slow, h.GoroutineWake * s.slow, h.WakeCall * s.slow}
}

// meanTransfer returns the mean latency between two of some cores, which fill one group of a
// tier before the next.
func meanTransfer(tiers []evidence.Tier, cores int) float64 {
	cores = max(2, cores)
	var sum, nearer float64
	for i, t := range tiers {
		size := cores
		if t.Cores > 0 && i < len(tiers)-1 {
			size = min(cores, t.Cores)
		}
		rest := cores % size
		pairs := max(nearer, float64(cores/size*size*(size-1)+rest*(rest-1)))
		sum, nearer = sum+(pairs-nearer)*t.Ns, pairs
	}
	return sum / nearer
}
