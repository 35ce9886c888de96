package exectrace

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
)

// maxMemory bounds what reading a trace adds to the heap. What the trace reader
// holds for each byte depends on the events, so the heap itself is watched.
const maxMemory = 640 << 20

// A meter counts the bytes of a generation, watches the heap, and keeps a
// failure to read apart from a fault in what was read.
type meter struct {
	r   io.Reader
	n   int
	err error

	start, limit uint64 // the heap before reading, and the most that may be added
}

func newMeter(r io.Reader, limit uint64) *meter { return &meter{r: r, start: heapSize(), limit: limit} }

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (m *meter) checkMemory() error {
	// The margin keeps collections apart while the heap is just below the limit.
	if heapSize() <= m.start+m.limit+m.limit/8 {
		return nil
	}
	if runtime.GC(); heapSize() <= m.start+m.limit {
		return nil
	}
	return fmt.Errorf("the execution trace would take more than the limit of %d MiB of memory: trace at a lighter load", m.limit>>20)
}

func (m *meter) Read(p []byte) (n int, err error) {
	if err = m.checkMemory(); err == nil {
		n, err = m.r.Read(p)
	}
	if m.n += n; err != nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
