//go:build !race && !purego

package shardmap

// canCopySlots says that a reader may copy a slot while a writer changes it,
// and throw the copy away afterwards. Pointers are copied whole, so a torn copy
// cannot mislead the collector.
const canCopySlots = true

// loadFence completes earlier loads before later ones. An atomic load alone
// would let an earlier plain load pass it.
func loadFence()

// storeFence completes earlier loads and stores before later stores.
func storeFence()
