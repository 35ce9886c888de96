package sbmpgen

import (
	"context"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// A Package is a Go package whose structs can be given codecs.
type Package struct {
	dir   string
	files []string // those of this build, then the others
	fset  *token.FileSet
	types *types.Package

	program   *source.Program
	root      *packages.Package
	embedders []*Package // others of its module, which may embed its types
}

func newPackage(program *source.Program, root *packages.Package) *Package {
	return &Package{
		dir: filepath.Dir(root.GoFiles[0]), files: slices.Concat(root.GoFiles, root.IgnoredFiles),
		fset: program.Fset, types: program.Types(root), program: program, root: root,
	}
}

// stem returns the name of a type's files, less their suffixes.
func (p *Package) stem(typeName string) string {
	return filepath.Join(p.dir, strings.ToLower(strings.TrimLeft(typeName, "_")))
}

// Load reads the one package that pattern matches. The package need not compile,
// as it will not while it calls methods that are yet to be generated.
func Load(ctx context.Context, cfg source.Config, pattern string) (*Package, error) {
	program, err := source.Load(ctx, cfg, pattern)
	if err != nil {
		return nil, err
	}
	if len(program.Roots) != 1 {
		return nil, fmt.Errorf("%s matches %d packages; name one", pattern, len(program.Roots))
	}
	root := program.Roots[0]
	if len(root.GoFiles) == 0 {
		if len(root.Errors) > 0 {
			return nil, fmt.Errorf("load %s: %s", pattern, root.Errors[0].Msg)
		}
		return nil, fmt.Errorf("%s has no Go files other than tests", pattern)
	}
	// A struct cut short by a syntax error must not be recorded as a version.
	for _, name := range root.GoFiles {
		if _, err := program.Parse(name); err != nil && !strings.HasSuffix(name, codeSuffix) {
			return nil, err
		}
	}
	p := newPackage(program, root)
	return p, p.loadEmbedders(ctx, cfg)
}

// TypeAfter returns the name of the first type declared after a line of the
// package's file with the given base name, or "" if there is none.
func (p *Package) TypeAfter(file string, line int) string {
	best, bestLine := "", 0
	for _, name := range p.types.Scope().Names() {
		object, ok := p.types.Scope().Lookup(name).(*types.TypeName)
		if !ok {
			continue
		}
		at := p.fset.PositionFor(object.Pos(), false)
		if filepath.Base(at.Filename) == file && at.Line > line && (best == "" || at.Line < bestLine) {
			best, bestLine = name, at.Line
		}
	}
	return best
}

// structNamed returns the named type, if methods can be generated for it in codeFile.
func (p *Package) structNamed(name, codeFile string) (*types.TypeName, error) {
	object, ok := p.types.Scope().Lookup(name).(*types.TypeName)
	if !ok {
		return nil, fmt.Errorf("package %s declares no type %q outside its tests", p.types.Name(), name)
	}
	named, ok := object.Type().(*types.Named)
	if !ok || object.IsAlias() {
		return nil, fmt.Errorf("%s is an alias; name the struct type itself", name)
	}
	if _, ok := named.Underlying().(*types.Struct); !ok {
		return nil, fmt.Errorf("%s is not a struct; put it in one", name)
	}
	if named.TypeParams().Len() > 0 {
		return nil, fmt.Errorf("%s has type parameters; declare a type from an instance of it, and name that", name)
	}
	for _, m := range members(named) {
		reserved := slices.Contains(methods, m.Name()) || helperMethod.MatchString(m.Name())
		if at := p.fset.Position(m.Pos()); reserved && at.Filename != codeFile {
			return nil, fmt.Errorf("%s:%d: %s already has a %s, which the codec must define; rename or remove it",
				shortName(at.Filename), at.Line, name, m.Name())
		}
	}
	return object, nil
}

var helperMethod = regexp.MustCompile(`^sbmp(Check|Decode)\d+$`)

// members returns the fields and methods that a type declares itself.
func members(t types.Type) (list []types.Object) {
	if s, ok := t.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			list = append(list, f)
		}
	}
	if named, ok := t.(*types.Named); ok {
		for m := range named.Methods() {
			list = append(list, m)
		}
	}
	return list
}

// shortName returns a file's name from the working directory, if it is below it.
func shortName(file string) string {
	if dir, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return file
}
