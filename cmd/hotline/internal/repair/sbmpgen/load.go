package sbmpgen

import (
	"context"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// A Package is a Go package whose structs can be given codecs.
type Package struct {
	dir   string
	files []string // those of this build, then the others
	fset  *token.FileSet
	types *types.Package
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
	return &Package{filepath.Dir(root.GoFiles[0]), slices.Concat(root.GoFiles, root.IgnoredFiles), program.Fset, program.Types(root)}, nil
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
	fields, ok := named.Underlying().(*types.Struct)
	if !ok {
		return nil, fmt.Errorf("%s is not a struct; put it in one", name)
	}
	if named.TypeParams().Len() > 0 {
		return nil, fmt.Errorf("%s has type parameters; declare a type from an instance of it, and name that", name)
	}
	var members []types.Object
	for f := range fields.Fields() {
		members = append(members, f)
	}
	for m := range named.Methods() {
		members = append(members, m)
	}
	for _, m := range members {
		if at := p.fset.Position(m.Pos()); slices.Contains(methods, m.Name()) && at.Filename != codeFile {
			return nil, fmt.Errorf("%s:%d: %s already has a %s, which the codec must define; rename or remove it",
				shortName(at.Filename), at.Line, name, m.Name())
		}
	}
	return object, nil
}

// wireName returns a name for package wire that the package has not taken.
func (p *Package) wireName() string {
	name := "wire"
	for p.types.Scope().Lookup(name) != nil {
		name = "sbmp" + name
	}
	return name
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
