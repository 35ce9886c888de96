// Package invoice renders invoices as text.
package invoice

import (
	"io"
	"strconv"
)

const pageSize = 16 << 10

// An Item is one line of an invoice.
type Item struct {
	Name            string
	Quantity, Cents int64
}

// Render writes an invoice to w in one piece.
func Render(w io.Writer, items []Item) error {
	page := make([]byte, 0, pageSize)
	for _, item := range items {
		page = append(append(page, item.Name...), '\t')
		page = append(strconv.AppendInt(page, item.Quantity, 10), '\t')
		page = append(strconv.AppendInt(page, item.Quantity*item.Cents, 10), '\n')
	}
	_, err := w.Write(page)
	return err
}
