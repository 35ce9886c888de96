package sample

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// BenchmarkBurst reports how long the worst possible burst holds a thread up:
// all its watchpoints are on words in constant use, and hotline leaves it to the
// kernel to end them.
func BenchmarkBurst(b *testing.B) {
	path := testprog.Build(b, testprog.Package)
	program, err := Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer program.Close()
	process := testprog.Start(b, exec.Command(path, "every-word"))
	burst := &perf.Burst{Limit: paces[Gentle].burstHits, Duration: 20 * time.Millisecond}
	burst.Threads, _ = new(threads.Roster).Active(process.Process.Pid, false)
	for i := range uint64(program.code.Arch.Watchpoints) {
		burst.Points = append(burst.Points, isa.Breakpoint{Addr: program.info.Global("main.words").Addr + 8*i})
	}
	watcher := perf.NewWatcher(program.code.Arch, process.Process.Pid)
	var spans []float64
	for b.Loop() {
		hits, err := watcher.Run(burst)
		if err != nil {
			b.Skip(err)
		}
		byThread := map[int][]time.Duration{}
		for _, h := range hits {
			byThread[h.Thread] = append(byThread[h.Thread], h.Time)
		}
		for _, times := range byThread {
			if n := float64(len(times)); n > 1 {
				spans = append(spans, (times[len(times)-1]-times[0]).Seconds()*1e3*n/(n-1))
			}
		}
	}
	if len(spans) == 0 {
		b.Skip("no watchpoint was hit")
	}
	slices.Sort(spans)
	b.ReportMetric(spans[len(spans)/2], "ms-median")
	b.ReportMetric(spans[len(spans)*99/100], "ms-p99")
	b.ReportMetric(spans[len(spans)-1], "ms-max")
}
