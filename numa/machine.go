package numa

import (
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hotline-go/hotline/topology"
)

// maxAge is how long a reading of the topology is reused. Reading takes
// milliseconds on a large machine, and pinning microseconds.
const maxAge = time.Second

type reading struct {
	*topology.Topology
	at time.Time
}

var lastReading atomic.Pointer[reading]

// withMachine calls try with a recent topology. If that fails it tries a fresh
// one, so that no error comes from stale knowledge.
func withMachine(try func(*topology.Topology) error) error {
	if last := lastReading.Load(); last != nil && time.Since(last.at) < maxAge && try(last.Topology) == nil {
		return nil
	}
	t, err := topology.Discover()
	if err != nil {
		return err
	}
	lastReading.Store(&reading{t, time.Now()})
	return try(t)
}

// soleNode returns the machine's node, if it has only one.
func soleNode() (node int, ok bool) {
	err := withMachine(func(t *topology.Topology) error {
		node, ok = t.Nodes[0].ID, len(t.Nodes) == 1
		return nil
	})
	return node, ok && err == nil
}

// withoutNUMA reports whether err comes from a kernel built without NUMA,
// where every page is already where any valid request would put it.
func withoutNUMA(err error) bool {
	if !errors.Is(err, syscall.ENOSYS) {
		return false
	}
	_, ok := soleNode()
	return ok
}
