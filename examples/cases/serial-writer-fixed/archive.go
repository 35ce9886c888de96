// Package archive stores readings as compressed blocks of text.
package archive

import (
	"bytes"
	"compress/flate"
	"io"
	"strconv"
	"sync"
)

// An Archive appends blocks to one output.
type Archive struct {
	blocks chan *bytes.Buffer
	done   chan error
}

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	compressors = sync.Pool{New: func() any {
		z, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
		return z
	}}
)

// New returns an Archive that writes to w.
func New(w io.Writer) *Archive {
	a := &Archive{blocks: make(chan *bytes.Buffer, 16), done: make(chan error)}
	go a.writeLoop(w)
	return a
}

// Add stores readings as one block.
func (a *Archive) Add(readings []int64) {
	text := buffers.Get().(*bytes.Buffer)
	for _, r := range readings {
		text.Write(append(strconv.AppendInt(text.AvailableBuffer(), r, 10), '\n'))
	}
	a.blocks <- compress(text)
}

// Close writes what is queued, and returns the first error.
func (a *Archive) Close() error {
	close(a.blocks)
	return <-a.done
}

func (a *Archive) writeLoop(w io.Writer) {
	var err error
	for block := range a.blocks {
		if err == nil {
			_, err = w.Write(block.Bytes())
		}
		release(block)
	}
	a.done <- err
}

// compress releases text, and returns its compressed form.
func compress(text *bytes.Buffer) *bytes.Buffer {
	packed, z := buffers.Get().(*bytes.Buffer), compressors.Get().(*flate.Writer)
	z.Reset(packed)
	_, _ = z.Write(text.Bytes()) // writing to a Buffer cannot fail
	_ = z.Close()
	compressors.Put(z)
	release(text)
	return packed
}

func release(b *bytes.Buffer) {
	b.Reset()
	buffers.Put(b)
}
