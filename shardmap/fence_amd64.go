//go:build !race && !purego

package shardmap

// canCopySlots says that a reader may copy a slot while a writer changes it,
// and throw the copy away afterwards. Pointers are copied whole, so a torn copy
// cannot mislead the collector.
const canCopySlots = true

// amd64 keeps loads in order and stores in order, and the compiler moves
// neither across an atomic operation.
func loadFence()  {}
func storeFence() {}
