package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// A lineDrawing is a cache line, with its writers above and its readers below.
type lineDrawing struct {
	Cells            []cell
	Writers, Readers []*use
	Holders          []holder
}

// A cell is one byte.
type cell struct {
	Read, Write bool
	Title       string
}

// labelBytes is the width, in bytes of the line, that a label needs.
const labelBytes = 8

// A use is some bytes and the functions that use them in one way.
type use struct {
	Offset, Size int
	Span         int // bytes' width given to its label, which may be more than Size
	Name, Field  string
	Functions    []string

	holder holder
}

// Column returns its first column in a CSS grid.
func (u *use) Column() int { return u.Offset + 1 }

// Fill returns the part of its span that it really uses.
func (u *use) Fill() float64 { return float64(u.Size) / float64(u.Span) }

// A holder is the part of an object or an element that lies on the line.
type holder struct {
	Column, Span  int
	Name          string
	Before, After bool // it goes on beyond that end of the line
}

// drawLine returns nil if the finding has no line.
func drawLine(run *evidence.Run, f *diagnose.Finding) *lineDrawing {
	if f.Line == nil || run.LineSize == 0 {
		return nil
	}
	d := &lineDrawing{Cells: make([]cell, run.LineSize)}
	byOffset := func(a, b evidence.Party) int { return cmp.Compare(a.Offset, b.Offset) }
	for _, p := range slices.SortedStableFunc(slices.Values(f.Line.Parties), byOffset) {
		site, _ := run.Site(p.Stack)
		name := cmp.Or(run.Name(p.Path), "unnamed")
		if p.Access == evidence.NilCheck {
			name = "nil check"
		}
		d.addUse(p, name, report.BriefFunction(run.ShortName(site.Function)), d.addHolder(run, p, f.Kind))
	}
	d.fitLabels(d.Writers)
	d.fitLabels(d.Readers)
	for i := range d.Cells {
		d.Cells[i].Title = fmt.Sprintf("byte %d%s", i, d.Cells[i].Title)
	}
	slices.SortStableFunc(d.Holders, func(a, b holder) int { return cmp.Compare(a.Column, b.Column) })
	return d
}

// addUse takes parties in the order of their offsets. Those to one name become
// one use if they are too close to label apart, or touch within one holder: the
// words of a mutex, or the bytes of an array.
func (d *lineDrawing) addUse(p evidence.Party, name, function string, h holder) {
	uses, verb := &d.Readers, "read"
	if p.Access.Writes() {
		uses, verb = &d.Writers, "written"
	}
	size := min(max(1, p.Size), len(d.Cells)-p.Offset)
	i := slices.IndexFunc(*uses, func(u *use) bool {
		return u.Name == name && (p.Offset < u.Offset+labelBytes || p.Offset <= u.Offset+u.Size && u.holder == h)
	})
	if i < 0 {
		i, *uses = len(*uses), append(*uses, &use{Offset: p.Offset, Name: name, Field: name[strings.LastIndexByte(name, '.')+1:], holder: h})
	}
	u := (*uses)[i]
	u.Size = max(u.Size, p.Offset+size-u.Offset)
	if !slices.Contains(u.Functions, function) {
		u.Functions = append(u.Functions, function)
	}
	for i := range size {
		c := &d.Cells[p.Offset+i]
		c.Write, c.Read = c.Write || p.Access.Writes(), c.Read || !p.Access.Writes()
		if text := fmt.Sprintf("\n%s: %s by %s", name, verb, function); !strings.Contains(c.Title+"\n", text+"\n") {
			c.Title += text
		}
	}
}

// fitLabels gives each label the free room to its right. One that has too
// little overlaps its neighbour, which the grid then puts on another row.
func (d *lineDrawing) fitLabels(uses []*use) {
	for i, u := range uses {
		next := len(d.Cells)
		if i+1 < len(uses) {
			next = uses[i+1].Offset
		}
		u.Span = min(max(u.Size, labelBytes, next-u.Offset), len(d.Cells)-u.Offset)
	}
}

// addHolder notes the object that a party's bytes lie in, or the element if the
// finding is about elements. Their borders show why neighbours share the line.
func (d *lineDrawing) addHolder(run *evidence.Run, p evidence.Party, kind diagnose.Kind) holder {
	start, size, name := p.Object.Start, p.Object.Size, "object"
	within := p.Path.Within()
	switch i := slices.IndexFunc(within, func(s evidence.Step) bool { return s.Kind == evidence.Element && s.Placed && s.Size > 0 }); {
	case i >= 0 && kind == diagnose.Elements:
		start, size, name = within[i].Start, within[i].Size, "element"
	case p.Object.Storage == evidence.Global:
		name = "variable"
	case len(within) > 0 && within[0].Kind == evidence.Field && within[0].Owner != "" &&
		(!within[0].Placed || within[0].Start-within[0].Offset == start): // not a struct deep inside the object
		name = run.PackageName(within[0].Package) + "." + within[0].Owner
	}
	line := int64(len(d.Cells))
	from, to := max(0, start), min(line, start+size)
	h := holder{int(from) + 1, int(to - from), fmt.Sprintf("%s, %d B", name, size), start < 0, start+size > line}
	if to > from && !slices.ContainsFunc(d.Holders, func(o holder) bool { return o.Column == h.Column && o.Span == h.Span }) {
		d.Holders = append(d.Holders, h)
	}
	return h
}
