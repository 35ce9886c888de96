// Package readlock lets sections that only read share their mutex.
//
// It matches a section that, with all that it calls, writes nothing that another
// goroutine can reach, and neither blocks nor locks. Two such sections give the
// same results side by side as one after the other, and each still excludes every
// writer. Because it takes no lock, it cannot wait behind a writer while it holds
// a read lock.
package readlock

import (
	"cmp"
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// Pattern turns locks into read locks.
var Pattern = pattern.Pattern{Name: "readlock", Find: find}

func find(p *pattern.Package) (all []pattern.Outcome) {
	for _, m := range p.HotMutexes() {
		if m.Closed() != nil || slices.ContainsFunc(m.Sections, func(s *pattern.Section) bool { return !s.Shared() && p.HotSection(s) }) {
			all = append(all, pattern.Offer(m.Name, func() (*pattern.Change, error) { return plan(p, m) }))
		}
	}
	return all
}

func plan(p *pattern.Package, m *pattern.Mutex) (*pattern.Change, error) {
	if err := m.Closed(); err != nil {
		return nil, err
	}
	e := p.Edit()
	var obstacle error
	hot := false
	for _, s := range m.Sections {
		err := onlyReads(p, m, s)
		switch {
		case s.Shared() && err != nil:
			// Code that writes under the read lock relies on Lock to stop it.
			return nil, err
		case s.Shared():
		case err == nil:
			hot = hot || p.HotSection(s)
			e.Replace(s.Lock.Method.Sel, "RLock")
			for _, unlock := range s.Unlocks {
				e.Replace(unlock.Method.Sel, "RUnlock")
			}
		case p.HotSection(s):
			obstacle = cmp.Or(obstacle, err)
		}
	}
	if !hot {
		return nil, obstacle
	}
	title := "take " + m.Name + " as a read lock where it is only read"
	if types.Unalias(m.Var.Type()).(*types.Named).Obj().Name() == "RWMutex" {
		return e.Change(title)
	}
	if err := cmp.Or(e.Retype(m.Var, "sync.RWMutex"), p.Retypable(m.Var)); err != nil {
		return nil, err
	}
	ch, err := e.Change(title)
	if err == nil {
		p.Grows(ch, m.Var, 16)
	}
	return ch, err
}

func onlyReads(p *pattern.Package, m *pattern.Mutex, s *pattern.Section) error {
	reads := s.Shared()
	flow := p.Flow(s.Func)
	for _, instr := range s.Instrs {
		switch e := flow.Effect(instr); {
		case e.Opaque != "":
			return p.Decline(e.OpaqueAt, "code under %s %s, which may write or wait", m.Name, e.Opaque)
		case e.Writes != 0:
			return p.Decline(e.WriteAt, "code under %s writes to shared memory", m.Name)
		default:
			reads = reads || e.Reads != 0
		}
	}
	if !reads {
		return p.Decline(s.Pos(), "code under %s reads nothing shared, so the lock may be there to make others wait", m.Name)
	}
	return nil
}
