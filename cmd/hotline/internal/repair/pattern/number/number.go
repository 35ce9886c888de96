// Package number replaces a mutex that guards one integer with an atomic, or with
// a striped counter.
//
// It matches a mutex whose every section does to the integer what one atomic
// operation can do, and nothing else that another goroutine could notice. The
// operation then takes the place of the section in the order of events, and a
// read still happens after the writes that it sees. A section that tests the integer
// and then sets it becomes a loop around a compare-and-swap (retry.go).
package number

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/stripe"
)

// Pattern removes mutexes that guard one number.
var Pattern = pattern.Pattern{Name: "number", Find: find}

func find(p *pattern.Package) (all []pattern.Outcome) {
	for _, m := range p.HotMutexes() {
		v := p.Guarded(m, func(t types.Type) bool {
			b, ok := t.Underlying().(*types.Basic)
			return ok && b.Info()&types.IsInteger != 0
		})
		if v != nil {
			changes, err := (&number{Package: p, m: m, v: v, retries: map[*pattern.Section]*retry{}}).plan()
			all = append(all, pattern.Outcome{Subject: m.Name, Changes: changes, Err: err})
		}
	}
	return all
}

type number struct {
	*pattern.Package
	m   *pattern.Mutex
	v   *types.Var
	ops []*op
	// retries holds the sections that become loops. Their operations are not in ops.
	retries map[*pattern.Section]*retry
}

// An op is one atomic operation, and the source that it replaces.
type op struct {
	method string           // Load, Add, Store or Swap
	use    inspector.Cursor // the variable where it is read, or the zero cursor
	stmt   inspector.Cursor // the statement that writes it, or the zero cursor
	name   ast.Expr
	arg    ast.Expr // nil for 1
	negate bool
	before bool // the read comes before the add
}

func (n *number) plan() ([]*pattern.Change, error) {
	if err := cmp.Or(n.m.Closed(), n.Private(n.v)); err != nil {
		return nil, err
	}
	for _, s := range n.m.Sections {
		if err := n.OnlyLocal(n.m, s, func(instr ssa.Instruction) bool { return pattern.Touches(instr, n.v) || pattern.IsLoad(instr) }); err != nil {
			return nil, err
		}
	}
	if err := n.findOps(); err != nil {
		return nil, err
	}
	for _, s := range n.m.Sections {
		if err := n.fuse(s); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(n.Needs("go1.19"), n.KeepsAlignment(n.m.Var), n.KeepsAlignment(n.v), n.Retypable(n.v)); err != nil {
		return nil, err
	}
	plain, err := n.atomic()
	if err != nil {
		return nil, err
	}
	if striped := n.striped(); striped != nil {
		return []*pattern.Change{plain, striped}, nil
	}
	return []*pattern.Change{plain}, nil
}

// findOps turns each use of the variable into an operation.
func (n *number) findOps() error {
	var absorbed ast.Node // the second n of n = n + d
	for _, use := range n.Uses(n.v) {
		name := use.Node().(ast.Expr)
		o := &op{method: "Add", stmt: use.Parent(), name: name}
		assign, _ := use.Parent().Node().(*ast.AssignStmt)
		step, _ := use.Parent().Node().(*ast.IncDecStmt)
		_, selected := use.Parent().Node().(*ast.SelectorExpr)
		switch {
		case name == absorbed:
			continue
		case n.IsRead(use) && !selected:
			o = &op{method: "Load", use: use, name: name}
		case step != nil:
			o.negate = step.Tok == token.DEC
		case assign == nil || len(assign.Lhs) != 1:
			return n.Decline(name.Pos(), "%s is used in a way that an atomic has no method for", n.Name(n.v))
		case assign.Tok == token.ADD_ASSIGN || assign.Tok == token.SUB_ASSIGN:
			o.arg, o.negate = assign.Rhs[0], assign.Tok == token.SUB_ASSIGN
		case assign.Tok != token.ASSIGN:
			return n.Decline(name.Pos(), "an atomic has no method for %s", assign.Tok)
		default:
			if sum, ok := assign.Rhs[0].(*ast.BinaryExpr); ok && sum.Op == token.ADD && n.Text(sum.X) == n.Text(name) {
				o.arg, absorbed = sum.Y, sum.X
			} else {
				o.method, o.arg = "Store", assign.Rhs[0]
			}
		}
		if hasCall(name) {
			return n.Decline(name.Pos(), "%s is reached through a call", n.Name(n.v))
		}
		n.ops = append(n.ops, o)
	}
	return nil
}

func hasCall(e ast.Expr) (found bool) {
	ast.Inspect(e, func(n ast.Node) bool {
		_, call := n.(*ast.CallExpr)
		found = found || call
		return !found
	})
	return found
}

// fuse makes one operation of those in s.
func (n *number) fuse(s *pattern.Section) error {
	ops := slices.DeleteFunc(slices.Clone(n.ops), func(o *op) bool { return !s.Has(o.name) })
	if len(ops) == 0 {
		return n.Decline(s.Pos(), "%s is also taken without using %s, so it may order other work", n.m.Name, n.v.Name())
	}
	for _, o := range ops {
		if n.Base(o.name) != s.Lock.Base && n.v.IsField() || !n.Steady(o.name, s) {
			return n.Decline(o.name.Pos(), "the lock and the number may belong to different values")
		}
		if n.repeats(o.name, s) {
			return n.Decline(o.name.Pos(), "%s is used in a loop under %s, which no one atomic operation does", n.v.Name(), n.m.Name)
		}
	}
	if len(ops) == 1 || n.merge(ops) {
		return nil
	}
	r := n.retryOf(s, ops)
	if r == nil {
		return n.Decline(ops[1].name.Pos(), "%s is used more than once under %s, in a way that no atomic operation matches", n.v.Name(), n.m.Name)
	}
	n.retries[s], n.ops = r, slices.DeleteFunc(n.ops, func(o *op) bool { return slices.Contains(ops, o) })
	return nil
}

// merge makes a read and a write beside it one operation, if there is such a one.
func (n *number) merge(ops []*op) bool {
	read, write := ops[0], ops[1]
	if write.method == "Load" {
		read, write = write, read
	}
	if len(ops) > 2 || read.method != "Load" || write.method == "Load" || !pattern.InList(write.stmt) {
		return false
	}
	reader := simpleStmt(read.use)
	next, _ := write.stmt.NextSibling()
	prev, _ := write.stmt.PrevSibling()
	if !reader.Valid() || reader != next && reader != prev {
		return false
	}
	// The write's argument moves into the reading statement, so it must mean the same there.
	if write.arg != nil {
		arg, _ := write.stmt.FindNode(write.arg)
		if n.Mentions(arg, n.Assigned(reader)) || !n.isPlain(write.arg) || n.shadows(reader, arg) {
			return false
		}
	}
	_, returns := reader.Node().(*ast.ReturnStmt)
	before := reader == prev
	switch {
	case before && returns, !before && write.method == "Store":
		return false
	case write.method == "Store":
		write.method = "Swap"
	}
	write.use, write.before = read.use, before
	n.ops = slices.DeleteFunc(n.ops, func(o *op) bool { return o == read })
	return true
}

// repeats reports whether e can be reached twice while s holds the lock.
func (n *number) repeats(e ast.Expr, s *pattern.Section) bool {
	at, _ := n.Root.FindNode(e)
	for loop := range at.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		if !loop.Contains(s.Lock.Stmt) {
			return true
		}
	}
	for branch := range pattern.Nodes[*ast.BranchStmt](pattern.Function(at)) {
		if branch.Tok == token.GOTO {
			return true
		}
	}
	return false
}

// simpleStmt returns the assignment or return that always evaluates use, and calls nothing first.
func simpleStmt(use inspector.Cursor) inspector.Cursor {
	for at := use.Parent(); ; at = at.Parent() {
		switch n := at.Node().(type) {
		case *ast.AssignStmt, *ast.ReturnStmt:
			return at
		case *ast.BinaryExpr:
			if n.Op == token.LAND || n.Op == token.LOR {
				return inspector.Cursor{}
			}
		case ast.Expr:
		default:
			return inspector.Cursor{}
		}
	}
}

// isPlain reports whether e is a constant, or a local variable that may be converted or measured.
func (n *number) isPlain(e ast.Expr) bool {
	if n.Info.Types[e].Value != nil {
		return true
	}
	if call, ok := e.(*ast.CallExpr); ok && (n.Info.Types[call.Fun].IsType() || n.Info.Types[call.Fun].IsBuiltin() && n.Text(call.Fun) == "len") {
		return n.isPlain(call.Args[0])
	}
	_, ok := e.(*ast.Ident)
	return ok
}

func (n *number) shadows(stmt, arg inspector.Cursor) bool {
	for id := range pattern.Nodes[*ast.Ident](arg) {
		if slices.ContainsFunc(n.Assigned(stmt), func(v types.Object) bool { return v.Name() == id.Name }) {
			return true
		}
	}
	return false
}

func (n *number) atomic() (*pattern.Change, error) {
	name, word := "Int64", types.Int64
	switch n.v.Type().Underlying().(*types.Basic).Kind() {
	case types.Int32:
		name, word = "Int32", types.Int32
	case types.Uint32:
		name, word = "Uint32", types.Uint32
	case types.Uint64, types.Uint:
		name, word = "Uint64", types.Uint64
	}
	e, err := n.edit(types.Typ[word])
	if err = cmp.Or(err, e.Retype(n.v, "atomic."+name)); err != nil {
		return nil, err
	}
	return e.Change("replace " + n.m.Name + " with an atomic " + n.v.Name())
}

// striped returns the change to a striped counter, or nil if the number is not only counted up and read.
func (n *number) striped() *pattern.Change {
	if len(n.retries) > 0 {
		return nil
	}
	var deltas, loads []ast.Expr
	for _, o := range n.ops {
		switch {
		case o.method == "Load":
			loads = append(loads, o.name)
		case o.method == "Add" && !o.negate && !o.use.Valid():
			deltas = append(deltas, o.arg)
		default:
			return nil
		}
	}
	e, err := n.edit(n.v.Type())
	if err != nil || stripe.Declare(e, n.v, n.v.Type(), deltas, loads) != nil {
		return nil
	}
	ch, err := stripe.Finish(e, n.v, "replace "+n.m.Name+" with a counter that is striped by CPU")
	if err != nil {
		return nil
	}
	return ch
}
