package fix

import (
	"context"
	"maps"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// tryOnce is like try, but does not repeat itself: several findings, and several
// diagnoses, can lead to the same candidates.
func (s *session) tryOnce(ctx context.Context, fix *Fix, candidates []*candidate) error {
	key := fix.run().Package + " " + fix.Benchmark
	for _, c := range candidates {
		key += "\n" + c.title
	}
	if old := s.tried[key]; old != nil {
		fix.Change, fix.Pattern, fix.Proof, fix.unproven = old.Change, old.Pattern, old.Proof, old.unproven
		return nil
	}
	err := s.try(ctx, fix, candidates)
	if !fix.Verified {
		s.tried[key] = fix
	}
	return err
}

// try tests and proves candidates, and fills in fix. A candidate's failure is
// not an error.
func (s *session) try(ctx context.Context, fix *Fix, candidates []*candidate) error {
	var trees []*codebase.Tree
	for _, c := range candidates {
		trees = append(trees, c.tree)
	}
	trial, err := s.trial(ctx, fix.problem, s.tree, trees...)
	if err != nil {
		return err
	}
	prover, rewritten := s.Prover, candidates[0].pattern != ""
	if rewritten {
		prover = s.Timer
	}

	// Tests come first, so that a wrong change is not timed.
	chosen := 0
	fix.describe(candidates[0])
	failure := s.test(ctx, fix, trial, candidates[0], trial.After[0])
	if failure == nil {
		if chosen, fix.Proof, failure = prover.Prove(ctx, trial); failure == nil {
			fix.describe(candidates[chosen])
			fix.unproven = !fix.Verified
		}
	}
	if failure == nil && fix.Verified && chosen > 0 {
		failure = s.test(ctx, fix, trial, candidates[chosen], trial.After[chosen])
	}
	if failure == nil && fix.Verified && rewritten {
		failure = s.testRaces(ctx, fix, trial, candidates[chosen], trial.After[chosen])
	}
	if failure != nil {
		fix.Verified, fix.Reason = false, failure.Error()
	}
	if ctx.Err() != nil || !fix.Verified {
		return ctx.Err()
	}
	return s.accept(fix, candidates[chosen])
}

func (s *session) trial(ctx context.Context, p problem, before *codebase.Tree, after ...*codebase.Tree) (Trial, error) {
	trial := Trial{Flags: s.Flags, Finding: p.found, Benchmark: p.run().Benchmark, Dir: s.dir, Progress: s.Progress}
	var err error
	if trial.Before, err = s.stage.builder(before); err != nil {
		return trial, err
	}
	for _, t := range after {
		b, err := s.stage.builder(t)
		if err != nil {
			return trial, err
		}
		trial.After = append(trial.After, b)
	}
	trial.Package, err = s.find(ctx, p.run().Package)
	return trial, err
}

func (f *Fix) describe(c *candidate) {
	f.Change, f.Object, f.BytesAdded, f.Warnings = c.title, c.object, c.added, c.warnings
	f.covers, f.Pattern = c.plan.covers, c.pattern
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
