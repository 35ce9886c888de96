package goruntime

import "slices"

// A Range is some bytes of a process's memory.
type Range struct {
	Addr uint64
	Size int
}

// A Gatherer is a source of memory that can read many ranges in one call. It
// fills buf with them, end to end, and stops at the first byte that is not mapped.
type Gatherer interface {
	Gather(buf []byte, ranges []Range) (n int)
}

// Gather returns as much of each range as is mapped. The bytes are valid until
// the next call.
func (m *Memory) Gather(ranges []Range) [][]byte {
	total := 0
	for _, r := range ranges {
		total += r.Size
	}
	m.scratch = slices.Grow(m.scratch[:0], total)
	buf, data := m.scratch[:total], make([][]byte, len(ranges))
	gatherer, canGather := m.r.(Gatherer)
	for i, filled := 0, 0; i < len(ranges); i++ {
		size := ranges[i].Size
		if filled <= 0 && canGather {
			filled = gatherer.Gather(buf, ranges[i:])
		}
		if data[i] = buf[:size]; filled < size {
			data[i] = m.Read(ranges[i].Addr, size)
		}
		buf, filled = buf[size:], filled-size
	}
	return data
}
