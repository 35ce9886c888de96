package number

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// edit removes the mutex, and rewrites the operations for a variable whose methods take a word.
func (n *number) edit(word types.Type) (*pattern.Edit, error) {
	e := n.Edit()
	var gone []inspector.Cursor
	for _, s := range n.m.Sections {
		if r := n.retries[s]; r != nil {
			n.editRetry(e, r, s, word)
		} else {
			gone = append(gone, s.Lock.Stmt)
		}
		for _, unlock := range s.Unlocks {
			gone = append(gone, unlock.Stmt)
		}
	}
	// A read may be inside a write's argument, so its text has to come first.
	for _, o := range n.ops {
		if !o.use.Valid() {
			continue
		}
		open, end := n.argument(o, word)
		arg := ""
		if o.arg != nil {
			arg = n.Text(o.arg)
		}
		text := n.Text(o.name) + "." + o.method + "(" + open + arg + end + ")"
		if !types.Identical(word, n.v.Type()) {
			text = n.TypeText(n.v.Type()) + "(" + text + ")"
		}
		if o.before && o.method == "Add" {
			text = undo(o, text, arg)
		}
		if e.Replace(o.use.Node(), text); o.stmt.Valid() {
			gone = append(gone, o.stmt)
		}
	}
	for _, o := range n.ops {
		open, end := n.argument(o, word)
		switch {
		case o.use.Valid():
		case o.arg == nil:
			e.Span(o.name.End(), o.stmt.Node().End(), "."+o.method+"("+open+")")
		default:
			e.Span(o.name.End(), o.arg.Pos(), "."+o.method+"("+open)
			e.Insert(o.arg.End(), end+")")
		}
	}
	e.RemoveStmts(gone...)
	return e, e.Undeclare(n.m, n.v)
}

// argument returns what goes before and after an operation's argument to make a word of it.
func (n *number) argument(o *op, word types.Type) (open, end string) {
	unsigned := word.Underlying().(*types.Basic).Info()&types.IsUnsigned != 0
	switch {
	case o.method == "Load":
		return "", ""
	case o.arg == nil && !o.negate:
		return "1", ""
	case o.arg == nil && unsigned:
		return "^" + n.TypeText(word) + "(0)", ""
	case o.arg == nil:
		return "-1", ""
	}
	_, literal := o.arg.(*ast.BasicLit)
	_, compound := o.arg.(*ast.BinaryExpr)
	_, unary := o.arg.(*ast.UnaryExpr)
	switch {
	case o.negate && unsigned && literal:
		return "^" + n.TypeText(word) + "(", " - 1)"
	case o.negate && unsigned && n.Info.Types[o.arg].Value != nil:
		return "^" + n.TypeText(word) + "((", ") - 1)"
	case !literal && !types.Identical(word, n.v.Type()):
		open, end = n.TypeText(word)+"(", ")"
	case o.negate && (compound || unary):
		open, end = "(", ")"
	}
	if o.negate {
		open = "-" + open
	}
	return open, end
}

// undo turns the total after an add into the one before it.
func undo(o *op, total, amount string) string {
	switch o.arg.(type) {
	case nil:
		amount = "1"
	case *ast.BinaryExpr, *ast.UnaryExpr:
		amount = "(" + amount + ")"
	}
	text := total + " - " + amount
	if o.negate {
		text = total + " + " + amount
	}
	switch o.use.Parent().Node().(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr:
		return "(" + text + ")"
	}
	return text
}
