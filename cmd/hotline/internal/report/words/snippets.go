package words

import "github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"

// snippets shows some cures in Go. Each is the body of a file, and a test compiles them.
var snippets = map[diagnose.Cure]string{
	diagnose.StripeCounter: `import "sync/atomic"

func work(items []int, total *atomic.Int64) {
	var mine int64 // in place of one Add for each item
	for range items {
		mine++
	}
	total.Add(mine)
}`,

	diagnose.PublishLess: `import "sync/atomic"

func work(items []int, done *atomic.Int64) {
	for i := range items {
		if i%1024 == 0 { // not for every item
			done.Store(int64(i))
		}
	}
	done.Store(int64(len(items)))
}`,

	diagnose.ReadWithout: `import "sync/atomic"

var routes atomic.Pointer[map[string]int] // never changed once stored

func lookUp(key string) int     { return (*routes.Load())[key] }
func replace(m map[string]int) { routes.Store(&m) }`,

	diagnose.ShareOut: `import "sync/atomic"

var next atomic.Int64

func worker(n int64, do func(i int64)) {
	for i := next.Add(1) - 1; i < n; i = next.Add(1) - 1 { // whoever is free takes the next
		do(i)
	}
}`,
}
