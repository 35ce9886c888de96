// Package codebase holds the user's program as a change has to see it: every
// package, with its tests and its files for other systems and build tags.
package codebase

import (
	"bytes"
	"context"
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
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Tree is the program's source with some files edited, in memory.
type Tree struct {
	*source.Program
	Edited map[string][]byte

	units       map[string]*Unit // by import path
	wholeModule bool             // all of the user's packages are listed
}

// A Unit is a package with all of its files, whatever their build constraints.
// Checking them as one gives errors, but also the types of nearly everything.
type Unit struct {
	rewrite.Unit
	errs []error
}

// Load lists the packages that match patterns, and all the others in the user's
// modules: any of them may use a type that changes. It also lists the packages
// that a change may import.
func Load(ctx context.Context, b target.Builder, patterns []string, imports ...string) (*Tree, error) {
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	// This fails outside a module. Any other failure comes up again in the listing below.
	modules, _ := b.Go(ctx, slices.Concat([]string{"list", "-m", "-f={{.Dir}}"}, b.Flags)...)
	dirs := strings.TrimSpace(string(modules))
	wholeModule := dirs != "" && !strings.HasSuffix(patterns[0], ".go")
	if wholeModule {
		for dir := range strings.SplitSeq(dirs, "\n") {
			patterns = append(slices.Clip(patterns), filepath.Join(dir, "..."))
		}
		patterns = append(patterns, imports...)
	}
	prog, err := source.Load(ctx, source.Config{Dir: b.Dir, Env: b.Env, Flags: b.Flags, Tests: true}, patterns...)
	if err != nil {
		return nil, err
	}
	t := &Tree{Program: prog, units: map[string]*Unit{}, wholeModule: wholeModule}
	if wholeModule {
		prog.All = append(prog.All, unbuiltPackages(prog)...)
	}
	return t, nil
}

// With returns the tree as it would be if the named files had the given contents.
func (t *Tree) With(contents map[string][]byte) *Tree {
	edited := map[string][]byte{}
	maps.Copy(edited, t.Edited)
	maps.Copy(edited, contents)
	return &Tree{t.Program.With(contents), edited, map[string]*Unit{}, t.wholeModule}
}

// ChangedSince returns the names of the files that differ from base, in order.
func (t *Tree) ChangedSince(base *Tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Edited)), func(name string) bool { return bytes.Equal(t.Edited[name], base.Edited[name]) })
}

// Find returns the package with the given path, with its tests if they were listed.
func (t *Tree) Find(path string) *packages.Package {
	var found *packages.Package
	for _, pkg := range t.All {
		if pkg.PkgPath == path && (found == nil || pkg.ForTest != "" && pkg.ForTest == strings.TrimSuffix(path, "_test")) {
			found = pkg
		}
	}
	return found
}

// PackageOf returns the package in whose directory a file lies.
func (t *Tree) PackageOf(file string) *packages.Package {
	var found *packages.Package
	for _, pkg := range t.All {
		if pkg.Dir == filepath.Dir(file) && !strings.HasSuffix(pkg.ID, ".test") && (found == nil || len(pkg.ID) < len(found.ID)) {
			found = pkg
		}
	}
	return found
}

// IsOwn reports whether pkg is the user's to change.
func IsOwn(pkg *packages.Package) bool {
	return (pkg.Module != nil && pkg.Module.Main || pkg.PkgPath == "command-line-arguments") && !source.IsCopy(pkg.Dir)
}

// StandardLibrary is the [Owner] of its packages.
const StandardLibrary = "std"

// Owner names the module that pkg belongs to, or is empty if it is the user's.
func Owner(pkg *packages.Package) string {
	switch {
	case IsOwn(pkg):
		return ""
	case pkg.Module == nil:
		return StandardLibrary
	}
	return pkg.Module.Path
}

// Unit returns the package with the given path, or nil.
func (t *Tree) Unit(path string) *Unit {
	if u, ok := t.units[path]; ok {
		return u
	}
	pkg := t.Find(path)
	if inner := t.Find(strings.TrimSuffix(path, "_test")); pkg == nil && inner != nil {
		// A dependency's tests are not listed, but a change must not break them.
		pkg = &packages.Package{PkgPath: path, Name: inner.Name + "_test", Dir: inner.Dir, Module: inner.Module, TypesSizes: inner.TypesSizes}
	}
	if pkg == nil {
		return nil
	}
	u := new(Unit)
	u.Foreign = !IsOwn(pkg)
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

// StillCompiles reports an error if changed, which is t with a change to the
// package home, has a new type error in any file, for any system.
func (t *Tree) StillCompiles(changed *Tree, home string) error {
	for _, path := range t.reach(home) {
		before, after := t.Unit(path), changed.Unit(path)
		if before == nil {
			continue
		}
		for _, f := range before.Files {
			if _, err := changed.Parse(t.Fset.File(f.Pos()).Name()); err != nil {
				return fmt.Errorf("the change would not compile: %w", err)
			}
		}
		if len(after.errs) <= len(before.errs) {
			continue
		}
		for _, err := range after.errs {
			if !slices.ContainsFunc(before.errs, func(old error) bool { return message(old) == message(err) }) {
				return fmt.Errorf("the change would break other code: %w", err)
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
