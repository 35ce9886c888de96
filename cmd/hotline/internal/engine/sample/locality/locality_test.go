package locality

import (
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

func TestSpread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name      string
		addr      func() uint64
		low, high int64
	}{
		{"one word", func() uint64 { return 8 }, 64, 64},
		{"1 MiB", func() uint64 { return random.Uint64N(1 << 20) }, 1 << 19, 1 << 21},
		{"256 MiB", func() uint64 { return random.Uint64N(256 << 20) }, 100 << 20, 600 << 20},
		{"a line on each of 10,000 pages", func() uint64 { return random.Uint64N(10000) << 12 }, 320_000, 1_280_000},
		{"more than can be told", random.Uint64, 1 << 30, 1 << 32},
	} {
		var s spread
		for range 5000 {
			s.add(c.addr())
		}
		if got := s.bytes(); got < c.low || got > c.high {
			t.Errorf("%s: %d bytes, want %d to %d", c.name, got, c.low, c.high)
		}
	}
}

// twoNodes has CPU n on node n. Page n is on node n too, and page 2 on none.
func twoNodes(err *error) *Tally {
	t := New(&topology.Topology{
		CPUs:   []topology.CPU{{ID: 0, Node: 0}, {ID: 1, Node: 1}},
		Nodes:  []topology.Node{{ID: 0, Distances: map[int]int{0: 10, 1: 32}}, {ID: 1}},
		Caches: []topology.Cache{{Size: 1 << 15}, {Size: 1 << 25}},
	}, 0)
	t.pageNodes = func(addrs []uintptr) (nodes []int, _ error) {
		for _, addr := range addrs {
			nodes = append(nodes, []int{0, 1, numa.Absent}[addr/pageSize])
		}
		return nodes, *err
	}
	return t
}

func TestTally(t *testing.T) {
	const pc = 100
	var err error
	tally := twoNodes(&err)
	tally.Add(pc, 0, 0)
	tally.Add(pc, pageSize, 0)
	tally.Add(pc, pageSize, 0)
	tally.Add(pc, 2*pageSize, 0)
	for i := range uint64(9) {
		tally.AddHit(pc, pageSize+i, 0)
	}
	tally.Locate()
	err = fs.ErrNotExist // the process exits
	tally.Add(pc, pageSize, 1)
	tally.Locate()

	want := []evidence.Route{{From: 0, To: 0, Distance: 10, Count: 10, Time: 100}, {From: 0, To: 1, Distance: 32, Count: 30, Time: 300}}
	if got := tally.Routes(pc, 40, 400); !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := tally.Addresses(pc); got != 4 {
		t.Errorf("%d addresses, want the 4 that were located", got)
	}
	if p, err := tally.Placement(); err != nil || p.Nodes != 2 || p.Cache != 1<<25 {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestDenied(t *testing.T) {
	err := fs.ErrPermission
	tally := twoNodes(&err)
	tally.Add(100, 1, 0)
	tally.Locate()
	if _, err := tally.Placement(); err == nil || !strings.Contains(err.Error(), "move_pages") {
		t.Errorf("got %v", err)
	}
}

func TestRepeatedSamplesDoNotShrinkTheFootprint(t *testing.T) {
	const size = 128 << 20
	var s spread
	for i, x := 0, uint64(1); i < 1000; i++ {
		if i%50 != 1 {
			x = x*6364136223846793005 + 1442695040888963407
		}
		s.add(1<<32 + x>>33%size)
	}
	if got := s.bytes(); got < size/2 || got > size*2 {
		t.Errorf("got %d bytes, want about %d", got, size)
	}
}
