package evidence

import (
	"cmp"
	"time"
)

// Placement compares where the sampled accesses ran with where their memory lay.
// A machine with one NUMA node has none.
type Placement struct {
	Nodes int `json:"nodes"`
	// Cache is the size of one last-level cache in bytes, or zero if unknown.
	Cache int64  `json:"cache_bytes,omitempty"`
	Data  []Data `json:"data,omitempty"`
	// Unlocated is the CPU time just after accesses whose addresses were never seen.
	Unlocated time.Duration `json:"unlocated_ns,omitempty"`
}

// Large reports whether a footprint exceeds the cache, which is taken to hold
// 16 MiB if its size is unknown.
func (p *Placement) Large(footprint int64) bool { return footprint >= cmp.Or(p.Cache, 16<<20) }

// Data is the memory that one instruction was seen to use, and one stack's time
// in waiting for it.
type Data struct {
	Path   Path    `json:"path,omitempty"` // empty if it could not be named
	Stack  StackID `json:"stack"`
	Access Access  `json:"access"`
	// Footprint estimates how many bytes the instruction ranges over, in whole
	// pages, from how often two samples fell on one page.
	Footprint int64 `json:"footprint_bytes"`
	// Addresses is how many the estimate rests on; zero means one for each sample.
	Addresses int64   `json:"addresses,omitempty"`
	Routes    []Route `json:"routes"`
}

// A Route is the CPU time in accesses from one node's CPUs to one node's memory.
type Route struct {
	From     int           `json:"from"`
	To       int           `json:"to"`
	Distance int           `json:"distance"` // the firmware's figure; local memory is 10
	Count    int64         `json:"count"`
	Time     time.Duration `json:"ns"`
}
