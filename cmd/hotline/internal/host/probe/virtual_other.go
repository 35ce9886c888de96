//go:build !linux

package probe

func isVirtual() bool { return false }
