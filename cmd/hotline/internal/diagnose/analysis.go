package diagnose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// An analysis is the diagnosis of one run, in progress.
type analysis struct {
	run        *evidence.Run
	stacks     []stack // by StackID
	frames     []frame // by index in run.Frames
	shortNames map[string]string
	ledger

	samples, ownSamples int64   // all, and those that are not only the runtime's
	busy                float64 // CPUs in use, on average
	// speedup is the timed one, and zero if there is no sound timing and run on one CPU.
	speedup   float64
	busyOnOne float64 // CPUs in use in that run
	// siblings is the slowdown that hyper-threads explain, and is part of each stack's base.
	siblings float64

	locks     []lock // by index in run.Locks
	lockAt    map[position]int
	lockNamed map[string]int // like lockAt, one more than the index
	waits     []wait         // by index in run.Census.Waits
	waitsIn   map[evidence.StackID][]int
	moments   []evidence.Moment
	roles     map[string]*role
	// ownCPUs is the CPUs in the program's goroutines, and peak the most of those
	// that could run at once.
	ownCPUs, peak float64
	// circuits leads from a function to another that uses the same channel or Cond.
	circuits map[string]string
	// allocators and parkers are the sites that cause collections and switches.
	allocators, parkers shares

	// crowded is the part of the CPU time that other work took from a test, if that
	// is enough to keep its goroutines from meeting.
	crowded float64
	// notRunning is the threads' wait for a CPU that was too short, or too unsure of
	// its cause, to be booked as withheld.
	notRunning float64
	unseen     []Cause // the accounts that the evidence could not have shown
	gaps       []Gap
	grew       []Growth

	// forecast is a modelled run's, and obstacle says why there is none.
	forecast *forecast.Forecast
	obstacle forecast.Obstacle

	findings, opportunities []Finding
}

func newAnalysis(run *evidence.Run) *analysis {
	a := &analysis{run: run, ledger: ledger{byKey: map[siteKey]*site{}}, roles: map[string]*role{}, shortNames: map[string]string{}}
	a.samples, _ = run.Profile.Sampled()
	a.describeStacks()
	for _, s := range run.Profile.Samples {
		if a.stacks[s.Stack].site != nil {
			a.ownSamples += s.Count
		}
	}
	a.indexLocks()
	return a
}

func (a *analysis) gap(g Gap, hides ...Cause) {
	if !slices.Contains(a.gaps, g) {
		a.gaps = append(a.gaps, g)
	}
	a.unseen = append(a.unseen, hides...)
}

// perWall returns a sum of times as a number of CPUs or goroutines.
func (a *analysis) perWall(d time.Duration) float64 { return ratio(d, a.run.Profile.Wall) }

// ideal returns the CPUs that a run's busy goroutines could have used.
func (a *analysis) ideal() float64 { return float64(max(1, min(a.run.CPUs, a.run.Profile.Goroutines))) }

// ranked returns a map's keys, the greatest value first.
func ranked[K, V cmp.Ordered](m map[K]V) []K {
	return slices.SortedFunc(maps.Keys(m), func(a, b K) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
}

// sum adds a map's values in a fixed order, so that the same recording gives the same digits.
func sum[K cmp.Ordered](m map[K]float64) (total float64) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		total += m[key]
	}
	return total
}

// largestParts returns the largest entries of a map as parts of their sum.
func largestParts(m map[string]float64) (parts []Part) {
	const most = 3
	total := sum(m)
	for _, name := range ranked(m)[:min(most, len(m))] {
		if share := ratio(m[name], total); share >= largeSite {
			parts = append(parts, Part{name, share})
		}
	}
	return parts
}

func totalTime(samples []evidence.Sample) (total time.Duration) {
	for _, s := range samples {
		total += s.Time
	}
	return total
}

// ratio returns a/b, or zero if b is not positive.
func ratio[T ~int | ~int64 | ~float64](a, b T) float64 {
	if b <= 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func round(x float64, digits int) float64 {
	scale := math.Pow10(digits)
	return math.Round(x*scale) / scale
}
