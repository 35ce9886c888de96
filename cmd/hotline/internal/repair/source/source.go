// Package source type-checks Go packages from their source, on demand.
//
// It compiles nothing, so any architecture is as quick as the host's, and it
// reads function bodies only in the packages that are asked for by name.
package source

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Config says how the go command finds packages.
type Config struct {
	Dir   string
	Env   []string // added to the environment
	Flags []string // build flags, such as -tags
	Tests bool     // include test files
	Cgo   bool     // run cgo, so that C types have sizes
}

// A Program is a set of packages and their dependencies.
// It is not safe for concurrent use.
type Program struct {
	Fset  *token.FileSet
	Roots []*packages.Package
	All   []*packages.Package // the roots and their dependencies, dependencies first

	base  *Program // has the files that are not edited
	files map[string]*file
	types map[*packages.Package]*types.Package
}

type file struct {
	src               []byte
	syntax            *ast.File
	readErr, parseErr error
}

// Load lists the packages that match patterns. A package that cannot be found
// or built is listed with its Errors.
func Load(ctx context.Context, cfg Config, patterns ...string) (*Program, error) {
	if err := CheckToolchain(ctx, cfg.Dir, cfg.Env); err != nil {
		return nil, err
	}
	mode := packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
		packages.NeedModule | packages.NeedTypesSizes | packages.NeedForTest
	if cfg.Cgo {
		mode |= packages.NeedCompiledGoFiles
	}
	roots, err := packages.Load(&packages.Config{
		Context: ctx, Mode: mode, Dir: cfg.Dir, Env: append(os.Environ(), cfg.Env...), BuildFlags: cfg.Flags, Tests: cfg.Tests,
	}, patterns...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("list packages: %w", err)
	}
	p := &Program{Fset: token.NewFileSet(), Roots: roots, files: map[string]*file{}, types: map[*packages.Package]*types.Package{}}
	packages.Visit(roots, nil, func(pkg *packages.Package) { p.All = append(p.All, pkg) })
	return p, nil
}

// With returns the program as it would be if the named files had the given contents.
func (p *Program) With(contents map[string][]byte) *Program {
	q := &Program{Fset: p.Fset, Roots: p.Roots, All: p.All, base: p, files: map[string]*file{}, types: map[*packages.Package]*types.Package{}}
	for name, src := range contents {
		q.files[name] = &file{src: src}
	}
	return q
}

// file reads a file once, so that later changes on disk do not show.
func (p *Program) file(name string) *file {
	f, ok := p.files[name]
	if !ok && p.base != nil {
		return p.base.file(name)
	}
	if !ok {
		f = new(file)
		f.src, f.readErr = os.ReadFile(name)
		p.files[name] = f
	}
	return f
}

// ReadFile returns a file's contents as the program sees them.
func (p *Program) ReadFile(name string) ([]byte, error) {
	f := p.file(name)
	return f.src, f.readErr
}

// Parse returns a file's syntax. A file is parsed once, so a declaration has the
// same position in every check, which makes the position its identity.
func (p *Program) Parse(name string) (*ast.File, error) {
	f := p.file(name)
	if f.readErr != nil {
		return nil, f.readErr
	}
	if f.syntax == nil {
		f.syntax, f.parseErr = parser.ParseFile(p.Fset, name, f.src, parser.ParseComments|parser.SkipObjectResolution)
	}
	return f.syntax, f.parseErr
}

// Syntax parses the files that make up pkg in this build.
// It returns what it can of a package with errors.
func (p *Program) Syntax(pkg *packages.Package) ([]*ast.File, error) {
	names := pkg.CompiledGoFiles
	if len(names) == 0 {
		names = pkg.GoFiles
	}
	var files []*ast.File
	var errs []error
	for _, name := range slices.Concat(names, p.added(pkg)) {
		f, err := p.Parse(name)
		if f != nil {
			files = append(files, f)
		}
		errs = append(errs, err)
	}
	return files, errors.Join(errs...)
}

// added returns the files that edits have added to pkg.
func (p *Program) added(pkg *packages.Package) (names []string) {
	if p.base == nil {
		return nil
	}
	names = p.base.added(pkg)
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if filepath.Dir(name) == pkg.Dir && p.base.file(name).readErr != nil {
			if f, _ := p.Parse(name); f != nil && f.Name.Name == pkg.Name && !strings.HasSuffix(pkg.ID, ".test") {
				names = append(names, name)
			}
		}
	}
	return names
}

// Types returns pkg's package-level declarations. What has an error has an
// invalid type.
func (p *Program) Types(pkg *packages.Package) *types.Package {
	if pkg.PkgPath == "unsafe" {
		return types.Unsafe
	}
	if _, ok := p.types[pkg]; !ok && p.base != nil && !p.affects(pkg) {
		p.types[pkg] = p.base.Types(pkg)
	} else if !ok {
		files, _ := p.Syntax(pkg) // errors matter only to those who use the broken declaration
		cfg := p.config(pkg, func(error) {})
		cfg.IgnoreFuncBodies = true
		p.types[pkg], _ = cfg.Check(pkg.PkgPath, p.Fset, files, nil)
	}
	return p.types[pkg]
}

// affects reports whether the latest edits are to pkg, or to a package that it depends on.
func (p *Program) affects(pkg *packages.Package) bool {
	for name := range p.files {
		if filepath.Dir(name) == pkg.Dir {
			return true
		}
	}
	for _, imported := range pkg.Imports {
		if p.Types(imported) != p.base.types[imported] && imported.PkgPath != "unsafe" {
			return true
		}
	}
	return false
}

// Check type-checks files, bodies included, as the package pkg. It goes on past
// errors, and returns them all.
func (p *Program) Check(pkg *packages.Package, files []*ast.File) (*types.Package, *types.Info, []error) {
	info := &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Instances:  map[*ast.Ident]types.Instance{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
	var errs []error
	checked, _ := p.config(pkg, func(err error) { errs = append(errs, err) }).Check(pkg.PkgPath, p.Fset, files, info)
	return checked, info, errs
}

func (p *Program) config(pkg *packages.Package, report func(error)) *types.Config {
	return &types.Config{Importer: importer{p, pkg}, Sizes: pkg.TypesSizes, FakeImportC: true, Error: report}
}

type importer struct {
	*Program
	from *packages.Package
}

func (im importer) Import(path string) (*types.Package, error) {
	if pkg, ok := im.from.Imports[path]; ok {
		return im.Types(pkg), nil
	}
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	// Files that this build leaves out have imports of their own.
	for _, pkg := range im.All {
		if pkg.ID == path && path != im.from.PkgPath {
			return im.Types(pkg), nil
		}
	}
	return nil, fmt.Errorf("package %s is not in this build", path)
}
