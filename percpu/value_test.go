package percpu

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

func TestValueKeepsEveryUpdate(t *testing.T) {
	proctest.Vary(t)
	const workers, each = 8, 3000
	var v Value[[]int]
	var drained []int
	drain := func() {
		for shard := range v.All() {
			drained, *shard = append(drained, *shard...), nil
		}
	}
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := range each {
				v.Update(func(shard *[]int) {
					old := *shard
					if i%100 == 0 {
						runtime.Gosched() // fatal if pinned, and loses items unless exclusive
					}
					*shard = append(old, w*each+i)
				})
			}
		})
	}
	for range 100 {
		drain()
		runtime.Gosched()
	}
	wg.Wait()
	drain()
	slices.Sort(drained)
	if len(drained) != workers*each || len(slices.Compact(drained)) != workers*each {
		t.Errorf("drained %d items, want %d different ones", len(drained), workers*each)
	}
}

func TestValueUnlocksAfterPanicAndBreak(t *testing.T) {
	var v Value[int]
	proctest.Panic(func() { v.Update(func(n *int) { *n = 7; panic("in Update") }) })
	proctest.Panic(func() { v.All()(func(*int) bool { panic("in All") }) })
	for range v.All() {
		break
	}
	sum := 0
	for n := range v.All() {
		sum += *n
	}
	if sum != 7 {
		t.Errorf("sum is %d", sum)
	}
}
