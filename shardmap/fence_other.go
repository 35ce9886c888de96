//go:build !(amd64 || arm64) || race || purego

package shardmap

// canCopySlots is false where a racing copy is not known to be safe, or would
// be reported. Every slot is then an atomic pointer, and needs no fence.
const canCopySlots = false

func loadFence()  {}
func storeFence() {}
