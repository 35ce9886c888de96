package probe

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
)

// WriteText writes r for a terminal.
func WriteText(w io.Writer, r *Report, colors terminal.Colors) error {
	t := &printer{colors: colors}
	if r.Model != "" {
		fmt.Fprintln(t, terminal.Printable(r.Model))
	}
	fmt.Fprintf(t, "%s; measured in %.1f s\n", r.Machine, r.Seconds)
	for _, s := range sections(r) {
		fmt.Fprintf(t, "\n%s\n%s\n", colors.Bold(s.Title), colors.Dim(s.About))
		for _, h := range s.Maps {
			t.heatMap(h)
		}
		if s.Table != nil {
			t.table(s.Table)
		}
		if s.Gist != "" {
			fmt.Fprintln(t, s.Gist)
		}
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(t, "\n%s\n", colors.Yellow(strings.Join(r.Notes, "\n")))
	}
	_, err := io.WriteString(w, t.String())
	return err
}

type printer struct {
	strings.Builder
	colors terminal.Colors
}

func (t *printer) line(s string) { fmt.Fprintln(t, strings.TrimRight("  "+s, " ")) }

func (t *printer) table(tab *table) {
	const barWidth = 20
	rows := append([][]string{tab.Header}, tab.Rows...)
	widths := make([]int, len(tab.Header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c))
		}
	}
	for i := range tab.Labels {
		widths[i] = -widths[i] // to the left
	}
	for n, row := range rows {
		var line strings.Builder
		for i, c := range row {
			fmt.Fprintf(&line, "%*s  ", widths[i], c)
		}
		if n > 0 && tab.Bars != nil {
			line.WriteString(strings.Repeat("■", int(tab.Bars[n-1]*barWidth+0.5)))
		}
		t.line(line.String())
	}
}

// heatMap writes figures where they fit. A wide map has one character a cell:
// the digit of its shade, which reads without colour too.
func (t *printer) heatMap(h heatMap) {
	if h.Title != "" {
		t.line(h.Title)
	}
	width := 1
	if h.Numbered() {
		width = 5
		t.line(fmt.Sprintf("%4s %s", "", join(h.Columns, func(_ int, c string) string { return fmt.Sprintf("%5s", c) })))
	} else {
		t.verticalHeader(h.Columns)
	}
	for _, row := range h.Rows {
		t.line(fmt.Sprintf("%4s %s", row.Label, join(row.Cells, func(_ int, c cell) string {
			if !h.Numbered() && c.Level() >= 0 {
				c.Text = strconv.Itoa(c.Level() + 1)
			}
			return t.paint(fmt.Sprintf("%*s", width, c.Text), c.Level())
		})))
	}
	if h.Fast != "" && (bool(t.colors) || !h.Numbered()) {
		scale := join(shades, func(i int, _ shade) string { return t.paint(strconv.Itoa(i+1), i) })
		t.line(fmt.Sprintf("%4s %s %s %s", "", h.Fast, scale, h.Slow))
	}
}

// verticalHeader writes each label downwards, in a column one character wide.
func (t *printer) verticalHeader(labels []string) {
	digits := 0
	for _, l := range labels {
		digits = max(digits, len(l))
	}
	for d := range digits {
		t.line("     " + t.colors.Dim(join(labels, func(_ int, l string) string { return fmt.Sprintf("%*s", digits, l)[d : d+1] })))
	}
}

func (t *printer) paint(s string, level int) string {
	if !t.colors || level < 0 {
		return s
	}
	ink := 16 // black
	if shades[level].dark {
		ink = 231
	}
	return fmt.Sprintf("\x1b[38;5;%d;48;5;%dm%s\x1b[0m", ink, shades[level].xterm, s)
}

func join[T any](items []T, format func(int, T) string) string {
	var b strings.Builder
	for i, item := range items {
		b.WriteString(format(i, item))
	}
	return b.String()
}
