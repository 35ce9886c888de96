//go:build !linux

package load

func newAlarm(stop <-chan struct{}) alarm { return timerAlarm{stop} }
