package scenario

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/guest"
)

// Whether two emulated CPUs ever run at once is up to the host, so these tests
// ask for what the engine saw and named, and not for a verdict.
func TestGuestSamplesAtomicsOnARM64(t *testing.T) {
	if guest.Require(t); runtime.GOARCH != "arm64" {
		t.Skip("the host's tests cover amd64")
	}
	for _, c := range []struct {
		name, godebug, method string
		watched               bool
	}{
		{"LSE", "", "perf", true},
		{"LLSC", "cpu.atomics=off", "perf", false},
		{"ptrace", "", "ptrace", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRack(t)
			t.Setenv("GODEBUG", c.godebug)
			pid := r.start("stats", "share")
			t.Setenv("GODEBUG", "") // hotline has to find out for itself
			_, run := r.attach(pid, "-method", c.method)
			// A burst lasts a millisecond, in which a busy host may not run the target at all.
			unwatched := func(l evidence.Line) bool { return l.Hits == 0 }
			for try := 0; try < 4 && c.watched && slices.ContainsFunc(run.Lines, unwatched); try++ {
				_, run = r.attach(pid, "-method", c.method)
			}
			if run.LineSize != 64 {
				t.Errorf("a line of %d bytes, want the Neoverse N1's 64", run.LineSize)
			}
			skipIfStarved(t, run, 0)
			if stalls := strings.Contains(strings.Join(run.BlindSpots, ""), "LL/SC"); stalls != (c.godebug != "") {
				t.Errorf("blind spots: %q", run.BlindSpots)
			}
			wantAtomicsSampled(t, run)
			for _, line := range run.Lines {
				wantStatsLine(t, run, line, c.watched)
			}
			if len(run.Lines) == 0 && c.watched {
				t.Skip("the machine is too busy to run two guest CPUs at once: no two samples coincided")
			}
		})
	}
}

func wantAtomicsSampled(t *testing.T, run *evidence.Run) {
	t.Helper()
	seen := map[string]bool{}
	for _, s := range run.Profile.Samples {
		frames := slices.Collect(run.Stack(s.Stack))
		if len(frames) > 3 && frames[0].Function == "sync/atomic.(*Int64).Add" {
			seen[frames[1].Function] = true // with its callers, though it has no frame
		}
	}
	if !seen["main.(*Stats).hit"] || !seen["main.(*Stats).miss"] {
		t.Errorf("atomic additions were sampled in %v, want hit and miss", seen)
	}
}

func wantStatsLine(t *testing.T, run *evidence.Run, line evidence.Line, watched bool) {
	t.Helper()
	if watched && line.Hits == 0 {
		t.Error("no watchpoint caught the line")
	}
	for _, p := range line.Parties {
		want := map[int]string{0: "main.Stats.hits", 8: "main.Stats.misses"}[p.Offset]
		if name := run.Name(p.Path); name != want || p.Access != evidence.NilCheck && (p.Access != evidence.Atomic || p.Size != 8) {
			t.Errorf("offset %d has a %s of %d bytes of %q, want an atomic of 8 of %q", p.Offset, p.Access, p.Size, name, want)
		}
	}
}
