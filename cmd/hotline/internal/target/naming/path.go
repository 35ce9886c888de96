package naming

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// path returns the path to the address v. If at is not nil it is the address's
// offset in its cache line, and the path's last steps are placed.
func (n *Namer) path(v *value, at *int64) evidence.Path {
	path, _ := n.pathTo(v, at)
	return path
}

// pathTo also reports whether the path ended at a lock, atomic or other
// primitive, so that what lies beyond has no name of its own.
func (n *Namer) pathTo(v *value, at *int64) (path evidence.Path, closed bool) {
	if v == nil {
		return nil, false
	}
	t, offset, global := n.root(v)
	if v.region != object && global == nil {
		return nil, false
	}
	if function, ok := closureOf(t); ok {
		return capturedPath(function, t, offset), false
	}

	root := evidence.Step{Kind: evidence.Pointee}
	if global != nil {
		root.Kind = evidence.Variable
		root.Package, root.Name = evidence.SplitSymbol(global.Name)
	} else if path, closed = n.holderPath(v); closed && (t == nil || isPrimitive(t)) {
		return append(path, root), true
	} else if last := len(path) - 1; last >= 0 && strings.HasPrefix(path[last].Name, "&") {
		// The variable escaped to the heap: it is the object, not a pointer to it.
		root, path = path[last], path[:last]
		root.Name = root.Name[1:]
	}
	if t == nil && !v.opaque {
		return nil, false // the holder's name would be taken for the field's
	} else if t == nil {
		return append(path, root), true
	}
	if !v.slice && (offset < 0 || offset >= t.Size) {
		return nil, false
	}

	root.Type, root.Size = typeName(t), t.Size
	if v.slice {
		root.Type, root.Size = "[]"+root.Type, 0
	}
	steps, offsets := evidence.Path{root}, []int64{offset}
	closed = !v.slice && isPrimitive(t)
	for _, p := range descend(t, v.slice, offset) {
		if closed {
			break
		}
		steps, offsets, closed = append(steps, p.step()), append(offsets, p.offset), isPrimitive(p.typ)
	}

	// An index leaves the start of everything outside the element unknown.
	placed := 0
	if v.indexed || v.slice {
		placed = slices.IndexFunc(steps, func(s evidence.Step) bool { return s.Kind == evidence.Element })
		if placed < 0 && !closed {
			return nil, false
		}
	}
	for i := placed; at != nil && i >= 0 && i < len(steps); i++ {
		steps[i].Start, steps[i].Placed = *at-offsets[i], true
	}
	return append(path, steps...), closed
}

// holderPath returns the path to where the pointer v is kept.
func (n *Namer) holderPath(v *value) (evidence.Path, bool) {
	path, closed := n.pathTo(v.holder, nil)
	if len(path.Tail()) == 0 && v.local != nil {
		return evidence.Path{localStep(v.local.function, v.local.name, v.local.typ)}, false
	}
	return path, closed
}

func (p part) step() evidence.Step {
	step := evidence.Step{Kind: evidence.Element, Type: typeName(p.typ), Size: p.typ.Size}
	if !p.element {
		step.Kind, step.Name, step.Offset = evidence.Field, p.field.Name, p.field.Offset
		step.Package, step.Owner = declared(p.parent)
	}
	return step
}

func closureOf(t *debuginfo.Type) (function string, ok bool) {
	if t == nil {
		return "", false
	}
	return strings.CutPrefix(t.Name, closurePrefix)
}

func capturedPath(function string, closure *debuginfo.Type, offset int64) evidence.Path {
	parts := descend(closure, false, offset)
	if len(parts) == 0 {
		return nil
	}
	path := evidence.Path{localStep(function, parts[0].field.Name, parts[0].typ)}
	for _, p := range parts[1:] {
		path = append(path, p.step())
	}
	return path
}

var (
	literalSuffix = regexp.MustCompile(`(\.func\d+|\.gowrap\d+|\.deferwrap\d+|-range\d+|\.\d+)+$`)
	unreceiver    = strings.NewReplacer("(*", "", ")", "")
)

// localStep names a variable by the declared function that it lies in.
func localStep(function, name string, t *debuginfo.Type) evidence.Step {
	importPath, owner := evidence.SplitSymbol(function)
	owner = unreceiver.Replace(literalSuffix.ReplaceAllString(owner, ""))
	if evidence.IsPrimitive(importPath) {
		return evidence.Step{Kind: evidence.Pointee}
	}
	return evidence.Step{Kind: evidence.Local, Package: importPath, Owner: owner, Name: name, Type: typeName(t), Size: t.Size}
}

// declared returns a named struct's package and name, or nothing.
func declared(t *debuginfo.Type) (importPath, name string) {
	full := typeName(t)
	if t.Kind != reflect.Struct || strings.HasPrefix(full, "struct {") {
		return "", ""
	}
	importPath, name = evidence.SplitSymbol(full)
	name, _, _ = strings.Cut(name, "·") // a type declared in a function is numbered
	return importPath, name
}

func isPrimitive(t *debuginfo.Type) bool {
	importPath, _ := declared(t)
	return importPath != "" && evidence.IsPrimitive(importPath)
}

// typeName returns a type's name without type arguments or the compiler's shapes.
func typeName(t *debuginfo.Type) string {
	name := strings.NewReplacer("go.shape.", "", "noalg.", "").Replace(t.Name)
	var b strings.Builder
	depth := 0
	for i, r := range name {
		switch {
		case r == '[' && (depth > 0 || opensArguments(name[:i])):
			depth++
		case r == ']' && depth > 0:
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// opensArguments reports whether a bracket after before starts type arguments,
// not an array, slice or map: it follows a qualified name.
func opensArguments(before string) bool {
	return strings.Contains(before[strings.LastIndexAny(before, " *](")+1:], ".")
}
