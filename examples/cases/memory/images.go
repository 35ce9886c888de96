// Package images writes sparse disks out as plain images.
package images

import "io"

const windowSize = 64 << 20

// An Extent is a written part of a disk. The rest reads as zeros.
type Extent struct {
	Offset int
	Data   []byte
}

// An Exporter serves one goroutine.
type Exporter struct {
	window []byte
}

// NewExporter returns an Exporter.
func NewExporter() *Exporter { return &Exporter{make([]byte, windowSize)} }

// Export writes a disk of the given size to w. Its extents are sorted, and none crosses a 4 KB page.
func (e *Exporter) Export(w io.Writer, size int, extents []Extent) error {
	for at := 0; at < size; at += windowSize {
		window := e.window[:min(windowSize, size-at)]
		clear(window)
		for ; len(extents) > 0 && extents[0].Offset < at+len(window); extents = extents[1:] {
			copy(window[extents[0].Offset-at:], extents[0].Data)
		}
		if _, err := w.Write(window); err != nil {
			return err
		}
	}
	return nil
}
