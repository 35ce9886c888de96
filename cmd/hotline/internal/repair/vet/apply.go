package vet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// maxRounds stops fixes that keep uncovering each other.
const maxRounds = 10

// A Repaired says what [Repair] did.
type Repaired struct {
	Made   int          // fixes
	Left   []Diagnostic // what is still reported
	Tested []string     // the packages whose tests passed with the fixes
}

// Repair is like [Run], but makes the fixes that are safe in the whole program. It
// analyzes again after them, since one can call for another. Then it runs the tests
// that they can affect, except those that skip matches. If anything fails, it puts
// the files back.
func Repair(ctx context.Context, tool string, b target.Builder, patterns []string, skip string) (Repaired, error) {
	files := editedFiles{}
	r, err := files.fixAll(ctx, tool, b, patterns)
	if slices.Contains(r.Tested, "command-line-arguments") {
		r.Tested = patterns // they name files
	}
	if err == nil {
		err = test(ctx, b, r.Tested, skip)
	}
	if err == nil || len(files) == 0 {
		return r, err
	}
	if undo := files.restore(); undo != nil {
		return Repaired{}, fmt.Errorf("%w; and undoing the changes failed: %w", err, undo)
	}
	if errors.Is(err, errTestsFail) && errors.Is(test(ctx, b, r.Tested, skip), errTestsFail) {
		return Repaired{}, fmt.Errorf("the changes were undone: with them and without them, %w\nMend the tests, or leave them out with -skip", err)
	}
	return Repaired{}, fmt.Errorf("the changes were undone, because with them: %w", err)
}

func (files editedFiles) fixAll(ctx context.Context, tool string, b target.Builder, patterns []string) (r Repaired, err error) {
	for round := 0; ; round++ {
		if r.Left, err = Run(ctx, tool, b, patterns); err != nil || len(r.Left) == 0 {
			return r, err
		}
		tree, err := codebase.Load(ctx, b, patterns)
		if err != nil {
			return r, err
		}
		if err := reconsider(tree, r.Left); err != nil {
			return r, err
		}
		edits, n := compatible(r.Left)
		if n == 0 || round == maxRounds {
			return r, nil
		}
		if err := files.apply(tree, edits); err != nil {
			return r, err
		}
		r.Made, r.Tested = r.Made+n, tree.Affected(slices.Collect(maps.Keys(files)))
	}
}

var errTestsFail = errors.New("tests fail")

func test(ctx context.Context, b target.Builder, packages []string, skip string) error {
	if len(packages) == 0 {
		return nil
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"test", "-vet=off", "-failfast", "-skip=" + skip}, b.Flags, packages)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = b.Dir, append(os.Environ(), b.Env...), time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w:\n%s", errTestsFail, bytes.TrimSpace(out))
}

// compatible returns, in order, the edits of the fixes that collide with no
// earlier one, and the number of those fixes.
func compatible(all []Diagnostic) (taken []Edit, fixes int) {
	for _, d := range all {
		if len(d.Fixes) == 0 || slices.ContainsFunc(d.Fixes[0].Edits, func(e Edit) bool { return slices.ContainsFunc(taken, e.collides) }) {
			continue
		}
		fixes++
		for _, e := range d.Fixes[0].Edits {
			if !slices.Contains(taken, e) {
				taken = append(taken, e)
			}
		}
	}
	slices.SortFunc(taken, func(a, b Edit) int { return a.Start - b.Start })
	return taken, fixes
}

func (e Edit) collides(other Edit) bool {
	return e != other && e.File == other.File && e.Start <= other.End && other.Start <= e.End
}

// editedFiles holds the first and the latest contents of files, by name.
type editedFiles map[string]struct{ original, written []byte }

// apply makes edits to the files, which must still be as they are in tree.
func (files editedFiles) apply(tree *codebase.Tree, edits []Edit) error {
	contents, err := splice(tree, edits)
	if err != nil {
		return err
	}
	for name, written := range contents {
		analyzed, _ := tree.ReadFile(name) // splice has read it
		src, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		f, again := files[name]
		if !bytes.Equal(src, analyzed) || again && !bytes.Equal(src, f.written) {
			return fmt.Errorf("%s changed while it was analyzed; run the command again", name)
		}
		if !again {
			f.original = src
		}
		f.written = written
		if err := atomicfile.WriteFile(name, written); err != nil {
			return err
		}
		files[name] = f
	}
	return nil
}

// splice returns the contents of the files in tree after edits, which are in order.
func splice(tree *codebase.Tree, edits []Edit) (map[string][]byte, error) {
	byFile := map[string][]rewrite.TextEdit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], rewrite.TextEdit{Start: e.Start, End: e.End, Text: e.New})
	}
	contents := map[string][]byte{}
	for name, edits := range byFile {
		if !tree.Writable(name) {
			return nil, fmt.Errorf("%s belongs to a dependency; send the change to its authors", name)
		}
		src, err := tree.ReadFile(name)
		if err != nil {
			return nil, err
		}
		contents[name] = rewrite.Splice(src, edits)
	}
	return contents, nil
}

func (files editedFiles) restore() (err error) {
	for name, f := range files {
		if now, _ := os.ReadFile(name); bytes.Equal(now, f.written) {
			err = errors.Join(err, atomicfile.WriteFile(name, f.original))
		} else {
			err = errors.Join(err, fmt.Errorf("%s has been edited since", name))
		}
	}
	return err
}
