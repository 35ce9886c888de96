// Package series sends stored measurements to clients.
package series

import (
	"encoding/binary"
	"io"
)

// A Point is one measurement.
type Point struct {
	Time, Min, Max, Sum int64
}

// An Encoder serves one client.
type Encoder struct {
	w       io.Writer
	scratch [128]byte
}

// NewEncoder returns an Encoder that writes to w.
func NewEncoder(w io.Writer) *Encoder { return &Encoder{w: w} }

// Encode writes each point as its difference from the one before.
func (e *Encoder) Encode(points []Point) error {
	var last Point
	for _, p := range points {
		if err := e.writePoint(p, last); err != nil {
			return err
		}
		last = p
	}
	return nil
}

func (e *Encoder) writePoint(p, last Point) error {
	out := binary.AppendVarint(e.scratch[:0], p.Time-last.Time)
	out = binary.AppendVarint(out, p.Min-last.Min)
	out = binary.AppendVarint(out, p.Max-last.Max)
	out = binary.AppendVarint(out, p.Sum-last.Sum)
	_, err := e.w.Write(out)
	return err
}
