package text

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Column of a table gives "" where it has nothing to show.
type Column[Row any] struct {
	heading string
	cell    func(Row) string
}

// Col returns a column.
func Col[Row any](heading string, cell func(Row) string) Column[Row] {
	return Column[Row]{heading, cell}
}

// Table returns the headings and then the rows' cells, without empty columns.
func Table[Row any](rows []Row, columns ...Column[Row]) [][]string {
	table := make([][]string, 1+len(rows))
	for _, c := range columns {
		cells := []string{c.heading}
		for _, row := range rows {
			cells = append(cells, c.cell(row))
		}
		if slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != "" }) {
			for i, cell := range cells {
				table[i] = append(table[i], cell)
			}
		}
	}
	return table
}

// Align returns a table's lines for a terminal, indented and aligned on the right.
func Align(table [][]string) []string {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range table {
		fmt.Fprintln(w, strings.Join(row, "\t")+"\t")
	}
	w.Flush()
	var lines []string
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

// UnlessZero formats x, or returns an empty cell if it is zero.
func UnlessZero(x float64, format func(float64) string) string {
	if x == 0 {
		return ""
	}
	return format(x)
}
