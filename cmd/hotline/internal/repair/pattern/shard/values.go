package shard

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

func (s *sharder) isMap(v ssa.Value) bool {
	load, ok := v.(*ssa.UnOp)
	return ok && pattern.Touches(load, s.v)
}

// target returns the map or the address that instr reads or writes, or nil.
func target(instr ssa.Instruction) ssa.Value {
	switch instr := instr.(type) {
	case *ssa.Lookup:
		return instr.X
	case *ssa.MapUpdate:
		return instr.Map
	case *ssa.UnOp:
		return instr.X
	case *ssa.Store:
		return instr.Addr
	case *ssa.Call:
		switch builtin(instr) {
		case "append":
			if _, listed := effect.Elements(instr.Call.Args[1]); listed {
				return instr.Call.Args[0]
			}
		case "delete", "len":
			return instr.Call.Args[0]
		}
	}
	return nil
}

func builtin(call *ssa.Call) string {
	if b, ok := call.Call.Value.(*ssa.Builtin); ok {
		return b.Name()
	}
	return ""
}

func (s *sharder) usesMap(instr ssa.Instruction) bool {
	return pattern.Touches(instr, s.v) || s.isMap(target(instr))
}

// usesValue reports whether instr uses only what the value under the section's key points to.
func (s *sharder) usesValue(section *pattern.Section, instr ssa.Instruction) bool {
	return s.isValue(section, target(instr), nil)
}

// ownsValues reports whether no two keys can have values that point to the same memory.
// A section that uses many keys could give them all one value.
func (s *sharder) ownsValues(whole []*pattern.Section) bool {
	for _, section := range s.m.Sections {
		for _, instr := range section.Instrs {
			if update, ok := instr.(*ssa.MapUpdate); ok && s.isMap(update.Map) && (slices.Contains(whole, section) || !s.isValue(section, update.Value, nil)) {
				return false
			}
		}
	}
	return true
}

// isValue reports whether v can point only into memory that section has allocated, or has found under its key.
func (s *sharder) isValue(section *pattern.Section, v ssa.Value, open []ssa.Value) bool {
	if _, ok := v.(*ssa.Const); ok || slices.Contains(open, v) {
		return true
	}
	if instr, ok := v.(ssa.Instruction); !ok || !slices.Contains(section.Instrs, instr) {
		return false
	}
	from := func(others ...ssa.Value) bool {
		return !slices.ContainsFunc(others, func(other ssa.Value) bool { return !s.isValue(section, other, append(open, v)) })
	}
	switch v := v.(type) {
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap:
		return true
	case *ssa.Lookup:
		return s.isMap(v.X)
	case *ssa.Extract:
		return from(v.Tuple)
	case *ssa.FieldAddr:
		return from(v.X)
	case *ssa.IndexAddr:
		return from(v.X)
	case *ssa.Slice:
		return from(v.X)
	case *ssa.Phi:
		return from(v.Edges...)
	case *ssa.Call:
		return builtin(v) == "append" && from(v.Call.Args[0])
	}
	return false
}
