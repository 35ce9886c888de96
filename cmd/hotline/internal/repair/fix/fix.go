// Package fix cures what it can of a report, and keeps only the changes that pass
// the tests and measure faster.
//
// For each finding it plans candidate changes: padding for false sharing (plan.go),
// and the patterns for the rest (patterns.go). It builds them without touching the
// tree (stage.go), runs the tests, and asks a [Prover] which, if any, is a gain
// (try.go). After a gain it diagnoses again. Nothing is written until [Result.Write].
package fix

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Job says how the report's benchmarks were built and run.
type Job struct {
	Flags    *target.Flags
	Patterns []string
	Started  time.Time // when measuring began
	Progress *terminal.Progress

	// Prover judges padding, and Timer the other changes, which no model can.
	Prover, Timer Prover
	// Diagnose measures the benchmarks again, as b builds them. If it is nil, the first report serves throughout.
	Diagnose func(ctx context.Context, b target.Builder) (*diagnose.Report, error)
}

// A Fix is the outcome for one finding or opportunity that a change was sought
// for. Its JSON form is a promise to users.
type Fix struct {
	Subject string `json:"subject"`
	// Finding is an index into the report's findings. It is -1 for an opportunity,
	// and for what showed only after an earlier fix.
	Finding   int            `json:"finding"`
	Cause     diagnose.Cause `json:"cause"`
	Benchmark string         `json:"benchmark"`
	Pattern   string         `json:"pattern,omitempty"` // the rewrite, if it is not padding
	// Diff is empty unless the fix is verified. It applies after the diffs of
	// the earlier fixes that are not for upstream.
	Diff string `json:"diff"`
	Proof

	Change     string   `json:"change,omitempty"`
	Object     string   `json:"object,omitempty"` // what grows by BytesAdded
	BytesAdded int64    `json:"bytes_added,omitempty"`
	Dir        string   `json:"dir,omitempty"`      // where Diff applies, unless it is for upstream
	Upstream   string   `json:"upstream,omitempty"` // the module that Diff is for, if not the user's
	Workaround string   `json:"workaround,omitempty"`
	Tested     []string `json:"tested,omitempty"` // the packages in which tests ran with it, and passed
	Warnings   []string `json:"warnings,omitempty"`
	Written    bool     `json:"written,omitempty"`

	problem
	covers   []string // other subjects that it cures
	unproven bool     // it built and passed its tests, but showed no gain
}

// A Result is what came of a report's findings.
type Result struct {
	Report *diagnose.Report
	Fixes  []*Fix // the verified ones first, in the order of their diffs
	// After is the diagnosis with all the verified fixes, if there are any and it was made.
	After  *diagnose.Report
	Totals []Total

	unknown  error // why After could not be made
	started  time.Time
	original *codebase.Tree
	edited   map[string][]byte // the user's files, with every verified fix
	refused  bool              // Write failed
}

// A Total is the gain in one benchmark from all of its fixes together.
type Total struct {
	Benchmark string `json:"benchmark"`
	Changes   int    `json:"changes"`
	Proof
}

// A problem is a finding or an opportunity of some report.
type problem struct {
	report *diagnose.Report
	found  *diagnose.Finding
}

func problems(r *diagnose.Report) (all []problem) {
	for _, list := range [][]diagnose.Finding{r.Findings, r.Opportunities} {
		for i := range list {
			all = append(all, problem{r, &list[i]})
		}
	}
	return all
}

func (p problem) run() *diagnose.Run { return &p.report.Runs[p.found.Run] }

func (p problem) isPadded() bool { return p.found.Cause == diagnose.FalseSharing }

// is reports whether two reports mean the same thing by p and q.
func (p problem) is(q problem) bool {
	return p.sameRun(q) && p.found.Cause == q.found.Cause && p.found.Kind == q.found.Kind && p.found.Subject == q.found.Subject
}

func (p problem) sameRun(q problem) bool {
	return p.run().Package == q.run().Package && p.run().Benchmark == q.run().Benchmark
}

// Check reports what would stop a job, so that it is known before measuring.
func Check(ctx context.Context, f *target.Flags) error {
	b := f.Builder()
	if err := source.CheckToolchain(ctx, b.Dir, b.Env); err != nil {
		return err
	}
	goflags, err := b.GoEnv(ctx, "GOFLAGS")
	if flagValue(append(strings.Fields(goflags), b.Flags...), "overlay") != "" {
		return errors.New("-overlay cannot be used: fix edits the files on disk, and builds its candidates with an overlay of its own")
	}
	return err
}

// Run tries to cure each finding and opportunity. It changes no file of the user's.
func Run(ctx context.Context, job Job, report *diagnose.Report) (*Result, error) {
	result := &Result{Report: report, Fixes: []*Fix{}, started: job.Started, edited: map[string][]byte{}}
	if len(problems(report)) == 0 {
		return result, nil
	}
	dir, err := os.MkdirTemp("", "hotline-fix")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer job.Progress.Clear()
	s := &session{Job: job, Result: result, dir: dir}
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	for report != nil {
		before := s.tree
		if err := s.cureSome(ctx, report); err != nil {
			return nil, err
		}
		if s.tree == before || s.Diagnose == nil {
			break
		}
		if report, err = s.diagnose(ctx); err != nil {
			return nil, err
		}
	}
	s.Fixes = append(s.Fixes, s.declined...)
	return result, s.total(ctx)
}

type session struct {
	Job
	*Result
	dir   string         // temporary
	tree  *codebase.Tree // with the verified fixes to the user's code
	stage *stage

	declined []*Fix          // for the latest report
	tried    map[string]*Fix // the changes that were built and failed, by benchmark and title
	program  *pattern.Program
}

func (s *session) load(ctx context.Context) error {
	s.Progress.Set("reading the source")
	b := s.Flags.Builder()
	var err error
	if s.stage, err = newStage(ctx, b, s.dir); err != nil {
		return err
	}
	s.original, err = codebase.Load(ctx, b, s.Patterns, pattern.Imports...)
	s.tree, s.tried = s.original, map[string]*Fix{}
	return err
}

// cureSome goes through a report until a change makes it out of date.
func (s *session) cureSome(ctx context.Context, report *diagnose.Report) error {
	before := s.tree
	s.declined = nil
	for _, p := range problems(report) {
		if s.covered(p) {
			continue
		}
		fix, err := s.cure(ctx, p)
		switch {
		case err != nil:
			return err
		case fix == nil:
		case fix.Verified:
			s.Fixes = append(s.Fixes, fix)
		default:
			s.declined = append(s.declined, fix)
		}
		if s.tree != before && s.Diagnose != nil {
			return nil
		}
	}
	return s.cureTogether(ctx)
}

// covered reports whether a verified fix already stands for p. Once the code has been
// measured with a fix, what still shows is not covered, unless the fix is for upstream.
func (r *Result) covered(p problem) bool {
	return slices.ContainsFunc(r.Fixes, func(fix *Fix) bool {
		return fix.Verified && (fix.report == p.report || fix.Upstream != "") && fix.found.Cause == p.found.Cause && fix.found.Kind == p.found.Kind &&
			(fix.Subject == p.found.Subject || slices.Contains(fix.covers, p.found.Subject))
	})
}

// diagnose measures the changed code. If that fails, the fixes still stand, and the report is nil.
func (s *session) diagnose(ctx context.Context) (*diagnose.Report, error) {
	b, err := s.stage.builder(s.tree)
	if err != nil {
		return nil, err
	}
	s.declined = nil
	if s.After, s.unknown = s.Diagnose(ctx, b); s.unknown != nil {
		s.After = nil
	}
	return s.After, ctx.Err()
}

func (s *session) newFix(p problem) *Fix {
	first := problems(s.Report)[:len(s.Report.Findings)]
	i := slices.Index(first, p)
	if i < 0 {
		i = slices.IndexFunc(first, p.is)
	}
	return &Fix{Subject: p.found.Subject, Finding: i, Cause: p.found.Cause, Benchmark: p.run().Benchmark, problem: p}
}

// A way is one way to cure a problem. It returns the candidates, smallest first, or why there are none.
type way func(*codebase.Tree) ([]*candidate, error)

func (s *session) ways(t *codebase.Tree, p problem) (ways []way) {
	if !p.isPadded() {
		return []way{func(t *codebase.Tree) ([]*candidate, error) { return s.rewrites(t, p) }}
	}
	for _, plan := range plansFor(t, p.found, p.run().Package) {
		ways = append(ways, plan.candidates)
	}
	return ways
}

// cure tries the ways to cure a problem in turn. The reason that it gives is that
// of the one that got furthest. It returns nil if no rewrite is about such code.
func (s *session) cure(ctx context.Context, p problem) (*Fix, error) {
	var best *Fix
	for _, way := range s.ways(s.tree, p) {
		fix := s.newFix(p)
		s.Progress.Set("%s: planning a change", fix.Subject)
		candidates, err := way(s.tree)
		if err != nil {
			fix.Reason = err.Error()
		} else if len(candidates) == 0 {
			continue
		} else if err := s.tryOnce(ctx, fix, candidates); err != nil {
			return nil, err
		}
		if fix.Verified {
			return fix, nil
		}
		if best == nil || best.Change == "" && fix.Change != "" {
			best = fix
		}
	}
	return best, nil
}

// cureTogether tries as one change the fixes that showed no gain alone: while
// one line still bounces, curing another may gain nothing.
func (s *session) cureTogether(ctx context.Context) error {
	joint := &candidate{tree: s.tree}
	var parts []*Fix
	var titles []string
	for _, fix := range s.declined {
		if !fix.unproven || len(parts) > 0 && !fix.sameRun(parts[0].problem) {
			continue
		}
		candidates, err := s.ways(joint.tree, fix.problem)[0](joint.tree)
		if err != nil || len(candidates) == 0 || len(parts) > 0 && candidates[0].upstream != joint.upstream {
			continue
		}
		c := candidates[len(candidates)-1]
		parts, titles = append(parts, fix), append(titles, c.title)
		joint.tree, joint.upstream, joint.warnings = c.tree, c.upstream, append(joint.warnings, c.warnings...)
		joint.added, joint.pattern = joint.added+c.added, cmp.Or(joint.pattern, c.pattern)
		joint.plan.covers = append(joint.plan.covers, fix.Subject)
	}
	if len(parts) < 2 {
		return nil
	}
	joint.title, joint.object = strings.Join(titles, "; "), "one of each object, in all"
	fix := s.newFix(parts[0].problem)
	if err := s.tryOnce(ctx, fix, []*candidate{joint}); err != nil || !fix.Verified {
		return err
	}
	s.Fixes = append(s.Fixes, fix)
	s.declined = slices.DeleteFunc(s.declined, func(f *Fix) bool { return slices.Contains(parts, f) })
	return nil
}

// total measures each benchmark that has had several fixes against the original.
// Their gains, each measured with an error, do not simply multiply.
func (s *session) total(ctx context.Context) error {
	kept := slices.DeleteFunc(slices.Clone(s.Fixes), func(f *Fix) bool { return !f.Verified || f.Upstream != "" })
	for i, first := range kept {
		if slices.ContainsFunc(kept[:i], func(f *Fix) bool { return f.sameRun(first.problem) }) {
			continue
		}
		total := Total{Benchmark: first.Benchmark, Changes: len(kept), Proof: first.Proof}
		if len(kept) > 1 {
			trial, err := s.trial(ctx, first.problem, s.original, s.tree)
			if err != nil {
				return err
			}
			prover := s.Prover
			if slices.ContainsFunc(kept, func(f *Fix) bool { return f.Pattern != "" }) {
				prover = s.Timer
			}
			if _, total.Proof, err = prover.Prove(ctx, trial); err != nil {
				total.Proof = Proof{Reason: err.Error()}
			}
		}
		s.Totals = append(s.Totals, total)
	}
	return ctx.Err()
}
