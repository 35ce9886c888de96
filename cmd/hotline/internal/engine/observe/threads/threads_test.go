package threads

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/internal/procfs"
)

type fake struct {
	started uint64
	cpu     time.Duration
	run     map[int]time.Duration
	reads   int
}

func (f *fake) whole() (uint64, time.Duration, bool) { return f.started, f.cpu, true }
func (f *fake) list() ([]int, error)                 { return slices.Sorted(maps.Keys(f.run)), nil }
func (f *fake) switches(int) (_, _ int64, _ bool)    { return 0, 0, true }
func (f *fake) times(id int) (procfs.Usage, bool) {
	f.reads++
	run, ok := f.run[id]
	return procfs.Usage{Run: run}, ok
}

// second lets some threads run for a second.
func (f *fake) second(ids ...int) {
	for _, id := range ids {
		f.run[id] += time.Second
		f.cpu += time.Second
	}
	time.Sleep(time.Second)
}

func TestReadsOnlyThreadsThatRunAndMissesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const threads = 3000
		f := &fake{run: map[int]time.Duration{}}
		for id := range threads {
			f.run[id] = time.Millisecond
		}
		f.second(2500, 2501)
		r := &Roster{kernel: f}
		first, _ := r.Read(1)
		watch := func(seconds int, ids ...int) (reads int, total time.Duration) {
			f.reads = 0
			for range seconds {
				f.second(ids...)
				now, err := r.Read(1)
				if err != nil {
					t.Fatal(err)
				}
				total = now.Since(first.Process).Run
			}
			if active, _ := r.Active(1, false); !slices.Equal(slices.Sorted(slices.Values(active[:len(ids)])), ids) {
				t.Errorf("the busiest are %v, want %v", active[:len(ids)], ids)
			}
			return f.reads, total
		}
		if reads, total := watch(10, 2500, 2501); reads > 10*few || total != 20*time.Second {
			t.Errorf("%d reads saw %v of 20 s", reads, total)
		}
		// One thread wakes and another is born.
		if reads, total := watch(40, 2000, 2500, 4000); reads > 2*threads || total != 140*time.Second {
			t.Errorf("%d reads saw %v of 140 s", reads, total)
		}
		if active, count := r.Active(1, false); len(active) != 3 || count != threads+1 {
			t.Errorf("%d of %d threads are active, want 3", len(active), count)
		}
		f.started++
		if _, err := r.Read(1); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a reused PID gave %v", err)
		}
	})
}
