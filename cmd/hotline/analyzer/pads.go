package analyzer

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

var (
	aboutLines  = regexp.MustCompile(`(?i)cache[\s_-]?line|false[\s_-]?shar`)
	paddedName  = regexp.MustCompile(`(?i)padded|shard|stripe`)
	claimsRound = regexp.MustCompile(`(?i)\b(pad(s|ded|ding)?|round(s|ed)?)(\s+\w+){0,3}\s+to\s+(an?\s|one\s|\d|cache|full)|\bfills?\s|multiple of|\b(exactly|is|occupies)\s+(one|a|64|128)[\s-]+(full\s+)?(cache|bytes)`)
	says128     = regexp.MustCompile(`\b128[\s-]?(?i:b\b|byte)`)
	says64      = regexp.MustCompile(`\b64\b`)
)

// checkPads reports pads that are meant to keep data on separate cache lines, and do not.
func (c *checker) checkPads() {
	for _, s := range c.structs {
		c.checkPadTypes(s)
		if !slices.ContainsFunc(slices.Collect(s.typ.Fields()), padding.IsPad) {
			continue
		}
		p := &padded{checker: c, structure: s, Struct: padding.Measure(s.typ, c.TypesSizes)}
		if p.Exact && p.Size > 0 && len(p.Data()) > 0 && !p.checkBunched() {
			p.checkGaps()
			p.checkEnds()
		}
	}
	c.checkBlankGlobals()
}

// A padded is a struct that has pads.
type padded struct {
	*checker
	*structure
	*padding.Struct
}

// words returns the text of a field's comments and type.
func words(f *ast.Field) string { return f.Doc.Text() + f.Comment.Text() + types.ExprString(f.Type) }

// forLines reports whether the pad f is there for cache lines, and not for an
// ABI or for alignment.
func (p *padded) forLines(f padding.Field) bool {
	if !padding.IsPad(f.Var) || f.Name() != "_" && p.isUsed(f.Var) {
		return false
	}
	if _, array := f.Type().Underlying().(*types.Array); aboutLines.MatchString(words(p.syntax(f)) + f.Name()) {
		return array || f.Size >= smallLine
	}
	if layout.Holds(p.typ, func(t types.Type) bool { return inPackage(t, "structs") }) {
		return false
	}
	return f.Size >= 16 && aboutLines.MatchString(p.doc.Text()) || f.Size >= 24 && (paddedName.MatchString(p.name) || synchronized(p.typ))
}

func (c *checker) isUsed(v *types.Var) bool {
	for _, obj := range c.TypesInfo.Uses {
		if obj.Pos() == v.Pos() {
			return true
		}
	}
	return false
}

func inPackage(t types.Type, path string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

// synchronized reports whether t holds a lock or an atomic value.
func synchronized(t types.Type) bool {
	return layout.Holds(t, func(t types.Type) bool { return inPackage(t, "sync") || inPackage(t, "sync/atomic") })
}

// lineOf returns the line size that the pad f was written for.
func (p *padded) lineOf(f padding.Field) int64 {
	syntax := p.syntax(f)
	if array, ok := syntax.Type.(*ast.ArrayType); ok {
		for n := range ast.Preorder(array.Len) {
			id, ok := n.(*ast.Ident)
			if !ok || !aboutLines.MatchString(id.Name) {
				continue
			}
			if k, ok := p.TypesInfo.Uses[id].(*types.Const); ok {
				if size, _ := constant.Int64Val(constant.ToInt(k.Val())); size == 32 || size == 128 || size == 256 {
					return size
				}
			}
		}
	}
	if text := syntax.Doc.Text() + syntax.Comment.Text() + p.doc.Text(); says128.MatchString(text) && !says64.MatchString(text) {
		return 128
	}
	return smallLine
}

// padIn returns the last pad for cache lines in the bytes [from, to].
func (p *padded) padIn(from, to int64) (padding.Field, bool) {
	for _, f := range slices.Backward(p.Fields) {
		if from <= f.Offset && f.Offset+f.Size <= to && p.forLines(f) {
			return f, true
		}
	}
	return padding.Field{}, false
}

// checkGaps reports a pad whose two neighbours are on one line.
func (p *padded) checkGaps() {
	data := p.Data()
	for i := 1; i < len(data); i++ {
		a, b := data[i-1], data[i]
		pad, ok := p.padIn(a.Offset+a.Size, b.Offset)
		if !ok {
			continue
		}
		line := p.lineOf(pad)
		together := func(start int64) bool { return (start+a.To-1)/line == (start+b.From)/line }
		starts := p.Alloc().Starts(line)
		bad := len(slices.DeleteFunc(slices.Clone(starts), func(start int64) bool { return !together(start) }))
		if !together(0) && 2*bad < len(starts) {
			continue
		}
		need := p.Shortfall(a.To, b.From, line)
		p.report("padding", p.syntax(pad), p.resize(pad, need),
			"this pad does not separate %s (offset %d) from %s (offset %d): they can share a %d-byte cache line; it needs %d more bytes",
			a.Name(), a.Offset, b.Name(), b.Offset, line, need)
	}
}

// checkEnds reports a pad at an end of the struct that fails to keep values apart,
// or to round their size as it says.
func (p *padded) checkEnds() {
	data := p.Data()
	last := data[len(data)-1]
	pad, ok := p.padIn(last.Offset+last.Size, p.Size)
	if !ok {
		if pad, ok = p.padIn(0, data[0].Offset); !ok {
			return
		}
	}
	line := p.lineOf(pad)
	excess := p.Size % line
	if excess == 0 {
		return
	}
	grow := line - excess
	if pad.Size-excess >= padding.Word {
		grow = -excess
	}
	lead, trail := p.Margins()
	element := p.isElement()
	switch {
	case !p.Spaced(line) && (element || p.Alloc().PerLine(line, lead, p.Size-trail) > 1):
		p.report("padding", p.syntax(pad), p.resize(pad, grow),
			"with this pad %s is %d bytes, not a multiple of %d, so neighbouring values share a cache line", p.name, p.Size, line)
	case pad.Size%line != 0 && (element || p.Size < 2*line && !p.hasInnerPad()) && claimsRound.MatchString(words(p.syntax(pad))+"\n"+p.doc.Text()):
		p.report("padding", p.syntax(pad), p.resize(pad, grow),
			"this pad should round %s to whole %d-byte cache lines, but makes it %d bytes", p.name, line, p.Size)
	}
}

func (p *padded) hasInnerPad() bool {
	data := p.Data()
	_, ok := p.padIn(data[0].To, data[len(data)-1].From)
	return ok
}

// isElement reports whether the package has a slice or array of the struct.
func (p *padded) isElement() bool {
	for cur := range p.root.Preorder((*ast.ArrayType)(nil)) {
		if p.structOf(p.typeOf(cur.Node().(*ast.ArrayType).Elt)) == p.structure {
			return true
		}
	}
	return false
}

// checkBunched reports pads that a field-sorting tool has moved next to each other.
func (p *padded) checkBunched() bool {
	var pads []int
	for i, f := range p.Fields {
		if f.Size >= smallLine/2 && p.forLines(f) {
			pads = append(pads, i)
		}
	}
	if len(pads) < 2 || pads[len(pads)-1]-pads[0] != len(pads)-1 {
		return false
	}
	// Two pads between two atomics are one long pad; so are two that keep a whole value apart.
	hot := slices.DeleteFunc(p.Data(), func(f padding.Field) bool { return !synchronized(f.Type()) && !isWord(f.Type()) })
	first := p.Fields[pads[0]]
	if len(hot) < 2 || hot[0].Offset < first.Offset && first.Offset < hot[len(hot)-1].Offset || p.isElement() {
		return false
	}
	p.report("padding", p.syntax(first), nil,
		"these %d pads are next to each other, so they do not separate %s from %s; a tool such as fieldalignment -fix may have reordered the fields",
		len(pads), hot[0].Name(), hot[1].Name())
	return true
}

func isWord(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsInteger != 0
}

// resize returns a fix that adds n bytes to a pad whose length is a literal.
func (p *padded) resize(pad padding.Field, n int64) remedy {
	syntax := p.syntax(pad)
	array, ok := syntax.Type.(*ast.ArrayType)
	if !ok || len(syntax.Names) != 1 {
		return nil
	}
	length, ok := array.Len.(*ast.BasicLit)
	unit := p.TypesSizes.Sizeof(p.typeOf(array.Elt))
	if !ok || unit == 0 || n%unit != 0 || pad.Size == 0 {
		return nil
	}
	edit := rewrite.Edit{Pos: length.Pos(), End: length.End(), Text: strconv.FormatInt((pad.Size+n)/unit, 10)}
	return p.retypePad(p.structure, pad.Var, fmt.Sprintf("make the pad %d bytes", pad.Size+n), edit)
}

func (c *checker) retypePad(s *structure, pad *types.Var, title string, e rewrite.Edit) remedy {
	return c.suggest(s.name, func(code *rewrite.Code) ([]*rewrite.Change, error) { return code.RetypePad(s.typ, pad, title, e) })
}

// checkPadTypes reports a pad that is a pointer to its bytes.
func (c *checker) checkPadTypes(s *structure) {
	for _, f := range s.node.Fields.List {
		star, ok := f.Type.(*ast.StarExpr)
		if !ok || len(f.Names) != 1 || f.Names[0].Name != "_" || !aboutLines.MatchString(words(f)) {
			continue
		}
		if pad := types.NewField(0, nil, "_", c.typeOf(star.X), false); padding.IsPad(pad) {
			fix := c.retypePad(s, pad, "remove the *", rewrite.Edit{Pos: star.Pos(), End: star.X.Pos()})
			c.report("padding", f, fix, "this pad is a pointer, so it takes 8 bytes and not %d", c.TypesSizes.Sizeof(pad.Type()))
		}
	}
}

// checkBlankGlobals reports "var _ [64]byte" between globals.
func (c *checker) checkBlankGlobals() {
	for cur := range c.root.Preorder((*ast.ValueSpec)(nil)) {
		spec := cur.Node().(*ast.ValueSpec)
		_, global := cur.Parent().Parent().Node().(*ast.File)
		if !global || spec.Names[0].Name != "_" || spec.Type == nil || spec.Values != nil || isAssertion(spec.Type) {
			continue
		}
		v, ok := c.TypesInfo.Defs[spec.Names[0]].(*types.Var)
		if !ok || !padding.IsPad(v) || c.TypesSizes.Sizeof(v.Type()) < smallLine/2 {
			continue
		}
		// Between other variables a blank array can be nothing else.
		among := len(cur.Parent().Node().(*ast.GenDecl).Specs) > 2 && c.TypesSizes.Sizeof(v.Type()) <= 2*padding.Line
		if among || aboutLines.MatchString(docOf(cur, spec.Doc).Text()+spec.Comment.Text()+types.ExprString(spec.Type)) {
			c.report("padding", spec, nil, "a blank variable takes no memory, and the linker orders globals as it likes: put the variables and their pads in one struct")
		}
	}
}

// isAssertion reports whether t is an array whose length fails to compile when
// some size is wrong.
func isAssertion(t ast.Expr) bool {
	array, ok := t.(*ast.ArrayType)
	if !ok {
		return false
	}
	difference, ok := ast.Unparen(array.Len).(*ast.BinaryExpr)
	if ok && difference.Op == token.SUB {
		_, ok = difference.Y.(*ast.BasicLit)
		return !ok || !aboutLines.MatchString(types.ExprString(difference.X))
	}
	_, call := ast.Unparen(array.Len).(*ast.CallExpr)
	return ok || call
}
