package pattern

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// A Mutex is a field or package-level variable that is locked.
type Mutex struct {
	Var      *types.Var
	Name     string
	Sections []*Section
	// Unseen says why other code may lock it too, if any may.
	Unseen error
	// Irregular says why Sections are not all the code that runs under it, if they are not.
	Irregular error

	calls []*LockCall
}

// A LockCall is a call of one of a mutex's methods.
type LockCall struct {
	Stmt   inspector.Cursor
	Method *ast.SelectorExpr
	Base   string // the struct that has the mutex, as it is written

	call *ast.CallExpr
}

// A Section is the code between a call of Lock or RLock and the calls that undo it, all in one function.
type Section struct {
	Lock     *LockCall
	Unlocks  []*LockCall
	Deferred bool
	Func     *ssa.Function
	Instrs   []ssa.Instruction
}

// Shared reports whether the section holds a read lock.
func (s *Section) Shared() bool { return s.Lock.Method.Sel.Name == "RLock" }

// Pos returns the position of the call that locks.
func (s *Section) Pos() token.Pos { return s.Lock.call.Lparen }

// Has reports whether the variable that e names is used inside the section.
func (s *Section) Has(e ast.Node) bool {
	return slices.ContainsFunc(s.Instrs, func(instr ssa.Instruction) bool {
		ref, ok := instr.(*ssa.DebugRef)
		return ok && ref.Expr.End() == e.End() && ref.Expr.Pos() >= e.Pos()
	})
}

// HotSection reports whether time is lost in the section, or in waiting for it.
func (p *Package) HotSection(s *Section) bool {
	return !p.inTest(s.Pos()) && (p.Hot(s.Pos()) ||
		slices.ContainsFunc(s.Unlocks, func(c *LockCall) bool { return p.Hot(c.call.Lparen) }) ||
		slices.ContainsFunc(s.Instrs, func(instr ssa.Instruction) bool { return instr.Pos().IsValid() && p.Hot(instr.Pos()) }))
}

func isMutex(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == "sync" && strings.HasSuffix(named.Obj().Name(), "Mutex")
}

// HotMutexes returns the mutexes that are locked or unlocked on a hot line.
func (p *Package) HotMutexes() []*Mutex {
	if p.mutexes == nil {
		p.findMutexes()
	}
	return slices.DeleteFunc(slices.Clone(p.mutexes), func(m *Mutex) bool {
		return !slices.ContainsFunc(m.calls, func(c *LockCall) bool { return p.Wanted(c.call.Lparen) }) && !slices.ContainsFunc(m.Sections, p.HotSection)
	})
}

func (p *Package) findMutexes() {
	byVar := map[*types.Var]*Mutex{}
	receivers := map[ast.Node]bool{}
	for sel, at := range Nodes[*ast.SelectorExpr](p.Root) {
		v, base := p.mutexOf(sel)
		if v == nil {
			continue
		}
		m := byVar[v]
		if m == nil {
			m = &Mutex{Var: v, Name: p.Name(v)}
			byVar[v], p.mutexes = m, append(p.mutexes, m)
		}
		receivers[ast.Unparen(sel.X)] = true
		call, ok := at.Parent().Node().(*ast.CallExpr)
		if name := sel.Sel.Name; !ok || call.Fun != sel || !slices.Contains([]string{"Lock", "Unlock", "RLock", "RUnlock"}, name) {
			m.Unseen = cmp.Or(m.Unseen, p.Decline(sel.Pos(), "%s is used through %s", m.Name, name))
			continue
		}
		m.calls = append(m.calls, &LockCall{at.Parent().Parent(), sel, base, call})
	}
	callers := map[token.Pos]*ssa.Function{}
	for instr := range Instructions(p.Funcs...) {
		if call, ok := instr.(ssa.CallInstruction); ok {
			callers[call.Common().Pos()] = instr.Parent()
		}
	}
	for _, m := range p.mutexes {
		m.Unseen = cmp.Or(m.Unseen, p.unseen(m, receivers))
		var done []*ssa.Function
		for _, c := range m.calls {
			if fn := callers[c.call.Lparen]; fn == nil {
				m.Irregular = cmp.Or(m.Irregular, p.Decline(c.call.Pos(), "%s is used in code that cannot run", m.Name))
			} else if !slices.Contains(done, fn) {
				done = append(done, fn)
				sections, err := p.sections(m, fn)
				m.Sections, m.Irregular = append(m.Sections, sections...), cmp.Or(m.Irregular, err)
			}
		}
	}
}

// mutexOf returns the variable whose method sel selects, if that is a mutex, and the struct that has it.
func (p *Package) mutexOf(sel *ast.SelectorExpr) (v *types.Var, base string) {
	s := p.Info.Selections[sel]
	if s == nil || s.Kind() == types.FieldVal || !isMutex(Deref(s.Obj().(*types.Func).Signature().Recv().Type())) {
		return nil, ""
	}
	if len(s.Index()) == 1 {
		return p.VarOf(sel.X), p.Base(sel.X)
	}
	t := s.Recv()
	for _, i := range s.Index()[:len(s.Index())-1] {
		v = Deref(t).Underlying().(*types.Struct).Field(i)
		t = v.Type()
	}
	if v.Pkg() != p.Types {
		return nil, ""
	}
	return v.Origin(), p.Text(sel.X)
}

// Base returns the text of x in x.f, or "" for a plain name.
func (p *Package) Base(e ast.Expr) string {
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		return p.Text(sel.X)
	}
	return ""
}

func (p *Package) unseen(m *Mutex, receivers map[ast.Node]bool) error {
	if !isMutex(m.Var.Type()) {
		return p.Decline(m.Var.Pos(), "%s is a pointer, so others may share the lock", m.Name)
	}
	for _, use := range p.Uses(m.Var) {
		if !receivers[use.Node()] {
			return p.Decline(use.Node().Pos(), "%s is handed to other code, or assigned", m.Name)
		}
	}
	if m.Var.Embedded() {
		return p.confined(m.Var)
	}
	return p.Private(m.Var)
}

// sections follows every path through fn. On all of them, each instruction must
// be outside the lock, or else under the same call of Lock.
func (p *Package) sections(m *Mutex, fn *ssa.Function) ([]*Section, error) {
	type state struct {
		in       *Section
		deferred bool
	}
	var all []*Section
	entered := map[*ssa.BasicBlock]state{fn.Blocks[0]: {}}
	for work := fn.Blocks[:1:1]; len(work) > 0; work = work[1:] {
		b := work[0]
		now := entered[b]
		for _, instr := range b.Instrs {
			var c *LockCall
			if call, ok := instr.(ssa.CallInstruction); ok {
				if i := slices.IndexFunc(m.calls, func(c *LockCall) bool { return c.call.Lparen == call.Common().Pos() }); i >= 0 {
					c = m.calls[i]
				}
			}
			_, plain := instr.(*ssa.Call)
			_, defers := instr.(*ssa.Defer)
			_, returns := instr.(*ssa.Return)
			switch {
			case returns && now.in != nil && !now.deferred:
				return nil, p.Decline(now.in.Pos(), "%s is still held when %s returns", m.Name, fn.Name())
			case c == nil:
				if now.in != nil {
					now.in.Instrs = append(now.in.Instrs, instr)
				}
			case !InList(c.Stmt):
				return nil, p.Decline(c.call.Pos(), "%s is locked or unlocked inside another statement", m.Name)
			case strings.HasSuffix(c.Method.Sel.Name, "Lock"):
				if now.in != nil || !plain {
					return nil, p.Decline(c.call.Pos(), "%s is locked while one is held, or by a deferred call", m.Name)
				}
				now.in = &Section{Lock: c, Func: fn}
				all = append(all, now.in)
			case now.in == nil || now.deferred || !plain && !defers || c.Base != now.in.Lock.Base || now.in.Shared() != (c.Method.Sel.Name == "RUnlock"):
				return nil, p.Decline(c.call.Pos(), "%s is unlocked away from where it is locked", m.Name)
			default:
				now.in.Unlocks = append(now.in.Unlocks, c)
				if defers {
					now.in.Deferred, now.deferred = true, true
				} else {
					now.in = nil
				}
			}
		}
		for _, next := range b.Succs {
			if before, ok := entered[next]; !ok {
				entered[next], work = now, append(work, next)
			} else if before != now {
				return nil, p.Decline(cmp.Or(now.in, before.in).Pos(), "%s is held on only some paths through %s", m.Name, fn.Name())
			}
		}
	}
	if len(all) > 0 && p.Varies(fn) {
		return nil, p.Decline(fn.Pos(), "%s is not the same in every build", fn.Name())
	}
	for _, s := range all {
		// The body of a loop over a function is made into one, but its deferred calls wait for the real one.
		if len(s.Unlocks) == 0 || s.Deferred && fn.Synthetic != "" {
			return nil, p.Decline(s.Pos(), "%s is not unlocked where it is locked", m.Name)
		}
	}
	return all, nil
}

// InList reports whether a statement is one of a block's or a case's.
func InList(stmt inspector.Cursor) bool {
	switch parent := stmt.Parent().Node().(type) {
	case *ast.BlockStmt, *ast.CaseClause:
		return true
	case *ast.CommClause:
		return parent.Comm != stmt.Node()
	}
	return false
}

// Closed reports an error unless the mutex's sections are all the code that ever holds it.
func (m *Mutex) Closed() error { return cmp.Or(m.Unseen, m.Irregular) }

// Guarded returns the first variable, of a type that is accepts, that a section of m uses and
// that can change. It must be a field beside m, or like m a package-level variable.
func (p *Package) Guarded(m *Mutex, is func(types.Type) bool) *types.Var {
	for _, s := range m.Sections {
		for _, instr := range s.Instrs {
			for _, operand := range instr.Operands(nil) {
				v := VarAt(*operand)
				if v == nil || v.Pkg() != p.Types || v.IsField() != m.Var.IsField() || !is(v.Type()) {
					continue
				}
				if _, isMap := v.Type().Underlying().(*types.Map); !isMap && p.fixed(*operand) {
					continue
				}
				if !v.IsField() || p.Declaration(v).Parent() == p.Declaration(m.Var).Parent() {
					return v
				}
			}
		}
	}
	return nil
}

// OnlyLocal reports an error if s does anything that another goroutine could notice
// or affect, other than in the instructions that excused accepts.
func (p *Package) OnlyLocal(m *Mutex, s *Section, excused func(ssa.Instruction) bool) error {
	flow := p.Flow(s.Func)
	for _, instr := range s.Instrs {
		switch e := flow.Effect(instr); {
		case excused(instr):
		case e.Opaque != "":
			return p.Decline(e.OpaqueAt, "code under %s %s", m.Name, e.Opaque)
		case e.Writes != 0:
			return p.Decline(e.WriteAt, "%s also guards another write", m.Name)
		case e.Reads != 0:
			return p.Decline(e.ReadAt, "%s also guards another read", m.Name)
		case e.Clock:
			return p.Decline(effect.Pos(instr), "%s also orders readings of the clock", m.Name)
		}
	}
	return nil
}

// IsLoad reports whether instr is a plain read of a variable. If no section writes that
// variable, then the mutex does not guard it.
func IsLoad(instr ssa.Instruction) bool {
	load, ok := instr.(*ssa.UnOp)
	return ok && load.Op == token.MUL
}

// Touches reports whether instr loads or stores v itself.
func Touches(instr ssa.Instruction, v *types.Var) bool {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return instr.Op == token.MUL && VarAt(instr.X) == v
	case *ssa.Store:
		return VarAt(instr.Addr) == v
	}
	return false
}
