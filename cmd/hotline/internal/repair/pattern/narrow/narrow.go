// Package narrow moves work out of a critical section.
//
// It matches statements and calls that use only local variables, and memory that
// no other goroutine can reach yet. No other goroutine can tell when those run.
// They move above the Lock if they do not depend on the statements that they
// pass, or the Unlock moves above them.
//
// Work may also read memory of the caller's, but only if it is of a kind that no
// section of the mutex writes, and the section was sure to read it.
package narrow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// Pattern shortens critical sections.
var Pattern = pattern.Pattern{Name: "narrow", Find: find}

func find(p *pattern.Package) (all []pattern.Outcome) {
	for _, m := range p.HotMutexes() {
		e := p.Edit()
		var moved bool
		var obstacle error
		for _, s := range m.Sections {
			if p.HotSection(s) {
				n := &narrower{Edit: e, m: m, s: s, flow: p.Flow(s.Func)}
				moved = n.narrow() || moved
				obstacle = cmp.Or(obstacle, n.obstacle)
			}
		}
		if moved {
			all = append(all, pattern.Offer(m.Name, func() (*pattern.Change, error) { return e.Change("move work on locals out from under " + m.Name) }))
		} else if obstacle != nil {
			all = append(all, pattern.Outcome{Subject: m.Name, Err: obstacle})
		}
	}
	return all
}

type narrower struct {
	*pattern.Edit
	m        *pattern.Mutex
	s        *pattern.Section
	flow     *effect.Flow
	obstacle error // why the first piece of work stays

	passed  []piece        // what stays, so far
	unsure  bool           // one of those may leave the section, or wait
	ownVars []types.Object // declared by what has moved past such a one
}

func (n *narrower) narrow() bool {
	for branch := range pattern.Nodes[*ast.BranchStmt](pattern.Function(n.s.Lock.Stmt)) {
		if branch.Tok == token.GOTO {
			return false
		}
	}
	var body []piece
	var unlock *pattern.LockCall
	for stmt, ok := n.s.Lock.Stmt.NextSibling(); ok; stmt, ok = stmt.NextSibling() {
		i := slices.IndexFunc(n.s.Unlocks, func(c *pattern.LockCall) bool { return c.Stmt == stmt })
		if i < 0 {
			p := n.piece(stmt)
			if len(p.instrs) > 0 && !slices.ContainsFunc(p.instrs, func(instr ssa.Instruction) bool { return slices.Contains(n.s.Instrs, instr) }) {
				break // every branch of an earlier statement has unlocked
			}
			body = append(body, p)
			continue
		}
		if _, deferred := stmt.Node().(*ast.DeferStmt); !deferred || len(body) == 0 {
			unlock = n.s.Unlocks[i]
		}
		if unlock != n.s.Unlocks[i] || !n.s.Deferred {
			break
		}
	}
	kept := n.unlockEarly(body, unlock)
	return n.lockLate(body[:kept]) || kept < len(body)
}

// unlockEarly moves the Unlock above the local work that ends the section, and
// returns how many statements are left under the lock.
func (n *narrower) unlockEarly(body []piece, unlock *pattern.LockCall) int {
	if unlock == nil {
		return len(body)
	}
	_, deferred := unlock.Stmt.Node().(*ast.DeferStmt)
	if deferred != n.s.Deferred || !n.Steady(unlock.Method, n.s) {
		return len(body)
	}
	kept := len(body)
	for kept > 0 && body[kept-1].isLocal() && (deferred || !body[kept-1].leaves) && !body[kept-1].unlocks {
		kept--
	}
	if kept == 0 || !slices.ContainsFunc(body[kept:], func(p piece) bool { return p.costly }) {
		return len(body)
	}
	// Without the defer, nothing may skip the Unlock: no return, and no panic.
	if deferred && (unlock.Stmt.Parent().Parent() != pattern.Function(unlock.Stmt) ||
		slices.ContainsFunc(body[:kept], func(p piece) bool { return p.leaves || p.Risky })) {
		return len(body)
	}
	pos, _, ok := n.Extent(body[kept].Node())
	from, to, alone := n.Extent(unlock.Stmt.Node())
	if !ok || !alone {
		return len(body)
	}
	n.Insert(pos, strings.Replace(n.Between(from, to), "defer "+n.Text(unlock.Method), n.Text(unlock.Method), 1))
	n.Span(from, to, "")
	return kept
}

// lockLate moves work above the Lock, and reports whether there was any.
func (n *narrower) lockLate(body []piece) bool {
	above, _, ok := n.Extent(n.s.Lock.Stmt.Node())
	if !ok {
		return false
	}
	var waiting []piece // cheap statements, which move only if later work does
	moved := false
	flush := func() {
		for _, p := range waiting {
			pos, end, _ := n.Extent(p.Node())
			n.Insert(above, n.Between(pos, end))
			n.Span(pos, end, "")
		}
		waiting, moved = nil, true
	}
	var names []string
	for _, p := range body {
		err := n.movable(p)
		_, last := p.Node().(*ast.ReturnStmt)
		if _, _, alone := n.Extent(p.Node()); alone && !last && err == nil {
			if waiting = append(waiting, p); p.costly {
				flush()
			}
			if n.unsure {
				n.ownVars = append(n.ownVars, n.declaredBy(p.Cursor)...)
			}
			continue
		}
		if p.costly {
			n.obstacle = cmp.Or(n.obstacle, err)
		}
		for _, call := range n.movableCalls(p) {
			flush()
			name := n.Fresh(pattern.Enclosing(p.Cursor), nameFor(call))
			for slices.Contains(names, name) {
				name = n.Fresh(pattern.Enclosing(p.Cursor), name+"2")
			}
			names = append(names, name)
			n.Insert(above, n.Indent(n.s.Pos())+name+" := "+n.Text(call)+"\n")
			n.Replace(call, name)
		}
		n.passed, n.unsure = append(n.passed, p), n.unsure || p.leaves || p.loops || p.Opaque != ""
	}
	return moved
}

// nameFor suggests a name for the result of a call.
func nameFor(call *ast.CallExpr) string {
	name := types.ExprString(call.Fun)
	name = name[strings.LastIndex(name, ".")+1:]
	switch {
	case strings.HasPrefix(name, "Sprint"), strings.HasPrefix(strings.ToLower(name), "format"):
		return "text"
	case strings.Contains(strings.ToLower(name), "sum"):
		return "sum"
	case name != "" && unicode.IsLower(rune(name[0])) && token.IsIdentifier(name):
		return name + "Result"
	}
	return "value"
}

// movable reports an error unless p can run before the Lock and all that has been passed.
func (n *narrower) movable(p piece) error {
	switch {
	case p.Opaque != "":
		return n.Decline(p.OpaqueAt, "the work under %s %s, which may need the lock", n.m.Name, p.Opaque)
	case p.Writes != 0:
		return n.Decline(p.WriteAt, "the work under %s writes to shared memory", n.m.Name)
	case p.Reads != 0 && (n.unsure || p.Reads&n.written() != 0):
		return n.Decline(p.ReadAt, "the work under %s reads memory that the lock may guard", n.m.Name)
	case p.Clock:
		return n.Decline(p.Node().Pos(), "the work under %s reads the clock, and the lock keeps those readings in order", n.m.Name)
	case p.unlocks, p.leaves && (!n.s.Deferred || len(n.passed) > 0 || p.branches), (p.Risky || p.loops) && len(n.passed) > 0:
		return n.Decline(p.Node().Pos(), "the work under %s may return or panic, so it must keep its place", n.m.Name)
	}
	depends := n.Decline(p.Node().Pos(), "the work under %s depends on what the section does before it", n.m.Name)
	assigned := n.Assigned(p.Cursor)
	fixed := []inspector.Cursor{n.s.Lock.Stmt}
	for _, other := range n.passed {
		if n.Mentions(p.Cursor, slices.Concat(n.Assigned(other.Cursor), n.declaredBy(other.Cursor))) || n.conflict(p, other) {
			return depends
		}
		fixed = append(fixed, other.Cursor)
	}
	for _, other := range fixed {
		for id := range pattern.Nodes[*ast.Ident](other) {
			if obj := n.Info.ObjectOf(id); obj != nil && obj.Parent() != nil &&
				slices.ContainsFunc(slices.Concat(assigned, n.declaredBy(p.Cursor)), func(v types.Object) bool { return v.Name() == id.Name }) {
				return depends
			}
		}
	}
	// If the section may end first, the work must leave no trace then.
	own := slices.Concat(n.ownVars, n.declaredBy(p.Cursor))
	for id := range pattern.Nodes[*ast.Ident](p.Cursor) {
		v, ok := n.Info.Uses[id].(*types.Var)
		if ok && n.unsure && !v.IsField() && !slices.Contains(own, types.Object(v)) && (slices.Contains(assigned, types.Object(v)) || p.mutates && effect.Points(v.Type())) {
			return depends
		}
	}
	return nil
}

// written returns the kinds of shared memory that code under the mutex may write.
func (n *narrower) written() (k effect.Kinds) {
	if n.m.Closed() != nil {
		return ^k
	}
	for _, s := range n.m.Sections {
		for _, instr := range s.Instrs {
			e := n.Flow(s.Func).Effect(instr)
			if e.Opaque != "" {
				return ^effect.Kinds(0)
			}
			k |= e.Writes
		}
	}
	return k
}

// movableCalls returns the calls that can be taken out of a statement that stays.
func (n *narrower) movableCalls(stmt piece) (calls []*ast.CallExpr) {
	switch stmt.Node().(type) {
	case *ast.AssignStmt, *ast.ReturnStmt, *ast.ExprStmt:
	default:
		return nil
	}
	stmt.Inspect(nil, func(at inspector.Cursor) bool {
		switch e := at.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.BinaryExpr:
			return e.Op != token.LAND && e.Op != token.LOR
		case *ast.CallExpr:
			_, tuple := n.Info.TypeOf(e).(*types.Tuple)
			_, whole := at.Parent().Node().(*ast.ExprStmt)
			if tuple || whole || !n.isWork(e) {
				break
			}
			p := n.piece(at)
			if rest := stmt.without(p); n.movable(p) == nil && len(n.Assigned(at)) == 0 && !n.conflict(p, rest) && (!p.Risky && p.Reads == 0 || !n.callsOut(rest)) {
				calls = append(calls, e)
				return false
			}
		}
		return true
	})
	return calls
}
