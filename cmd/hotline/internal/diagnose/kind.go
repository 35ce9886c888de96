package diagnose

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// tinyBlock is the size of the blocks into which the allocator packs the
// smallest objects that hold no pointers.
const tinyBlock = 16

// kindOf says why a writer's bytes lie beside a victim's, and returns the path to
// what has to move. The kind is empty if the evidence does not tell.
func kindOf(writer, victim *evidence.Party) (Kind, evidence.Path) {
	w, v := writer.Object, victim.Object
	known := w.Size > 0 && v.Size > 0
	switch {
	case w.Storage == evidence.Global && known && w != v:
		return Globals, writer.Path[:min(1, len(writer.Path))]
	case known && w != v:
		return Objects, writer.Path
	case victim.Access == evidence.NilCheck && (w.Size > tinyBlock || w.Storage == evidence.Global || !separateRoots(writer, victim)):
		return NilCheck, writer.Path
	}
	if kind, path := divergence(writer, victim); kind != "" {
		return kind, path
	}
	a, b := writer.Path.Root(), victim.Path.Root()
	switch {
	case a.Type == "" || b.Type == "":
		return "", writer.Path
	case !known || w.Size == tinyBlock:
		return Objects, writer.Path
	case a.Type == b.Type:
		return Elements, writer.Path // of an array that the code reached through pointers
	}
	return Fields, writer.Path
}

func separateRoots(p, q *evidence.Party) bool {
	a, b := p.Path.Root(), q.Path.Root()
	return a.Placed && b.Placed && a.Start != b.Start && !holds(b, p)
}

func holds(s evidence.Step, p *evidence.Party) bool {
	return s.Placed && s.Start <= int64(p.Offset) && int64(p.Offset) < s.Start+s.Size
}

// isElement reports whether p lies in the same array as element. A slice's bounds
// are not known, but those of its allocation are, unless that is a tiny block: there,
// what has another type is another object.
func isElement(p *evidence.Party, array, element evidence.Step) bool {
	switch {
	case array.Placed:
		return holds(array, p)
	case p.Object.Size != tinyBlock || len(p.Path) == 0:
		return true
	}
	return p.Path.Root().Type == element.Type ||
		slices.ContainsFunc(p.Path.Within(), func(s evidence.Step) bool { return s.Type == element.Type })
}

// divergence finds the step at which the writer's path leaves the victim behind.
func divergence(writer, victim *evidence.Party) (Kind, evidence.Path) {
	path := writer.Path
	for i := max(1, len(path)-len(path.Within())); i < len(path); i++ {
		step, outer := path[i], path[i-1]
		if holds(step, victim) {
			continue
		}
		switch {
		case step.Kind == evidence.Element && isElement(victim, outer, step):
			return Elements, path[:i+1]
		case step.Kind == evidence.Field && holds(outer, victim):
			return Fields, path[:i+1]
		case step.Kind == evidence.Field && !step.Placed:
			// An index further in hides where this field starts, so go by its name.
			if slices.ContainsFunc(victim.Path.Within(), func(s evidence.Step) bool { return s.Owner == step.Owner && s.Name != step.Name }) {
				return Fields, path[:i+1]
			}
		default:
			return victimsDivergence(writer, victim)
		}
	}
	return victimsDivergence(writer, victim)
}

// victimsDivergence serves where only the victim's path reaches far enough out.
func victimsDivergence(writer, victim *evidence.Party) (Kind, evidence.Path) {
	path := victim.Path
	for i := len(path) - 1; i >= max(1, len(path)-len(path.Within())); i-- {
		switch step := path[i]; {
		case holds(step, writer):
		case step.Kind == evidence.Element && isElement(writer, path[i-1], step):
			return Elements, path[:i+1]
		case step.Kind == evidence.Field && holds(path[i-1], writer):
			return Fields, writer.Path
		}
	}
	return "", nil
}
