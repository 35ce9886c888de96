package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// Variables gives each variable cache lines of its own. The linker places
// globals as it likes and drops blank ones, so the pads must be in their types.
func (c *Code) Variables(vars []*types.Var) ([]*Change, error) {
	var all []string
	for _, v := range vars {
		all = append(all, v.Name())
	}
	g := &globals{Code: c, vars: vars, wrappers: map[string]*wrapper{}, ch: &Change{
		Title: "pad both sides of " + text.List(all, 3), Object: "each variable", Added: 2 * padding.Line,
	}}
	done := map[ast.Node]bool{}
	for _, v := range vars {
		decl, ok := c.declaration(v)
		if !ok {
			return nil, fmt.Errorf("%s is declared elsewhere", v.Name())
		}
		err := c.checkVariable(v, decl)
		if spec, ok := decl.Parent().Node().(*ast.ValueSpec); err == nil && !ok {
			err = g.isolateShort(decl, v)
		} else if err == nil && !done[spec] {
			done[spec] = true
			err = g.isolate(decl.parent(), spec)
		}
		if err != nil {
			return nil, err
		}
	}
	return candidates(func() (*Change, error) { return c.finish(g.ch) })
}

// checkVariable reports an error if the type of v, declared at decl, must stay.
func (c *Code) checkVariable(v *types.Var, decl site) error {
	if others := decl.redeclarations(); len(others) > 0 {
		return fmt.Errorf("%s has another declaration in %s, for another system or build tag", v.Name(), c.where(others[0].Pos()))
	}
	if err := c.checkFinalizers(v.Name(), func(u *Unit, e ast.Expr) bool { return u.holder(e) == v.Pos() }); err != nil {
		return err
	}
	if v.Pkg() == nil || v.Parent() != v.Pkg().Scope() {
		return nil
	}
	if use := c.usedByName(decl.Unit, v); use != "" {
		return fmt.Errorf("other code depends on the layout of %s: %s", v.Name(), use)
	}
	if v.Type() == types.Typ[types.String] {
		return fmt.Errorf("the type of %s cannot change: the linker's -X flag may set it (%s)", v.Name(), c.where(v.Pos()))
	}
	return nil
}

// checkExported reports an error if v is part of an API whose users cannot all be seen.
func (c *Code) checkExported(v *types.Var) error {
	if v.Exported() && v.Parent() == v.Pkg().Scope() && c.importable(v.Pkg()) {
		return fmt.Errorf("%s is exported, so a new type could break other modules; unexport it, or move it to an internal package (%s)", v.Name(), c.where(v.Pos()))
	}
	return nil
}

type globals struct {
	*Code
	vars     []*types.Var
	ch       *Change
	wrappers map[string]*wrapper // by package, inner type and build conditions
}

// isolate changes the hot variables of spec, which is at s.
func (g *globals) isolate(s site, spec *ast.ValueSpec) error {
	if len(spec.Values) > 0 && len(spec.Values) != len(spec.Names) {
		return fmt.Errorf("%s is one of a function's results (%s)", spec.Names[0].Name, g.where(spec.Pos()))
	}
	if _, ok := spec.Type.(*ast.StructType); ok && len(spec.Values) == 0 {
		return g.padInside(s.typeOf(spec.Type))
	}
	wrappers := make([]*wrapper, len(spec.Names))
	for i, name := range spec.Names {
		if j := slices.IndexFunc(g.vars, func(v *types.Var) bool { return v.Pos() == name.Pos() }); j >= 0 {
			var err error
			if wrappers[i], err = g.wrapperFor(s, spec.Type, g.vars[j]); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(wrappers, func(w *wrapper) bool { return w != wrappers[0] }) {
		g.split(s, spec, wrappers)
		return nil
	}
	if w := wrappers[0]; len(spec.Values) == 0 {
		g.ch.replace(spec.Type.Pos(), spec.Type.End(), w.name)
	} else {
		if spec.Type != nil {
			g.ch.replace(spec.Names[len(spec.Names)-1].End(), spec.Type.End(), "")
		}
		for _, value := range spec.Values {
			w.wrap(g.ch, value)
		}
	}
	g.direct(g.ch, s, padding.Isolate)
	return nil
}

// isolateShort changes a local variable that "v := value" declares at s.
func (g *globals) isolateShort(s site, v *types.Var) error {
	assign, ok := s.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != len(assign.Rhs) {
		return fmt.Errorf("%s is a parameter, a loop variable or one of a function's results (%s)", v.Name(), g.where(v.Pos()))
	}
	w, err := g.wrapperFor(s, nil, v)
	if err == nil {
		w.wrap(g.ch, assign.Rhs[slices.Index(assign.Lhs, s.Node().(ast.Expr))])
	}
	return err
}

// padInside pads both ends of a variable's unnamed struct, so that no use changes.
func (g *globals) padInside(t types.Type) error {
	d, err := g.findStruct(t)
	if err != nil {
		return err
	}
	why := "keeps other variables off the cache lines of " + d.name
	d.padBefore(g.ch, 0, padding.Line, why)
	d.padBefore(g.ch, len(d.Fields), padding.Line, why)
	g.direct(g.ch, d.at.parent(), padding.Isolate)
	return nil
}

// split gives each name of "a, b T" a declaration of its own.
func (g *globals) split(s site, spec *ast.ValueSpec, wrappers []*wrapper) {
	indent, _ := g.indent(spec.Pos())
	keyword := "var "
	if s.Parent().Node().(*ast.GenDecl).Lparen.IsValid() {
		keyword = ""
	}
	var b strings.Builder
	for i, name := range spec.Names {
		w := wrappers[i]
		switch {
		case i == 0 && w != nil:
			g.direct(g.ch, s, padding.Isolate)
		case w != nil:
			b.WriteString("\n\n" + indent + padding.Isolate + "\n" + indent + keyword)
		case i > 0:
			b.WriteString("\n" + indent + keyword)
		}
		b.WriteString(name.Name)
		switch {
		case w != nil && len(spec.Values) > 0:
			fmt.Fprintf(&b, " = %s{%s: %s}", w.name, w.field, g.source(spec.Values[i]))
			continue
		case w != nil:
			b.WriteString(" " + w.name)
		case spec.Type != nil:
			b.WriteString(" " + g.source(spec.Type))
		}
		if len(spec.Values) > 0 {
			b.WriteString(" = " + g.source(spec.Values[i]))
		}
	}
	g.ch.replace(spec.Pos(), spec.End(), b.String())
}

// wrapperFor returns the wrapper for v, and changes v's uses to match. Its
// declared type may be nil.
func (g *globals) wrapperFor(s site, declared ast.Expr, v *types.Var) (*wrapper, error) {
	if err := g.checkExported(v); err != nil {
		return nil, err
	}
	key := fmt.Sprint(s.Pkg.Path(), v.Type(), g.conditions(s))
	w := g.wrappers[key]
	if w == nil {
		var err error
		if w, err = g.newWrapper(s.Unit, v.Type(), v.Name()); err != nil {
			return nil, err
		}
		for _, other := range g.wrappers {
			if other.name == w.name {
				w.name = paddedName(v.Name())
			}
		}
		if v.Exported() && !w.embedded {
			w.field = "Value"
		}
		text, err := g.spell(s, declared, v)
		if err != nil {
			return nil, err
		}
		w.declare(g.Code, g.ch, s, text, filling{front: true, bytes: padding.Line}, filling{bytes: padding.Line})
		g.wrappers[key] = w
	}
	for use := range g.uses(v) {
		w.unwrap(g.ch, use)
	}
	return w, nil
}

// spell returns v's type as the file at s can write it.
func (g *globals) spell(s site, declared ast.Expr, v *types.Var) (string, error) {
	if declared != nil {
		return g.source(declared), nil
	}
	var err error
	text := types.TypeString(v.Type(), func(pkg *types.Package) string {
		if pkg.Path() == s.Pkg.Path() {
			return ""
		}
		for _, imported := range s.file().Imports {
			if name := s.Info.PkgNameOf(imported); name != nil && name.Imported().Path() == pkg.Path() {
				return name.Name()
			}
		}
		err = fmt.Errorf("writing the type of %s, %s, would need a new import", v.Name(), layout.TypeString(v.Type()))
		return ""
	})
	return text, err
}
