package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// Ignored files are copied, because go:embed follows no link. A file or a
// directory beyond these limits is linked instead.
const (
	mostFiles = 5000
	mostBytes = 64 << 20
	allBytes  = 512 << 20
)

// AddIgnored gives the copy the files that git ignores, such as generated code
// and test data, which a real checkout would leave in place. Untracked files that
// are not ignored are part of the change, and stay out.
func (t *Tree) AddIgnored(ctx context.Context) error {
	var source []string
	left := int64(allBytes)
	for _, repo := range t.repos {
		if !exists(filepath.Join(repo, ".git")) {
			continue
		}
		list, err := git(ctx, repo, nil, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
		if err != nil {
			return err
		}
		for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == 0 }) {
			entry := filepath.Join(repo, name)
			files, size, small := t.survey(entry, min(left, mostBytes))
			if !small {
				files, size = []string{entry}, 0
			}
			left -= size
			for _, file := range files {
				added, err := place(file, t.Path(file), small)
				if err = errors.Join(err, ctx.Err()); err != nil {
					return fmt.Errorf("giving the base a file that git ignores: %w", err)
				}
				if rel, _ := below(t.root, file); added && filepath.Ext(rel) == ".go" && rel[0] != '.' {
					source = append(source, rel)
				}
			}
		}
	}
	if len(source) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Git ignores %s, so both sides use the present version.", text.List(source, 3)))
	}
	return nil
}

// survey lists the files and links at or below entry, unless they are too many or too large.
func (t *Tree) survey(entry string, limit int64) (files []string, size int64, small bool) {
	err := filepath.WalkDir(entry, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if path == t.scratch {
			return filepath.SkipDir
		}
		if info, err := d.Info(); err == nil && d.Type()&^fs.ModeSymlink == 0 {
			files, size = append(files, path), size+info.Size()
		}
		if len(files) > mostFiles || size > limit {
			return errors.New("too large")
		}
		return nil
	})
	return files, size, err == nil
}

// place copies or links a file, unless the revision has something in its way.
func place(from, to string, byCopy bool) (added bool, err error) {
	if exists(to) || os.MkdirAll(filepath.Dir(to), 0o777) != nil {
		return false, nil
	}
	if info, err := os.Lstat(from); err == nil && byCopy && info.Mode().IsRegular() {
		if in, err := os.Open(from); err == nil {
			defer in.Close()
			out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
			if err != nil {
				return false, err
			}
			_, err = io.Copy(out, in)
			return true, errors.Join(err, out.Close())
		}
	}
	// Windows may refuse a link. If the base needs the file, its own error will say so.
	return os.Symlink(from, to) == nil, nil
}
