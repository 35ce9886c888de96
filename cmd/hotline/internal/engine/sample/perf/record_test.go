package perf

import (
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

var twoRegisters = &isa.Arch{PerfRegs: []isa.Reg{5, isa.None, 1}}

func record(kind uint32, body ...uint64) []byte {
	b := binary.NativeEndian.AppendUint32(nil, kind)
	b = binary.NativeEndian.AppendUint16(append(b, 0, 0), uint16(headerSize+8*len(body)))
	for _, w := range body {
		b = binary.NativeEndian.AppendUint64(b, w)
	}
	return b
}

func sampleOf(pid uint64) []byte {
	const userMarker = 1<<64 - 512
	return record(recordSample, 0x400, 43<<32|pid, 9000, 0xc0, 3, 250, 4, userMarker, 0x400, 0x500, 0x600, 2, 55, 11, 16, 0, 77, 8)
}

func TestParse(t *testing.T) {
	b := batch{arch: twoRegisters, pid: 42}
	b.data = append(append(sampleOf(7), record(recordLost, 1, 12)...), sampleOf(42)...)
	b.parse()
	want := []isa.Snapshot{{
		Thread: 43, CPU: 3, Time: 9000, Period: 250, Point: 0xc0, PC: 0x400,
		Regs: isa.Regs{5: 55, 1: 11}, Stack: make([]byte, 8), Returns: []uint64{0x500, 0x600},
	}}
	if diff := cmp.Diff(want, b.snapshots); diff != "" || b.lost != 12 {
		t.Errorf("lost %d, want 12; snapshots (-want +got):\n%s", b.lost, diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleOf(42))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := batch{arch: twoRegisters, pid: 42, data: data}
		if b.parse(); len(b.snapshots) > len(data)/headerSize {
			t.Errorf("%d snapshots from %d bytes", len(b.snapshots), len(data))
		}
	})
}
