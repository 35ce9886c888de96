package vet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// maxRounds stops fixes that keep uncovering each other.
const maxRounds = 10

// Repair is like [Run], but makes the suggested changes. It analyzes again after
// them, since one change can call for another, and returns how many it made and
// what is left. If it fails, it puts the files back.
func Repair(ctx context.Context, tool string, b target.Builder, patterns []string) (made int, left []Diagnostic, err error) {
	files := editedFiles{}
	for round := 0; err == nil; round++ {
		if left, err = Run(ctx, tool, b, patterns); err != nil {
			break
		}
		edits, n := compatible(left)
		if n == 0 || round == maxRounds {
			return made, left, nil
		}
		made, err = made+n, files.apply(edits)
	}
	if len(files) == 0 {
		return 0, nil, err
	}
	if undo := files.restore(); undo != nil {
		return 0, nil, fmt.Errorf("%w; and undoing the changes failed: %w", err, undo)
	}
	return 0, nil, fmt.Errorf("the changes were undone, because with them: %w", err)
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

func (files editedFiles) apply(edits []Edit) error {
	byFile := map[string][]rewrite.TextEdit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], rewrite.TextEdit{Start: e.Start, End: e.End, Text: e.New})
	}
	for name, edits := range byFile {
		src, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		f, again := files[name]
		if edits[len(edits)-1].End > len(src) || again && !bytes.Equal(src, f.written) {
			return fmt.Errorf("%s changed while it was analyzed; run the command again", name)
		}
		if !again {
			f.original = src
		}
		f.written = rewrite.Splice(src, edits)
		if err := atomicfile.WriteFile(name, f.written); err != nil {
			return err
		}
		files[name] = f
	}
	return nil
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
