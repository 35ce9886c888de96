//go:build !purego && !race

package procpin

// Pin returns an index that is the caller's alone until Unpin.
func Pin() int { return procPin() }

// Unpin gives back the index that Pin returned.
func Unpin(int) { procUnpin() }
