package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// largeService sketches a service on 128 CPUs with about n different stacks, each
// some 25 calls deep. A tenth are waits. It has n/200 locks, n/200 shared lines and
// n/100 functions that allocate or call the kernel.
func largeService(n int) *evidence.Recording {
	const cpus = 128
	s, rng := reporttest.Service(cpus), rand.New(rand.NewPCG(1, 2))
	callers := func() string {
		var b strings.Builder
		for range 15 + rng.IntN(10) {
			fmt.Fprintf(&b, " example.com/app/layer.f%d:%d", rng.IntN(n/40), 1+rng.IntN(4))
		}
		fmt.Fprintf(&b, " main.role%d goexit", rng.IntN(8))
		return b.String()
	}
	sites, each := n/200, 60/float64(n)
	for i := range sites {
		s.Lose(diagnose.Lock, i, 5/float64(sites))
		s.Lose(diagnose.TrueSharing, i, 5/float64(sites))
	}
	hot := &s.Locks[0]
	for i := range n {
		site := rng.IntN(sites)
		lock := &s.Locks[site]
		if rng.IntN(2) == 0 {
			site, lock = 0, hot
		}
		get := fmt.Sprintf("main.(*Store%d).get", site)
		switch i % 20 {
		case 0:
			lock.Blocked = append(lock.Blocked, s.Goroutines(15*each, evidence.ReasonMutex, "", reporttest.InMutex+get+callers()).Sample)
		case 1:
			s.Goroutines(100*each, evidence.ReasonSelect, evidence.AwaitsReply, fmt.Sprintf("gopark selectgo main.ask%d", site)+callers())
		case 2:
			lock.Slow = append(lock.Slow, s.Busy("procyield internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock "+get+callers(), each))
		case 3:
			lock.Fast = append(lock.Fast, s.Busy("sync.(*Mutex).Lock "+get+callers(), each))
		case 4:
			lock.Held = append(lock.Held, s.Busy("mapassign_faststr "+get+callers(), each))
		case 5, 6, 7:
			s.Busy(fmt.Sprintf("mallocgc newobject main.build%d", site)+callers(), each)
		case 8:
			s.Busy("gcDrain gcBgMarkWorker"+strings.ReplaceAll(strings.Split(callers(), " main.")[0], "example.com/app/layer.", ""), each)
		case 9, 10:
			s.Busy(fmt.Sprintf("%smain.log%d", reporttest.InWrite, site)+callers(), each)
		case 11:
			s.Busy(fmt.Sprintf("goready send chansend chansend1 main.emit%d", site)+callers(), each)
		default:
			s.Busy(callers(), each)
		}
	}
	return s.Recording()
}

// The bytes that BenchmarkDiagnose allocates bound the memory that it needs.
func BenchmarkDiagnose(b *testing.B) {
	for _, n := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint("stacks=", n), func(b *testing.B) {
			rec := largeService(n)
			b.ReportAllocs()
			var r *diagnose.Report
			for b.Loop() {
				r = diagnose.Diagnose(rec)
			}
			if r.Verdict != diagnose.Limited {
				b.Error(outline(r))
			}
		})
	}
}
