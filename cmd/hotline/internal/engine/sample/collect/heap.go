package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxHeapSites bounds the lines that are described, of those that allocate and of
// those whose objects live on.
const maxHeapSites = 16

// A heapReader keeps the latest reading of the target's heap profile, which
// cannot be had once the target has ended.
type heapReader struct {
	elapsed, due time.Duration
	live         []goruntime.Live
}

// readHeap reads the profile at ever longer intervals.
func (c *Collector) readHeap(wall time.Duration) {
	const first, longest = 300 * time.Millisecond, time.Minute
	h := &c.heap
	if h.elapsed += wall; h.elapsed < max(h.due, first) || c.runtime == nil {
		return
	}
	h.due = h.elapsed + min(h.elapsed/2, longest)
	if layout, err := goruntime.NewProfileLayout(c.Info, c.Bias); err == nil {
		if live := c.runtime.Live(layout); len(live) > 0 {
			h.live = live
		}
	}
}

func (f *filler) fillHeap() {
	spent := map[uint64]time.Duration{}
	for s, t := range f.window.stacks {
		if i := slices.Index(s.pcs, s.entry); i > 0 && evidence.ActivityOf.Get(f.Program.Func(s.pcs[i-1]).Name) == evidence.Allocating {
			spent[s.entry] += t.time
		}
	}
	heap := new(evidence.HeapUse)
	for _, pc := range largest(spent) {
		heap.Made = append(heap.Made, f.made(pc))
	}

	objects, bytes := map[uint64]float64{}, map[uint64]float64{}
	for _, live := range f.heap.live {
		pcs := f.appendCalls(nil, live.Returns)
		if i := slices.IndexFunc(pcs, f.isAllocatorsCaller); i >= 0 {
			objects[pcs[i]] += live.Objects
			bytes[pcs[i]] += live.Bytes
		}
	}
	for _, pc := range largest(objects) {
		heap.Live = append(heap.Live, evidence.Live{Made: f.made(pc), Objects: int64(objects[pc]), Bytes: int64(bytes[pc])})
	}
	if len(heap.Made)+len(heap.Live) > 0 {
		f.run.Heap = heap
	}
}

// isAllocatorsCaller reports whether pc is outside the runtime, which also
// implements functions that bear other packages' names, such as reflect.unsafe_New.
func (f *filler) isAllocatorsCaller(pc uint64) bool {
	frames := f.Program.Frames(pc)
	return f.stacks.isOwn(pc) && len(frames) > 0 && !strings.HasPrefix(frames[len(frames)-1].Position(), "runtime/")
}

func (f *filler) made(pc uint64) evidence.Made {
	m := evidence.Made{Stack: f.id(f.stacks.intern([]uint64{pc}))}
	m.Type, m.Variable = f.namer.Made(pc)
	return m
}

func largest[V cmp.Ordered](m map[uint64]V) []uint64 {
	keys := slices.SortedFunc(maps.Keys(m), func(a, b uint64) int { return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), maxHeapSites)]
}
