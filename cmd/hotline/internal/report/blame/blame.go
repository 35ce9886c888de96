// Package blame divides a run's time by stack and by the finding that explains
// it, for the reports that show stacks.
package blame

import (
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// A Part is some or all of the time in one stack.
type Part struct {
	evidence.Sample
	Finding *diagnose.Finding // nil if none explains it
	Field   string            // the field or lock that the stack was using, if known
	Account diagnose.Cause    // of time off the CPU, which has one even without a finding
}

// A Run is one run of a report with its findings.
type Run struct {
	*evidence.Run
	// Findings holds the findings and then the opportunities, each the costliest first.
	Findings []*diagnose.Finding

	opportunities int
	sleeps        []diagnose.Sleep
}

// Of returns the i'th run of a report.
func Of(r *diagnose.Report, i int) Run {
	run := Run{Run: r.Recording.Runs[i], sleeps: r.Runs[i].Sleeps}
	for _, item := range report.Items(r, i) {
		if run.Findings = append(run.Findings, item.Finding); item.Opportunity {
			run.opportunities++
		}
	}
	return run
}

// IsOpportunity reports whether one of the run's Findings is an opportunity.
func (r Run) IsOpportunity(f *diagnose.Finding) bool {
	return slices.Contains(r.Findings[len(r.Findings)-r.opportunities:], f)
}

// CPU divides the CPU profile. The parts add up to it exactly.
func (r Run) CPU() []Part {
	var parts []Part
	pacing := r.pacing()
	for _, whole := range r.Profile.Samples {
		left := whole
		for _, f := range r.Findings {
			share := f.Stacks[whole.Stack]
			s := evidence.Sample{
				Stack: whole.Stack,
				Count: min(left.Count, int64(math.Round(share*float64(whole.Count)))),
				Time:  min(left.Time, time.Duration(math.Round(share*float64(whole.Time)))),
			}
			if s.Time > 0 {
				parts = append(parts, Part{Sample: s, Finding: f, Field: r.field(f, s.Stack)})
				left.Count, left.Time = left.Count-s.Count, left.Time-s.Time
			}
		}
		if left.Time > 0 || left.Count > 0 {
			parts = append(parts, Part{Sample: left, Finding: pacing(left.Stack)})
		}
	}
	return parts
}

// pacing returns a way to find the finding whose subject a stack runs in, among those
// that keep CPUs idle by setting the pace. That time is work in the ledger, and it
// is what has to get shorter.
func (r Run) pacing() func(evidence.StackID) *diagnose.Finding {
	byFunction := map[string]*diagnose.Finding{}
	for _, f := range r.Findings {
		if (f.Cause == diagnose.Serial || f.Cause == diagnose.Imbalance) && len(f.Parties) > 0 {
			if frame, ok := r.Find(f.Parties[0].Stack, func(frame evidence.Frame) bool { return r.ShortName(frame.Function) == f.Subject }); ok {
				byFunction[frame.Function] = f
			}
		}
	}
	return func(id evidence.StackID) *diagnose.Finding {
		frame, _ := r.Find(id, func(frame evidence.Frame) bool { return byFunction[frame.Function] != nil })
		return byFunction[frame.Function]
	}
}

// field names the memory that a stack of a finding uses: its party's, or else
// the subject. Causes that are not about a place in memory have none.
func (r Run) field(f *diagnose.Finding, stack evidence.StackID) string {
	switch f.Cause {
	case diagnose.FalseSharing, diagnose.TrueSharing, diagnose.NUMA:
		if p := r.partyAt(f, stack); p != nil {
			return p.Name
		}
		return f.Subject
	case diagnose.Lock:
		return f.Subject
	default:
		return ""
	}
}

// partyAt returns the party to a finding whose code a stack is in, or nil.
func (r Run) partyAt(f *diagnose.Finding, stack evidence.StackID) *diagnose.Party {
	site, _ := r.Site(stack)
	position, function := site.Position(), r.ShortName(site.Function)
	i := slices.IndexFunc(f.Parties, func(p diagnose.Party) bool { return p.Position == position && p.Function == function })
	if i < 0 {
		return nil
	}
	return &f.Parties[i]
}

// LockWait returns the time that goroutines slept on locks, and says where the
// figures come from. The sources overlap, so only the best at hand is used.
func (r Run) LockWait() (parts []Part, source string) {
	for _, lock := range r.Locks {
		for _, s := range slices.Concat(lock.Blocked, lock.Woken) {
			parts = append(parts, r.onLock(s, r.Name(lock.Path)))
		}
	}
	if len(parts) > 0 {
		return parts, "Time asleep on locks, summed over goroutines."
	}
	var traced, counted, profiled []evidence.Wait
	if r.Trace != nil {
		for _, p := range r.Trace.Parks {
			traced = append(traced, evidence.Wait{Sample: evidence.Sample{Stack: p.Stack, Count: p.Count, Time: p.Blocked + p.Woken}, Reason: p.Reason})
		}
	}
	if r.Census != nil {
		counted = r.Census.Waits
	}
	if r.Contention != nil {
		profiled = r.Contention.Waiters
	}
	for _, from := range []struct {
		waits []evidence.Wait
		name  string
	}{{traced, "the execution trace"}, {counted, "counts of sleeping goroutines"}, {profiled, "the block profile"}} {
		for _, w := range from.waits {
			if evidence.IsLockReason(w.Reason) && w.Time > 0 {
				parts = append(parts, r.onLock(w.Sample, ""))
			}
		}
		if len(parts) > 0 {
			return parts, "Time asleep on locks, summed over goroutines, from " + from.name + "."
		}
	}
	return nil, ""
}

// LockHolders returns the mutex profile: the time that others waited, by the
// stack that released the lock.
func (r Run) LockHolders() []Part {
	var parts []Part
	if r.Contention != nil {
		for _, s := range r.Contention.Holders {
			parts = append(parts, r.onLock(s, ""))
		}
	}
	return parts
}

// onLock finds the finding for time on a lock, whose name may be unknown.
func (r Run) onLock(s evidence.Sample, name string) Part {
	for _, f := range r.Findings {
		if f.Cause == diagnose.Lock && (f.Subject == name || name == "" && r.partyAt(f, s.Stack) != nil) {
			return Part{Sample: s, Finding: f, Field: f.Subject}
		}
	}
	return Part{Sample: s, Field: name}
}

// Transfers returns, as counts, the times that each access to a finding's
// costliest line had to fetch it from another core, and that each use of a
// modelled lock had to do that or to wait.
func (r Run) Transfers() []Part {
	var parts []Part
	if r.Model != nil {
		for _, lock := range r.Model.Locks {
			for _, use := range lock.Uses {
				parts = append(parts, r.onLock(evidence.Sample{Stack: use.Stack, Count: use.Count}, r.Name(lock.Path)))
			}
		}
	}
	seen := map[*evidence.Line]bool{}
	for _, f := range r.Findings {
		if f.Line == nil || seen[f.Line] {
			continue
		}
		seen[f.Line] = true
		for _, c := range f.Line.Conflicts {
			if victim := f.Line.Parties[c.Victim]; c.Watched > 0 {
				parts = append(parts, Part{Sample: evidence.Sample{Stack: victim.Stack, Count: c.Watched}, Finding: f, Field: r.Name(victim.Path)})
			}
		}
	}
	return parts
}
