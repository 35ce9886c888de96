package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/exposure"
)

// checkObservers reports an error if the program could tell that d's fields have
// changed, or if too little of it can be seen to know.
func (d *structDecl) checkObservers() error {
	spec, ok := d.at.Parent().Node().(*ast.TypeSpec)
	unnamed := !ok || spec.Assign.IsValid()
	if twin := d.twin(); twin != nil {
		return fmt.Errorf("the fields of %s cannot change: an identical struct type is written at %s", d.name, d.where(twin.Pos()))
	}
	if d.near == nil {
		d.near = d.graph(d.Units, exposure.Beyond{Mention: d.Mention, Importers: d.importable(d.Units[0].Pkg)})
	}
	found, hidden := d.near.Find(d.is, unnamed)
	if hidden && d.Program != nil {
		if d.whole == nil {
			d.whole = d.graph(d.Program(), exposure.Beyond{OnlyTests: true})
		}
		found, _ = d.whole.Find(d.is, unnamed)
	}
	if found == nil {
		return nil
	}
	place := d.where(found.At)
	if found.Hidden.IsValid() && d.where(found.Hidden) != place {
		place += ", coming from " + d.where(found.Hidden)
	}
	return fmt.Errorf("the program could notice a change to the fields of %s: it %s (%s)", d.name, found.What, place)
}

func (c *Code) graph(units []*Unit, beyond exposure.Beyond) *exposure.Graph {
	var packages []exposure.Package
	for _, u := range units {
		files := slices.DeleteFunc(slices.Clone(u.Files), func(f *ast.File) bool {
			return u.Foreign && strings.HasSuffix(c.Fset.File(f.Pos()).Name(), "_test.go")
		})
		packages = append(packages, exposure.Package{Pkg: u.Pkg, Info: u.Info, Files: files})
	}
	return exposure.New(c.Fset, packages, beyond)
}

// twin returns another, unnamed struct type with d's fields. Assignments, type
// assertions and constraints can rely on the two being identical.
func (d *structDecl) twin() ast.Node {
	variants := d.at.redeclarations()
	for s := range d.all((*ast.StructType)(nil)) {
		spec, ok := s.Parent().Node().(*ast.TypeSpec)
		if named := ok && !spec.Assign.IsValid(); named && d.named || s.Node() == d.node || slices.Contains(variants, s.file()) {
			continue
		}
		if s.typeOf(s.Node().(ast.Expr)).String() == d.typ.String() {
			return s.Node()
		}
	}
	return nil
}

// checkMethod reports an error if changing the signature of the method fn could
// stop its type from satisfying an interface.
func (c *Code) checkMethod(fn *ast.FuncDecl) error {
	name := fn.Name.Name
	if fn.Name.IsExported() {
		return fmt.Errorf("it is passed to the exported method %s, which an interface or reflection may rely on (%s)", name, c.where(fn.Pos()))
	}
	for s := range c.all((*ast.InterfaceType)(nil)) {
		for _, m := range s.Node().(*ast.InterfaceType).Methods.List {
			if len(m.Names) > 0 && m.Names[0].Name == name {
				return fmt.Errorf("it is passed to the method %s, whose signature an interface relies on (%s)", name, c.where(m.Pos()))
			}
		}
	}
	return nil
}

// checkFinalizers reports an error if a finalizer is set on an address that is
// accepts. The runtime takes only the start of an object, which a pad would move.
func (c *Code) checkFinalizers(name string, is func(*Unit, ast.Expr) bool) error {
	for s := range c.all((*ast.CallExpr)(nil)) {
		call := s.Node().(*ast.CallExpr)
		if len(call.Args) == 0 || s.calleeName(call) != "SetFinalizer" || s.calleePath(call) != "runtime" {
			continue
		}
		for _, v := range c.origins(s.Unit, call.Args[0]) {
			for e := addressed(v); e != nil; e = v.container(e) {
				if is(v.Unit, e) {
					return fmt.Errorf("%s cannot move: runtime.SetFinalizer needs it at the start of its object (%s)", name, c.where(call.Pos()))
				}
			}
		}
	}
	return nil
}

// container returns the value that e is a field or an element of, or nil.
func (u *Unit) container(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return e.X
	case *ast.IndexExpr:
		return e.X
	}
	return nil
}

// isSpare reports whether nothing can depend on the length of a pad.
func (c *Code) isSpare(pad *types.Var) bool {
	for range c.uses(pad) {
		return false
	}
	return !pad.Exported()
}
