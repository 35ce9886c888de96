package executor

import (
	"hash/maphash"
	"reflect"
)

// A Class names a kind of task. It sets the task's share of a busy executor
// and, under [WithPinning], the cores that run it. [WithClass] adds more.
type Class string

// The classes that every executor has.
const (
	Latency    Class = "latency"    // weight 64, on FastCores
	Throughput Class = "throughput" // weight 8, on AllCores; the default
	Background Class = "background" // weight 1, on SlowCores
)

// Cores says which cores run a class. Where all are about as fast, and without
// [WithPinning], every value means all of them.
type Cores int

// The choices of cores.
const (
	AllCores  Cores = iota
	FastCores       // those measured within 15% of the fastest
	SlowCores       // the others
)

// A Hint says how or where to run a task. Of two hints of one sort, the later
// holds. The zero Hint says nothing.
type Hint struct {
	class Class
	value uint64 // a node, or a key's hash
	sort  hintSort
}

type hintSort uint8

const (
	classHint hintSort = iota + 1
	keyHint
	nodeHint
)

// As gives a task a class.
func As(class Class) Hint { return Hint{sort: classHint, class: class} }

var keySeed = maphash.MakeSeed()

// ByKey sends a task to the worker that has its key, whatever cores its class
// would choose. Tasks with equal keys of one type, and the same [OnNode] if any,
// never overlap. Those of one class also run in the order in which they were
// submitted. Both hold while CPUs come and go.
//
// Many keys share a worker, so a task that blocks delays other keys too. Keys
// are spread over the workers that there are when the first is used. A task that
// waits with [Future.Wait] does not delay the key that it waits for.
func ByKey[K comparable](key K) Hint {
	kind := uint64(reflect.ValueOf(reflect.TypeFor[K]()).Pointer()) // so that user 7 is not order 7
	return Hint{sort: keyHint, value: maphash.Comparable(keySeed, key) ^ kind}
}

// OnNode runs a task on the CPUs of a NUMA node. Submitting fails if the
// executor has no worker there. If the node loses its last CPU while the task
// is queued, the task runs elsewhere.
//
// Without [WithPinning], on a machine with several nodes, the worker's thread
// moves there for each task, which takes microseconds.
func OnNode(node int) Hint { return Hint{sort: nodeHint, value: uint64(node)} }
