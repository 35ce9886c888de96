package sbmp_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/bits"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/sbmp"
	"github.com/hotline-go/hotline/sbmp/internal/sample"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(s), ""))
	if err != nil {
		panic(err)
	}
	return b
}

func order() sample.Order {
	return sample.Order{ID: 0x0102030405060708, Symbol: "GO", Quantity: -2, Urgent: true,
		Fills: []sample.Fill{{Price: 1.5, Fee: 0x0a0b}}, Comment: []byte("hi")}
}

// These bytes were worked out from the documented layout. They must never change.
var (
	orderV2 = unhex(`0200  0807060504030201  02000000 474f  feffffffffffffff  01
		01000000 000000000000f83f 0b0a  02000000 6869`)
	orderV1 = unhex(`0100  0807060504030201  02000000 474f  02000000 01000000 58 00000000  feffffff
		01000000 0000c03f  02000000 6869`)
	everyV1 = unhex(`0100
		01 ff feff fdffffff fcffffffffffffff fbffffffffffffff 06 0700 08000000 0900000000000000 0a00000000000000
		0000803f 0000000000000040 0000803f000000c0 000000000000f03f00000000000000c0
		00ca9a3b00000000 0c00000000000000 01 01000000 6e 0000003f 000000000000803f 01000000 03
		02000000 c3a9  01000000 ff  01020304  02000000 0000803f 00000040  01000000 ffffffffffffffff
		02000000 0001  01000000 61 00000000  0100 0200 0300 fcff  02000000 01000000 0201 00000000
		01000000 01000000 01000000 01000000 f9  0000000000000000 0100 0000000000000000 0200
		01000000 0100000000000000 00000000 0000000000000000 00 00000000 00000000  0506  00`)
)

func every() sample.Every {
	e := sample.Every{
		Numbers: sample.Numbers{Bool: true, I8: -1, I16: -2, I32: -3, I64: -4, Int: -5, U8: 6, U16: 7, U32: 8, U64: 9, Uint: 10,
			F32: 1, F64: 2, C64: 1 - 2i, C128: 1 - 2i},
		Named: sample.Named{Wait: time.Second, Month: time.December, Flag: true, Name: "n", Ratio: 0.5, Signal: 1i},
		Text:  "é", Bytes: []byte{255}, Digest: [4]byte{1, 2, 3, 4}, Floats: []float32{1, 2}, Ints: []int{-1},
		Flags: []bool{false, true}, Words: [2]string{"a"}, Grid: [2][2]int16{{1, 2}, {3, -4}}, Rows: [][]uint16{{0x0102}, nil},
		Deep: [][][][]int8{{{{-7}}}}, Fills: [2]sample.Fill{{Fee: 1}, {Fee: 2}}, Orders: []sample.Order{{ID: 1}},
	}
	e.Named.Levels = append(e.Named.Levels, 3)
	e.Inline.A, e.Inline.B = 5, 6
	return e
}

type message interface {
	BinarySize() int
	AppendBinary([]byte) ([]byte, error)
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

func pointerTo[T any](v T) *T { return &v }

func TestGoldenBytes(t *testing.T) {
	for _, c := range []struct {
		value, zero message
		want        []byte
	}{
		{pointerTo(order()), new(sample.Order), orderV2},
		{pointerTo(every()), new(sample.Every), everyV1},
		{new(sample.Empty), new(sample.Empty), []byte{1, 0}},
	} {
		dirty := bytes.Repeat([]byte{0xee}, 1000)
		got, err := c.value.AppendBinary(dirty[:1])
		if err != nil || got[0] != 0xee || !bytes.Equal(got[1:], c.want) || c.value.BinarySize() != len(c.want) {
			t.Errorf("%T encodes as\n%x (%v, size %d), want\n%x", c.value, got[1:], err, c.value.BinarySize(), c.want)
		}
		input := slices.Clone(c.want)
		err = c.zero.UnmarshalBinary(input)
		clear(input) // shows any aliasing
		if err != nil || !reflect.DeepEqual(c.zero, c.value) {
			t.Errorf("decoded %+v (%v), want %+v", c.zero, err, c.value)
		}
	}
}

func TestOlderVersion(t *testing.T) {
	got, want := order(), order()
	want.Urgent, want.Fills[0].Fee = false, 0
	if err := got.UnmarshalBinary(orderV1); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("decoded %+v (%v), want %+v", got, err, want)
	}
}

func TestUnknownVersion(t *testing.T) {
	for _, version := range []uint16{0, 3, math.MaxUint16} {
		err := new(sample.Order).UnmarshalBinary(append([]byte{byte(version), byte(version >> 8)}, orderV2[2:]...))
		want := &sbmp.VersionError{Type: "Order", Version: version, Known: []uint16{1, 2}}
		var got *sbmp.VersionError
		if errors.As(err, &got) != (want != nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func patched(b []byte, at int, with ...byte) []byte {
	b = slices.Clone(b)
	copy(b[at:], with)
	return b
}

func TestMalformedNamesTheField(t *testing.T) {
	for want, input := range map[string][]byte{
		"version header":                             {2},
		"stops before the end of Order.Symbol":       orderV2[:12],
		"Order.Symbol claims a length of 4294967295": patched(orderV2, 10, 255, 255, 255, 255),
		"Order.Urgent is 2":                          patched(orderV2, 24, 2),
		"Order.Fills claims a length of 2147483648":  patched(orderV2, 25, 0, 0, 0, 128),
		"2 B after the end of Order":                 append(slices.Clone(orderV2), 0, 0),
	} {
		got := sample.Order{ID: 1}
		if err := got.UnmarshalBinary(input); !errors.Is(err, sbmp.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if !reflect.DeepEqual(got, sample.Order{ID: 1}) {
			t.Errorf("%s: the struct changed to %+v", want, got)
		}
	}
	for n := range everyV1 {
		if err := new(sample.Every).UnmarshalBinary(everyV1[:n]); !errors.Is(err, sbmp.ErrMalformed) {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
}

func TestIntBeyond32Bits(t *testing.T) {
	var got sample.Every
	err := got.UnmarshalBinary(patched(everyV1, 18, 0, 0, 0, 0, 1, 0, 0, 0))
	if bits.UintSize == 32 && !errors.Is(err, sbmp.ErrMalformed) || bits.UintSize == 64 && int64(got.Int) != 1<<32 {
		t.Errorf("Int = %d, %v", got.Int, err)
	}
}

func TestDecodeFromOwnField(t *testing.T) {
	got := sample.Order{Comment: slices.Clone(orderV2)}
	input := got.Comment
	if err := got.UnmarshalBinary(input); err != nil || !reflect.DeepEqual(got, order()) || !bytes.Equal(input, orderV2) {
		t.Errorf("decoded %+v (%v), and the input is %x", got, err, input)
	}
}

func TestStringsAcrossBlocks(t *testing.T) {
	want := sample.Every{Text: strings.Repeat("t", 5000)}
	for i := range 300 {
		want.Orders = append(want.Orders, sample.Order{Symbol: strings.Repeat(string(rune('a'+i%26)), i)})
	}
	b, _ := want.MarshalBinary()
	var got sample.Every
	if err := got.UnmarshalBinary(b); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the strings differ (%v)", err)
	}
}

func TestTooLargeToEncode(t *testing.T) {
	if bits.UintSize == 32 {
		t.Skip("the size overflows an int")
	}
	huge := sample.Every{Rows: slices.Repeat([][]uint16{make([]uint16, 1<<19)}, 2048)}
	if b, err := huge.AppendBinary([]byte("x")); string(b) != "x" || !errors.Is(err, sbmp.ErrTooLarge) {
		t.Errorf("got %d bytes, %v", len(b), err)
	}
}

func TestAllocations(t *testing.T) {
	v, buf := every(), make([]byte, 0, 1000)
	if n := testing.AllocsPerRun(100, func() { _, _ = v.AppendBinary(buf) }); n != 0 {
		t.Errorf("encoding allocates %v times", n)
	}
	if n := testing.AllocsPerRun(100, func() { _ = v.UnmarshalBinary(everyV1) }); n != 1 {
		t.Errorf("decoding into a used struct allocates %v times, want once, for the strings", n)
	}
}

// allocated returns the least that f allocates in a few runs, since other
// goroutines count too.
func allocated(f func(), enough uint64) uint64 {
	least := uint64(math.MaxUint64)
	for i := 0; i < 5 && least > enough; i++ {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}

func FuzzUnmarshal(f *testing.F) {
	emptyRows, _ := (&sample.Every{Rows: make([][]uint16, 5000)}).MarshalBinary()
	for _, seed := range [][]byte{orderV1, orderV2, everyV1, emptyRows, patched(orderV2, 25, 255, 255, 255, 15)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		bound := uint64(8*len(input) + 4096)
		if n := allocated(func() {
			_, _ = new(sample.Order).UnmarshalBinary(input), new(sample.Every).UnmarshalBinary(input)
		}, bound); n > bound {
			t.Errorf("%d bytes allocated for %d", n, len(input))
		}
		var v sample.Every
		if v.UnmarshalBinary(input) == nil {
			if again, err := v.MarshalBinary(); err != nil || !bytes.Equal(again, input) {
				t.Errorf("encodes again as %x, %v", again, err)
			}
		}
	})
}
