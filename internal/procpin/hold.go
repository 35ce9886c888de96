//go:build !purego

package procpin

// Hold keeps the goroutine from being preempted until Release, under the rules
// of Pin. It is for a few instructions that others would have to wait for.
func Hold() { procPin() }

// Release undoes Hold.
func Release() { procUnpin() }
