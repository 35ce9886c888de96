package fix

import (
	"bytes"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// A tree is the program's source with some files edited, in memory.
type tree struct {
	*source.Program
	edited map[string][]byte
	units  map[string]*unit // by import path
}

// A unit is a package with all of its files, whatever their build constraints.
// Checking them as one gives errors, but also the types of nearly everything.
type unit struct {
	rewrite.Unit
	errs []error
}

func newTree(prog *source.Program, edited map[string][]byte) *tree {
	return &tree{prog, edited, map[string]*unit{}}
}

func (t *tree) with(contents map[string][]byte) *tree {
	edited := map[string][]byte{}
	maps.Copy(edited, t.edited)
	maps.Copy(edited, contents)
	return newTree(t.With(contents), edited)
}

// changedSince returns the names of the files that differ from base, in order.
func (t *tree) changedSince(base *tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.edited)), func(name string) bool { return bytes.Equal(t.edited[name], base.edited[name]) })
}

// find returns the package with the given path, with its tests if they were listed.
func (t *tree) find(path string) *packages.Package {
	var found *packages.Package
	for _, pkg := range t.All {
		if pkg.PkgPath == path && (found == nil || pkg.ForTest != "" && pkg.ForTest == strings.TrimSuffix(path, "_test")) {
			found = pkg
		}
	}
	return found
}

// packageOf returns the package in whose directory a file lies.
func (t *tree) packageOf(file string) *packages.Package {
	var found *packages.Package
	for _, pkg := range t.All {
		if pkg.Dir == filepath.Dir(file) && !strings.HasSuffix(pkg.ID, ".test") && (found == nil || len(pkg.ID) < len(found.ID)) {
			found = pkg
		}
	}
	return found
}

func isOwn(pkg *packages.Package) bool {
	return pkg.Module != nil && pkg.Module.Main || pkg.PkgPath == "command-line-arguments"
}

const standardLibrary = "std"

// owner names the module that pkg belongs to, or is empty if it is the user's.
func owner(pkg *packages.Package) string {
	switch {
	case isOwn(pkg):
		return ""
	case pkg.Module == nil:
		return standardLibrary
	}
	return pkg.Module.Path
}

// unit returns the package with the given path, or nil.
func (t *tree) unit(path string) *unit {
	if u, ok := t.units[path]; ok {
		return u
	}
	pkg := t.find(path)
	if inner := t.find(strings.TrimSuffix(path, "_test")); pkg == nil && inner != nil {
		// A dependency's tests are not listed, but a change must not break them.
		pkg = &packages.Package{PkgPath: path, Name: inner.Name + "_test", Dir: inner.Dir, TypesSizes: inner.TypesSizes}
	}
	if pkg == nil {
		return nil
	}
	u := new(unit)
	u.Files, _ = t.Syntax(pkg)
	entries, _ := os.ReadDir(pkg.Dir)
	for _, entry := range entries {
		name := filepath.Join(pkg.Dir, entry.Name())
		switch {
		case hidden(entry.Name()):
		case filepath.Ext(name) == ".s":
			u.Assembly = append(u.Assembly, name)
		case !slices.Contains(pkg.GoFiles, name):
			if f := parseBuildable(t.Program, name); f != nil && f.Name.Name == pkg.Name {
				u.Files = append(u.Files, f)
			}
		}
	}
	u.Pkg, u.Info, u.errs = t.Check(pkg, u.Files)
	t.units[path] = u
	return u
}

// reach returns the packages that a change to home can affect, home first:
// those of the user and of home's module that depend on it, in any build.
func (t *tree) reach(home string, exported bool) []string {
	paths := []string{home}
	add := func(path string) {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if !strings.HasSuffix(home, "_test") {
		add(home + "_test")
	}
	if !exported {
		return paths
	}
	module := owner(t.find(home))
	depends := map[string]bool{} // by ID
	// Files outside this build can import a package that is listed later.
	for known := -1; known < len(depends); {
		known = len(depends)
		for _, pkg := range t.All {
			editable := !strings.HasSuffix(pkg.ID, ".test") && (isOwn(pkg) || owner(pkg) == module && module != standardLibrary)
			var imports []string
			if editable {
				imports = unbuiltImports(t.Program, pkg)
			}
			for _, imported := range pkg.Imports {
				imports = append(imports, imported.ID)
			}
			if pkg.PkgPath != home && !slices.ContainsFunc(imports, func(id string) bool { return depends[id] }) {
				continue
			}
			depends[pkg.ID] = true
			if editable {
				add(pkg.PkgPath)
			}
			if editable && len(pkg.IgnoredFiles) > 0 {
				add(strings.TrimSuffix(pkg.PkgPath, "_test") + "_test")
			}
		}
	}
	return paths
}

// helpers returns the user's other packages that those at paths import, and that
// may rely on the layout of a value without naming its type.
func (t *tree) helpers(paths []string) []string {
	var found []string
	for _, pkg := range t.All {
		if !slices.Contains(paths, pkg.PkgPath) {
			continue
		}
		for _, imported := range pkg.Imports {
			if isOwn(imported) && !slices.Contains(paths, imported.PkgPath) && (imported.Imports["encoding/binary"] != nil || imported.Imports["unsafe"] != nil) {
				found = append(found, imported.PkgPath)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// A candidate is a change that type-checks.
type candidate struct {
	tree          *tree
	title, object string
	added         int64
	warnings      []string
	upstream      string // the module that it changes, if not the user's
	plan          plan
}

// candidates carries out a plan. Its error says why no change can be made.
func (t *tree) candidates(p plan) ([]*candidate, error) {
	if p.err != nil {
		return nil, p.err
	}
	home := t.find(p.home)
	if home == nil {
		return nil, fmt.Errorf("the source of %s was not found", p.home)
	}
	paths := t.reach(p.home, p.exported)
	code := &rewrite.Code{Fset: t.Fset, Sizes: home.TypesSizes, ReadFile: t.ReadFile}
	for _, path := range slices.Concat(paths, t.helpers(paths)) {
		if u := t.unit(path); u != nil {
			code.Units = append(code.Units, &u.Unit)
		}
	}
	changes, err := p.cure(code)
	var found []*candidate
	for _, ch := range changes {
		var contents map[string][]byte
		if contents, err = code.Apply(ch); err != nil {
			return nil, err
		}
		c := &candidate{t.with(contents), ch.Title, ch.Object, ch.Added, ch.Warnings, owner(home), p}
		if err = t.stillCompiles(c, paths); err == nil {
			found = append(found, c)
		}
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}

// stillCompiles reports an error if c adds a type error to any file, for any system.
func (t *tree) stillCompiles(c *candidate, paths []string) error {
	for _, path := range paths {
		before, after := t.unit(path), c.tree.unit(path)
		if before == nil {
			continue
		}
		for _, f := range before.Files {
			if _, err := c.tree.Parse(t.Fset.File(f.Pos()).Name()); err != nil {
				return fmt.Errorf("to %s would not compile: %w", c.title, err)
			}
		}
		if len(after.errs) <= len(before.errs) {
			continue
		}
		for _, err := range after.errs {
			if !slices.ContainsFunc(before.errs, func(old error) bool { return message(old) == message(err) }) {
				return fmt.Errorf("to %s would break other code: %w", c.title, err)
			}
		}
	}
	return nil
}

// message is a type error's text without its position, which edits shift.
func message(err error) string {
	if e, ok := errors.AsType[types.Error](err); ok {
		return e.Msg
	}
	return err.Error()
}
