// Package fix removes the false sharing in a report, and keeps only the changes
// that pass the tests and measure faster.
//
// For each finding it plans candidate changes (plan.go), builds them without
// touching the tree (stage.go), runs the tests, and asks a [Prover] which, if
// any, is a gain. Nothing is written until [Result.Write].
package fix

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Job says how the report's benchmarks were built and run.
type Job struct {
	Flags    *target.Flags
	Patterns []string
	Started  time.Time // when measuring began
	Prover   Prover
	Progress *terminal.Progress
}

// A Fix is the outcome for one finding of false sharing. Its JSON form is a
// promise to users.
type Fix struct {
	Subject string `json:"subject"`
	Finding int    `json:"finding"` // index into the report's findings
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

	covers   []string // other subjects that it cures
	unproven bool     // it built and passed its tests, but showed no gain
}

// A Result is what came of a report's findings.
type Result struct {
	Report *diagnose.Report
	Fixes  []*Fix

	started  time.Time
	original *codebase.Tree
	edited   map[string][]byte // the user's files, with every verified fix
	refused  bool              // Write failed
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

// Run tries to cure each finding of false sharing. It changes no file of the user's.
func Run(ctx context.Context, job Job, report *diagnose.Report) (*Result, error) {
	result := &Result{Report: report, Fixes: []*Fix{}, started: job.Started, edited: map[string][]byte{}}
	if !slices.ContainsFunc(report.Findings, func(f diagnose.Finding) bool { return f.Cause == diagnose.FalseSharing }) {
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

	for i, f := range report.Findings {
		cured := slices.ContainsFunc(s.Fixes, func(fix *Fix) bool {
			return fix.Verified && report.Findings[fix.Finding].Kind == f.Kind && (fix.Subject == f.Subject || slices.Contains(fix.covers, f.Subject))
		})
		if f.Cause != diagnose.FalseSharing || cured {
			continue
		}
		fix, err := s.cure(ctx, i)
		if err != nil {
			return nil, err
		}
		s.Fixes = append(s.Fixes, fix)
	}
	return result, s.cureTogether(ctx)
}

type session struct {
	Job
	*Result
	dir   string         // temporary
	tree  *codebase.Tree // with the verified fixes to the user's code
	stage *stage
}

func (s *session) load(ctx context.Context) error {
	s.Progress.Set("reading the source")
	b := s.Flags.Builder()
	var err error
	if s.stage, err = newStage(ctx, b, s.dir); err != nil {
		return err
	}
	s.original, err = codebase.Load(ctx, b, s.Patterns)
	s.tree = s.original
	return err
}

// cure tries a finding's plans in turn. The reason that it gives is that of the
// plan that got furthest.
func (s *session) cure(ctx context.Context, finding int) (*Fix, error) {
	f := &s.Report.Findings[finding]
	var best *Fix
	for _, p := range plansFor(s.tree, f, s.Report.Runs[f.Run].Package) {
		fix := &Fix{Subject: f.Subject, Finding: finding}
		s.Progress.Set("%s: planning a change", f.Subject)
		candidates, err := p.candidates(s.tree)
		if err != nil {
			fix.Reason = err.Error()
		} else if err := s.try(ctx, fix, candidates); err != nil {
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
	for _, fix := range s.Fixes {
		f := &s.Report.Findings[fix.Finding]
		if !fix.unproven || len(parts) > 0 && f.Run != s.Report.Findings[parts[0].Finding].Run {
			continue
		}
		candidates, err := plansFor(joint.tree, f, s.Report.Runs[f.Run].Package)[0].candidates(joint.tree)
		if err != nil || len(parts) > 0 && candidates[0].upstream != joint.upstream {
			continue
		}
		c := candidates[len(candidates)-1]
		parts, titles = append(parts, fix), append(titles, c.title)
		joint.tree, joint.upstream, joint.warnings = c.tree, c.upstream, append(joint.warnings, c.warnings...)
		joint.added += c.added
	}
	if len(parts) < 2 {
		return nil
	}
	joint.title, joint.object = strings.Join(titles, "; "), "one of each object, in all"
	fix := &Fix{Subject: parts[0].Subject, Finding: parts[0].Finding}
	if err := s.try(ctx, fix, []*candidate{joint}); err != nil || !fix.Verified {
		return err
	}
	s.Fixes = append(slices.DeleteFunc(s.Fixes, func(f *Fix) bool { return slices.Contains(parts, f) }), fix)
	return nil
}

// try tests and proves candidates, and fills in fix. A candidate's failure is
// not an error.
func (s *session) try(ctx context.Context, fix *Fix, candidates []*candidate) error {
	run := s.Report.Runs[s.Report.Findings[fix.Finding].Run]
	trial := Trial{Flags: s.Flags, Finding: &s.Report.Findings[fix.Finding], Benchmark: run.Benchmark, Dir: s.dir, Progress: s.Progress}
	var err error
	if trial.Before, err = s.stage.builder(s.tree); err != nil {
		return err
	}
	if trial.Package, err = s.find(ctx, run.Package); err != nil {
		return err
	}
	for _, c := range candidates {
		b, err := s.stage.builder(c.tree)
		if err != nil {
			return err
		}
		trial.After = append(trial.After, b)
	}

	// Tests come first, so that a wrong change is not timed.
	chosen := 0
	fix.describe(candidates[0])
	failure := s.test(ctx, fix, trial, candidates[0], trial.After[0])
	if failure == nil {
		if chosen, fix.Proof, failure = s.Prover.Prove(ctx, trial); failure == nil {
			fix.describe(candidates[chosen])
			fix.unproven = !fix.Verified
		}
	}
	if failure == nil && fix.Verified && chosen > 0 {
		failure = s.test(ctx, fix, trial, candidates[chosen], trial.After[chosen])
	}
	if failure != nil {
		fix.Verified, fix.Reason = false, failure.Error()
	}
	if ctx.Err() != nil || !fix.Verified {
		return ctx.Err()
	}
	return s.accept(fix, candidates[chosen])
}

func (f *Fix) describe(c *candidate) {
	f.Change, f.Object, f.BytesAdded, f.Warnings = c.title, c.object, c.added, c.warnings
	f.covers = c.plan.covers
}

func (s *session) find(ctx context.Context, importPath string) (*target.Package, error) {
	patterns := []string{importPath}
	if importPath == "command-line-arguments" {
		patterns = s.Patterns
	}
	found, err := s.Flags.Builder().List(ctx, patterns)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// accept records a verified change. One for upstream does not join the tree: the
// user will not have it, so later fixes must gain without it.
func (s *session) accept(fix *Fix, c *candidate) error {
	var err error
	if fix.Diff, fix.Dir, err = s.diff(c); err != nil {
		return err
	}
	if c.upstream != "" {
		fix.Upstream, fix.Workaround = c.upstream, workaround(c)
		return nil
	}
	s.tree = c.tree
	maps.Copy(s.edited, c.tree.Edited)
	return nil
}
