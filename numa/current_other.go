//go:build !(linux && amd64)

package numa

func current() (cpu, node int) { return getcpu() }
