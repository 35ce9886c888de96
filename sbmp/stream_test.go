package sbmp_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
	"github.com/hotline-go/hotline/sbmp"
	"github.com/hotline-go/hotline/sbmp/internal/sample"
)

var orderFrame = slices.Concat([]byte{45, 0, 0, 0}, orderV2)

func TestGoldenFrame(t *testing.T) {
	var stream bytes.Buffer
	if err := sbmp.NewEncoder(&stream).Encode(pointerTo(order())); err != nil || !bytes.Equal(stream.Bytes(), orderFrame) {
		t.Errorf("wrote %x (%v), want %x", &stream, err, orderFrame)
	}
}

func TestStreamOverAwkwardReaders(t *testing.T) {
	var stream bytes.Buffer
	var sent []sample.Order
	for e, i := sbmp.NewEncoder(&stream), 0; i < 40; i++ {
		sent = append(sent, sample.Order{ID: uint64(i), Symbol: strings.Repeat("s", i*i*i%9001)})
		if err := e.Encode(&sent[i]); err != nil {
			t.Fatal(err)
		}
	}
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader, iotest.TimeoutReader} {
		d := sbmp.NewDecoder(wrap(bytes.NewReader(stream.Bytes())))
		var got []sample.Order
		for {
			var o sample.Order
			if err := d.Decode(&o); err == nil {
				got = append(got, o)
			} else if errors.Is(err, io.EOF) {
				break
			} else if !errors.Is(err, iotest.ErrTimeout) {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(got, sent) {
			t.Errorf("got %d messages that differ from the %d sent", len(got), len(sent))
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

func TestStreamErrors(t *testing.T) {
	for n := 1; n < len(orderFrame); n++ {
		if _, err := sbmp.NewDecoder(bytes.NewReader(orderFrame[:n])).Next(); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
	if _, err := sbmp.NewDecoder(readerFunc(func([]byte) (int, error) { return 0, nil })).Next(); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("a stuck reader: %v", err)
	}
	d := sbmp.NewDecoder(bytes.NewReader(slices.Concat([]byte{0, 0, 0, 0}, orderFrame)))
	if first, second := d.Decode(new(sample.Order)), d.Decode(new(sample.Order)); !errors.Is(first, sbmp.ErrMalformed) || second != nil {
		t.Errorf("a bad message, then a good one: %v, %v", first, second)
	}
}

func TestMaxMessage(t *testing.T) {
	for limit, want := range map[int]error{len(orderV2): nil, len(orderV2) - 1: sbmp.ErrTooLarge} {
		var stream bytes.Buffer
		if err := sbmp.NewEncoder(&stream, sbmp.MaxMessage(limit)).Encode(pointerTo(order())); !errors.Is(err, want) || err != nil && stream.Len() > 0 {
			t.Errorf("Encode with a limit of %d: %v, and %d bytes written", limit, err, stream.Len())
		}
		if _, err := sbmp.NewDecoder(bytes.NewReader(orderFrame), sbmp.MaxMessage(limit)).Next(); !errors.Is(err, want) {
			t.Errorf("Next with a limit of %d: %v", limit, err)
		}
	}
	if got := proctest.Panic(func() { sbmp.MaxMessage(0) }); !strings.Contains(got, "the limit is 0") {
		t.Errorf("panic %q", got)
	}
}

// A tornWriter takes only one byte of its first Write.
type tornWriter struct{ writes int }

func (w *tornWriter) Write(b []byte) (int, error) {
	if w.writes++; w.writes == 1 {
		return 1, iotest.ErrTimeout
	}
	return len(b), nil
}

func TestEncoderStopsAfterTornFrame(t *testing.T) {
	var w tornWriter
	e := sbmp.NewEncoder(&w)
	for range 2 {
		if err := e.Encode(pointerTo(order())); !errors.Is(err, iotest.ErrTimeout) || w.writes != 1 {
			t.Errorf("%v after %d writes", err, w.writes)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add(slices.Concat(orderFrame, orderFrame))
	f.Add(slices.Concat([]byte{0, 0, 0, 0x70}, make([]byte, 20000)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		bound := uint64(5*len(stream) + 16384)
		if n := allocated(func() {
			d := sbmp.NewDecoder(iotest.HalfReader(bytes.NewReader(stream)), sbmp.MaxMessage(sbmp.MaxSize))
			rest := stream
			b, err := d.Next()
			for ; err == nil; b, err = d.Next() {
				if !bytes.HasPrefix(rest[4:], b) {
					t.Fatalf("Next = %x at %x", b, rest)
				}
				rest = rest[4+len(b):]
			}
			if errors.Is(err, io.EOF) != (len(rest) == 0) {
				t.Errorf("%v with %d bytes left", err, len(rest))
			}
		}, bound); n > bound {
			t.Errorf("%d bytes allocated for %d", n, len(stream))
		}
	})
}
