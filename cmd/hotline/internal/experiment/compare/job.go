package compare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare/checkout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Job compares the working tree with a revision. With an error, its methods
// return the comparisons that were complete by then, or nil if none was.
type Job struct {
	Base  string       // the revision
	Flags target.Flags // -count is the exact number of rounds, and -cpu the most CPUs

	Budget   time.Duration  // for the timing of each comparison; zero to choose
	Diagnose bool           // make the ledgers too
	Model    *model.Options // if set, the gain is predicted instead of timed

	Progress *terminal.Progress
}

// A session is a Job in progress.
type session struct {
	Job
	report  *Report
	tree    *checkout.Tree
	scratch string
	sides   [2]side // the base, then the working tree
}

// A side is one version of the code.
type side struct {
	name  string // for messages
	flags *target.Flags
	// path returns this side's version of a path in the working tree.
	path func(string) string
}

// run copies the base, calls measure, and removes the copy. If the user's own
// command is to build the code, the copy gets no ignored files: those may be the
// working tree's build products.
func (j Job) run(ctx context.Context, ownBuild bool, measure func(*session) error) (*Report, error) {
	scratch, err := os.MkdirTemp("", "hotline")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	defer j.Progress.Clear()
	s := &session{Job: j, scratch: scratch}
	if err := s.prepare(ctx, ownBuild); err != nil {
		return nil, err
	}
	if err = measure(s); ctx.Err() != nil {
		err = ctx.Err()
	} else if err != nil {
		err = errors.New(s.tree.Restore(err.Error()))
	}
	if len(s.report.Comparisons) == 0 {
		return nil, err
	}
	s.report.conclude()
	return s.report, err
}

func (s *session) prepare(ctx context.Context, ownBuild bool) (err error) {
	s.Progress.Set("copying %s", s.Base)
	if s.tree, err = checkout.New(ctx, s.Flags.Dir, s.Base, s.scratch); err != nil {
		return err
	}
	head := s.Flags
	head.Dir, head.Env, head.Run = s.tree.From, append(slices.Clip(head.Env), checkout.ReadOnly), ""
	work, err := head.Builder().GoEnv(ctx, "GOWORK")
	if !ownBuild { // Such a command may not need the go command at all.
		if err == nil {
			err = s.tree.AddIgnored(ctx)
		}
		if err != nil {
			return err
		}
	}
	if work, err = s.tree.RedirectModules(ctx, work); err != nil {
		return err
	}
	base := head
	base.Dir, base.Env = s.tree.Path(head.Dir), append(slices.Clip(head.Env), "GOWORK="+work)
	s.sides = [2]side{
		{"the base (" + s.Base + ")", &base, s.tree.Path},
		{"the working tree", &head, func(path string) string { return path }},
	}

	s.report = &Report{Engine: evidence.EngineSample, Base: s.Base, BaseCommit: s.tree.Commit, Head: "the working tree", Notes: s.tree.Notes}
	if s.Model != nil {
		s.report.Engine = evidence.EngineModel
	}
	if s.tree.Unchanged {
		s.report.Notes = append(s.report.Notes, fmt.Sprintf("The working tree does not differ from %s. For a change that is committed, give -base, such as -base HEAD~1.", s.Base))
	}
	return nil
}

func (d side) unbuilt(err error) error { return fmt.Errorf("%s does not build: %w", d.name, err) }

// patterns returns this side's version of package patterns, which may be absolute paths.
func (d side) patterns(patterns []string) []string {
	var own []string
	for _, p := range patterns {
		if dir, all := strings.CutSuffix(p, "/..."); all {
			own = append(own, d.path(dir)+"/...")
		} else {
			own = append(own, d.path(p))
		}
	}
	return own
}
