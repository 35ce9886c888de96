//go:build !linux

package timing

// Control returns zero: only Linux can put a thread on each CPU.
func Control(int) float64 { return 0 }
