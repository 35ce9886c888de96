package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// InSource returns the layout on arch of the named type, as seen from cfg.Dir.
// The package may be an import path, a directory, or just the name of a package
// below that directory, among their dependencies or in the standard library.
func InSource(ctx context.Context, cfg source.Config, arch, typeName string) (*layout.Type, error) {
	n, err := parseName(typeName)
	if err != nil {
		return nil, err
	}
	if types.SizesFor("gc", arch) == nil {
		return nil, fmt.Errorf("unknown architecture %q; 'go tool dist list' shows them", arch)
	}
	cfg.Env = append(slices.Clip(cfg.Env), platform(arch)...)
	cfg.Cgo = true

	var known []name
	var problem error
	for _, where := range places(n.pkg) {
		cfg.Tests = where.tests
		prog, err := source.Load(ctx, cfg, where.pattern)
		if err != nil {
			if ctx.Err() != nil || where.exact {
				return nil, err
			}
			problem = cmp.Or(problem, err)
			continue
		}
		pkgs, err := where.choose(prog, n.pkg)
		problem = cmp.Or(problem, err)
		found := search(prog, pkgs, n, &known)
		if len(found) == 1 {
			return found[0].layout(prog, n, arch)
		}
		if len(found) > 1 {
			var names []string
			for _, m := range found {
				names = append(names, fmt.Sprintf("%s.%s (%s)", m.pkg.PkgPath, n.typ, prog.Fset.Position(m.obj.Pos())))
			}
			return nil, ambiguous(n, names)
		}
	}
	if known == nil && problem != nil {
		return nil, fmt.Errorf("cannot find %s: %w", n, problem)
	}
	return nil, notFound(fmt.Sprintf("there is no type %s on %s", n, arch), n, known)
}

// platform selects arch, and a system that has it.
func platform(arch string) []string {
	env := []string{"GOARCH=" + arch}
	switch {
	case arch == build.Default.GOARCH:
	case arch == "wasm":
		env = append(env, "GOOS=js")
	case arch != "amd64" && arch != "arm64" && (arch != "386" || build.Default.GOOS != "windows"):
		env = append(env, "GOOS=linux")
	}
	return env
}

// A place is somewhere to look for a package.
type place struct {
	pattern      string
	exact, tests bool
}

func places(pkg string) []place {
	if pkg == "" || build.IsLocalImport(pkg) || filepath.IsAbs(pkg) {
		return []place{{cmp.Or(pkg, "."), true, true}}
	}
	return []place{{pkg, true, true}, {"./...", false, true}, {"std", false, false}}
}

// choose returns the packages of prog that want can mean, nearest first. If there
// are none, its error says why.
func (p place) choose(prog *source.Program, want string) ([]*packages.Package, error) {
	var pkgs []*packages.Package
	var err error
	for _, pkg := range prog.All {
		root := slices.Contains(prog.Roots, pkg)
		switch {
		case strings.HasSuffix(pkg.ID, ".test"):
		case p.exact && root && len(pkg.GoFiles) == 0 && len(pkg.Errors) > 0:
			err = errors.New(pkg.Errors[0].Msg)
		case p.exact && root, !p.exact && (pkg.Name == want || inPackage(pkg.PkgPath, want)):
			pkgs = append(pkgs, pkg)
		}
	}
	return pkgs, err
}

// A match is a declaration of the type that is sought.
type match struct {
	pkg  *packages.Package
	obj  *types.TypeName
	errs []error // the package's
}

// search returns the best matches for n in pkgs, and adds all their types to known.
func search(prog *source.Program, pkgs []*packages.Package, n name, known *[]name) []match {
	var found []match
	for _, pkg := range pkgs {
		files, syntaxErr := prog.Syntax(pkg)
		_, info, errs := prog.Check(pkg, files)
		if syntaxErr != nil {
			errs = []error{syntaxErr}
		}
		for _, obj := range info.Defs {
			tn, ok := obj.(*types.TypeName)
			if !ok || tn.Name() == "_" {
				continue
			}
			if _, ok := tn.Type().(*types.TypeParam); ok {
				continue
			}
			*known = append(*known, name{pkg: pkg.PkgPath, typ: tn.Name()})
			if tn.Name() == n.typ && !slices.ContainsFunc(found, func(m match) bool { return m.obj.Pos() == tn.Pos() }) {
				found = append(found, match{pkg, tn, errs})
			}
		}
	}
	found = prefer(found, func(m match) bool { return m.obj.Parent() == m.obj.Pkg().Scope() })
	found = prefer(found, func(m match) bool { return m.pkg.Module != nil && m.pkg.Module.Main })
	found = prefer(found, func(m match) bool { return !strings.HasSuffix(m.pkg.Name, "_test") })
	return prefer(found, func(m match) bool { return !strings.Contains(m.pkg.PkgPath, "internal/") })
}

// prefer returns the good elements of s, or all of s if none is good.
func prefer[T any](s []T, good func(T) bool) []T {
	if !slices.ContainsFunc(s, good) {
		return s
	}
	return slices.DeleteFunc(s, func(x T) bool { return !good(x) })
}

func (m match) layout(prog *source.Program, n name, arch string) (*layout.Type, error) {
	t := m.obj.Type()
	if n.args != "" {
		tv, err := types.Eval(prog.Fset, m.obj.Pkg(), m.obj.Pos(), n.typ+n.args)
		if typeErr, ok := errors.AsType[types.Error](err); ok {
			return nil, fmt.Errorf("%s: %s (type arguments are read as in the file that declares the type)", n, typeErr.Msg)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", n, err)
		}
		t = tv.Type
	}
	if !layout.Sized(t) {
		if generic, ok := t.(interface{ TypeParams() *types.TypeParamList }); ok && n.args == "" && generic.TypeParams().Len() > 0 {
			n.args = "[int" + strings.Repeat(",int", generic.TypeParams().Len()-1) + "]"
			return nil, fmt.Errorf("the layout of %s depends on its type arguments; give them, as in '%s'", n.typ, n)
		}
		if len(m.errs) > 0 {
			return nil, fmt.Errorf("the layout of %s is unknown, because its package does not compile: %w", n, m.errs[0])
		}
		return nil, fmt.Errorf("the layout of %s is unknown: it depends on a type parameter, or on a package that does not compile", n)
	}
	l := layout.Of(t, types.SizesFor("gc", arch))
	if l.Size < 0 {
		return nil, fmt.Errorf("%s is too large for %s", n, arch)
	}
	l.Arch = arch
	return l, nil
}
