package fix

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/registry"
)

const (
	// hotShare is the part of a problem's time that must pass through a line for it to be worth changing.
	hotShare = 0.05
	// mostRewrites bounds the candidates that are built and timed for one problem.
	mostRewrites = 5
)

type line struct {
	file   string
	number int
}

// rewrites asks every pattern about the user's lines that take part in a problem.
// It returns no candidates and no error if none is about such code.
func (s *session) rewrites(t *codebase.Tree, p problem) ([]*candidate, error) {
	if s.program == nil || s.program.Tree != t {
		s.program = pattern.NewProgram(t)
	}
	hot, homes := hotLines(t, p)
	s.program.Hot = func(pos token.Pos) bool {
		at := t.Fset.Position(pos)
		return hot[line{at.Filename, at.Line}]
	}
	var found []*candidate
	var reasons []string
	decline := func(err error) {
		if !slices.Contains(reasons, err.Error()) {
			reasons = append(reasons, err.Error())
		}
	}
	for _, rewrite := range registry.All {
		for _, home := range homes {
			pkg, err := s.program.Package(home)
			if err != nil {
				decline(err)
				continue
			}
			for _, outcome := range rewrite.Find(pkg) {
				if outcome.Err != nil {
					decline(outcome.Err)
				}
				for _, ch := range outcome.Changes {
					if err := writable(t, ch); err != nil {
						decline(err)
						continue
					}
					found = append(found, &candidate{tree: t.With(ch.Files), title: ch.Title, object: ch.Object, added: ch.Added, pattern: rewrite.Name})
				}
			}
		}
	}
	if len(found) == 0 && len(reasons) > 0 {
		return nil, errors.New(strings.Join(reasons, ";\n"))
	}
	return found[:min(len(found), mostRewrites)], nil
}

func writable(t *codebase.Tree, ch *pattern.Change) error {
	for name := range ch.Files {
		if _, err := t.ReadFile(name); err == nil && !t.Writable(name) {
			return fmt.Errorf("the change needs an edit to %s, which belongs to a dependency", name)
		}
	}
	return nil
}

// hotLines returns the user's lines in a problem's stacks, and their packages.
func hotLines(t *codebase.Tree, p problem) (hot map[line]bool, homes []string) {
	if p.report.Recording == nil {
		return nil, nil
	}
	run := p.report.Recording.Runs[p.found.Run]
	weights, total := map[evidence.Frame]float64{}, 0.0
	add := func(id evidence.StackID, weight float64) {
		for frame := range run.Stack(id) {
			weights[evidence.Frame{File: frame.File, Line: frame.Line}] += weight
		}
	}
	for _, sample := range run.Profile.Samples {
		if weight := p.found.Stacks[sample.Stack] * float64(sample.Time); weight > 0 {
			add(sample.Stack, weight)
			total += weight
		}
	}
	for _, party := range p.found.Parties {
		if int(party.Stack) < len(run.Stacks) {
			add(party.Stack, max(total, 1))
		}
	}
	hot, paths := map[line]bool{}, map[string]bool{}
	for frame, weight := range weights {
		if weight < hotShare*total {
			continue
		}
		pkg := t.PackageOf(filepath.FromSlash(frame.File))
		if pkg == nil { // as under -trimpath
			pkg = t.Find(path.Dir(frame.File))
		}
		if pkg != nil && codebase.IsOwn(pkg) && !strings.HasSuffix(frame.File, "_test.go") {
			hot[line{filepath.Join(pkg.Dir, path.Base(frame.File)), frame.Line}], paths[pkg.PkgPath] = true, true
		}
	}
	return hot, slices.Sorted(maps.Keys(paths))
}
