//go:build !linux

package daemon

func readProcs(int) int { return 0 }
