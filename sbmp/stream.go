package sbmp

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	prefixSize        = 4
	defaultMaxMessage = 16 << 20
	minBuffer         = 4096

	// maxEmptyReads is how many times in a row a reader may return no data and no error.
	maxEmptyReads = 100
)

// An Option configures [NewEncoder] or [NewDecoder].
type Option func(*limit)

// A limit is the size of a stream's largest message.
type limit int

// MaxMessage sets the size in bytes of the largest message on a stream; the
// default is 16 MiB. It panics unless n is from 1 to [MaxSize].
func MaxMessage(n int) Option {
	if n < 1 || n > MaxSize {
		panic(fmt.Sprintf("sbmp.MaxMessage: the limit is %d; it must be from 1 to %d", n, MaxSize))
	}
	return func(l *limit) { *l = limit(min(n, MaxSize-prefixSize)) } // a frame's size must fit a 32-bit int
}

func limitOf(options []Option) limit {
	l := limit(defaultMaxMessage)
	for _, o := range options {
		o(&l)
	}
	return l
}

func (l limit) check(size uint64) error {
	if size > uint64(l) {
		return fmt.Errorf("%w: %d bytes, over the stream's limit of %d (see MaxMessage)", ErrTooLarge, size, l)
	}
	return nil
}

// An Encoder writes messages to a stream, each after its size as a little-endian
// uint32. It is not safe for concurrent use.
type Encoder struct {
	w     io.Writer
	limit limit
	buf   []byte
	err   error // set once a frame has been cut short
}

// NewEncoder returns an encoder that makes one Write to w for each message. Give
// it a [bufio.Writer] to gather small ones.
func NewEncoder(w io.Writer, options ...Option) *Encoder {
	return &Encoder{w: w, limit: limitOf(options)}
}

// Encode writes one message. If a Write fails part of the way through a frame,
// every later call fails too, as no reader could find the next one.
func (e *Encoder) Encode(message encoding.BinaryAppender) error {
	if e.err != nil {
		return e.err
	}
	frame, err := message.AppendBinary(append(e.buf[:0], make([]byte, prefixSize)...))
	if err != nil {
		return err
	}
	size := len(frame) - prefixSize
	if err := e.limit.check(uint64(size)); err != nil {
		return err
	}
	e.buf = frame
	binary.LittleEndian.PutUint32(frame, uint32(size))
	n, err := e.w.Write(frame)
	if err == nil && n < len(frame) {
		err = io.ErrShortWrite
	}
	if 0 < n && n < len(frame) {
		e.err = fmt.Errorf("sbmp: the stream ends in part of a frame: %w", err)
	}
	return err
}

// A Decoder reads what an [Encoder] writes. It buffers, so it may read past the
// last message that it returns. It is not safe for concurrent use.
type Decoder struct {
	r     io.Reader
	limit limit
	buf   []byte // buf[start:] is read but not yet returned
	start int
	err   error // from a Read that also returned data
}

// NewDecoder returns a decoder that reads from r. Its buffer grows with the
// bytes that arrive, never with the size that a frame claims.
func NewDecoder(r io.Reader, options ...Option) *Decoder {
	return &Decoder{r: r, limit: limitOf(options)}
}

// Decode reads the next message into message. It fails as [Decoder.Next] does,
// or with message's own error, in which case the next call reads the next message.
func (d *Decoder) Decode(message encoding.BinaryUnmarshaler) error {
	b, err := d.Next()
	if err != nil {
		return err
	}
	return message.UnmarshalBinary(b)
}

// Next returns the next message's bytes, which are valid until the next call.
//
// The error is [io.EOF] if the stream ends between messages, and
// [io.ErrUnexpectedEOF] if within one. After an error of the reader's, such as a
// timeout, the next call carries on where this one stopped. [ErrTooLarge] is final.
func (d *Decoder) Next() ([]byte, error) {
	if err := d.need(prefixSize); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(d.buf[d.start:])
	if err := d.limit.check(uint64(size)); err != nil {
		return nil, err
	}
	if err := d.need(prefixSize + int(size)); err != nil {
		return nil, err
	}
	from := d.start + prefixSize
	d.start = from + int(size)
	return d.buf[from:d.start:d.start], nil
}

// need reads until n bytes are waiting.
func (d *Decoder) need(n int) error {
	for empty := 0; len(d.buf)-d.start < n; {
		if err := d.err; err != nil {
			d.err = nil
			if errors.Is(err, io.EOF) && len(d.buf) > d.start {
				return io.ErrUnexpectedEOF
			}
			return err
		}
		d.makeRoom(n)
		var got int
		got, d.err = d.r.Read(d.buf[len(d.buf):cap(d.buf)])
		d.buf = d.buf[:len(d.buf)+got]
		if got > 0 {
			empty = 0
		} else if empty++; empty == maxEmptyReads && d.err == nil {
			return io.ErrNoProgress
		}
	}
	return nil
}

// makeRoom frees space to read into, towards a total of n waiting bytes.
func (d *Decoder) makeRoom(n int) {
	if d.start > 0 {
		d.buf, d.start = d.buf[:copy(d.buf, d.buf[d.start:])], 0
	}
	if have := len(d.buf); have == cap(d.buf) {
		d.buf = append(make([]byte, 0, max(have+min(have, n-have), minBuffer)), d.buf...)
	}
}
