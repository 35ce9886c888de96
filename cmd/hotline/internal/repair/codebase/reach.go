package codebase

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// Code returns what a change to the package home may read and edit.
func (t *Tree) Code(home string) *rewrite.Code {
	paths := t.reach(home)
	code := &rewrite.Code{
		Fset: t.Fset, Sizes: t.Find(home).TypesSizes, ReadFile: t.ReadFile, Units: t.unitsOf(paths),
		Program: func() []*rewrite.Unit { return t.unitsOf(t.program(paths)) },
	}
	if !t.wholeModule {
		// The package has all of its files, but its importers were not listed.
		code.Program, code.Mention = nil, func(string) string { return "" }
	}
	return code
}

func (t *Tree) unitsOf(paths []string) (units []*rewrite.Unit) {
	for _, path := range paths {
		if u := t.Unit(path); u != nil {
			units = append(units, &u.Unit)
		}
	}
	return units
}

func isTestMain(pkg *packages.Package) bool { return strings.HasSuffix(pkg.ID, ".test") }

func external(path string) string { return strings.TrimSuffix(path, "_test") + "_test" }

func appendNew(paths []string, path string) []string {
	if slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}

// imports returns the IDs of the packages that pkg imports, in any build.
func (t *Tree) imports(pkg *packages.Package) (ids []string) {
	if Owner(pkg) != StandardLibrary {
		ids = unbuiltImports(t.Program, pkg)
	}
	for _, imported := range pkg.Imports {
		ids = append(ids, imported.ID)
	}
	return ids
}

// reach returns home, and then the packages outside the standard library that
// depend on it in any build.
func (t *Tree) reach(home string) []string {
	paths := appendNew([]string{home}, external(home))
	depends := map[string]bool{} // by ID
	// Files outside this build can import a package that is listed later.
	for known := -1; known < len(depends); {
		known = len(depends)
		for _, pkg := range t.All {
			if isTestMain(pkg) || pkg.PkgPath != home && !slices.ContainsFunc(t.imports(pkg), func(id string) bool { return depends[id] }) {
				continue
			}
			depends[pkg.ID] = true
			if Owner(pkg) != StandardLibrary {
				paths = appendNew(paths, pkg.PkgPath)
			}
			if IsOwn(pkg) && len(pkg.IgnoredFiles) > 0 {
				paths = appendNew(paths, external(pkg.PkgPath))
			}
		}
	}
	return paths
}

// program returns paths, the user's other packages, and all that those import
// outside their tests, but for the standard library.
func (t *Tree) program(paths []string) []string {
	byID := map[string]*packages.Package{}
	paths = slices.Clone(paths)
	for _, pkg := range t.All {
		if byID[pkg.ID] = pkg; IsOwn(pkg) && !isTestMain(pkg) {
			paths = appendNew(paths, pkg.PkgPath)
		}
	}
	for i := 0; i < len(paths); i++ {
		pkg := byID[paths[i]] // the ID of a test's variant is not its path
		if pkg == nil {
			continue
		}
		for _, id := range t.imports(pkg) {
			if imported := byID[id]; imported != nil && Owner(imported) != StandardLibrary {
				paths = appendNew(paths, imported.PkgPath)
			}
		}
	}
	return paths
}

// Affected returns the user's packages, in this build, that have tests and that
// a change to the given files can affect.
func (t *Tree) Affected(files []string) (paths []string) {
	homes := map[string]bool{}
	for _, name := range files {
		homes[strings.TrimSuffix(t.PackageOf(name).PkgPath, "_test")] = true
	}
	for home := range homes {
		for _, path := range t.reach(home) {
			pkg := t.Find(path)
			if pkg != nil && IsOwn(pkg) && pkg.ForTest != "" && pkg.ForTest == strings.TrimSuffix(path, "_test") {
				paths = appendNew(paths, pkg.ForTest)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

// Writable reports whether the file is the user's own, and no copy of a
// dependency's or a link to one.
func (t *Tree) Writable(name string) bool {
	pkg := t.PackageOf(name)
	resolved, err := filepath.EvalSymlinks(name)
	return pkg != nil && IsOwn(pkg) && err == nil && !source.IsCopy(filepath.Dir(resolved))
}
