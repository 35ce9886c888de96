package goruntime

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

// holed is memory in which every fourth block of 64 bytes is not mapped.
type holed []byte

func (h holed) ReadAt(buf []byte, addr int64) (n int, err error) {
	for ; n < len(buf); n++ {
		at := int(addr) + n
		if at >= len(h) || at/64%4 == 0 {
			return n, io.EOF
		}
		buf[n] = h[at]
	}
	return n, nil
}

// gathering reads at most three ranges in a call, as the kernel has a limit too.
type gathering struct{ holed }

func (g gathering) Gather(buf []byte, ranges []Range) (total int) {
	for _, r := range ranges[:min(len(ranges), 3)] {
		n, err := g.ReadAt(buf[total:total+r.Size], int64(r.Addr))
		if total += n; err != nil {
			break
		}
	}
	return total
}

func TestGatherAgreesWithRead(t *testing.T) {
	rng, memory := rand.New(rand.NewPCG(1, 2)), make(holed, 1024)
	for i := range memory {
		memory[i] = byte(rng.Uint32())
	}
	for _, m := range []*Memory{NewMemory(memory), NewMemory(gathering{memory})} {
		for range 500 {
			ranges := make([]Range, rng.IntN(10))
			for i := range ranges {
				ranges[i] = Range{rng.Uint64N(1100), rng.IntN(48)}
			}
			for i, got := range m.Gather(ranges) {
				if want := m.Read(ranges[i].Addr, ranges[i].Size); !bytes.Equal(got, want) {
					t.Fatalf("%T, range %d of %v: got %x, want %x", m.r, i, ranges, got, want)
				}
			}
		}
	}
}

func TestStacks(t *testing.T) {
	const g, sp, top = 0x100, 0x1000, 0x1100
	memory, layout := make([]byte, 0x2000), new(Layout)
	put := func(addr uint64, words ...uint64) {
		for i, w := range words {
			binary.LittleEndian.PutUint64(memory[addr+uint64(i)*wordSize:], w)
		}
	}
	f := &layout.G
	for i, field := range []*Field{&f.Status, &f.PC, &f.SP, &f.BP, &f.StackHi} {
		*field, f.Extent = Field{int64(f.Extent), wordSize}, Extent(i+1)*wordSize
	}
	r := &Runtime{Layout: layout, memory: NewMemory(bytes.NewReader(memory))}
	put(g, uint64(Runnable|scanned), 1, sp, sp+0x10, top)
	first := r.Goroutines([]uint64{g})
	if first[0].Status != Runnable {
		t.Fatalf("read %+v", first[0])
	}
	// By the time that its stack is read, it has stopped one call deeper.
	put(g, uint64(Runnable), 9, sp-0x40, sp-0x20, top)
	put(sp-0x20, sp+0x10, 1)
	put(sp+0x10, sp+0x40, 2)
	for name, c := range map[string]struct {
		next uint64
		want []uint64
	}{
		"the last frame":            {0, []uint64{9, 1, 2, 3}},
		"a loop":                    {sp + 0x10, []uint64{9, 1, 2}},
		"a frame outside the stack": {top + 0x100, []uint64{9, 1, 2, 3}},
	} {
		put(sp+0x40, c.next, 3)
		var got []uint64
		for _, call := range r.Stacks(first)[0].Calls(nil) {
			got = append(got, call.Return)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("with %s: returns %v, want %v", name, got, c.want)
		}
	}
	if gone := r.Stacks(r.Goroutines([]uint64{0x9000}))[0]; gone.Exists() || len(gone.Calls(nil)) != 1 {
		t.Errorf("a record that is not mapped gave %+v", gone)
	}
}
