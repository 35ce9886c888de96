package eventlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

// encode lays out words and strings as the runtime does.
func encode(items ...any) []byte {
	var b []byte
	for _, item := range items {
		switch item := item.(type) {
		case int:
			b = binary.LittleEndian.AppendUint64(b, uint64(item))
		case string:
			b = append(binary.LittleEndian.AppendUint64(b, uint64(len(item))), item...)
			b = append(b, make([]byte, -len(item)&7)...)
		}
	}
	return b
}

func head(kind, size, addr int) int { return kind | size<<8 | addr<<16 }

var sample = encode(
	head(EvPC, 1, 0x500), 12, "main.f", "/src/f.go",
	head(EvStack, 1, 1), 0x500,
	head(EvType, int(reflect.Int64), 0x100), 8, 0, 0, "int64", "",
	head(EvType, int(reflect.Struct), 0x200), 16, 0, 1, "main.T", "main", 8, 0x100, "n",
	head(EvRun, 3, 77), 1<<32-1,
	head(EvStore, 8, 0x1038), 1|2<<24|4<<32,
	head(EvMark, MarkEnd, 1000), "BenchmarkF",
)

func readAll(in io.Reader) (*Reader, []Event, error) {
	r := NewReader(in)
	var events []Event
	for {
		var e Event
		if err := r.Next(&e); err != nil {
			return r, events, err
		}
		events = append(events, e)
	}
}

func TestReader(t *testing.T) {
	for _, in := range []io.Reader{bytes.NewReader(sample), iotest.OneByteReader(bytes.NewReader(sample))} {
		r, events, err := readAll(in)
		want := []Event{
			{Kind: EvRun, Size: 3, Addr: 77, Clock: 1<<32 - 1},
			{Kind: EvStore, Size: 8, Addr: 0x1038, Stack: 1, Home: 2, Clock: 1<<32 + 4}, // The low half wrapped.
			{Kind: EvMark, Size: MarkEnd, Addr: 1000, Name: "BenchmarkF"},
		}
		if !errors.Is(err, io.EOF) || !reflect.DeepEqual(events, want) {
			t.Errorf("got %+v, %v; want %+v", events, err, want)
		}
		if f := r.Frames[r.Stacks[1][0]][0]; f != (Frame{"main.f", "/src/f.go", 12}) {
			t.Errorf("frame %+v", f)
		}
		if f := r.Types[0x200].Fields[0]; f.Name != "n" || f.Offset != 8 || f.Type.Name != "int64" {
			t.Errorf("field %+v", f)
		}
	}
}

func TestAKilledProgramsStreamJustEnds(t *testing.T) {
	for n := range len(sample) {
		if _, events, err := readAll(bytes.NewReader(sample[:n])); !errors.Is(err, io.EOF) || len(events) > 2 {
			t.Errorf("cut at %d: %d events, %v", n, len(events), err)
		}
	}
}

func TestDamage(t *testing.T) {
	for want, stream := range map[string][]byte{
		"kind 200":     encode(200, 0),
		"not defined":  encode(head(EvRead, 1, 0), 5),
		"an access of": encode(head(EvRead, 8, 60), 0),
		"out of order": encode(head(EvStack, 0, 9)),
		"a string of":  encode(head(EvMark, 0, 0), 1<<40),
	} {
		if _, _, err := readAll(bytes.NewReader(stream)); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, stream []byte) {
		r, events, _ := readAll(bytes.NewReader(stream))
		for _, e := range events {
			if int(e.Stack) >= len(r.Stacks) {
				t.Errorf("event %+v has an undefined stack", e)
			}
		}
	})
}
