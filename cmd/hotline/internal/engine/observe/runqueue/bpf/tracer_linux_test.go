package bpf

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// BenchmarkSwitch times a wake-up and a context switch between two threads on
// one CPU, which is all that the programs slow down.
func BenchmarkSwitch(b *testing.B) {
	b.Run("tracer=off", pingPong)
	b.Run("tracer=on", func(b *testing.B) {
		tracer, err := Load()
		if err != nil {
			machinetest.NeedBPF(b)
			b.Fatal(err)
		}
		defer tracer.Close()
		if err := tracer.Watch(os.Getpid()); err != nil {
			b.Fatal(err)
		}
		pingPong(b)
	})
}

func pingPong(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // so that no thread needs the other's P
	cpu, _ := numa.Current()
	var bells [2]int
	for i := range bells {
		var err error
		if bells[i], err = unix.Eventfd(uint(i), unix.EFD_CLOEXEC); err != nil {
			b.Fatal(err)
		}
		defer unix.Close(bells[i])
	}
	var wg sync.WaitGroup
	b.ResetTimer()
	for i := range bells {
		wg.Go(func() {
			err := numa.RunOnCPUs(topology.NewSet(cpu), func() {
				var ring [8]byte
				for range b.N / 2 {
					_, _ = unix.Read(bells[i], ring[:])
					_, _ = unix.Write(bells[1-i], ring[:])
				}
			})
			if err != nil {
				b.Error(err)
			}
		})
	}
	wg.Wait()
	b.StopTimer()
}

func TestLockedMemoryIsRaisedAndPutBack(t *testing.T) {
	var original, during, after unix.Rlimit
	get := func(into *unix.Rlimit) error { return unix.Getrlimit(unix.RLIMIT_MEMLOCK, into) }
	if err := get(&original); err != nil {
		t.Fatal(err)
	}
	low := unix.Rlimit{Max: original.Max}
	err := errors.Join(unix.Setrlimit(unix.RLIMIT_MEMLOCK, &low), withLockedMemory(func() error { return get(&during) }),
		get(&after), unix.Setrlimit(unix.RLIMIT_MEMLOCK, &original))
	if err != nil || during.Cur < original.Max || after != low {
		t.Errorf("the limit went from %v to %v to %v (%v)", low, during, after, err)
	}
}
