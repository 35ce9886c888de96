package probe

import (
	"fmt"
	"slices"
	"strconv"
)

// maxNumberedColumns is the widest map whose cells show their figures.
const maxNumberedColumns = 16

// A heatMap is a matrix whose cells are hotter the slower they are.
type heatMap struct {
	Title      string
	Columns    []string
	Rows       []heatRow
	Fast, Slow string // the ends of the scale, with their unit
}

type heatRow struct {
	Label string
	Cells []cell
}

type cell struct {
	Text string
	Tip  string
	Heat float64 // from 0 to 1; negative if not measured
}

// Numbered reports whether the cells have room for their figures.
func (h heatMap) Numbered() bool { return len(h.Columns) <= maxNumberedColumns }

// newHeatMap scales m from its fastest figure to its slowest, but over no less than
// a factor of 1.5, so that the noise of an even machine does not look like a pattern.
func newHeatMap(title, rowNoun, columnNoun, unit string, m Matrix, moreIsFaster bool) heatMap {
	low, high := extremes(slices.Concat(m.Values...))
	fast, slow := low, max(high, 1.5*low)
	if moreIsFaster {
		fast, slow = high, min(low, high/1.5)
	}
	h := heatMap{Title: title, Fast: number(fast) + " " + unit, Slow: number(slow) + " " + unit}
	for _, id := range m.Columns {
		h.Columns = append(h.Columns, strconv.Itoa(id))
	}
	for i, id := range m.Rows {
		var row heatRow
		from := ""
		if rowNoun != "" {
			row.Label, from = strconv.Itoa(id), fmt.Sprintf("%s %d, ", rowNoun, id)
		}
		for j, f := range m.Values[i] {
			c := cell{Text: number(f), Heat: -1}
			if f > 0 {
				c.Heat = min(max(float64((f-fast)/(slow-fast)), 0), 1)
				c.Tip = fmt.Sprintf("%s%s %d: %s %s", from, columnNoun, m.Columns[j], c.Text, unit)
			}
			row.Cells = append(row.Cells, c)
		}
		h.Rows = append(h.Rows, row)
	}
	return h
}

// wrap breaks a map of one row into maps of at most width columns. The last has the scale.
func (h heatMap) wrap(width int) []heatMap {
	var maps []heatMap
	for start := 0; start < len(h.Columns); start += width {
		end := min(start+width, len(h.Columns))
		maps = append(maps, heatMap{Columns: h.Columns[start:end], Rows: []heatRow{{Cells: h.Rows[0].Cells[start:end]}}})
	}
	maps[len(maps)-1].Fast, maps[len(maps)-1].Slow = h.Fast, h.Slow
	return maps
}

// extremes returns the least and greatest of the figures that were measured.
func extremes(figures []Figure) (low, high Figure) {
	for _, f := range figures {
		if f > 0 && (low == 0 || f < low) {
			low = f
		}
		high = max(high, f)
	}
	return low, high
}

// A shade is a step of the scale, which runs from pale yellow to dark red and
// darkens all the way, so that it reads without colour vision too.
type shade struct {
	rgb   string
	xterm int // the nearest of a terminal's 256 colours
	dark  bool
}

var shades = []shade{
	{"#fff7d1", 230, false}, {"#ffe9a3", 229, false}, {"#ffd57a", 222, false}, {"#ffb95a", 215, false}, {"#fb9542", 208, false},
	{"#ee6f32", 202, false}, {"#cf4526", 160, true}, {"#a82721", 124, true}, {"#76141c", 88, true},
}

// Level returns the index of the cell's shade, or -1 if it was not measured.
func (c cell) Level() int {
	if c.Heat < 0 {
		return -1
	}
	return int(c.Heat*float64(len(shades)-1) + 0.5)
}
