package diagnose

// The cures that findings show. Each is the body of a Go file, and a test
// compiles them.
const (
	counterSnippet = `import "github.com/hotline-go/hotline/percpu"

var hits percpu.Counter // in place of the shared integer

func hit()         { hits.Add(1) }
func total() int64 { return hits.Load() }`

	shardSnippet = `import "github.com/hotline-go/hotline/percpu"

var sums percpu.Value[float64] // one for each CPU

func add(x float64) { sums.Update(func(sum *float64) { *sum += x }) }

func total() (all float64) {
	for sum := range sums.All() {
		all += *sum
	}
	return all
}`

	batchSnippet = `import "sync/atomic"

func work(items []int, done *atomic.Int64) {
	for i := range items {
		if i%1024 == 0 { // not for every item
			done.Store(int64(i))
		}
	}
	done.Store(int64(len(items)))
}`

	readLockSnippet = `import "github.com/hotline-go/hotline/percpu"

var mu percpu.RWMutex // in place of sync.RWMutex: its readers share no line

func read(get func()) {
	token := mu.RLock()
	defer mu.RUnlock(token)
	get()
}`

	mapSnippet = `import "github.com/hotline-go/hotline/shardmap"

var m = shardmap.New[string, int]() // in place of the map and its lock

func get(key string) (int, bool) { return m.Load(key) }
func set(key string, value int)  { m.Store(key, value) }`

	queueSnippet = `import "github.com/hotline-go/hotline/ring"

var q = ring.NewMPMC[int](1024) // in place of a channel that carries items

func offer(item int) bool { return q.TryPush(item) }
func poll() (int, bool)   { return q.TryPop() }`
)
