package fix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
)

// diff returns c as a unified diff, and the directory in which it applies. One
// for upstream applies at the top of that project, and has only its files.
func (s *session) diff(c *candidate) (text, dir string, err error) {
	names := slices.DeleteFunc(c.tree.ChangedSince(s.tree), func(name string) bool { return codebase.Owner(c.tree.PackageOf(name)) != c.upstream })
	if c.upstream == "" {
		if dir, err = filepath.Abs(s.Flags.Dir); err != nil {
			return "", "", err
		}
		dir = above(dir, names)
	}
	var b strings.Builder
	for _, name := range names {
		old, err := s.tree.ReadFile(name)
		added := errors.Is(err, fs.ErrNotExist)
		if err != nil && !added {
			return "", "", err
		}
		rel, _ := under(dir, name)
		if pkg := c.tree.PackageOf(name); c.upstream == codebase.StandardLibrary {
			rel = path.Join("src", pkg.PkgPath, filepath.Base(name))
		} else if c.upstream != "" {
			rel = path.Join(".", strings.TrimPrefix(pkg.PkgPath, c.upstream), filepath.Base(name))
		}
		// Without a "diff" line, git takes the names as relative to the current directory.
		rel = filepath.ToSlash(rel)
		if strings.Contains(rel, " ") {
			rel += "\t" // marks the end of the name
		}
		from := "a/" + rel
		if added {
			from = "/dev/null"
		}
		_, hunks, _ := bytes.Cut(diff.Diff(from, old, "b/"+rel, c.tree.Edited[name]), []byte("\n"))
		b.Write(hunks)
	}
	return b.String(), dir, nil
}

// above returns dir, or its nearest parent that holds all the files.
func above(dir string, names []string) string {
	for dir != filepath.Dir(dir) && slices.ContainsFunc(names, func(name string) bool { _, ok := under(dir, name); return !ok }) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// Write writes the verified fixes to the user's own files: all of them, or none.
// It takes no context, because it must not stop half way.
func (r *Result) Write() error {
	r.refused = true
	names := slices.Sorted(maps.Keys(r.edited))
	originals := map[string][]byte{}
	for _, name := range names {
		var err error
		if originals[name], err = r.unchanged(name); err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	for i, name := range names {
		if err := atomicfile.WriteFile(name, r.edited[name]); err != nil {
			var undo error
			for _, written := range names[:i] {
				if originals[written] == nil {
					undo = errors.Join(undo, os.Remove(written))
				} else {
					undo = errors.Join(undo, atomicfile.WriteFile(written, originals[written]))
				}
			}
			if undo != nil {
				return fmt.Errorf("%w; and undoing the other files failed: %w", err, undo)
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	r.refused = false
	for _, f := range r.Fixes {
		f.Written = f.Verified && f.Upstream == ""
	}
	return nil
}

// unchanged returns a file's contents, if they are those that were measured.
// For a file that a change adds, and that is still not there, they are nil.
func (r *Result) unchanged(name string) ([]byte, error) {
	measured, err1 := r.original.ReadFile(name)
	now, err2 := os.ReadFile(name)
	if errors.Is(err1, fs.ErrNotExist) {
		if _, err := os.Lstat(name); err == nil {
			return nil, fmt.Errorf("%s has appeared since the code was measured; run hotline fix again", name)
		}
		return nil, nil
	}
	info, err3 := os.Stat(name)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	// The source is read after the diagnosis, so only its time shows an edit made during it.
	if touched := info.ModTime(); !bytes.Equal(now, measured) || touched.After(r.started) && touched.Before(time.Now()) {
		return nil, fmt.Errorf("%s has changed since it was measured; run hotline fix again", name)
	}
	return now, nil
}
