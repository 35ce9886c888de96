package evidence

import (
	"slices"
	"strings"
)

// A Path leads from a variable or a struct to the bytes of an access, outermost
// step first. For s.shards[i].n, with shards a slice, it is Field shards,
// Pointee, Element, Field n. It ends at a lock, atomic, map or channel, and
// never enters one.
type Path []Step

// A StepKind is a way of getting from a value to a part of it.
type StepKind string

// The kinds of step.
const (
	Variable StepKind = "variable" // a package-level variable
	Local    StepKind = "local"    // a function's variable
	Field    StepKind = "field"
	Element  StepKind = "element" // of an array, or of a slice after Pointee
	Pointee  StepKind = "pointee" // what a pointer, slice, map or channel refers to
)

// A Step is one step of a [Path].
type Step struct {
	Kind StepKind `json:"kind"`
	// Package is the import path of a variable, or of a field's struct.
	Package string `json:"package,omitempty"`
	// Owner is a field's struct type or a local's function, without package or
	// type arguments. It is empty, like Package, for a struct without a name.
	Owner string `json:"owner,omitempty"`
	Name  string `json:"name,omitempty"`
	// Type is the type of what the step leads to, qualified by import path.
	Type string `json:"type,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Offset is a field's offset in its struct.
	Offset int64 `json:"offset,omitempty"`
	// Start is where the thing that the step leads to begins, from the start of
	// the line. It means something only if Placed is set, which it never is
	// before the last Pointee.
	Start  int64 `json:"start,omitempty"`
	Placed bool  `json:"placed,omitempty"`
}

// named reports whether a path can be written starting from this step.
func (s Step) named() bool {
	return s.Kind == Variable || s.Kind == Local || s.Kind == Field && s.Owner != ""
}

// Tail returns the path from its innermost variable or field of a named struct,
// which is the part that a report shows. It is empty if there is none.
func (p Path) Tail() Path {
	for i, s := range slices.Backward(p) {
		if s.named() {
			return p[i:]
		}
	}
	return nil
}

// Within returns the steps inside the accessed object: those after the last
// Pointee.
func (p Path) Within() Path {
	for i, s := range slices.Backward(p) {
		if s.Kind == Pointee {
			return p[i+1:]
		}
	}
	return p
}

// Root returns the outermost step that lies in the accessed object.
func (p Path) Root() Step {
	if len(p) == 0 {
		return Step{}
	}
	return p[max(0, len(p)-len(p.Within())-1)]
}

// ImportPath returns the package that declares the start of the path's tail.
func (p Path) ImportPath() string {
	if tail := p.Tail(); len(tail) > 0 {
		return tail[0].Package
	}
	return ""
}

// Name writes a path's tail as "pkg.Type.field", "pkg.Type.field[i]" or
// "pkg.variable". It is empty if the path names nothing.
func (s *Symbols) Name(p Path) string {
	tail := p.Tail()
	if len(tail) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(s.PackageName(tail[0].Package))
	if tail[0].Owner != "" {
		b.WriteString("." + tail[0].Owner)
	}
	for _, step := range tail {
		switch step.Kind {
		case Variable, Local, Field:
			b.WriteString("." + step.Name)
		case Element:
			b.WriteString("[i]")
		case Pointee:
		}
	}
	return b.String()
}
