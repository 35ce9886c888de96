//go:build purego

package procpin

// Hold does nothing: only a linkname can turn preemption off.
func Hold() {}

// Release undoes Hold.
func Release() {}
