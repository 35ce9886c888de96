package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// A structDecl is a struct type that may be padded.
type structDecl struct {
	*Code
	*padding.Struct
	at    site // of the *ast.StructType
	node  *ast.StructType
	typ   *types.Struct
	name  string
	named bool
}

// findStruct returns the declaration of t's struct, unless its layout must stay.
func (c *Code) findStruct(t types.Type) (*structDecl, error) {
	want, ok := t.Underlying().(*types.Struct)
	if !ok || want.NumFields() == 0 {
		return nil, fmt.Errorf("%s is not a struct with fields", layout.TypeString(t))
	}
	for s := range c.all((*ast.StructType)(nil)) {
		node := s.Node().(*ast.StructType)
		if st, ok := s.typeOf(node).(*types.Struct); ok && sameStruct(st, want) {
			d := &structDecl{Code: c, Struct: padding.Measure(st, c.Sizes), at: s, node: node, typ: st, name: "struct"}
			switch parent := s.Parent().Node().(type) {
			case *ast.TypeSpec:
				d.name, d.named = parent.Name.Name, true
			case *ast.ValueSpec:
				d.name = parent.Names[0].Name
			}
			return d, d.check()
		}
	}
	return nil, fmt.Errorf("%s is declared elsewhere", layout.TypeString(t))
}

// CheckFields reports an error if the program could notice a change to the fields of the struct t.
func (c *Code) CheckFields(t types.Type) error {
	_, err := c.findStruct(t)
	return err
}

// check reports an error if changing d's fields could change what the program does.
func (d *structDecl) check() error {
	if err := d.checkContracts(d.name, d.is, d.at); err != nil {
		return err
	}
	if err := d.checkFinalizers("a field of "+d.name, func(u *Unit, e ast.Expr) bool {
		outer := u.container(e)
		return outer != nil && d.is(deref(u.typeOf(outer)))
	}); err != nil {
		return err
	}
	return d.checkObservers()
}

// sameStruct reports whether a and b come from one declaration.
func sameStruct(a, b *types.Struct) bool {
	return a.NumFields() > 0 && b.NumFields() > 0 && a.Field(0).Pos() == b.Field(0).Pos()
}

func (d *structDecl) is(t types.Type) bool {
	st, ok := t.Underlying().(*types.Struct)
	return ok && sameStruct(st, d.typ)
}

// syntax returns the declaration of field i, and the field's place among its names.
func (d *structDecl) syntax(i int) (*ast.Field, int) {
	for _, f := range d.node.Fields.List {
		if i < max(1, len(f.Names)) {
			return f, i
		}
		i -= max(1, len(f.Names))
	}
	return nil, 0
}

// start returns where f's text begins, with its doc comment.
func start(f *ast.Field) token.Pos {
	if f.Doc != nil {
		return f.Doc.Pos()
	}
	return f.Pos()
}

func padText(n int64, why string) string { return fmt.Sprintf("_ [%d]byte // %s", n, why) }

// padBefore puts n more bytes before field i, which may be one past the last.
func (d *structDecl) padBefore(ch *Change, i int, n int64, why string) {
	if n > 0 && !d.growPad(ch, i-1, n) && !d.growPad(ch, i, n) {
		d.insertBefore(ch, i, padText(n, why))
	}
}

// growPad adds n bytes to field i, if it is a pad of the plain form [N]byte.
func (d *structDecl) growPad(ch *Change, i int, n int64) bool {
	if i < 0 || i >= len(d.Fields) || !padding.IsPad(d.Fields[i].Var) || !d.isSpare(d.Fields[i].Var) {
		return false
	}
	f, _ := d.syntax(i)
	array, ok := f.Type.(*ast.ArrayType)
	if !ok || len(f.Names) != 1 || d.Sizes.Sizeof(d.at.typeOf(array.Elt)) != 1 {
		return false
	}
	length, ok := array.Len.(*ast.BasicLit)
	if ok {
		ch.replace(length.Pos(), length.End(), strconv.FormatInt(d.Fields[i].Size+n, 10))
	}
	return ok
}

// insertBefore puts lines before field i, which may be one past the last.
func (d *structDecl) insertBefore(ch *Change, i int, lines ...string) {
	f, nth := d.syntax(i)
	switch {
	case f == nil:
		closing := d.node.Fields.Closing
		indent, first := d.indent(closing)
		text := "\t" + strings.Join(lines, "\n"+indent+"\t") + "\n" + indent
		if !first {
			text = "\n" + indent + text
		}
		ch.insert(closing, text)
	case nth == 0:
		d.insertLines(ch, start(f), lines...)
	default: // between the names of "a, b T"
		indent, _ := d.indent(f.Pos())
		between := d.text(f.Names[nth-1].End(), f.Names[nth].Pos())
		remark := strings.TrimRight(strings.Replace(between, ",", "", 1), " \t\n")
		lines = slices.Concat([]string{" " + d.text(f.Type.Pos(), f.End()) + remark}, lines, []string{""})
		ch.replace(f.Names[nth-1].End(), f.Names[nth].Pos(), strings.Join(lines, "\n"+indent))
	}
}

// complete adds the directives to ch, and what the rest of the code needs to go
// on compiling.
func (d *structDecl) complete(ch *Change, directives ...padding.Directive) (*Change, error) {
	var lines []string
	for _, directive := range directives {
		lines = append(lines, directive.String())
	}
	switch d.at.Parent().Node().(type) {
	case *ast.TypeSpec, *ast.ValueSpec:
		d.direct(ch, d.at.parent(), lines...)
	default:
		// On a field, a directive without names would speak of that field.
		if len(directives) > 0 && len(directives[0].Fields) > 0 {
			head := new(Change)
			d.insertLines(head, start(d.node.Fields.List[0]), lines...)
			ch.Edits = append(head.Edits, ch.Edits...)
		}
	}
	if err := d.keyLiterals(ch); err != nil {
		return nil, err
	}
	if d.exposed() && !slices.ContainsFunc(d.Fields, func(f padding.Field) bool { return !f.Exported() }) {
		ch.Warnings = append(ch.Warnings, fmt.Sprintf("%s is exported and had only exported fields: unkeyed literals and struct conversions in other modules will stop compiling", d.name))
	}
	return d.finish(ch)
}

// exposed reports whether unseen packages can write literals of the struct: by
// its own name, by another, or as the elements of an exported type.
func (d *structDecl) exposed() bool {
	scope := d.at.Pkg.Scope()
	return d.importable(d.at.Pkg) && slices.ContainsFunc(scope.Names(), func(name string) bool {
		obj := scope.Lookup(name)
		_, isType := obj.(*types.TypeName)
		elem := ElementOf(obj.Type())
		return obj.Exported() && (isType || !d.named) && (d.is(obj.Type()) || elem != nil && d.is(deref(elem)))
	})
}

// importable reports whether packages other than the units can import pkg.
func (c *Code) importable(pkg *types.Package) bool {
	internal := slices.Contains(strings.Split(pkg.Path(), "/"), "internal")
	return pkg.Name() != "main" && !strings.HasSuffix(pkg.Name(), "_test") && (c.Mention != nil || !internal)
}

// RetypePad makes e, an edit to the type of a pad in the struct t.
func (c *Code) RetypePad(t types.Type, pad *types.Var, title string, e Edit) ([]*Change, error) {
	d, err := c.findStruct(t)
	if err != nil {
		return nil, err
	}
	keys := new(Change)
	if d.keyLiterals(keys) != nil || keys.Edits != nil {
		return nil, fmt.Errorf("an unkeyed literal of %s gives the pad a value", d.name)
	}
	if !c.isSpare(pad) {
		return nil, fmt.Errorf("the pad %s is exported or used, so its length may matter", pad.Name())
	}
	ch := &Change{Title: title, Object: d.each(), Edits: []Edit{e}}
	return candidates(func() (*Change, error) { return c.finish(ch) })
}

// keyLiterals turns T{1, 2} into T{a: 1, b: 2}.
func (d *structDecl) keyLiterals(ch *Change) error {
	others := d.at.redeclarations()
	for s := range d.all((*ast.CompositeLit)(nil)) {
		lit := s.Node().(*ast.CompositeLit)
		if len(lit.Elts) == 0 || !d.is(deref(s.typeOf(lit))) || slices.Contains(others, s.file()) {
			continue
		}
		if _, keyed := lit.Elts[0].(*ast.KeyValueExpr); keyed {
			continue
		}
		if len(others) > 0 && s.file() != d.at.file() {
			return fmt.Errorf("the unkeyed literal at %s also serves the %s declared at %s: give it keys first", d.where(lit.Pos()), d.name, d.where(others[0].Pos()))
		}
		if len(lit.Elts) != len(d.Fields) || d.Index("_") >= 0 {
			return fmt.Errorf("the unkeyed literal at %s cannot be given keys", d.where(lit.Pos()))
		}
		for i, elt := range lit.Elts {
			ch.insert(elt.Pos(), d.Fields[i].Name()+": ")
		}
	}
	return nil
}

// redeclarations returns the files, for other systems or build tags, that have
// their own version of the package-level type or variable around s.
func (s site) redeclarations() []*ast.File {
	var name string
	for spec := range s.Enclosing((*ast.TypeSpec)(nil), (*ast.ValueSpec)(nil)) {
		if spec.Parent() == s.topLevel().Cursor {
			name = specNames(spec.Node())[0].Name
		}
	}
	var files []*ast.File
	for _, f := range s.Files {
		for _, decl := range f.Decls {
			gen, ok := decl.(*ast.GenDecl)
			if ok && f != s.file() && slices.ContainsFunc(gen.Specs, func(spec ast.Spec) bool {
				return slices.ContainsFunc(specNames(spec), func(id *ast.Ident) bool { return id.Name == name })
			}) {
				files = append(files, f)
			}
		}
	}
	return files
}

func specNames(spec ast.Node) []*ast.Ident {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		return []*ast.Ident{spec.Name}
	case *ast.ValueSpec:
		return spec.Names
	}
	return nil
}

func deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}
