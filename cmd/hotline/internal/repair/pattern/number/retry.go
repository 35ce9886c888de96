package number

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// A retry is a section that reads the number and may then write it once. It becomes a
// loop that starts again if the number has changed meanwhile. Up to the write it leaves
// no trace, so a try that fails is as if it had not been made.
type retry struct {
	stmts []inspector.Cursor // from the lock to the end of the section
	reads []*op
	write *op
}

// retryOf returns the loop that can stand for a section with these operations, or nil.
func (n *number) retryOf(s *pattern.Section, ops []*op) *retry {
	r := &retry{stmts: statementsOf(s)}
	for _, o := range ops {
		switch {
		case o.method == "Load":
			r.reads = append(r.reads, o)
		case r.write != nil || !pattern.InList(o.stmt):
			return nil
		default:
			r.write = o
		}
	}
	if r.write == nil || r.stmts == nil || slices.ContainsFunc(r.reads, func(o *op) bool { return o.name.Pos() > r.write.stmt.Node().End() }) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(s.Instrs), func(instr ssa.Instruction) bool {
		store, ok := instr.(*ssa.Store)
		if ok {
			_, ok = store.Addr.(*ssa.Alloc) // a local variable, which fitsLoop sees to
		}
		return ok || pattern.Touches(instr, n.v)
	})
	if n.Flow(s.Func).Mutates(others) || slices.ContainsFunc(r.stmts, func(stmt inspector.Cursor) bool { return !n.fitsLoop(r, s, stmt) }) {
		return nil
	}
	return r
}

// statementsOf returns a section's statements, if it ends in the block where it begins.
func statementsOf(s *pattern.Section) (stmts []inspector.Cursor) {
	for stmt, ok := s.Lock.Stmt, true; ok; stmt, ok = stmt.NextSibling() {
		stmts = append(stmts, stmt)
		if _, deferred := stmt.Node().(*ast.DeferStmt); !deferred && isUnlock(s, stmt) {
			return stmts
		}
	}
	if s.Deferred && s.Lock.Stmt.Parent().Parent() == pattern.Function(s.Lock.Stmt) {
		return stmts
	}
	return nil
}

func isUnlock(s *pattern.Section, stmt inspector.Cursor) bool {
	return slices.ContainsFunc(s.Unlocks, func(c *pattern.LockCall) bool { return c.Stmt == stmt })
}

// fitsLoop reports whether a statement means the same in the body of a loop, and run twice.
func (n *number) fitsLoop(r *retry, s *pattern.Section, stmt inspector.Cursor) bool {
	from, to := r.stmts[0].Node().Pos(), r.stmts[len(r.stmts)-1].Node().End()
	for at := range stmt.Preorder() {
		switch node := at.Node().(type) {
		case *ast.BranchStmt, *ast.LabeledStmt, *ast.FuncLit:
			return false
		case *ast.DeferStmt:
			if !isUnlock(s, at) {
				return false
			}
		case *ast.Ident:
			if slices.ContainsFunc(n.Uses(n.Info.Defs[node]), func(use inspector.Cursor) bool { return use.Node().Pos() > to }) {
				return false
			}
			if node.Pos() < r.write.stmt.Node().End() && slices.ContainsFunc(n.Assigned(at), func(v types.Object) bool { return v.Pos() < from }) {
				return false
			}
		}
	}
	return true
}

// editRetry turns a section into its loop. The caller removes the unlocking.
func (n *number) editRetry(e *pattern.Edit, r *retry, s *pattern.Section, word types.Type) {
	name, old := n.Text(r.write.name), n.Fresh(pattern.Enclosing(s.Lock.Stmt), "old")
	e.Replace(s.Lock.Stmt.Node(), "for {\n"+old+" := "+name+".Load()")
	converts := !types.Identical(word, n.v.Type())
	for _, o := range r.reads {
		if converts {
			e.Replace(o.name, n.TypeText(n.v.Type())+"("+old+")")
		} else {
			e.Replace(o.name, old)
		}
	}

	body := slices.DeleteFunc(slices.Clone(r.stmts), func(stmt inspector.Cursor) bool { return isUnlock(s, stmt) })
	last := body[len(body)-1]
	test, then, end := "if !", "continue", "\nbreak\n}"
	if _, returns := last.Node().(*ast.ReturnStmt); returns {
		end = "\n}"
	} else if last == r.write.stmt {
		test, then, end = "if ", "break", "\n}"
	}

	w, stmt := r.write, r.write.stmt.Node()
	before, after := test+name+".CompareAndSwap("+old+", ", ") {\n"+then+"\n}"
	if w.negate {
		before += old + " - "
	} else if w.method == "Add" {
		before += old + " + "
	}
	if _, compound := w.arg.(*ast.BinaryExpr); w.arg != nil && converts {
		before, after = before+n.TypeText(word)+"(", ")"+after
	} else if compound && w.method == "Add" {
		before, after = before+"(", ")"+after
	}
	if w.arg == nil {
		e.Replace(stmt, before+"1"+after)
	} else {
		e.Span(stmt.Pos(), w.arg.Pos(), before)
		e.Insert(w.arg.End(), after)
	}
	e.Insert(last.Node().End(), end)
}
