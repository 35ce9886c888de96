package exectrace

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

var traceSize = flag.Int64("trace-mb", 20, "size of BenchmarkRead's trace")

// BenchmarkRead reads a trace of hand-offs and short goroutines, the densest
// kind, and reports the most memory that the process held meanwhile.
func BenchmarkRead(b *testing.B) {
	f, err := os.Create(filepath.Join(b.TempDir(), "trace"))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	if err := trace.Start(f); err != nil {
		b.Skip(err)
	}
	var size int64
	for size < *traceSize<<20 && err == nil {
		pingPong(10_000, false)
		spawn(10_000)
		size, err = f.Seek(0, io.SeekCurrent)
	}
	trace.Stop()
	debug.FreeOSMemory()

	stop, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for m := new(runtime.MemStats); ; {
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(20 * time.Millisecond):
				runtime.ReadMemStats(m)
				most = max(most, m.Sys-m.HeapReleased)
			}
		}
	}()
	b.SetBytes(size)
	for b.Loop() {
		if err := Read(b.Context(), io.NewSectionReader(f, 0, 1<<40), new(evidence.Run)); err != nil {
			b.Error(err)
		}
	}
	close(stop)
	b.ReportMetric(float64(<-peak>>20), "peak-MB")
}
