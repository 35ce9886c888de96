package locality

import (
	"io/fs"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/evidence"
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

// twoNodes has CPU n on node n. Address n is on node n too, and others on none.
func twoNodes(err *error) *Tally[evidence.Access] {
	return &Tally[evidence.Access]{
		machine: &topology.Topology{
			CPUs:   []topology.CPU{{ID: 0, Node: 0}, {ID: 1, Node: 1}},
			Nodes:  []topology.Node{{ID: 0, Distances: map[int]int{0: 10, 1: 32}}, {ID: 1}},
			Caches: []topology.Cache{{Size: 1 << 15}, {Size: 1 << 25}},
		},
		sites: map[uint64]*site[evidence.Access]{},
		pageNodes: func(addrs []uintptr) (nodes []int, _ error) {
			for _, addr := range addrs {
				nodes = append(nodes, []int{0, 1, numa.Absent}[addr])
			}
			return nodes, *err
		},
	}
}

func read() evidence.Access { return evidence.Read }

func report(tally *Tally[evidence.Access]) (run evidence.Run) {
	tally.Report(&run, func(a evidence.Access) evidence.Data { return evidence.Data{Access: a} })
	return run
}

func TestTally(t *testing.T) {
	var err error
	tally := twoNodes(&err)
	tally.Add(100, 1, 0, 5, read)
	tally.Add(100, 1, 0, 5, read)
	tally.Add(100, 0, 0, 7, read)
	tally.Add(200, 2, 0, 99, read)
	tally.Locate()
	err = fs.ErrNotExist // the process exits
	tally.Add(100, 1, 1, 5, read)

	want := &evidence.Placement{Nodes: 2, Cache: 1 << 25, Data: []evidence.Data{{Access: evidence.Read, Footprint: 64, Routes: []evidence.Route{
		{From: 0, To: 0, Distance: 10, Count: 1, Time: 7}, {From: 0, To: 1, Distance: 32, Count: 2, Time: 10},
	}}}}
	if run := report(tally); !reflect.DeepEqual(run.Placement, want) || run.BlindSpots != nil {
		t.Errorf("got %+v and %q\nwant %+v", run.Placement, run.BlindSpots, want)
	}
}

func TestDeniedIsABlindSpot(t *testing.T) {
	err := fs.ErrPermission
	tally := twoNodes(&err)
	tally.Add(100, 1, 0, 5, read)
	if run := report(tally); run.Placement != nil || !strings.Contains(strings.Join(run.BlindSpots, ""), "SYS_NICE") {
		t.Errorf("got %+v and %q", run.Placement, run.BlindSpots)
	}
}
