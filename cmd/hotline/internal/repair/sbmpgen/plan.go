package sbmpgen

import (
	"errors"
	"fmt"
	"go/types"
)

// maxExpansion is how many times its least size on the wire a slice's element
// may take in memory. It bounds what a message can make its decoder allocate.
const maxExpansion = 32

// A step pairs a value on the wire with its place in the struct. Structs are
// flattened into the steps of their fields.
type step struct {
	from *layout // on the wire; nil for a field that this version lacks
	to   *layout // in the struct; nil for a field that the struct has lost
	expr string  // the Go expression for to
	path string  // for messages

	index string // for an array or slice, its loop variable
	body  []step // and the steps of one element
}

// A planner matches one version's layout with the struct.
type planner struct {
	version uint16
	dropped []string // the paths of fields that the struct has lost
	errs    []error
}

// plan returns the steps that decode version v into the struct now, and the
// fields that they skip.
func plan(typeName string, v version, now *layout) (steps []step, dropped []string, err error) {
	p := planner{version: v.Number}
	steps = p.steps(step{from: v.layout(), to: now, expr: "v", path: typeName}, 0)
	return steps, p.dropped, errors.Join(p.errs...)
}

// steps expands s, which is inside depth loops.
func (p *planner) steps(s step, depth int) []step {
	if s.to != nil && s.from.isText() && s.to.isText() {
		s.from = s.to
	}
	if s.to != nil && !convertible(s.from, s.to) {
		p.errs = append(p.errs, fmt.Errorf("%s was %v in version %d, which cannot be read as %v; give the field a new name, "+
			"and the old value is skipped", s.path, s.from, p.version, s.to))
		return nil
	}
	switch s.from.Kind {
	case kindStruct:
		return p.fields(s, depth)
	case kindArray, kindSlice:
		s.index = loopVariable(depth)
		elem := step{from: s.from.Elem, expr: s.expr + "[" + s.index + "]", path: s.path + "[i]"}
		if s.to != nil {
			elem.to = s.to.Elem
			p.checkExpansion(s)
		}
		s.body = p.steps(elem, depth+1)
		if s.from.Kind == kindArray && (s.from.Len == 0 || len(s.body) == 0) {
			return nil
		}
	}
	return []step{s}
}

func (p *planner) fields(s step, depth int) (steps []step) {
	for _, f := range s.from.Fields {
		field := step{from: f, path: s.path + "." + f.Name}
		if s.to != nil {
			if field.to = s.to.field(f.Name); field.to != nil {
				field.expr, field.path = s.expr+"."+field.to.goName, s.path+"."+field.to.goName
			} else {
				p.dropped = append(p.dropped, field.path)
			}
		}
		steps = append(steps, p.steps(field, depth)...)
	}
	if s.to != nil {
		for _, f := range s.to.Fields {
			if s.from.field(f.Name) == nil {
				steps = append(steps, step{to: f, expr: s.expr + "." + f.goName})
			}
		}
	}
	return steps
}

func (p *planner) checkExpansion(s step) {
	if s.from.Kind != kindSlice {
		return
	}
	onWire, inMemory := s.from.Elem.minSize(), types.SizesFor("gc", "amd64").Sizeof(s.to.Elem.goType)
	if inMemory < 0 || inMemory > maxExpansion*onWire {
		p.errs = append(p.errs, fmt.Errorf("an element of %s can take %d bytes in version %d and takes %d in memory, "+
			"so a small message could allocate over %d times its size; shrink the element, or give the field a new name",
			s.path, onWire, p.version, inMemory, maxExpansion))
	}
}

// convertible reports whether to can hold every value of from, elements and
// fields aside.
func convertible(from, to *layout) bool {
	if !from.isScalar() || !to.isScalar() {
		return from.Kind == to.Kind && (from.Kind != kindArray || from.Len == to.Len)
	}
	a, b := scalars[from.Kind], scalars[to.Kind]
	return a.class == b.class && a.size <= b.size || a.class == unsigned && b.class == signed && a.size < b.size
}

func loopVariable(depth int) string {
	if depth < 3 {
		return string("ijk"[depth])
	}
	return fmt.Sprint("i", depth)
}

// bulk reports whether s is an array or slice whose memory is its encoding, byte
// order aside.
func (s step) bulk() bool {
	if s.to == nil || s.index == "" || s.from.Elem.Kind != s.to.Elem.Kind {
		return false
	}
	class := scalars[s.to.Elem.Kind].class
	return (class == signed || class == unsigned || class == float) && !s.to.Elem.isWord()
}

// fixed reports whether the steps always take the same number of bytes.
func fixed(steps []step) bool {
	for _, s := range steps {
		if s.counted() || !fixed(s.body) {
			return false
		}
	}
	return true
}

// counted reports whether s starts with a count.
func (s step) counted() bool {
	return s.from != nil && (s.from.Kind == kindString || s.from.Kind == kindSlice)
}

// A block is a run of bytes that one bounds check covers, and what follows it.
type block struct {
	size   int64
	values []placed // scalars, bulk arrays, and absent fields
	tail   *step    // a string, slice or other array; its count, if any, ends the run
	last   string   // the path of the last thing in the run
}

type placed struct {
	step
	offset int64
}

func blocks(steps []step) (list []block) {
	var b block
	for _, s := range steps {
		switch {
		case s.from == nil:
			b.values = append(b.values, placed{step: s})
		case s.from.isScalar() || s.from.Kind == kindArray && s.bulk():
			b.values = append(b.values, placed{s, b.size})
			b.size, b.last = b.size+s.from.minSize(), s.path
		default:
			if s.counted() {
				b.size, b.last = b.size+countSize, s.path
			}
			b.tail = &s
			list, b = append(list, b), block{}
		}
	}
	if len(b.values) > 0 {
		list = append(list, b)
	}
	return list
}
