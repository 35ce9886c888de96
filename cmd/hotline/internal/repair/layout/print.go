package layout

import (
	"fmt"
	"go/types"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

func (t *Type) alloc() Alloc {
	return Allocate(t.Size, t.Pointers, WordSize(types.SizesFor("gc", t.Arch)))
}

// WriteJSON writes t, and its place on lines of the given size, as JSON.
func (t *Type) WriteJSON(w io.Writer, line int64) error {
	type field struct {
		Field
		FirstLine int64 `json:"first_line"`
		LastLine  int64 `json:"last_line"`
	}
	fields := []field{}
	for _, f := range t.Fields {
		fields = append(fields, field{f, f.Offset / line, max(f.Offset, f.End()-1) / line})
	}
	a := t.alloc()
	return text.JSON(w, struct {
		Schema int `json:"schema"`
		*Type
		Line           int64   `json:"line"`
		Fields         []field `json:"fields"`
		Holes          []Hole  `json:"holes"`
		SizeClass      int64   `json:"size_class"`
		Header         int64   `json:"malloc_header"`
		Starts         []int64 `json:"starts"`
		ObjectsPerLine int     `json:"objects_per_line"`
	}{1, t, line, fields, t.Holes(), a.Slot, a.Header, a.Starts(line), a.PerLine(line, 0, t.Size)})
}

// WriteText draws t on lines of the given size.
func (t *Type) WriteText(w io.Writer, line int64) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s on %s: %d bytes, aligned to %d", t.Name, t.Arch, t.Size, t.Align)
	var wasted int64
	for _, h := range t.Holes() {
		wasted += h.Size
	}
	if wasted > 0 {
		fmt.Fprintf(&b, ", %d in holes", wasted)
	}
	b.WriteString("\n\n")
	t.drawFields(&b, line)
	t.describeHeap(&b, line)
	_, err := io.WriteString(w, b.String())
	return err
}

func (t *Type) drawFields(b *strings.Builder, line int64) {
	if len(t.Fields) == 0 {
		return
	}
	width := len("(hole)")
	for _, f := range t.Fields {
		width = max(width, utf8.RuneCountInString(f.Name))
	}
	fmt.Fprintf(b, "%8s %7s  %-*s  type\n", "offset", "size", width, "field")
	current := int64(-1)
	row := func(f Field) {
		if n := f.Offset / line; n > current && (f.Size > 0 || current < 0) {
			current = n
			fmt.Fprintf(b, "  -- line %d: bytes %d-%d --\n", n, n*line, (n+1)*line-1)
		}
		if last := (f.End() - 1) / line; last > current {
			f.Type += fmt.Sprintf("  (runs into line %d)", last)
		}
		text := fmt.Sprintf("%8d %7d  %-*s  %s", f.Offset, f.Size, width, f.Name, f.Type)
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	holes := t.Holes()
	for _, f := range t.Fields {
		for len(holes) > 0 && holes[0].Offset < f.Offset {
			row(Field{Name: "(hole)", Offset: holes[0].Offset, Size: holes[0].Size})
			holes = holes[1:]
		}
		f.Type = shorten(f.Type, 60)
		row(f)
	}
	for _, h := range holes {
		row(Field{Name: "(hole)", Offset: h.Offset, Size: h.Size})
	}
	b.WriteString("\n")
}

func (t *Type) describeHeap(b *strings.Builder, line int64) {
	a := t.alloc()
	switch {
	case a.Slot == 0:
		b.WriteString("It takes no memory.\n")
		return
	case a.Tiny:
		fmt.Fprintf(b, "On the heap it is packed with other small pointer-free objects into blocks of %d bytes.\n", a.Slot)
	case a.Size > MaxSmall:
		fmt.Fprintf(b, "On the heap it takes whole pages: %d bytes.\n", a.Slot)
	case a.Header > 0:
		fmt.Fprintf(b, "On the heap it is in size class %d, after a malloc header of %d bytes.\n", a.Slot, a.Header)
	default:
		fmt.Fprintf(b, "On the heap it is in size class %d.\n", a.Slot)
	}
	if n := a.PerLine(line, 0, t.Size); n > 1 {
		fmt.Fprintf(b, "Up to %d objects share a %d-byte line.\n", n, line)
	} else {
		fmt.Fprintf(b, "No two objects share a %d-byte line.\n", line)
	}
	switch starts := a.Starts(line); {
	case len(starts) == 1 && starts[0] == 0:
		b.WriteString("Each begins at the start of a line.\n")
	case len(starts) == 1:
		fmt.Fprintf(b, "Each begins %d bytes into a line, so the lines fall that much earlier than drawn.\n", starts[0])
	default:
		fmt.Fprintf(b, "One can begin at %d places in a line; the drawing assumes the start.\n", len(starts))
	}
}

func shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return s
}
