//go:build !linux && !darwin && !windows

package keeper

// Enter does nothing on this system.
func Enter() {}
