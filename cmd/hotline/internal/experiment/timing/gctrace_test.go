package timing

import (
	"strings"
	"testing"
	"time"
)

const loggedCycle = "gc 7 @0.041s 5%: 0.021+0.35+0.004 ms clock, 0.042+0.1/0.15/0+0.008 ms cpu, 3->4->1 MB, 5 MB goal, 0 MB stacks, 0 MB globals, 2 P"

func TestReadCollection(t *testing.T) {
	want := Collection{Pauses: [2]time.Duration{21_000, 4_000}, Marking: 350_000, Peak: 4, Live: 1, Goal: 5}
	if got, ok := ReadCollection(loggedCycle); !ok || got != want {
		t.Errorf("got %+v, %v", got, ok)
	}
	if got, _ := ReadCollection(loggedCycle + " (forced)"); !got.Forced {
		t.Error("a forced cycle is not marked")
	}
}

func FuzzReadCollection(f *testing.F) {
	f.Add(loggedCycle)
	f.Add("PASS")
	f.Fuzz(func(t *testing.T, line string) {
		if c, ok := ReadCollection(line); ok && !strings.Contains(line, " ms clock") || c.Marking < 0 || c.Live < 0 {
			t.Errorf("%q gave %+v", line, c)
		}
	})
}
