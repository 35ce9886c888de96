package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// SeparateFields separates fields of the struct t. Each of writers is a set of fields
// that are written together; readers are fields that are only read.
func (c *Code) SeparateFields(t types.Type, writers [][]string, readers []string) ([]*Change, error) {
	d, err := c.findStruct(t)
	if err != nil {
		return nil, err
	}
	s := separation{d, writers, readers}
	for _, name := range slices.Concat(slices.Concat(writers...), readers) {
		if d.Index(name) < 0 {
			return nil, fmt.Errorf("%s has no field %s", d.name, name)
		}
	}
	// Sampling can miss a party, and a pad can push a field next to a new one, so
	// the last candidate trusts nothing but the written fields.
	return candidates(s.between, s.regroup, s.around)
}

// candidates collects the distinct changes that the cures make, smallest first.
// A cure that does not apply returns nil, nil.
func candidates(cures ...func() (*Change, error)) ([]*Change, error) {
	var changes []*Change
	var firstErr error
	for _, cure := range cures {
		ch, err := cure()
		firstErr = cmp.Or(firstErr, err)
		if ch != nil && !slices.ContainsFunc(changes, func(other *Change) bool { return other.Added == ch.Added }) {
			changes = append(changes, ch)
		}
	}
	if changes == nil {
		return nil, cmp.Or(firstErr, errAlreadyPadded)
	}
	slices.SortStableFunc(changes, func(a, b *Change) int { return int(a.Added - b.Added) })
	return changes, nil
}

var errAlreadyPadded = fmt.Errorf("it is already padded for %d-byte lines", padding.Line)

type separation struct {
	*structDecl
	writers [][]string
	readers []string
}

const (
	cold     = -1
	readOnly = -2
)

// group returns the index of f's writer, or cold or readOnly.
func (s separation) group(f padding.Field) int {
	if slices.Contains(s.readers, f.Name()) {
		return readOnly
	}
	return slices.IndexFunc(s.writers, func(names []string) bool { return slices.Contains(names, f.Name()) })
}

// gapFor returns the pad that separates two fields. Where they touch it is a whole
// line, which separates them on every architecture.
func (d *structDecl) gapFor(end, start int64) int64 {
	if start-end < padding.Word {
		return padding.Line
	}
	return d.Shortfall(end, start, padding.Line)
}

// pad puts a pad between each two consecutive fields that belong to different groups.
func (s separation) pad(ch *Change, fields []padding.Field, group func(padding.Field) int) {
	for i := 1; i < len(fields); i++ {
		a, b := fields[i-1], fields[i]
		if group(a) == group(b) {
			continue
		}
		// Cold fields count toward the distance, but can be smaller on another system.
		at, n := s.Index(b.Name()), s.gapFor(a.To, b.From)
		if slices.ContainsFunc(s.Fields[s.Index(a.Name())+1:at], func(f padding.Field) bool { return f.Data }) && n > 0 {
			n = padding.Line
		}
		if group(b) < 0 {
			at = s.Index(a.Name()) + 1
		}
		s.padBefore(ch, at, n, fmt.Sprintf("keeps %s and %s on different cache lines", a.Name(), b.Name()))
		ch.Added += n
	}
}

// between pads between the fields that were seen to collide.
func (s separation) between() (*Change, error) {
	ch := &Change{Object: s.each()}
	hot := slices.DeleteFunc(s.Data(), func(f padding.Field) bool { return s.group(f) == cold })
	if s.pad(ch, hot, s.group); ch.Added == 0 {
		return nil, nil
	}
	ch.Title = fmt.Sprintf("pad between %s in %s", text.List(names(hot), 3), s.name)
	return s.complete(ch, s.directives()...)
}

func (s separation) directives() []padding.Directive {
	var directives []padding.Directive
	for i, fields := range s.writers {
		if from := slices.Concat(slices.Concat(s.writers[i+1:]...), s.readers); len(from) > 0 {
			directives = append(directives, padding.Directive{Fields: fields, From: from})
		}
	}
	return directives
}

// around gives each writer's fields lines that no other field, and no
// neighbouring object, is on.
func (s separation) around() (*Change, error) {
	ch := &Change{Title: fmt.Sprintf("pad around %s in %s", text.List(slices.Concat(s.writers...), 3), s.name), Object: s.each()}
	data := s.Data()
	if len(data) == 0 {
		return nil, nil
	}
	s.pad(ch, data, func(f padding.Field) int { return max(cold, s.group(f)) })
	// One pad at either end separates neighbouring objects. At the front it also absorbs nil checks.
	first, last := data[0], data[len(data)-1]
	if s.group(first) >= 0 {
		n := s.gapFor(0, first.From)
		s.padBefore(ch, 0, n, "keeps nil checks and other objects off the cache line of "+first.Name())
		ch.Added += n
	} else if s.group(last) >= 0 {
		n := s.gapFor(last.To, s.Size+first.From)
		s.padBefore(ch, len(s.Fields), n, "keeps other objects off the cache line of "+last.Name())
		ch.Added += n
	}
	if ch.Added == 0 {
		return nil, nil
	}
	var directives []padding.Directive
	for _, fields := range s.writers {
		directives = append(directives, padding.Directive{Fields: fields})
	}
	return s.complete(ch, directives...)
}

// regroup moves each writer's fields to the end, behind one pad. It is offered
// where the writers' fields alternate, so that padding in place takes more.
func (s separation) regroup() (*Change, error) {
	moving := s.writers
	if len(s.readers) == 0 && len(moving) > 0 {
		moving = moving[1:]
	}
	ch := &Change{Object: s.each(), Added: int64(len(moving)) * padding.Line}
	if inPlace, _ := s.between(); inPlace == nil || inPlace.Added <= ch.Added || !s.Exact {
		return nil, nil
	}
	moved := slices.Concat(moving...)
	var order []*types.Var
	for _, f := range s.Fields {
		if !slices.Contains(moved, f.Name()) {
			order = append(order, f.Var)
		}
	}
	var tail strings.Builder
	indent, first := s.indent(s.node.Fields.Closing)
	for _, fields := range moving {
		fmt.Fprintf(&tail, "\n%s\t%s\n", indent, padText(padding.Line, "keeps "+text.List(fields, 3)+" off the cache lines of the fields above"))
		order = append(order, types.NewField(0, s.at.Pkg, "_", types.NewArray(types.Typ[types.Byte], padding.Line), false))
		for i, f := range s.Fields {
			if !slices.Contains(fields, f.Name()) {
				continue
			}
			text, ok := s.cut(ch, i)
			if !ok {
				return nil, nil
			}
			tail.WriteString(text)
			order = append(order, f.Var)
		}
	}
	after := types.NewStruct(order, nil)
	if !first || !keepsAlignment(s.typ, after) {
		return nil, nil
	}
	ch.insert(s.lineStart(s.node.Fields.Closing), tail.String())
	ch.Title = fmt.Sprintf("move %s to the end of %s, behind a pad", text.List(moved, 3), s.name)
	ch.Added = s.Sizes.Sizeof(after) - s.Size
	return s.complete(ch, s.directives()...)
}

// cut removes field i's lines and returns them. It refuses a field that shares
// its line, and one whose order an encoder can see.
func (d *structDecl) cut(ch *Change, i int) (string, bool) {
	f, _ := d.syntax(i)
	end := f.End()
	if f.Comment != nil {
		end = f.Comment.End()
	}
	_, first := d.indent(start(f))
	if len(f.Names) != 1 || f.Tag != nil || d.Fields[i].Exported() || !first || strings.TrimSpace(d.text(end, d.nextLine(end))) != "" {
		return "", false
	}
	from, to := d.lineStart(start(f)), d.nextLine(end)
	ch.replace(from, to, "")
	return d.text(from, to), true
}

// keepsAlignment reports whether each 64-bit integer that is fit for atomic
// access on 32-bit systems stays so.
func keepsAlignment(before, after *types.Struct) bool {
	sizes := types.SizesFor("gc", "386")
	old, now := padding.Measure(before, sizes), padding.Measure(after, sizes)
	for _, f := range old.Data() {
		wide := layout.Holds(f.Type(), func(t types.Type) bool {
			b, ok := t.Underlying().(*types.Basic)
			return ok && (b.Kind() == types.Int64 || b.Kind() == types.Uint64)
		})
		if wide && f.Offset%8 != now.Fields[now.Index(f.Name())].Offset%8 {
			return false
		}
	}
	return true
}

// NilCheck moves the start of t, a struct or an array of structs, off the byte
// that the compiler's nil check reads.
func (c *Code) NilCheck(t types.Type) ([]*Change, error) {
	if array, ok := t.Underlying().(*types.Array); ok {
		return c.NilCheck(array.Elem())
	}
	d, err := c.findStruct(t)
	if err != nil {
		return nil, err
	}
	return candidates(func() (*Change, error) {
		data := d.Data()
		if len(data) == 0 || data[0].From >= padding.Line {
			return nil, nil
		}
		// A whole line keeps every field's place in its line, and a padded size round.
		first := data[0].Name()
		ch := &Change{Title: fmt.Sprintf("pad before %s, the first field of %s", first, d.name), Object: d.each(), Added: padding.Line}
		d.insertBefore(ch, 0, padText(padding.Line, "nil checks read the first byte; this keeps "+first+" off its cache line"))
		return d.complete(ch, padding.Directive{Fields: []string{first}, From: []string{padding.NilCheck}})
	})
}

func (d *structDecl) each() string {
	if _, variable := d.at.Parent().Node().(*ast.ValueSpec); variable {
		return d.name
	}
	return "each " + d.name
}

func names(fields []padding.Field) []string {
	var s []string
	for _, f := range fields {
		s = append(s, f.Name())
	}
	return s
}
