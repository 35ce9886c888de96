package codebase

import (
	"go/ast"
	"go/build/constraint"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// unbuiltPackages returns the user's packages that have no file in this build,
// and those of nested modules that use the user's through a replace directive.
// The go command does not list them, but a change must not break them.
func unbuiltPackages(prog *source.Program) []*packages.Package {
	listed := map[string]bool{}
	for _, pkg := range prog.All {
		listed[pkg.Dir] = true
	}
	var found []*packages.Package
	walked := map[string]bool{}
	for _, sibling := range prog.All {
		module := sibling.Module
		if module == nil || !module.Main || walked[module.Dir] {
			continue
		}
		walked[module.Dir] = true
		paths := map[string]string{} // import paths, by directory
		// What cannot be read cannot be built either.
		_ = fs.WalkDir(os.DirFS(module.Dir), ".", func(rel string, d fs.DirEntry, err error) error {
			if err != nil || !d.IsDir() {
				return nil
			}
			dir := filepath.Join(module.Dir, rel)
			id := path.Join(paths[path.Dir(rel)], d.Name())
			if rel == "." {
				id = module.Path
			} else if gomod, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
				id = localUser(gomod, module.Path)
			}
			if rel != "." && (id == "" || hidden(d.Name()) || d.Name() == "testdata" || d.Name() == "vendor") {
				return fs.SkipDir
			}
			paths[rel] = id
			pkg := &packages.Package{ID: id, PkgPath: id, Dir: dir, Module: module, TypesSizes: sibling.TypesSizes}
			if !listed[dir] && addFiles(prog, pkg) {
				found = append(found, pkg)
			}
			return nil
		})
	}
	return found
}

// localUser returns the module path in a go.mod file if that module builds with
// the module outer from a local directory, or else "".
func localUser(gomod []byte, outer string) string {
	f, err := modfile.Parse("go.mod", gomod, nil)
	if err != nil || f.Module == nil || !slices.ContainsFunc(f.Replace, func(r *modfile.Replace) bool { return r.Old.Path == outer && r.New.Version == "" }) {
		return ""
	}
	return f.Module.Mod.Path
}

// addFiles gives pkg the files in its directory, and reports whether there are any.
func addFiles(prog *source.Program, pkg *packages.Package) bool {
	entries, _ := os.ReadDir(pkg.Dir)
	for _, entry := range entries {
		name := filepath.Join(pkg.Dir, entry.Name())
		if f := parseBuildable(prog, name); f != nil {
			pkg.Name, pkg.IgnoredFiles = strings.TrimSuffix(f.Name.Name, "_test"), append(pkg.IgnoredFiles, name)
			if !strings.HasSuffix(name, "_test.go") {
				pkg.GoFiles = append(pkg.GoFiles, name)
			}
		}
	}
	return pkg.Name != ""
}

// unbuiltImports returns what pkg imports in the files that this build leaves out.
func unbuiltImports(prog *source.Program, pkg *packages.Package) []string {
	var paths []string
	for _, name := range pkg.IgnoredFiles {
		if f := parseBuildable(prog, name); f != nil {
			for _, spec := range f.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				paths = append(paths, imported)
			}
		}
	}
	return paths
}

// parseBuildable returns the syntax of a Go file that some build may include, or nil.
func parseBuildable(prog *source.Program, name string) *ast.File {
	if filepath.Ext(name) != ".go" || hidden(filepath.Base(name)) {
		return nil
	}
	if f, err := prog.Parse(name); err == nil && !neverBuilt(f) {
		return f
	}
	return nil
}

// hidden reports whether the go command skips a file or directory of this name.
func hidden(name string) bool { return name[0] == '.' || name[0] == '_' }

// neverBuilt reports whether f is a script that is run by name.
func neverBuilt(f *ast.File) bool {
	return slices.ContainsFunc(f.Comments, func(group *ast.CommentGroup) bool {
		return group.Pos() < f.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool {
			expr, err := constraint.Parse(c.Text)
			return err == nil && expr.String() == "ignore"
		})
	})
}
