package analyzer

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// checkHeaders reports allocations of line-sized elements that a malloc header
// shifts onto each other's lines.
func (c *checker) checkHeaders() {
	for cur := range c.root.Preorder((*ast.CallExpr)(nil), (*ast.UnaryExpr)(nil)) {
		e := cur.Node().(ast.Expr)
		switch t := c.allocated(e).(type) {
		case *types.Slice:
			args := e.(*ast.CallExpr).Args
			c.checkSlice(e, t.Elem(), c.TypesInfo.Types[args[len(args)-1]].Value)
		case *types.Array:
			c.checkObject(e, t, t.Elem())
		case *types.Struct:
			if !layout.Sized(t) {
				continue
			}
			for i := range t.NumFields() {
				// At another offset the elements are off their lines with or without a header.
				array, ok := t.Field(i).Type().Underlying().(*types.Array)
				if ok && array.Len() > 1 && c.shifted(array.Elem()) && padding.Measure(t, c.TypesSizes).Fields[i].Offset%smallLine == 0 {
					c.checkObject(e, t, array.Elem())
				}
			}
		}
	}
}

// allocated returns the underlying type of what e allocates, or nil.
func (c *checker) allocated(e ast.Expr) types.Type {
	var t types.Type
	switch e := e.(type) {
	case *ast.CallExpr:
		if b, ok := typeutil.Callee(c.TypesInfo, e).(*types.Builtin); ok && (b.Name() == "make" || b.Name() == "new") {
			t = c.typeOf(e.Args[0])
			if _, slice := t.Underlying().(*types.Slice); slice && b.Name() == "new" {
				return nil
			}
		}
	case *ast.UnaryExpr:
		if lit, ok := e.X.(*ast.CompositeLit); ok && e.Op == token.AND {
			t = c.typeOf(lit)
			if _, slice := t.Underlying().(*types.Slice); slice {
				return nil
			}
		}
	}
	if t == nil {
		return nil
	}
	return t.Underlying()
}

// shifted reports whether elem is meant to fill whole lines, and has data in the
// last bytes, which a header pushes into the next element's line.
func (c *checker) shifted(elem types.Type) bool {
	st, ok := elem.Underlying().(*types.Struct)
	if !ok || !layout.Sized(st) {
		return false
	}
	if size := c.TypesSizes.Sizeof(st); size <= 0 || size%smallLine != 0 {
		return false
	}
	s := padding.Measure(st, c.TypesSizes)
	if !s.ShiftedShare(smallLine) {
		return false
	}
	// A long pad in the middle separates fields, and the round size is a coincidence.
	pad := slices.IndexFunc(s.Fields, func(f padding.Field) bool {
		return padding.IsPad(f.Var) && (f.Size == 0 || f.Size >= padding.Word && (f.Offset == 0 || f.Size < smallLine-padding.Word))
	})
	decl := c.structOf(elem)
	if decl == nil {
		return pad >= 0 && synchronized(st)
	}
	if decl.doc != nil && slices.ContainsFunc(decl.doc.List, func(c *ast.Comment) bool { return c.Text == padding.Isolate }) {
		return true
	}
	if pad >= 0 {
		return synchronized(st) || aboutLines.MatchString(decl.doc.Text()+words(decl.syntax(s.Fields[pad])))
	}
	return synchronized(st) && aboutLines.MatchString(decl.doc.Text())
}

func (c *checker) checkSlice(e ast.Expr, elem types.Type, length constant.Value) {
	if !layout.HasPointers(elem) || !c.shifted(elem) {
		return
	}
	size := c.TypesSizes.Sizeof(elem)
	least, most := max(2, layout.MaxHeaderless(padding.Word)/size+1), layout.MaxSmall/size
	if length == nil && least <= most {
		c.reportHeader(e, elem, fmt.Sprintf("with %d to %d elements, this slice", least, most))
	} else if length != nil {
		if n, _ := constant.Int64Val(constant.ToInt(length)); least <= n && n <= most {
			c.reportHeader(e, elem, "this slice")
		}
	}
}

func (c *checker) checkObject(e ast.Expr, object, elem types.Type) {
	if c.shifted(elem) && layout.Sized(object) && c.TypesSizes.Sizeof(object) > c.TypesSizes.Sizeof(elem) &&
		layout.Allocate(c.TypesSizes.Sizeof(object), layout.HasPointers(object), padding.Word).Header > 0 {
		c.reportHeader(e, elem, "this object")
	}
}

func (c *checker) reportHeader(e ast.Expr, elem types.Type, what string) {
	name := types.TypeString(elem, types.RelativeTo(c.Pkg))
	fix := c.suggest(name, func(code *rewrite.Code) ([]*rewrite.Change, error) { return code.SliceElements(elem) })
	c.report("header", e, fix,
		"%s begins after an %d-byte malloc header, so the end of each %s shares a cache line with the next; end %[3]s with a pad, or allocate the elements singly",
		what, layout.HeaderSize, name)
}
