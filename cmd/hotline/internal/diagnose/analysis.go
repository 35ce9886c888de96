package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// An analysis is the diagnosis of one run, in progress.
type analysis struct {
	engine evidence.Engine
	run    *evidence.Run

	samples int64
	cpu     time.Duration // the whole of which a share is a part
	busy    float64       // CPUs in use, on average
	ideal   float64       // CPUs that the goroutines could have used
	// shares and baseShares give each stack's share of CPU time, on all CPUs
	// and on one. baseShares is nil if there was no run on one CPU.
	shares, baseShares map[evidence.StackID]float64

	// crowded says how other work spoiled a test, if it did. It keeps goroutines
	// from meeting, so finding nothing beside it proves nothing.
	crowded string

	// lockClaims holds the contended accesses to each lock and to what it
	// guards, by index in run.Locks.
	lockClaims map[int][]claim

	findings   []Finding
	checked    []Cause
	blindSpots []string
	notes      []string
}

func newAnalysis(engine evidence.Engine, run *evidence.Run) *analysis {
	a := &analysis{engine: engine, run: run, blindSpots: slices.Clone(run.BlindSpots)}
	a.samples, _ = run.Profile.Sampled()
	a.shares, a.cpu = stackShares(&run.Profile)
	if run.Baseline != nil {
		a.baseShares, _ = stackShares(run.Baseline)
	}
	if s := run.Scaling; s != nil && s.Spoiled != "" {
		a.crowded = "the timing cannot be trusted: " + s.Spoiled
	}
	a.busy = ratio(a.cpu, run.Profile.Wall)
	a.ideal = float64(max(1, min(run.CPUs, run.Profile.Goroutines)))
	return a
}

func stackShares(p *evidence.Profile) (map[evidence.StackID]float64, time.Duration) {
	_, sampled := p.Sampled()
	total := max(sampled, p.CPU)
	shares := map[evidence.StackID]float64{}
	for _, s := range p.Samples {
		shares[s.Stack] += ratio(s.Time, total)
	}
	return shares, total
}

// check notes that the evidence was good enough to look for these causes.
func (a *analysis) check(causes ...Cause) {
	for _, c := range causes {
		if !slices.Contains(a.checked, c) {
			a.checked = append(a.checked, c)
		}
	}
}

// add records a finding. The detector sets Stacks and Idle, and price derives
// Share, Gain and Loss from them, unless the detector has set Share or Gain.
func (a *analysis) add(f Finding) {
	if f.Parties == nil {
		f.Parties = []Party{}
	}
	a.findings = append(a.findings, f)
}

// claim returns the parts of the profile's stacks that samples make up.
func (a *analysis) claim(samples ...[]evidence.Sample) map[evidence.StackID]float64 {
	stacks := map[evidence.StackID]float64{}
	for _, s := range slices.Concat(samples...) {
		if share := a.shares[s.Stack]; share > 0 {
			stacks[s.Stack] = min(1, stacks[s.Stack]+ratio(s.Time, a.cpu)/share)
		}
	}
	return stacks
}

// unclaimed returns the part of a stack's time that no finding explains yet.
func (a *analysis) unclaimed(stack evidence.StackID) float64 {
	left := 1.0
	for i := range a.findings {
		left -= a.findings[i].Stacks[stack]
	}
	return max(0, left)
}

// idleLeft returns the idle CPUs that no finding explains yet.
func (a *analysis) idleLeft() float64 {
	left := a.attainable() - a.busy
	for i := range a.findings {
		left -= a.findings[i].Idle
	}
	return max(0, left)
}

// party describes the code at the top of a stack, in the user's terms.
func (a *analysis) party(name, access string, stack evidence.StackID) Party {
	site, _ := a.run.Site(stack)
	p := Party{Name: name, Access: access, Function: a.run.ShortName(site.Function), Position: site.Position(), Stack: stack}
	if own, ok := a.run.OwnSite(stack); ok && own != site {
		p.Caller = &Site{a.run.ShortName(own.Function), own.Position()}
	}
	return p
}

// weigh returns the share of CPU time in the given parts of stacks. It adds in
// a fixed order, so that the same recording gives the same digits.
func weigh(shares, parts map[evidence.StackID]float64) float64 {
	var total float64
	for _, stack := range slices.Sorted(maps.Keys(parts)) {
		total += shares[stack] * parts[stack]
	}
	return total
}

// ranked returns a map's keys, the greatest value first.
func ranked[K, V cmp.Ordered](m map[K]V) []K {
	return slices.SortedFunc(maps.Keys(m), func(a, b K) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
}

func totalTime(samples []evidence.Sample) time.Duration {
	var total time.Duration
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

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
