package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Apply returns the new contents of the files that ch edits, by name.
func (c *Code) Apply(ch *Change) (map[string][]byte, error) {
	byFile := map[string][]TextEdit{}
	for _, e := range ch.Edits {
		f := c.Fset.File(e.Pos)
		byFile[f.Name()] = append(byFile[f.Name()], TextEdit{f.Offset(e.Pos), f.Offset(e.End), e.Text})
	}
	contents := map[string][]byte{}
	for name, edits := range byFile {
		src, err := c.ReadFile(name)
		if err != nil {
			return nil, err
		}
		contents[name] = Splice(src, edits)
	}
	return contents, nil
}

// A TextEdit replaces the bytes [Start, End) of a file.
type TextEdit struct {
	Start, End int
	Text       string
}

// Splice applies edits, which are in order and do not overlap, to a Go file. The
// result has the file's line endings, and is in gofmt's form if the file was.
func Splice(src []byte, edits []TextEdit) []byte {
	crlf := bytes.Contains(src, []byte("\r\n"))
	var out []byte
	done := 0
	for _, e := range edits {
		if crlf {
			e.Text = strings.ReplaceAll(e.Text, "\n", "\r\n")
		}
		out = append(append(out, src[done:e.Start]...), e.Text...)
		done = e.End
	}
	return formatLike(src, append(out, src[done:]...))
}

// finish puts ch's edits in order, and refuses those that must not be made.
func (c *Code) finish(ch *Change) (*Change, error) {
	c.dropUnusedImports(ch)
	slices.SortStableFunc(ch.Edits, func(a, b Edit) int { return cmp.Or(int(a.Pos-b.Pos), int(a.End-b.End)) })
	var merged []Edit
	for _, e := range ch.Edits {
		if f := c.fileAt(e.Pos); f != nil && ast.IsGenerated(f) {
			return nil, fmt.Errorf("%s is in a generated file: change its generator", c.where(e.Pos))
		}
		switch last := len(merged) - 1; {
		case last >= 0 && e.Pos < merged[last].End:
			return nil, fmt.Errorf("two parts of the change overlap at %s", c.where(e.Pos))
		case last >= 0 && e.Pos == merged[last].End:
			merged[last].End, merged[last].Text = e.End, merged[last].Text+e.Text
		default:
			merged = append(merged, e)
		}
	}
	ch.Edits = merged
	return ch, nil
}

func (c *Code) fileAt(pos token.Pos) *ast.File {
	for _, u := range c.Units {
		for _, f := range u.Files {
			if f.FileStart <= pos && pos <= f.FileEnd {
				return f
			}
		}
	}
	return nil
}

// dropUnusedImports removes each import whose last uses ch replaces.
func (c *Code) dropUnusedImports(ch *Change) {
	for s := range c.all((*ast.ImportSpec)(nil)) {
		spec, file := s.Node().(*ast.ImportSpec), s.file()
		edits := slices.DeleteFunc(slices.Clone(ch.Edits), func(e Edit) bool { return e.Pos < file.FileStart || e.Pos > file.FileEnd })
		name := s.Info.PkgNameOf(spec)
		if len(edits) == 0 || name == nil || !s.losesAllUses(name, edits) {
			continue
		}
		var gone ast.Node = spec
		if decl := s.Parent().Node().(*ast.GenDecl); len(decl.Specs) == 1 {
			gone = decl
		}
		if _, first := c.indent(gone.Pos()); first && !strings.Contains(c.text(gone.End(), c.nextLine(gone.End())), ";") {
			ch.replace(c.lineStart(gone.Pos()), c.nextLine(gone.End()), "")
		}
	}
}

func (u *Unit) losesAllUses(name *types.PkgName, edits []Edit) bool {
	if slices.ContainsFunc(edits, func(e Edit) bool { return strings.Contains(e.Text, name.Name()+".") }) {
		return false
	}
	used := false
	for id, obj := range u.Info.Uses {
		if obj == name {
			used = true
			if !slices.ContainsFunc(edits, func(e Edit) bool { return e.Pos <= id.Pos() && id.End() <= e.End }) {
				return false
			}
		}
	}
	return used
}

// formatLike runs gofmt on src if old was in gofmt's form, and keeps old's line
// endings and byte order mark.
func formatLike(old, src []byte) []byte {
	gofmt := func(src []byte) []byte {
		body, bom := bytes.CutPrefix(src, []byte("\ufeff"))
		out, err := format.Source(body)
		if err != nil {
			return src // the caller's type check reports it
		}
		if bytes.Contains(old, []byte("\r\n")) {
			out = bytes.ReplaceAll(bytes.ReplaceAll(out, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
		}
		if bom {
			out = append([]byte("\ufeff"), out...)
		}
		return out
	}
	if !bytes.Equal(gofmt(old), old) {
		return src
	}
	return gofmt(src)
}
