// Package baseline remembers the contention that a project has accepted, so
// that a check fails only on what is new or clearly worse. It takes modelled
// reports only: their counts repeat, where timings do not.
package baseline

import (
	"errors"
	"fmt"
	goversion "go/version"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// worse is how many times its accepted count a finding must reach to fail.
	// Runs differ by a few percent.
	worse = 1.5
	// minSeverity keeps what hovers at the edge of being a finding, and so may
	// be missing from the baseline, from failing.
	minSeverity = 2
	// minWaitTicks is the waiting, for each transfer, below which a lock's
	// transfers cost more than its waits, and a rise in them means little.
	minWaitTicks = 50
)

// A Baseline is the accepted findings on one modelled machine.
type Baseline struct {
	Cores, LineSize int
	entries         []entry
	release         string // of the Go that built what was accepted, such as "go1.26", if known
	// The user's comments that belong to no entry, each with its newline.
	top, bottom string
}

type run struct{ pkg, benchmark string }

type entry struct {
	run
	cause                diagnose.Cause
	subject              string
	transfers, waitTicks float64
	comment              string // the lines above it
}

func runOf(r *diagnose.Report, index int) run {
	return run{r.Runs[index].Package, r.Runs[index].Benchmark}
}

// plain spaces a name as reading it back would.
func plain(name string) string { return strings.Join(strings.Fields(name), " ") }

// machine returns the machine that a report models.
func machine(r *diagnose.Report) (cores, lineSize int, err error) {
	first := r.Recording.Runs[0]
	if slices.ContainsFunc(r.Recording.Runs, func(run *evidence.Run) bool { return run.Model == nil }) {
		return 0, 0, errors.New("a baseline needs the model engine, whose counts repeat from run to run: record with -engine model")
	}
	return first.Model.Cores, first.LineSize, nil
}

// Counted returns what has counts in a report. Whether that is a finding or an opportunity
// depends on a timing, so it makes no difference here.
func Counted(r *diagnose.Report) (all []*diagnose.Finding) {
	for _, list := range [][]diagnose.Finding{r.Findings, r.Opportunities} {
		for i := range list {
			if list[i].Model != nil {
				all = append(all, &list[i])
			}
		}
	}
	return all
}

// Fits reports why b cannot be compared with a run on this machine, if it cannot.
func (b *Baseline) Fits(cores, lineSize int) error {
	if cores != b.Cores || lineSize != b.LineSize {
		return fmt.Errorf("the baseline is for -cores %d -line %d, and this run is for -cores %d -line %d: use the same, or keep a baseline for each",
			b.Cores, b.LineSize, cores, lineSize)
	}
	return nil
}

func releaseOf(r *diagnose.Report) string { return goversion.Lang(r.Recording.Runs[0].GoVersion) }

// Drift says that b was written under another Go release than r, or returns "".
// Each release has its own maps, locks and inlining, so the counts can really differ.
func (b *Baseline) Drift(r *diagnose.Report) string {
	now := releaseOf(r)
	if b.release == "" || now == "" || now == b.release {
		return ""
	}
	return fmt.Sprintf("the baseline was written with %s and this run used %s, so a difference may be Go's and not your code's: "+
		"write it again with %[2]s, on a commit that passed", b.release, now)
}

// Accept returns a baseline of a report's findings. It keeps what old, which
// may be nil, says of the benchmarks that the report leaves out or could not
// judge, and all of its comments.
func Accept(r *diagnose.Report, old *Baseline) (*Baseline, error) {
	cores, lineSize, err := machine(r)
	if err != nil {
		return nil, err
	}
	b := &Baseline{Cores: cores, LineSize: lineSize, release: releaseOf(r)}
	var left []entry
	if old != nil {
		if err := old.Fits(cores, lineSize); err != nil {
			return nil, err
		}
		b.top, b.bottom, left = old.top, old.bottom, slices.Clone(old.entries)
	}
	for _, f := range Counted(r) {
		if f.Model.Severity < 1 {
			continue
		}
		e := entry{run: runOf(r, f.Run), cause: f.Cause, subject: plain(f.Subject), transfers: f.TransfersPerOp, waitTicks: f.Model.WaitTicks}
		if at := slices.IndexFunc(left, func(old entry) bool { return old.matches(e.run, f, false) }); at >= 0 {
			e.comment = left[at].comment
			left = slices.Delete(left, at, at+1)
		}
		b.entries = append(b.entries, e)
	}
	judged := map[run]bool{}
	for i, run := range r.Runs {
		sure, seen := judged[runOf(r, i)]
		judged[runOf(r, i)] = (sure || !seen) && run.Counted()
	}
	for _, e := range left {
		if judged[e.run] {
			b.bottom += e.comment
		} else {
			b.entries = append(b.entries, e)
		}
	}
	return b, nil
}

// Compare sets the report's comparison with b, and each finding's.
func (b *Baseline) Compare(r *diagnose.Report) error {
	cores, lineSize, err := machine(r)
	if err == nil {
		err = b.Fits(cores, lineSize)
	}
	if err != nil {
		return err
	}
	left := slices.Clone(b.entries)
	// Two fields that contend equally can trade places as a finding's subject.
	for _, byParty := range []bool{false, true} {
		for _, f := range Counted(r) {
			at := slices.IndexFunc(left, func(e entry) bool { return e.matches(runOf(r, f.Run), f, byParty) })
			if at >= 0 && f.Baseline == nil {
				f.Baseline = left[at].judge(f)
				left = slices.Delete(left, at, at+1)
			}
		}
	}

	r.Baseline = &diagnose.Comparison{Verdict: diagnose.Healthy}
	for _, f := range Counted(r) {
		if f.Baseline == nil {
			f.Baseline = &diagnose.Standing{Status: diagnose.StatusNew}
		}
		if f.Baseline.Status != diagnose.StatusKnown && f.Model.Severity < minSeverity {
			f.Baseline.Status = diagnose.StatusSlight
		}
		if f.Baseline.Fails() {
			r.Baseline.Verdict = diagnose.Limited
		}
	}
	conclude(r, left)
	return nil
}

func (e *entry) matches(in run, f *diagnose.Finding, byParty bool) bool {
	if e.run != in || e.cause != f.Cause {
		return false
	}
	return e.subject == plain(f.Subject) ||
		byParty && slices.ContainsFunc(f.Parties, func(p diagnose.Party) bool { return e.subject == plain(p.Name) })
}

func (e *entry) judge(f *diagnose.Finding) *diagnose.Standing {
	s := &diagnose.Standing{Status: diagnose.StatusKnown, TransfersPerOp: e.transfers, WaitTicks: e.waitTicks}
	if f.TransfersPerOp > worse*e.transfers || f.Model.WaitTicks > worse*max(e.waitTicks, minWaitTicks*e.transfers) {
		s.Status = diagnose.StatusWorse
	}
	return s
}

// conclude accounts for the entries that no finding matched. A run that could
// not be judged has cured nothing, and passes only if it was never known to matter.
func conclude(r *diagnose.Report, unmatched []entry) {
	unsure := !slices.ContainsFunc(r.Runs, func(run diagnose.Run) bool { return run.Counted() })
	for i, run := range r.Runs {
		for _, e := range unmatched {
			if e.run == runOf(r, i) && !run.Counted() {
				unsure = true
			} else if e.run == runOf(r, i) {
				r.Baseline.Gone = append(r.Baseline.Gone, diagnose.Gone{Run: i, Cause: e.cause, Subject: e.subject})
			}
		}
	}
	if unsure && r.Baseline.Verdict == diagnose.Healthy {
		r.Baseline.Verdict = diagnose.Inconclusive
	}
}
