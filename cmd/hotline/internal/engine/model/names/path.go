package names

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Place is a byte of a heap object or a global. The zero Place is unknown.
type Place struct {
	Lock      bool // it is known to be a lock
	Heap      bool
	Variable  string         // a global's symbol
	Type      *eventlog.Type // of the object or of its elements; nil if unknown
	Allocated uint32         // the stack that allocated a heap object
	Used      uint32         // a stack that accesses the byte
	Size      int64          // of the object
	Offset    int64          // of the byte
	Opaque    bool           // the object has no parts that source code can name
}

// Object describes the place's object, given where in a line the place lies.
func (p *Place) Object(offsetInLine int) evidence.Object {
	o := evidence.Object{Storage: evidence.Global, Start: int64(offsetInLine) - p.Offset, Size: p.Size}
	switch {
	case p.Size == 0:
		return evidence.Object{}
	case p.Heap:
		o.Storage = evidence.Heap
	}
	return o
}

// Unpack returns the variable that holds the size bytes at p, if the compiler combined several
// variables into p's object.
func (n *Namer) Unpack(p Place, size int) Place {
	if n.isPack(p) {
		p.Size, p.Offset, p.Opaque = int64(size), 0, true
	}
	return p
}

func (n *Namer) isPack(p Place) bool {
	const maxPack = 16
	return p.Heap && p.Type == nil && p.Size <= maxPack && n.allocator(p.Allocated) == makesValue
}

// whole returns the type of the entire object.
func (p *Place) whole() *eventlog.Type {
	switch {
	case p.Type == nil || p.Opaque:
		return nil
	case p.Type.Size > 0 && p.Size > p.Type.Size:
		return &eventlog.Type{Name: "[]" + p.Type.Name, Kind: reflect.Array, Size: p.Size, Elem: p.Type}
	}
	return p.Type
}

// Fold returns the offset that the size bytes at p would have if they began in
// the first element of every array that holds them all.
func (p *Place) Fold(size int64) int64 {
	t, offset := p.whole(), p.Offset
	if t == nil && offset >= 0 && offset+size <= p.Size {
		return offset % size
	}
	var base int64
	for t != nil && offset >= 0 && offset+size <= t.Size {
		inner, start, _ := part(t, offset)
		if inner == nil {
			break
		}
		if t.Kind != reflect.Array {
			base += start
		}
		t, offset = inner, offset-start
	}
	return base + offset
}

// part returns the field or element of t that holds an offset, and where it starts.
func part(t *eventlog.Type, offset int64) (inner *eventlog.Type, start int64, field string) {
	if t.Elem != nil && t.Elem.Size > 0 {
		return t.Elem, offset - offset%t.Elem.Size, ""
	}
	for _, f := range t.Fields {
		if f.Offset <= offset && offset < f.Offset+f.Type.Size {
			return f.Type, f.Offset, f.Name
		}
	}
	return nil, 0, ""
}

// Path returns the path to a place, given the pointers to its object, the
// likeliest first, and where in a line the place lies.
func (n *Namer) Path(p Place, holders []Place, offsetInLine int) evidence.Path {
	if p.Size == 0 {
		return nil
	}
	start := int64(offsetInLine) - p.Offset
	root := evidence.Step{Kind: evidence.Pointee, Size: p.Size, Start: start, Placed: true}
	if t := p.whole(); t != nil {
		root.Type = n.qualified(t)
	}
	var origin evidence.Path
	if p.Heap {
		origin = n.origin(p, holders)
	} else {
		root.Kind = evidence.Variable
		root.Package, root.Name = evidence.SplitSymbol(p.Variable)
	}
	return slices.Concat(origin, evidence.Path{root}, n.within(p, start))
}

// within returns the steps from an object that starts at start to the place.
func (n *Namer) within(p Place, start int64) evidence.Path {
	if p.Type == nil && !p.Opaque && p.Heap {
		// The runtime gives no type for arrays without pointers that append makes.
		return evidence.Path{{Kind: evidence.Element, Start: start + p.Offset, Placed: true}}
	}
	var path evidence.Path
	for t, offset := p.whole(), p.Offset; t != nil && (t.Package == "" || !evidence.IsPrimitive(t.Package)); {
		inner, at, field := part(t, offset)
		if inner == nil {
			break
		}
		start, offset = start+at, offset-at
		step := evidence.Step{Kind: evidence.Element, Type: n.qualified(inner), Size: inner.Size, Start: start, Placed: true}
		if t.Kind == reflect.Struct {
			step.Kind, step.Name, step.Offset = evidence.Field, field, at
			if t.Package != "" {
				_, step.Owner = evidence.SplitSymbol(n.qualified(t))
				step.Package = t.Package
			}
		}
		// A type that reflect made is a frame around the user's, as in cacheline.New.
		if framed := t.Name == "" && (t.Kind == reflect.Struct || t.Size == inner.Size); !framed {
			path = append(path, step)
		}
		t = inner
	}
	return path
}

// qualified returns a type's name with its package's import path.
func (n *Namer) qualified(t *eventlog.Type) string {
	if t.Package == "" || strings.HasPrefix(t.Name, t.Package+".") {
		return t.Name
	}
	pkg, name, ok := strings.Cut(t.Name, ".")
	if !ok {
		return t.Name
	}
	n.notePackage(t.Package, pkg)
	return evidence.JoinSymbol(t.Package, name)
}

// origin returns the path to a pointer to p's object.
func (n *Namer) origin(p Place, holders []Place) evidence.Path {
	written := n.assignedTo(p)
	if len(written) > 0 && written[0].Kind != evidence.Local {
		return written
	}
	var local evidence.Path
	for _, h := range holders {
		path := n.Path(h, nil, 0)
		for i := range path {
			path[i].Start, path[i].Placed = 0, false
		}
		switch tail := path.Tail(); {
		case len(tail) == 0 || evidence.IsPrimitive(tail[0].Package):
		case tail[0].Kind != evidence.Local:
			return path
		case local == nil && h.Type != nil && h.Type.Kind != reflect.Struct:
			local = path // A struct without a name is likely to be a closure.
		}
	}
	if len(written) > 0 {
		return written
	}
	if local != nil {
		return local
	}
	return n.madeBy(p)
}

// madeBy names an object, as a last resort, by its type and the function that allocated it.
func (n *Namer) madeBy(p Place) evidence.Path {
	frames := n.callers(p.Allocated)
	if len(frames) == 0 {
		return nil
	}
	if container := n.container(p.Allocated); container != "" {
		step := localOf(frames[0], "("+container+")")
		step.Type = container
		return evidence.Path{step}
	}
	what := "array"
	if by := n.allocator(p.Allocated); p.Type == nil && by != makesSlice {
		what = by
	} else if p.Opaque {
		what = makesChan
	} else if t := p.whole(); t != nil {
		what = evidence.StripTypeArguments(t.Name)
	}
	return evidence.Path{localOf(frames[0], "new("+what+")")}
}
