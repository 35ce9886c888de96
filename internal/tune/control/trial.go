package control

import "math"

const (
	margin   = 0.03 // a smaller gain is not worth a move
	minPairs = 2
	maxPairs = 16
	// outlier caps a pair's difference, lest one stall decide a trial.
	outlier = 0.5
)

// A candidate is a setting to try.
type candidate struct {
	procs  int
	stride float64 // from the held setting, in doublings; negative is down
	glance bool    // give up unless the first sample looks better
}

type verdict int

const (
	undecided verdict = iota
	faster
	slower
	behind // but within the noise
	tied
)

// A trial runs a candidate and the held setting by turns and compares them in
// pairs, so that a drift in the load or the machine favours neither. It ends as
// soon as the answer is clear. All rates are logarithms.
type trial struct {
	candidate
	onCandidate bool
	baseline    float64 // the held setting's rate before the trial
	noise       float64

	rates []float64 // the candidate's
	diffs []float64 // the candidate's less the held setting's, one for each pair
	gain  float64   // the estimate so far
	spent float64   // seconds on the candidate
}

// add takes the rate of the setting whose turn it was.
func (t *trial) add(rate, seconds float64) verdict {
	if t.onCandidate = !t.onCandidate; !t.onCandidate {
		t.rates, t.spent = append(t.rates, rate), t.spent+seconds
		if len(t.rates) > 1 {
			return undecided
		}
		// The baseline may be stale, so it can reject but never accept.
		t.gain = rate - t.baseline
		if t.gain < -max(3.5*t.noise, 2*margin) || t.glance && t.gain < max(2*t.noise, 2*margin) {
			return slower
		}
		return undecided
	}

	t.diffs = append(t.diffs, t.rates[len(t.rates)-1]-rate)
	if len(t.diffs) < minPairs {
		return undecided
	}
	t.gain = median(t.diffs)
	mean, stderr := t.estimate()
	last := len(t.diffs) == maxPairs
	switch {
	case mean > margin && (mean > 3*stderr || last && mean > 2*stderr):
		return faster
	case mean+1.5*stderr > margin && !last:
		return undecided
	case mean < -max(margin, 3*stderr):
		return slower
	case mean < -margin/2:
		return behind
	}
	return tied
}

// estimate returns the mean difference and its standard error. A few pairs may
// agree by luck, so the noise seen before the trial is the least assumed.
func (t *trial) estimate() (mean, stderr float64) {
	var sum, squares float64
	for _, d := range t.diffs {
		d = clamp(d, -outlier, outlier)
		sum, squares = sum+d, squares+d*d
	}
	n := float64(len(t.diffs))
	mean = sum / n
	variance := max((squares-sum*mean)/(n-1), 2*min(t.noise*t.noise, outlier*outlier/4))
	return mean, math.Sqrt(variance / n)
}

// cost returns the seconds of work that the trial lost. Even a tie disturbs the
// program, so it is not free.
func (t *trial) cost() float64 { return t.spent * max(1-math.Exp(t.gain), 0.05) }
