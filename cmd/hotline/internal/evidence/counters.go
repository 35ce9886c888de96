package evidence

// Counters holds the processor's own counts for a process's user code. A nil
// count is one that this processor does not keep.
type Counters struct {
	Cycles       int64  `json:"cycles"`
	Instructions int64  `json:"instructions"`
	CacheMisses  *int64 `json:"cache_misses,omitempty"` // mostly of the last level; the processor decides
	RemoteLoads  *int64 `json:"remote_loads,omitempty"` // served by another NUMA node
}
