// Package rewrite makes the source changes that cure false sharing.
//
// It edits text, so comments, tags and formatting survive. Each cure returns its
// candidates smallest first, or an error that says why the code must be left alone.
//
// One rule holds for every cure and every caller: if the program could notice the
// change, or too little of it can be seen to tell, the cure declines and says where.
// contracts.go and observers.go enforce it for a struct's fields, flow.go for a
// slice's element type, and globals.go for a variable's type.
package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/exposure"
)

// Code is the source that a cure may read and change.
//
// Its units may have been type-checked separately, so a declaration is known by
// its position and not by its [types.Object].
type Code struct {
	Fset     *token.FileSet
	Sizes    types.Sizes
	ReadFile func(name string) ([]byte, error)
	Units    []*Unit // the package to change, and those that depend on it

	// Program returns all that the program is made of, but for the standard library
	// and what only tests use. It is called only if a value has to be followed there.
	Program func() []*Unit
	// Mention is set if the code is one package, seen without the rest of the
	// program. It returns a file of the package that is missing and contains the name, or "".
	Mention func(name string) string
	// Reserved has the names of other changes that may be made with the next one.
	Reserved []string

	stored      stores
	near, whole *exposure.Graph
}

// A Unit is a type-checked package. Files should include those for other
// systems and build tags, after the rest.
type Unit struct {
	Pkg      *types.Package
	Info     *types.Info
	Files    []*ast.File
	Assembly []string // file names
	Foreign  bool     // it is not the user's, so its tests are not part of the program

	index *inspector.Inspector
}

// A Change is one candidate cure.
type Change struct {
	Title    string // imperative, such as "pad shard to 128 bytes"
	Edits    []Edit
	Object   string // what grows, such as "each shard"
	Added    int64  // by how many bytes
	Warnings []string
	Names    []string // the wrappers that it declares, and what has to change type with them
}

// An Edit replaces the source in [Pos, End).
type Edit struct {
	Pos, End token.Pos
	Text     string
}

func (ch *Change) insert(at token.Pos, text string) { ch.replace(at, at, text) }

func (ch *Change) replace(pos, end token.Pos, text string) {
	if e := (Edit{pos, end, text}); !slices.Contains(ch.Edits, e) {
		ch.Edits = append(ch.Edits, e)
	}
}

func (u *Unit) root() inspector.Cursor {
	if u.index == nil {
		u.index = inspector.New(u.Files)
	}
	return u.index.Root()
}

// typeOf is like Info.TypeOf, but never nil: files for other systems have errors.
func (u *Unit) typeOf(e ast.Expr) types.Type {
	if t := u.Info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

type cursor = inspector.Cursor

// A site is a node in a unit.
type site struct {
	*Unit
	inspector.Cursor
}

func (s site) parent() site { return site{s.Unit, s.Parent()} }

func (s site) child(n ast.Node) site {
	cur, _ := s.FindNode(n)
	return site{s.Unit, cur}
}

func (s site) file() *ast.File { return s.topLevel().Parent().Node().(*ast.File) }

// topLevel returns the package-level declaration around s.
func (s site) topLevel() site {
	for {
		if _, ok := s.Parent().Node().(*ast.File); ok {
			return s
		}
		s = s.parent()
	}
}

// all visits the nodes of the given types in every unit.
func (c *Code) all(kinds ...ast.Node) iter.Seq[site] {
	return func(yield func(site) bool) {
		for _, u := range c.Units {
			for cur := range u.root().Preorder(kinds...) {
				if !yield(site{u, cur}) {
					return
				}
			}
		}
	}
}

// declaration returns the identifier that declares obj.
func (c *Code) declaration(obj types.Object) (site, bool) {
	for _, u := range c.Units {
		if cur, ok := u.root().FindByPos(obj.Pos(), obj.Pos()+1); ok {
			if _, ok := cur.Node().(*ast.Ident); ok {
				return site{u, cur}, true
			}
		}
	}
	return site{}, false
}

// uses visits the expressions that refer to obj: x, pkg.x or value.x.
func (c *Code) uses(obj types.Object) iter.Seq[site] {
	return func(yield func(site) bool) {
		for s := range c.all((*ast.Ident)(nil)) {
			id := s.Node().(*ast.Ident)
			if id.Name != obj.Name() || s.Info.Uses[id] == nil || s.Info.Uses[id].Pos() != obj.Pos() {
				continue
			}
			if sel, ok := s.Parent().Node().(*ast.SelectorExpr); ok && sel.Sel == id {
				s = s.parent()
			}
			if !yield(s) {
				return
			}
		}
	}
}

// where names a position briefly, for a message.
func (c *Code) where(pos token.Pos) string {
	p := c.Fset.PositionFor(pos, false)
	return fmt.Sprintf("%s:%d", filepath.Base(p.Filename), p.Line)
}

// text returns the source in [pos, end).
func (c *Code) text(pos, end token.Pos) string {
	f := c.Fset.File(pos)
	src, err := c.ReadFile(f.Name())
	if err != nil || f.Offset(end) > len(src) {
		return ""
	}
	return strings.ReplaceAll(string(src[f.Offset(pos):f.Offset(end)]), "\r\n", "\n")
}

func (c *Code) source(n ast.Node) string { return c.text(n.Pos(), n.End()) }

func (c *Code) line(pos token.Pos) int { return c.Fset.PositionFor(pos, false).Line }

func (c *Code) lineStart(pos token.Pos) token.Pos { return c.Fset.File(pos).LineStart(c.line(pos)) }

// nextLine returns the start of the line after pos, or the end of the file.
func (c *Code) nextLine(pos token.Pos) token.Pos {
	f := c.Fset.File(pos)
	if c.line(pos) == f.LineCount() {
		return f.Pos(f.Size())
	}
	return f.LineStart(c.line(pos) + 1)
}

// indent returns the white space that begins pos's line, and whether pos is the
// first thing on that line.
func (c *Code) indent(pos token.Pos) (indent string, first bool) {
	before := c.text(c.lineStart(pos), pos)
	rest := strings.TrimLeft(before, " \t")
	return before[:len(before)-len(rest)], rest == ""
}

// insertLines puts whole lines before the token at pos, indented as it is.
func (c *Code) insertLines(ch *Change, pos token.Pos, lines ...string) {
	indent, first := c.indent(pos)
	text := ""
	if !first {
		indent += "\t"
		text = "\n" + indent
	}
	ch.insert(pos, text+strings.Join(lines, "\n"+indent)+"\n"+indent)
}

// direct puts directives at the end of the doc comment of a type or variable.
func (c *Code) direct(ch *Change, spec site, directives ...string) {
	pos, doc := spec.Node().Pos(), (*ast.CommentGroup)(nil)
	switch n := spec.Node().(type) {
	case *ast.TypeSpec:
		doc = n.Doc
	case *ast.ValueSpec:
		doc = n.Doc
	}
	if decl := spec.Parent().Node().(*ast.GenDecl); !decl.Lparen.IsValid() {
		pos, doc = decl.Pos(), decl.Doc
	}
	if doc != nil {
		directives = slices.DeleteFunc(slices.Clone(directives), func(d string) bool {
			return slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return c.Text == d })
		})
		if len(directives) > 0 && strings.HasPrefix(doc.List[len(doc.List)-1].Text, "// ") {
			directives = slices.Insert(directives, 0, "//") // as gofmt has it
		}
	}
	if len(directives) > 0 {
		c.insertLines(ch, pos, directives...)
	}
}
