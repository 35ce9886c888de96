package shardmap

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// usableNodes lists the nodes on which the process may run, in order. Where
// that cannot be told, there is one.
var usableNodes = sync.OnceValue(func() []int {
	if t, err := topology.Discover(); err == nil {
		if nodes := slices.Collect(t.NodesOf(t.Limits.CPUs).All()); len(nodes) > 0 {
			return nodes
		}
	}
	return []int{0}
})

// nodeLease is how many reads a processor makes before it asks for its node
// again. Asking can take a system call, which costs as much as fifty reads.
const nodeLease = 256

type knownNode struct {
	node, readsLeft int32
	_               [cacheline.Size - 8]byte
}

var knownNodes cacheline.Padded[procpin.Table[knownNode]]

// currentNode returns the node that the calling processor was on a moment ago,
// or -1 if the system cannot tell.
func currentNode() int {
	known := knownNodes.Value.Cells()
	id := procpin.Pin()
	if id < len(known) && known[id].readsLeft > 0 {
		known[id].readsLeft--
		node := known[id].node
		procpin.Unpin(id)
		return int(node)
	}
	procpin.Unpin(id)
	return renewNode(id)
}

func renewNode(lastID int) int {
	known := knownNodes.Value.Grow(lastID)
	_, node := numa.Current()
	id := procpin.Pin()
	if id == lastID {
		known[id].node, known[id].readsLeft = int32(node), nodeLease-1
	}
	procpin.Unpin(id)
	return node
}

// minPlaced is the smallest table worth moving. A smaller one stays in its
// readers' caches, and may share its pages with other objects.
const minPlaced = 64 << 10

func (t *table[K, V]) memory() []byte {
	return unsafe.Slice((*byte)(t.base), t.bytes())
}

// moveTo moves the table's pages to node. It sets no policy, which would
// outlive the table.
func (t *table[K, V]) moveTo(node int) {
	memory := t.memory()
	if len(memory) < minPlaced {
		return
	}
	// A page that has never been written is nowhere yet, and cannot be moved.
	for i := 0; i < len(memory); i += os.Getpagesize() / 2 {
		t.at(uint64(i) * t.groups / uint64(len(memory))).state.Add(0)
	}
	// A page that stays behind, as on a node with no memory, is only slower.
	_ = numa.MovePages(0, numa.Pages(memory), node)
	runtime.KeepAlive(t)
}
