//go:build !linux

package doctor

func probeMachine(int) probes { return probes{} }
