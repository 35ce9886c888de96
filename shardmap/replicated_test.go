package shardmap

import (
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/guest"
	"github.com/hotline-go/hotline/internal/testutil/proctest"
	"github.com/hotline-go/hotline/numa"
)

// Half-way through a write, the primary is ahead of the other replicas.
func TestReadersOfAChangingKeyAskThePrimary(t *testing.T) {
	r := newReplicated[string, int]([]int{0, 1}, nil)
	r.Store("a", 1)
	r.Store("b", 1)
	local := &r.replicas[1].Map
	c := r.begin("a")
	r.primary.Store("a", 2)
	if r.source(1, "a") != r.primary || r.source(1, "b") != local {
		t.Error("during a write, only its key should be read from the primary")
	}
	r.end(c)
	if got, _ := local.Load("a"); got != 2 || r.source(1, "a") != local {
		t.Errorf("after the write, node 1 holds %d", got)
	}
	c = r.announce(&change[string]{all: true})
	if r.source(1, "b") != r.primary {
		t.Error("during Clear, every key should be read from the primary")
	}
	r.end(c)
}

func TestCurrentNodeAgreesWithTheSystem(t *testing.T) {
	if len(usableNodes()) > 1 {
		t.Skip("the thread may change nodes")
	}
	proctest.Vary(t)
	_, want := numa.Current()
	for range 100 * nodeLease {
		if got := currentNode(); got != want {
			t.Fatalf("on node %d, want %d", got, want)
		}
	}
}

func onNode(t *testing.T, node int, f func()) {
	if err := numa.RunOnNode(node, f); err != nil {
		t.Error(err)
		f()
	}
}

func TestGuestReadsAreLocal(t *testing.T) {
	guest.Require(t)
	r := NewReplicated[string, int]()
	if r.Replicas() != 2 {
		t.Fatalf("%d replicas on two nodes", r.Replicas())
	}
	for _, each := range r.replicas {
		each.Store("node", each.node) // behind the map's back, to tell the replicas apart
	}
	const reads = 100 * nodeLease
	for _, node := range []int{1, 0, 1} {
		local := 0
		onNode(t, node, func() {
			for range reads {
				if got, _ := r.Load("node"); got == node {
					local++
				}
			}
		})
		if local < reads*9/10 {
			t.Errorf("on node %d, %d of %d reads were local", node, local, reads)
		}
	}
}

func TestGuestTablesLieOnTheirNodes(t *testing.T) {
	guest.Require(t)
	r := NewReplicated[int, int](WithCapacity(480000))
	onNode(t, 0, func() { r.Store(1, 1) })
	for _, each := range r.replicas {
		nodes, err := numa.PageNodes(0, numa.Pages(each.table.Load().memory()))
		home := 0
		for _, node := range nodes {
			if node == each.node {
				home++
			}
		}
		// A huge page at either end may go with its neighbour.
		if err != nil || home < len(nodes)*2/3 {
			t.Errorf("%d of %d pages are on node %d (%v)", home, len(nodes), each.node, err)
		}
	}
}

func TestGuestLinearizableAcrossNodes(t *testing.T) {
	guest.Require(t)
	create := func() subject { return drive(NewReplicated[int, string](), ints, texts) }
	checkLinearizable(t, 3, create, func(worker int, run func()) { onNode(t, worker%2, run) })
}
