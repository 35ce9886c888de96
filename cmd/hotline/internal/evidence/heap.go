package evidence

// HeapUse says what a program allocates and keeps.
type HeapUse struct {
	// Made describes the places where samples found allocation.
	Made []Made `json:"made,omitempty"`
	// Live is the heap that the collector must mark: objects that hold pointers,
	// by where they were allocated, the most numerous first. It comes from the
	// runtime's own sampled records, which a program without pprof does not keep.
	Live []Live `json:"live,omitempty"`
}

// Made is what one line of code allocates, as far as its machine code tells.
type Made struct {
	Stack    StackID `json:"stack"`
	Type     string  `json:"type,omitempty"`     // qualified by import path
	Variable string  `json:"variable,omitempty"` // that escapes to the heap
}

// Live is the part of one line's allocations that is still in use.
type Live struct {
	Made
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
}
