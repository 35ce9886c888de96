package fix

import (
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// fields plans to separate the fields of each struct around the subject in which
// the parties diverge, innermost first.
func (p planner) fields() []plan {
	var plans, fallback []plan
	for _, l := range slices.Backward(within(p.subject)) {
		if l.Kind != evidence.Field || l.variable == nil {
			continue
		}
		writers, readers := p.byWriter(l)
		found := p.onStruct(l.in, func(c *rewrite.Code, t types.Type) ([]*rewrite.Change, error) {
			return c.SeparateFields(t, writers, readers)
		})
		if len(writers)+len(readers) > 1 {
			plans = append(plans, found...)
		} else if fallback == nil {
			fallback = found
		}
	}
	if plans == nil {
		return fallback
	}
	return plans
}

// byWriter sorts the contended fields of l's struct into those that are written
// together, and those that are only read. Fields go together if one function
// writes both and they were never seen to get in each other's way.
func (p planner) byWriter(l link) (writers [][]string, readers []string) {
	functions := map[string][]string{l.Name: nil} // that write each field
	var read []string
	for _, party := range p.Parties {
		offset := -1
		if party.Bytes != nil {
			offset = party.Bytes.Offset
		}
		switch name := p.fieldOf(l, party.Path, offset); {
		case name == "":
		case writes(party):
			functions[name] = append(functions[name], party.Function)
		case party.Bytes == nil || !party.Bytes.NilCheck:
			read = append(read, name)
		}
	}
	clash := p.clashes(l)
	for f := range l.in.Underlying().(*types.Struct).Fields() {
		name := f.Name()
		if _, written := functions[name]; !written {
			if slices.Contains(read, name) {
				readers = append(readers, name)
			}
			continue
		}
		group := slices.IndexFunc(writers, func(group []string) bool {
			return !slices.ContainsFunc(group, func(other string) bool { return clash[[2]string{name, other}] }) &&
				slices.ContainsFunc(group, func(other string) bool {
					return slices.ContainsFunc(functions[other], func(fn string) bool { return slices.Contains(functions[name], fn) })
				})
		})
		if group < 0 {
			group, writers = len(writers), append(writers, nil)
		}
		writers[group] = append(writers[group], name)
	}
	return writers, readers
}

// clashes returns the pairs of fields of l's struct that padding should separate.
func (p planner) clashes(l link) map[[2]string]bool {
	clash := map[[2]string]bool{}
	if p.Line == nil {
		return clash
	}
	for _, c := range p.Line.Conflicts {
		if 2*c.Apart > c.Watched || c.Watched == 0 && c.Sampled > 0 {
			writer, victim := p.Line.Parties[c.Writer], p.Line.Parties[c.Victim]
			a, b := p.fieldOf(l, writer.Path, writer.Offset), p.fieldOf(l, victim.Path, victim.Offset)
			clash[[2]string{a, b}], clash[[2]string{b, a}] = true, true
		}
	}
	return clash
}

// fieldOf returns the field of l's struct that an access falls in: by its path,
// or if that begins further in, by its offset in the finding's line.
func (p planner) fieldOf(l link, path evidence.Path, offset int) string {
	st := l.in.Underlying().(*types.Struct)
	for _, other := range within(p.resolve(path)) {
		if f := field(st, other.Name); f != nil && other.variable != nil && f.Pos() == other.variable.Pos() {
			return f.Name()
		}
	}
	pkg := p.Find(l.variable.Pkg().Path())
	if offset < 0 || !l.Placed || !layout.Sized(st) || pkg == nil {
		return ""
	}
	at := int64(offset) - (l.Start - l.Offset)
	fields := padding.Measure(st, pkg.TypesSizes).Data()
	// After an earlier fix to this struct, the offsets are no longer those that were measured.
	if !slices.ContainsFunc(fields, func(f padding.Field) bool { return f.Name() == l.Name && f.Offset == l.Offset }) {
		return ""
	}
	for _, f := range fields {
		if f.From <= at && at < f.To {
			return f.Name()
		}
	}
	return ""
}
