// Package checkout copies a git revision into a temporary directory, so that it
// builds and runs there as it would in the working tree's place. It writes
// nothing in the repository: not to the tree, the index, the stash or the list
// of worktrees.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ReadOnly is a setting for the environment that keeps "git status" from
// refreshing the index. The go command runs that for every program it builds.
const ReadOnly = "GIT_OPTIONAL_LOCKS=0"

// A Tree is a copy of one revision.
type Tree struct {
	Commit string
	// Unchanged says that the working tree is that commit, and no more.
	Unchanged bool
	// From is the directory that was given to [New], without symbolic links.
	From string
	// Notes say what the copy shares with the working tree, and so cannot differ in.
	Notes []string

	root, copy string // of the working tree, and its counterpart
	scratch    string
	repos      []string // the working directories of the repository and its submodules
	links      []string // in the copy, relative to it
	goFiles    []string // the go.mod files in the copy, likewise
}

// New copies a revision of the repository that holds dir, with its submodules,
// into the directory scratch.
func New(ctx context.Context, dir, revision, scratch string) (*Tree, error) {
	t := new(Tree)
	var err error
	if t.From, err = resolve(dir); err != nil {
		return nil, err
	}
	if t.scratch, err = resolve(scratch); err != nil {
		return nil, err
	}
	if t.root, err = findRoot(ctx, t.From); err != nil {
		return nil, err
	}
	if t.Commit, err = findCommit(ctx, t.root, revision); err != nil {
		return nil, err
	}
	if head, _ := findCommit(ctx, t.root, "HEAD"); head == t.Commit { // a new branch has no HEAD
		changes, err := git(ctx, t.root, nil, "status", "--porcelain", "--untracked-files=normal")
		t.Unchanged = err == nil && changes == ""
	}
	gitDir, err := git(ctx, t.root, nil, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	// A program is named after its directory.
	t.copy = filepath.Join(t.scratch, "base", filepath.Base(t.root))
	if err := t.export(ctx, gitDir, ".", t.Commit); err != nil {
		return nil, err
	}
	return t, errors.Join(t.redirectLinks(), os.MkdirAll(t.Path(t.From), 0o777))
}

func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Path returns the counterpart of an absolute path in the working tree, whether
// it exists or not. Any other path stands for itself.
func (t *Tree) Path(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	rel, ok := below(t.root, path)
	if real, err := filepath.EvalSymlinks(path); !ok && err == nil {
		rel, ok = below(t.root, real)
	}
	if !ok {
		return path
	}
	return filepath.Join(t.copy, rel)
}

// Restore replaces the copy's paths in a message by the user's own.
func (t *Tree) Restore(message string) string { return strings.ReplaceAll(message, t.copy, t.root) }

func below(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// export writes a commit's files to a directory of the copy. It goes through an
// index of its own, because "git archive" leaves out and rewrites what
// .gitattributes tells it to.
func (t *Tree) export(ctx context.Context, gitDir, rel, commit string) error {
	to := filepath.Join(t.copy, rel)
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	env := []string{
		"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + to,
		"GIT_INDEX_FILE=" + filepath.Join(t.scratch, fmt.Sprint("index", len(t.repos))),
	}
	t.repos = append(t.repos, filepath.Join(t.root, rel))
	var entries string
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "--all"}, {"ls-files", "--stage", "-z"}} {
		var err error
		if entries, err = git(ctx, to, env, args...); err != nil {
			return err
		}
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		mode, about, _ := strings.Cut(about, " ")
		object, _, _ := strings.Cut(about, " ")
		switch path := filepath.Join(rel, name); {
		case mode == "160000":
			if err := t.exportSubmodule(ctx, filepath.Join(gitDir, "modules", name), path, object); err != nil {
				return err
			}
		case mode == "120000":
			t.links = append(t.links, path)
		case filepath.Base(path) == "go.mod":
			t.goFiles = append(t.goFiles, path)
		}
	}
	return nil
}

// exportSubmodule looks in gitDir for a submodule that the working tree no longer has.
func (t *Tree) exportSubmodule(ctx context.Context, gitDir, rel, commit string) (err error) {
	if dir := filepath.Join(t.root, rel); exists(filepath.Join(dir, ".git")) {
		if gitDir, err = git(ctx, dir, nil, "rev-parse", "--absolute-git-dir"); err != nil {
			return err
		}
	} else if !exists(gitDir) {
		return nil // It was never fetched, so it is empty on both sides.
	}
	if _, err := git(ctx, t.copy, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + t.copy}, "cat-file", "-e", commit); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("the submodule %s lacks commit %.12s, which the base needs: run 'git fetch' in it", rel, commit))
	}
	return t.export(ctx, gitDir, rel, commit)
}

// redirect returns what the copy should use for a path that a file in the
// working tree's directory dir names: the revision's version if there is one,
// and otherwise what is there now.
func (t *Tree) redirect(dir, path string) (to string, copied bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if to = t.Path(path); to != path && exists(to) {
		return to, true
	}
	return path, false
}

// redirectLinks mends the symbolic links that lead out of the copy.
func (t *Tree) redirectLinks() error {
	for _, rel := range t.links {
		link := filepath.Join(t.copy, rel)
		target, err := os.Readlink(link) // fails where git writes links as plain files
		if err != nil || !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(rel), target)) {
			continue
		}
		to, _ := t.redirect(filepath.Join(t.root, filepath.Dir(rel)), target)
		if err := errors.Join(os.Remove(link), os.Symlink(to, link)); err != nil {
			return err
		}
	}
	return nil
}
