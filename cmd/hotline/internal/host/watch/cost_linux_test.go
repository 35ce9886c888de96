package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// BenchmarkTwentyProcesses watches twenty mostly idle servers, each with an executable
// of its own, and is scraped every 15 s. An iteration is a minute; run it with
// -benchtime=60x. The CPU time includes the scraper's.
func BenchmarkTwentyProcesses(b *testing.B) {
	program := testprog.Build(b, servicePackage)
	var targets Targets
	for i := range 20 {
		targets.PIDs = append(targets.PIDs, startService(b, program, fmt.Sprint("service", i)).Process.Pid)
	}
	r, self := startWatch(b, targets), os.Getpid()
	began, _ := proc.CPUTime(self)
	last, most := began, 0.0
	for b.Loop() {
		var size float64
		for i := range 60 {
			if time.Sleep(time.Second); i%15 == 0 {
				r.metrics()
			}
			resident, _ := proc.Resident(self)
			size = max(size, float64(resident)/1e6)
		}
		used, _ := proc.CPUTime(self)
		files, _ := os.ReadDir("/proc/self/fd")
		fmt.Printf("minute: %.2f%% of a CPU, %.0f MB, %d files\n", 100*(used-last).Minutes(), size, len(files))
		last, most = used, max(most, size)
	}
	b.ReportMetric(100*(last-began).Seconds()/b.Elapsed().Seconds(), "%cpu")
	b.ReportMetric(most, "MB")
}

// BenchmarkIncident lets a lock hold up a server for 30 s, once in each iteration of
// two minutes, and reports how long that took to show in the metrics.
func BenchmarkIncident(b *testing.B) {
	s := startService(b, testprog.Build(b, servicePackage), "service")
	r := startWatch(b, Targets{PIDs: []int{s.Process.Pid}})
	var slowest, sum time.Duration
	var recorded float64
	for b.Loop() {
		quiet := 60*time.Second + rand.N(30*time.Second)
		time.Sleep(quiet)
		before, _ := r.savedLocks()
		s.tell(b, "lock")
		began := time.Now()
		r.awaitMetric(lockFinding, true)
		slowest, sum = max(slowest, time.Since(began)), sum+time.Since(began)
		time.Sleep(30*time.Second - time.Since(began))
		s.tell(b, "calm")
		time.Sleep(90*time.Second - quiet)
		if after, _ := r.savedLocks(); len(after) > len(before) {
			recorded++
		}
	}
	b.ReportMetric(sum.Seconds()/float64(b.N), "s-mean")
	b.ReportMetric(slowest.Seconds(), "s-max")
	b.ReportMetric(100*recorded/float64(b.N), "%recorded")
}
