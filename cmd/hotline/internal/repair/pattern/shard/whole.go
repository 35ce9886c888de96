package shard

import (
	_ "embed"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// A section that counts the map, ranges over it or uses several keys takes the locks of
// all shards. It then excludes every other section, as it did before. That is slow, so
// it must not be hot.

//go:embed shardedmap_all.go.txt
var wholeSource string

// needsAll reports why a section cannot do with the lock of one key, if it cannot.
func (s *sharder) needsAll(section *pattern.Section) error {
	for _, use := range s.uses[section] {
		if use.key == nil {
			return s.Decline(use.name.Pos(), "all the keys of %s are used at one moment", s.Name(s.v))
		}
	}
	return s.oneKey(section)
}

// lockAll rewrites a section to hold every shard.
func (s *sharder) lockAll(section *pattern.Section) error {
	flow := s.Flow(section.Func)
	for _, instr := range section.Instrs {
		// Code that is not known could take a read lock again.
		if e := flow.Effect(instr); e.Opaque != "" {
			return s.Decline(e.OpaqueAt, "code under %s %s", s.m.Name, e.Opaque)
		}
	}
	uses := s.uses[section]
	name := s.Text(uses[0].name)
	s.Replace(section.Lock.Stmt.Node(), name+".lockAll()")
	for _, unlock := range section.Unlocks {
		s.Replace(unlock.Method, name+".unlockAll")
	}
	for _, use := range uses {
		at, _ := s.Root.FindNode(use.name)
		switch n := at.Parent().Node().(type) {
		case *ast.RangeStmt:
			s.Replace(use.name, name+".all")
		case *ast.CallExpr:
			if use.key == nil {
				s.Replace(n, name+"."+s.Text(n.Fun)+"()")
				continue
			}
		}
		if use.key == nil {
			continue
		}
		if !s.readsAlike(use.key) {
			return s.Decline(use.key.Pos(), "the key %s may change while it is used", s.Text(use.key))
		}
		s.Replace(use.name, name+".part("+s.Text(use.key)+")")
	}
	return s.Needs("go1.24")
}

// readsAlike reports whether a key is a constant, or a local variable that no call can change.
func (s *sharder) readsAlike(key ast.Expr) bool {
	v, _ := s.Value(key)
	_, named := key.(*ast.Ident)
	_, inMemory := v.(*ssa.UnOp)
	return s.Info.Types[key].Value != nil || named && v != nil && !inMemory
}

// writesValues reports whether a section of one key changes what its value points to.
func (s *sharder) writesValues(keyed []*pattern.Section) bool {
	return slices.ContainsFunc(keyed, func(section *pattern.Section) bool {
		for _, instr := range section.Instrs {
			if !s.usesMap(instr) && s.Flow(section.Func).Effect(instr).Writes != 0 {
				return true
			}
		}
		return false
	})
}
