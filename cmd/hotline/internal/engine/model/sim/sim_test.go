package sim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

const base = 1 << 30

// A stream is written as the runtime would. Goroutine n+1 runs on core n.
type stream []byte

func (s *stream) put(kind, size int, addr uint64, rest ...uint64) {
	for _, w := range append([]uint64{uint64(kind|size<<8) | addr<<16}, rest...) {
		*s = binary.LittleEndian.AppendUint64(*s, w)
	}
}

func (s *stream) alloc(addr, size uint64) { s.put(eventlog.EvAlloc, 0, addr, 0, size|size<<48, 0) }

func (s *stream) do(core, kind int, addr uint64) {
	s.put(eventlog.EvRun, core, uint64(core+1), 0)
	s.put(kind, 1, addr, 0)
}

type fataler interface{ Fatal(...any) }

func (s stream) run(t fataler, c Config) *evidence.Run {
	c.Cores, c.Namer, c.lines = 64, new(names.Namer), cmp.Or(c.lines, 64)
	result, err := Run(bytes.NewReader(s), c)
	if err != nil {
		t.Fatal(err)
	}
	return result.Runs[0]
}

func total(lines []evidence.Line) evidence.Traffic {
	var sum evidence.Traffic
	for _, line := range lines {
		for _, c := range line.Conflicts {
			sum.Add(c.Traffic)
		}
	}
	return sum
}

// The counts are compared with a replay that keeps nothing but the history: an
// access needs a transfer if another core has written the line since its last.
func TestCountsMatchAReplay(t *testing.T) {
	type step struct {
		core, offset int
		write        bool
	}
	rapid.Check(t, func(t *rapid.T) {
		lineSize := rapid.SampledFrom([]int{64, 128, 256}).Draw(t, "line")
		private := rapid.Bool().Draw(t, "each core has its own bytes")
		var s stream
		s.alloc(base, 512)
		var history []step
		var want, invalidations int64
		play := func(a step) {
			s.do(a.core, map[bool]int{false: eventlog.EvLoad, true: eventlog.EvStore}[a.write], base+uint64(a.offset))
			holders := map[int]bool{}
			for _, h := range history {
				if h.write {
					clear(holders)
				}
				holders[h.core] = true
			}
			if !holders[a.core] {
				want++
			}
			if delete(holders, a.core); a.write {
				invalidations += int64(len(holders))
			}
			history = append(history, a)
		}
		offset := func(core int) int { return map[bool]int{true: core * lineSize / 4}[private] }

		// The line is followed from the transfer after its warm-up, and counted from the next.
		for i := range warmUp + 2 {
			play(step{i % 2, offset(i % 2), true})
		}
		want, invalidations = 0, 0
		for range rapid.IntRange(0, 200).Draw(t, "accesses") {
			core := rapid.IntRange(0, 3).Draw(t, "core")
			play(step{core, offset(core), rapid.Bool().Draw(t, "write")})
		}

		// Four cores make up to 36 kinds of conflict, and there is room for one to every two lines.
		got := total(s.run(t, Config{LineSize: lineSize, lines: 128}).Lines)
		if wantFalse := map[bool]int64{true: want}[private]; got.Transfers != want || got.False != wantFalse || got.Invalidations != invalidations {
			t.Fatalf("got %+v, want %d transfers, %d false, and %d invalidations", got, want, wantFalse, invalidations)
		}
	})
}

func TestAFalseMissThatFetchesWantedBytesIsTrue(t *testing.T) {
	var s stream
	s.alloc(base, 64)
	for range 1000 {
		s.do(0, eventlog.EvStore, base+8)
		s.do(1, eventlog.EvLoad, base)
		s.do(1, eventlog.EvLoad, base+8)
	}
	if got := total(s.run(t, Config{LineSize: 64}).Lines); got.Transfers < 900 || got.False != 0 {
		t.Errorf("got %+v, want only true transfers", got)
	}
}

func TestReusedMemoryStartsAfresh(t *testing.T) {
	var s stream
	for range 100 {
		s.alloc(base, 64)
		for i := range warmUp {
			s.do(i%2, eventlog.EvStore, base)
		}
	}
	if lines := s.run(t, Config{LineSize: 64}).Lines; len(lines) > 0 {
		t.Errorf("counted %+v", total(lines))
	}
}

func TestNodes(t *testing.T) {
	var s stream
	s.alloc(base, 64)
	for i := range 4000 {
		s.do([]int{0, 2, 1, 3}[i%4], eventlog.EvStore, base)
	}
	if got := total(s.run(t, Config{LineSize: 64, Nodes: 2}).Lines); got.CrossNode != got.Transfers/2 || got.Transfers < 3900 {
		t.Errorf("got %+v, want half to cross nodes", got)
	}
}

func TestHeapFindsTheNewestObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h heap
		var live []object
		// Each span of three pages has one size class.
		slots := rapid.SliceOfN(rapid.SampledFrom([]uint64{8, 16, 48, 1152, 12288}), 2, 2).Draw(t, "slots")
		for born := range uint64(rapid.IntRange(1, 40).Draw(t, "objects")) {
			span := rapid.IntRange(0, 1).Draw(t, "span")
			slot := slots[span]
			index := rapid.Uint64Range(0, 3*pageSize/slot-1).Draw(t, "index")
			o := object{addr: base + uint64(span)*3*pageSize + index*slot, size: slot, born: born + 1}
			if slot == 16 && rapid.Bool().Draw(t, "tiny") {
				o.addr, o.size = o.addr+4*rapid.Uint64Range(1, 3).Draw(t, "quarter"), 4
			}
			h.add(o, slot)
			live = append(live, o)
		}
		for _, o := range live {
			for _, addr := range []uint64{o.addr, o.addr + o.size - 1, o.addr + o.size} {
				var want object
				for _, other := range live {
					if other.holds(addr) {
						want = other
					}
				}
				if got := *h.find(addr); got != want {
					t.Fatalf("at %#x: got %+v, want %+v", addr, got, want)
				}
			}
		}
	})
}

func TestHeapStaysBounded(t *testing.T) {
	var h heap
	h.add(object{addr: base, size: 8, born: 1}, 8)
	h.find(base)
	for i := range uint64(2 * maxSlots * 8 / pageSize) {
		h.add(object{addr: base + (i+1)*pageSize, size: 8, born: i + 2}, 8)
	}
	if h.slots > maxSlots+2*pageSize || !h.shed || h.find(base).born != 1 {
		t.Errorf("%d slots, shed %v, and the wanted object is %+v", h.slots, h.shed, h.find(base))
	}
}

func TestARetryIsNoDemand(t *testing.T) {
	var s stream
	s.alloc(base, 64)
	for i := range uint64(1000) {
		for step, a := range []struct{ core, kind int }{{0, eventlog.EvLoad}, {1, eventlog.EvLoad}, {0, eventlog.EvStore}, {1, eventlog.EvStore}} {
			clock := 10*i + uint64(step) + 1
			s.put(eventlog.EvRun, a.core, uint64(a.core+1), clock)
			s.put(a.kind, 8, base, clock<<32)
		}
		s.put(eventlog.EvRetry, 0, 0, (10*i+4)<<32)
	}
	if m := s.run(t, Config{LineSize: 64}).Lines[0].Spread.Misses; m.Retries < 950 || m.Atomics != m.Retries || m.Again[3] < 950 || m.Sharers < 1.99 {
		t.Errorf("got %+v, want an atomic write and a retry in each round, and misses ten ticks apart", m)
	}
}
