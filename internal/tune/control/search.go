package control

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// A sample lasts until this much work is done, or the counter's own steps
	// would drown a difference. A program that needs longer is left alone.
	sampleUnits = 20
	maxSample   = 2 * time.Second

	stride = 0.5 // to a neighbour, in doublings
	flat   = 0.2 // a rate that falls by less than this power of the Ps is on a plateau

	// Without cause, rounds come ever more rarely.
	minPause, firstPause, maxPause = 2 * time.Second, 8 * time.Second, 64 * time.Second
	// Below the upper bound, work that starts to scale may look just as before,
	// so the search glances upwards this often.
	glancePause = 2 * time.Second

	// Rounds are paid from credit, in seconds of lost work. It grows by a share
	// of the time, which bounds what a program that cannot gain will lose.
	creditRate, creditRateAhead = 0.01, 0.03 // at the upper bound, and below it
	firstCredit, maxCredit      = 0.05, 0.2
	// A shift of bigShift, about 1.4x, may run into debt.
	bigShift, maxDebt = 0.33, 0.25
	// Near a flat peak trials cost next to no credit, and noise would keep them
	// going. So a failed one also earns a rest of this many times its length.
	restFactor = 12
)

// A search climbs towards the setting that finishes most work. It holds one
// setting, and from time to time runs a round of trials against it.
type search struct {
	held  int
	trial *trial      // in progress, or nil
	round []candidate // still to try

	elapsed time.Duration // of the sample in progress
	work    int64

	rate, usage series // at held
	advice      int    // the PID's, when last seen

	cause                  string // for the next round; "" if there is none
	urgent                 bool
	credit                 float64
	rest                   float64       // seconds still to pass before a round that is not urgent
	pause, nextPause       time.Duration // after the last round, and after the next
	sinceRound, sinceTrial time.Duration
}

func newSearch() search {
	return search{rate: newSeries(), usage: newSeries(), credit: firstCredit, nextPause: firstPause}
}

// restart holds a setting about which nothing is known.
func (s *search) restart(held int) {
	s.hold(held)
	s.trial, s.elapsed, s.work = nil, 0, 0
	s.cause, s.urgent = "nothing is measured yet", true
}

func (s *search) hold(procs int) {
	s.held, s.round = procs, nil
	s.rate.clear()
	s.usage.clear()
}

func (s *search) step(in Signals, advice int, calm bool) (Event, string) {
	earning := creditRate
	if s.held < in.Max {
		earning = creditRateAhead
	}
	s.credit = min(s.credit+earning*in.Elapsed.Seconds(), maxCredit)
	s.rest = max(s.rest-in.Elapsed.Seconds(), 0)
	s.sinceRound += in.Elapsed
	s.sinceTrial += in.Elapsed

	work, seconds := s.sample(in)
	if seconds == 0 {
		return "", ""
	}
	rate := math.Log(max(work, 0.5) / seconds)
	switch {
	case s.trial != nil:
		return s.judge(s.trial.add(rate, seconds), in)
	case work < sampleUnits:
		was := s.held
		if s.restart(in.Max); was == in.Max {
			return "", ""
		}
		return Idle, fmt.Sprintf("%.0f units of work in %.1f s are too few to measure", work, seconds)
	}

	s.watch(rate, in.Usage, advice)
	if len(s.rate.samples) < shiftSamples || calm && s.held == in.Max {
		return "", ""
	}
	return s.begin(in)
}

// sample adds a step to the sample in progress, and returns it if it is complete.
func (s *search) sample(in Signals) (work, seconds float64) {
	wanted, limit := s.held, maxSample.Seconds()
	if t := s.trial; t != nil {
		// Do not wait long for a candidate that gets nothing done.
		limit = min(limit, 2*sampleUnits/math.Exp(t.baseline))
		if t.onCandidate {
			wanted = t.procs
		}
	}
	if in.Procs != wanted || in.Work < 0 { // someone else set GOMAXPROCS, or reset the counter
		s.elapsed, s.work = 0, 0
		return 0, 0
	}
	s.elapsed, s.work = s.elapsed+in.Elapsed, s.work+in.Work
	if s.work < sampleUnits && s.elapsed.Seconds() < limit {
		return 0, 0
	}
	work, seconds = float64(s.work), s.elapsed.Seconds()
	s.elapsed, s.work = 0, 0
	return work, seconds
}

// watch records a sample at the held setting, and notes any cause for a round.
func (s *search) watch(rate, usage float64, advice int) {
	if advice != s.advice && advice != s.held && s.cause == "" {
		s.cause = fmt.Sprintf("the signals advise %d", advice)
	}
	s.advice = advice

	shift, cause := s.rate.add(rate), "the rate of work has changed"
	if usage > 0 {
		if other := s.usage.add(math.Log(usage)); other > shift {
			shift, cause = other, "the use of CPU has changed"
		}
	}
	if shift > 0 {
		s.cause = cause
	}
	if shift > bigShift {
		s.round, s.urgent, s.nextPause = nil, true, minPause
	}
}

// begin starts the next trial, if one is due.
func (s *search) begin(in Signals) (Event, string) {
	reason := "the round goes on"
	if len(s.round) == 0 {
		if s.cause == "" && s.sinceRound >= s.pause {
			s.cause = "it is time to look again"
		}
		switch {
		case s.cause != "" && (s.credit > 0 && s.rest == 0 || s.urgent && s.credit > -maxDebt):
			reason = s.cause
			s.cause, s.urgent = "", false
			s.pause, s.nextPause = s.nextPause, min(4*s.nextPause, maxPause)
			s.planRound(in)
		case s.sinceTrial >= glancePause:
			reason = "more Ps may have become faster"
			up := s.neighbour(stride, in)
			up.glance = true
			s.plan(up)
		}
	}
	if len(s.round) == 0 {
		return "", ""
	}
	s.trial = &trial{candidate: s.round[0], onCandidate: true, baseline: median(s.rate.samples), noise: s.rate.noise}
	s.round = s.round[1:]
	return Try, reason
}

func (s *search) planRound(in Signals) {
	s.sinceRound = 0
	if s.advice < s.held {
		s.plan(candidate{procs: s.advice, stride: -stride})
	}
	s.plan(s.neighbour(stride, in), s.neighbour(-stride, in), candidate{procs: in.Max, stride: stride})
}

// plan adds the candidates that are new to the round.
func (s *search) plan(candidates ...candidate) {
	for _, c := range candidates {
		if c.procs != s.held && !slices.ContainsFunc(s.round, func(d candidate) bool { return d.procs == c.procs }) {
			s.round = append(s.round, c)
		}
	}
}

// neighbour returns the setting a stride away, as far as the bounds allow.
func (s *search) neighbour(stride float64, in Signals) candidate {
	from := float64(s.held)
	if stride < 0 && len(s.usage.samples) > 0 {
		// Taking away Ps that stand idle would show nothing.
		from = min(from, 1.5*math.Exp(median(s.usage.samples)))
	}
	procs := int(math.Round(min(from*math.Exp2(stride), float64(in.Max))))
	if stride < 0 {
		procs = min(procs, s.held-1)
	} else {
		procs = max(procs, s.held+1)
	}
	return candidate{procs: clamp(procs, in.Min, in.Max), stride: stride}
}

// judge ends the trial if there is a verdict, and plans what follows from it.
func (s *search) judge(v verdict, in Signals) (Event, string) {
	if v == undecided {
		return "", ""
	}
	t, was := s.trial, s.held
	if s.trial, s.sinceTrial = nil, 0; !t.glance {
		s.sinceRound = 0
	}
	reason := fmt.Sprintf("a setting of %d finished %.2fx the work of %d", t.procs, math.Exp(t.gain), was)
	switch {
	case v == faster:
		s.hold(t.procs)
		s.rate.samples = append(s.rate.samples, t.rates...)
		s.credit, s.rest = maxCredit, 0
		s.sinceRound, s.pause, s.nextPause = 0, firstPause, firstPause
		s.plan(s.neighbour(2*t.stride, in), s.neighbour(math.Copysign(stride, t.stride), in))
		if back := s.neighbour(math.Copysign(stride, -t.stride), in); (back.procs-was)*(t.procs-was) > 0 {
			s.plan(back) // the peak may lie in between
		}
		return Keep, reason
	case v == tied && t.procs == in.Max:
		s.hold(t.procs)
		return Keep, reason + ", and a tie goes to the upper bound"
	case !t.glance && (v != slower || t.gain > flat*math.Log(float64(t.procs)/float64(was))):
		// A contended lock is as slow on 4 Ps as on 40: look beyond the plateau.
		if further := s.neighbour(2*t.stride, in); further.procs != t.procs {
			others := s.round
			s.round = nil
			s.plan(further)
			s.plan(others...)
		}
	}
	if !t.glance || len(t.rates) > 1 { // a mere glance is bounded by its pause
		s.credit -= t.cost()
		s.rest = min(s.rest+restFactor*t.spent, maxPause.Seconds())
	}
	return Undo, reason
}
