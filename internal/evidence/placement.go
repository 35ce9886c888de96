package evidence

import "time"

// Placement compares where the sampled accesses ran with where their memory lay.
// A machine with one NUMA node has none.
type Placement struct {
	Nodes int `json:"nodes"`
	// Cache is the size of one last-level cache in bytes, or zero if unknown.
	Cache int64  `json:"cache_bytes,omitempty"`
	Data  []Data `json:"data,omitempty"`
}

// Data is the memory that one instruction was seen to use, and one stack's time
// in waiting for it.
type Data struct {
	Path   Path    `json:"path,omitempty"` // empty if it could not be named
	Stack  StackID `json:"stack"`
	Access Access  `json:"access"`
	// Footprint estimates how many bytes the instruction ranges over, in whole
	// pages, from how often two samples fell on one page.
	Footprint int64   `json:"footprint_bytes"`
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
