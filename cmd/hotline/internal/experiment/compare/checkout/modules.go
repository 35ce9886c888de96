package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// RedirectModules makes the directories that go.mod and go.work name right for
// the copy. Otherwise a relative path out of the repository would lead nowhere,
// and an absolute path into it would put the changed code on both sides.
//
// It takes the working tree's "go env GOWORK", and returns the copy's GOWORK.
func (t *Tree) RedirectModules(ctx context.Context, work string) (string, error) {
	var shared []string
	for _, rel := range t.goFiles {
		file := filepath.Join(t.copy, rel)
		if err := t.rewrite(file, filepath.Join(t.root, filepath.Dir(rel)), file, &shared); err != nil {
			return "", err
		}
	}
	from, dir := t.workspace(ctx, work)
	to := "off"
	if from != "" {
		to = from
		if _, copied := below(t.copy, from); !copied {
			to = filepath.Join(t.scratch, "go.work")
		}
		if to != from && exists(from+".sum") {
			if _, err := place(from+".sum", to+".sum", true); err != nil {
				return "", err
			}
		}
		if err := t.rewrite(from, dir, to, &shared); err != nil {
			return "", err
		}
	}
	if slices.Sort(shared); len(shared) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("The revision does not hold %s, so both sides use what is there now.", text.List(slices.Compact(shared), 3)))
	}
	return to, nil
}

// workspace returns the go.work file that would govern the revision, if any, and
// the directory that its paths start from.
func (t *Tree) workspace(ctx context.Context, work string) (file, dir string) {
	if work == "off" {
		return "", ""
	}
	if chosen := os.Getenv("GOWORK"); chosen != "" && chosen != "auto" {
		file, _ = t.redirect("", work)
		return file, filepath.Dir(work)
	}
	for dir := t.From; ; dir = filepath.Dir(dir) {
		if file := filepath.Join(t.Path(dir), "go.work"); exists(file) {
			return file, dir
		} else if dir == t.root {
			break
		}
	}
	// One in the repository that git does not ignore is part of the change.
	if work == "" {
		return "", ""
	} else if _, err := git(ctx, t.root, nil, "check-ignore", "--quiet", work); err != nil && t.Path(work) != work {
		return "", ""
	}
	return work, filepath.Dir(work)
}

// rewrite copies a go.mod or go.work file whose paths start from dir, and adds
// to shared the directories that it names outside the copy.
func (t *Tree) rewrite(from, dir, to string, shared *[]string) error {
	// The go command then reads no replacement, but holds the paths against that list.
	if from == to && exists(filepath.Join(filepath.Dir(from), "vendor", "modules.txt")) {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	syntax, paths := directories(from, data)
	changed := from != to
	for _, p := range paths {
		path, copied := t.redirect(dir, p.path)
		if !copied && p.used && t.Path(path) != path && !exists(filepath.Join(path, ".git")) {
			p.line.Token, changed = nil, true // The change adds this module.
			continue
		}
		if !copied && exists(path) && (p.used || t.governs(dir)) {
			*shared = append(*shared, path)
		}
		if path != filepath.Join(filepath.Dir(to), p.path) {
			p.line.Token[len(p.line.Token)-1], changed = modfile.AutoQuote(path), true
		}
	}
	if changed && syntax != nil {
		syntax.Cleanup()
		data = modfile.Format(syntax)
	}
	return os.WriteFile(to, data, 0o666)
}

// governs reports whether the user is at or below dir.
func (t *Tree) governs(dir string) bool {
	_, ok := below(dir, t.From)
	return ok
}

// A directive names a directory as the last word of its line.
type directive struct {
	line *modfile.Line
	path string
	used bool // it is a use, and no replace
}

// directories finds nothing in a malformed file: if that one matters, the go
// command will say what is wrong with it.
func directories(name string, data []byte) (syntax *modfile.FileSyntax, found []directive) {
	var replaced []*modfile.Replace
	if filepath.Base(name) == "go.mod" {
		f, err := modfile.Parse(name, data, nil)
		if err != nil {
			return nil, nil
		}
		syntax, replaced = f.Syntax, f.Replace
	} else {
		f, err := modfile.ParseWork(name, data, nil)
		if err != nil {
			return nil, nil
		}
		syntax, replaced = f.Syntax, f.Replace
		for _, use := range f.Use {
			found = append(found, directive{use.Syntax, use.Path, true})
		}
	}
	for _, r := range replaced {
		if r.New.Version == "" {
			found = append(found, directive{r.Syntax, r.New.Path, false})
		}
	}
	return syntax, found
}
