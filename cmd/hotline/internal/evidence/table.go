package evidence

import (
	"maps"
	"slices"
	"strings"
)

// A Table looks functions up by name or prefix.
type Table[T comparable] struct {
	exact, prefixes map[string]T
	lengths         []int // of the prefixes, the longest first
}

func newTable[T comparable](lists map[T]string) *Table[T] {
	t := &Table[T]{exact: map[string]T{}, prefixes: map[string]T{}}
	for value, names := range lists {
		for name := range strings.FieldsSeq(names) {
			if c, ok := strings.CutPrefix(name, "[C]"); ok {
				name = ForeignPrefix + c
			} else if name[0] == '(' || !strings.Contains(name, ".") {
				name = "runtime." + name
			}
			if prefix, ok := strings.CutSuffix(name, "*"); ok {
				t.prefixes[prefix], t.lengths = value, append(t.lengths, len(prefix))
			} else {
				t.exact[name] = value
			}
		}
	}
	slices.Sort(t.lengths)
	t.lengths = slices.Compact(t.lengths)
	slices.Reverse(t.lengths)
	return t
}

// Lookup returns the value of the longest entry that matches a function.
func (t *Table[T]) Lookup(function string) (T, bool) {
	value, ok := t.exact[function]
	for i := 0; !ok && i < len(t.lengths); i++ {
		if n := t.lengths[i]; n <= len(function) {
			value, ok = t.prefixes[function[:n]]
		}
	}
	return value, ok
}

// Get is Lookup, with the zero value for a function that is not listed.
func (t *Table[T]) Get(function string) T {
	value, _ := t.Lookup(function)
	return value
}

// Entries returns the table's names and prefixes, for checking against a release of Go.
func (t *Table[T]) Entries() (names, prefixes []string) {
	return slices.Sorted(maps.Keys(t.exact)), slices.Sorted(maps.Keys(t.prefixes))
}

// WaitReason returns the reason why a goroutine with this stack is asleep, or
// "" if the stack does not tell.
func (s *Symbols) WaitReason(id StackID) string {
	reason := ""
	for f := range s.Stack(id) {
		if !IsPrimitive(f.ImportPath()) {
			break
		}
		// An RWMutex waits in its Mutex, so the outer call is the one to name.
		if r, ok := ReasonOf.Lookup(f.Function); ok && (reason == "" || reason == ReasonMutex && r == ReasonWriteLock) {
			reason = r
		}
	}
	return reason
}

// Has reports whether some function in a stack has a trait.
func (s *Symbols) Has(id StackID, trait Trait) bool {
	_, ok := s.Find(id, func(f Frame) bool { return TraitOf.Get(f.Function) == trait })
	return ok
}
