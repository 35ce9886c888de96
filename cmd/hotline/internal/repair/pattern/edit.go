package pattern

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// An Edit collects changes to a package's text, so comments and formatting survive.
type Edit struct {
	*Package
	edits []rewrite.Edit
	added map[string][]byte
}

// Edit begins a change.
func (p *Package) Edit() *Edit { return &Edit{Package: p, added: map[string][]byte{}} }

// Text returns the source of n.
func (p *Package) Text(n ast.Node) string { return p.Between(n.Pos(), n.End()) }

// Between returns the source in [pos, end).
func (p *Package) Between(pos, end token.Pos) string {
	f := p.Tree.Fset.File(pos)
	src, _ := p.Tree.ReadFile(f.Name()) // it has been parsed
	return strings.ReplaceAll(string(src[f.Offset(pos):f.Offset(end)]), "\r\n", "\n")
}

// Span replaces the source in [pos, end). Texts for one place come in the order of the calls.
func (e *Edit) Span(pos, end token.Pos, text string) {
	e.edits = append(e.edits, rewrite.Edit{Pos: pos, End: end, Text: text})
}

// Replace replaces n.
func (e *Edit) Replace(n ast.Node, text string) { e.Span(n.Pos(), n.End(), text) }

// Insert puts text at pos.
func (e *Edit) Insert(pos token.Pos, text string) { e.Span(pos, pos, text) }

// line returns where pos's line starts, and where the next one does.
func (p *Package) line(pos token.Pos) (start, next token.Pos) {
	f := p.Tree.Fset.File(pos)
	n := f.PositionFor(pos, false).Line
	if n == f.LineCount() {
		return f.LineStart(n), f.Pos(f.Size())
	}
	return f.LineStart(n), f.LineStart(n + 1)
}

// Indent returns the white space that begins pos's line.
func (p *Package) Indent(pos token.Pos) string {
	start, _ := p.line(pos)
	before := p.Between(start, pos)
	return before[:len(before)-len(strings.TrimLeft(before, " \t"))]
}

// Lines joins statements that are to stand at pos.
func (p *Package) Lines(pos token.Pos, lines ...string) string {
	return strings.Join(lines, "\n"+p.Indent(pos))
}

// Extent returns the whole lines that n has to itself, with the comments above
// and beside it. It reports false if n shares a line with other code.
func (p *Package) Extent(n ast.Node) (pos, end token.Pos, ok bool) {
	pos, _ = p.line(n.Pos())
	_, end = p.line(n.End())
	after := strings.TrimLeft(p.Between(n.End(), end), ", \t\n")
	if strings.TrimSpace(p.Between(pos, n.Pos())) != "" || after != "" && !strings.HasPrefix(after, "//") {
		return n.Pos(), n.End(), false
	}
	for _, group := range p.fileAt(pos).Comments {
		start, _ := p.line(group.Pos())
		if _, next := p.line(group.End()); next == pos && strings.TrimSpace(p.Between(start, group.Pos())) == "" {
			return start, end, true
		}
	}
	return pos, end, true
}

// Remove removes a statement, or an element of a list, and keeps the comments around it.
func (e *Edit) Remove(n ast.Node) {
	start, _ := e.line(n.Pos())
	_, next := e.line(n.End())
	after := e.Between(n.End(), next)
	rest := strings.TrimLeft(after, ";, \t")
	if rest != "\n" || strings.TrimSpace(e.Between(start, n.Pos())) != "" {
		e.Span(n.Pos(), n.End()+token.Pos(len(after)-len(rest)), "")
		return
	}
	e.Span(start, next, "")
}

// RemoveStmts removes statements, and a blank line that would be left at the start of a block.
func (e *Edit) RemoveStmts(stmts ...inspector.Cursor) {
	for _, stmt := range stmts {
		e.Remove(stmt.Node())
		first := stmt
		for prev, ok := first.PrevSibling(); ok && slices.Contains(stmts, prev); prev, ok = first.PrevSibling() {
			first = prev
		}
		_, next := e.line(stmt.Node().End())
		if _, ok := first.PrevSibling(); !ok {
			if _, after := e.line(next); e.Between(next, after) == "\n" {
				e.Span(next, after, "")
			}
		}
	}
}

// Retype gives v another type. If it shares a declaration, it gets one of its own in the same place.
func (e *Edit) Retype(v *types.Var, typ string) error {
	var names []*ast.Ident
	var old ast.Expr
	separator := "\n"
	switch decl := e.Declaration(v); n := decl.Node().(type) {
	case *ast.Field:
		if names, old = n.Names, n.Type; len(names) > 1 && n.Tag != nil {
			return e.Decline(v.Pos(), "%s shares a tag with other fields", v.Name())
		}
	case *ast.ValueSpec:
		if names, old = n.Names, n.Type; len(n.Values) > 0 {
			return e.Decline(v.Pos(), "%s is declared with a value", v.Name())
		}
		if !decl.Parent().Node().(*ast.GenDecl).Lparen.IsValid() {
			separator = "\nvar "
		}
	}
	separator = strings.Replace(separator, "\n", "\n"+e.Indent(v.Pos()), 1)
	i := slices.IndexFunc(names, func(id *ast.Ident) bool { return id.Pos() == v.Pos() })
	if i > 0 {
		e.Span(names[i-1].End(), names[i].Pos(), " "+e.Text(old)+separator)
	}
	if i >= 0 && i < len(names)-1 {
		e.Span(names[i].End(), names[i+1].Pos(), " "+typ+separator)
	} else {
		e.Replace(old, typ)
	}
	return nil
}

// Undeclare removes the declaration of a mutex, with the comments that are only about locking.
func (e *Edit) Undeclare(m *Mutex, guarded *types.Var) error {
	decl := e.Declaration(m.Var)
	n := decl.Node()
	if spec, ok := n.(*ast.ValueSpec); ok {
		if len(spec.Names) > 1 || len(spec.Values) > 0 {
			return e.Decline(n.Pos(), "%s is declared with other variables, or with a value", m.Name)
		}
		if group := decl.Parent().Node().(*ast.GenDecl); len(group.Specs) == 1 {
			n = group
		}
	} else if len(n.(*ast.Field).Names) > 1 {
		return e.Decline(n.Pos(), "%s is declared with other fields", m.Name)
	}
	aboutLocking := regexp.MustCompile(`(?i)\b(` + m.Var.Name() + `|guard\w*|protect\w*|lock\w*)\b`)
	if pos, end, ok := e.Extent(n); ok && aboutLocking.MatchString(e.Between(pos, n.Pos())+e.Between(n.End(), end)) {
		e.Span(pos, end, "")
	} else {
		e.Remove(n)
	}
	other := e.Declaration(guarded).Node()
	_, next := e.line(other.End())
	stale := regexp.MustCompile(`(?i)^\s*// (guarded|protected) by (\w+\.)?` + m.Var.Name() + `\.?\n$`)
	if stale.MatchString(e.Between(other.End(), next)) {
		e.Span(other.End(), next, "\n")
	}
	return nil
}

// DeclareAbove puts a package-level declaration before the one that holds at.
func (e *Edit) DeclareAbove(at inspector.Cursor, decl string) {
	for {
		if _, top := at.Parent().Node().(*ast.File); top {
			break
		}
		at = at.Parent()
	}
	pos, _, _ := e.Extent(at.Node())
	e.Insert(pos, decl+"\n\n")
}

// Fresh returns name, with a number if code below at already has that name. For a
// package-level name, at is the Root, and files for other builds count too.
func (p *Package) Fresh(at inspector.Cursor, name string) string {
	taken := map[string]bool{}
	for id := range Nodes[*ast.Ident](at) {
		if obj := p.Info.ObjectOf(id); obj == nil || obj.Parent() != nil { // fields and methods do not clash
			taken[id.Name] = true
		}
	}
	try := name
	for i := 2; taken[try] || token.IsKeyword(try) || types.Universe.Lookup(try) != nil || at == p.Root && p.elsewhere(try).IsValid(); i++ {
		try = name + strconv.Itoa(i)
	}
	return try
}

// IsUnique reports whether a local name could be a package-level one, and change nothing.
// Variables of other functions may have it too, since they would hide it.
func (p *Package) IsUnique(obj types.Object) bool {
	for id := range Nodes[*ast.Ident](p.Root) {
		other := p.Info.ObjectOf(id)
		if _, variable := other.(*types.Var); id.Name == obj.Name() && other != obj && (!variable || other.Parent() == p.Types.Scope() || other.Pos() < obj.Pos() && other.Parent() != nil && other.Parent().Contains(obj.Pos())) {
			return false
		}
	}
	return !p.elsewhere(obj.Name()).IsValid()
}

// Enclosing returns the package-level declaration around at.
func Enclosing(at inspector.Cursor) (decl inspector.Cursor) {
	for decl = range at.Enclosing((*ast.FuncDecl)(nil), (*ast.GenDecl)(nil)) {
	}
	return decl
}

// AddFile adds a file to the package, unless an earlier change has. The source follows the package clause.
func (e *Edit) AddFile(base, source string) error {
	src, err := format.Source([]byte("package " + e.Types.Name() + "\n\n" + source))
	if err != nil {
		return err
	}
	for i, name := 2, base+".go"; ; i++ {
		path := filepath.Join(e.listed.Dir, name)
		old, err := e.Tree.ReadFile(path)
		if err != nil {
			e.added[path] = src
		}
		if err != nil || bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), src) {
			return nil
		}
		name = fmt.Sprintf("%s%d.go", base, i)
	}
}

func (p *Package) fileAt(pos token.Pos) *ast.File {
	return p.files[slices.IndexFunc(p.files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
}

// Change makes the edits. It refuses them if any build of any package would stop compiling.
func (e *Edit) Change(title string) (*Change, error) {
	slices.SortStableFunc(e.edits, func(a, b rewrite.Edit) int { return cmp.Or(cmp.Compare(a.Pos, b.Pos), cmp.Compare(a.End, b.End)) })
	byFile := map[string][]rewrite.TextEdit{}
	for i, edit := range e.edits {
		if ast.IsGenerated(e.fileAt(edit.Pos)) {
			return nil, e.Decline(edit.Pos, "the file is generated: change its generator")
		}
		if i > 0 && edit.Pos < e.edits[i-1].End {
			return nil, e.Decline(edit.Pos, "two parts of the change overlap")
		}
		f := e.Tree.Fset.File(edit.Pos)
		byFile[f.Name()] = append(byFile[f.Name()], rewrite.TextEdit{Start: f.Offset(edit.Pos), End: f.Offset(edit.End), Text: edit.Text})
	}
	ch := &Change{Title: title, Files: e.added}
	for name, edits := range byFile {
		src, _ := e.Tree.ReadFile(name) // it has been parsed
		ch.Files[name] = fixImports(rewrite.Splice(src, edits))
	}
	return ch, e.Tree.StillCompiles(e.Tree.With(ch.Files), e.Types.Path())
}

// Grows records that v gains n bytes.
func (p *Package) Grows(ch *Change, v *types.Var, n int64) {
	ch.Object, ch.Added = "the program", n
	if v.IsField() {
		_, owner := p.Owner(v)
		ch.Object = "each " + owner
	}
}

// TypeText returns t as it is written in this package.
func (p *Package) TypeText(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == p.Types {
			return ""
		}
		return pkg.Name()
	})
}
