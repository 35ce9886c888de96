// Package proctest helps to test the types that keep data per processor.
package proctest

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

// Vary keeps changing GOMAXPROCS until the test ends, and then restores it.
func Vary(t *testing.T) {
	before, done := runtime.GOMAXPROCS(0), make(chan struct{})
	go func() {
		defer close(done)
		for i := 0; t.Context().Err() == nil; i++ {
			runtime.GOMAXPROCS([]int{4, 2, 9, 1, 3}[i%5])
			time.Sleep(2 * time.Millisecond)
		}
	}()
	t.Cleanup(func() {
		<-done
		runtime.GOMAXPROCS(before)
	})
}

// Panic returns what f panics with, or "" if it returns.
func Panic(f func()) (message string) {
	defer func() {
		if p := recover(); p != nil {
			message = fmt.Sprint(p)
		}
	}()
	f()
	return ""
}
