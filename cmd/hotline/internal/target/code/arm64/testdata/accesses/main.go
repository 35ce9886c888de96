// Accesses has a function for each way in which Go's compiler reaches memory.
package main

import (
	"fmt"
	"sync/atomic"
)

type record struct {
	a, b  int64
	n     atomic.Int64
	flags atomic.Uint32
	p     atomic.Pointer[record]
	next  *record
	slots [4]int32
	gap   [1 << 24]byte
	far   int64
}

var global struct{ _, v int64 }

func add(r *record)                { r.n.Add(1) }
func swap(r *record)               { r.n.Swap(1) }
func cas(r *record) bool           { return r.n.CompareAndSwap(1, 2) }
func or(r *record)                 { r.flags.Or(1) }
func and(r *record)                { r.flags.And(1) }
func store(r *record)              { r.n.Store(1) }
func load(r *record) *record       { return r.p.Load() }
func loadPair(r *record) int64     { return r.a + r.b }
func storePair(r *record, v int64) { r.a, r.b = v, v+1 }
func index(s []int32, i int) int32 { return s[i] }
func far(r *record) int64          { return r.far }
func setGlobal(v int64)            { global.v = v }

func main() {
	fmt.Println([]any{add, swap, cas, or, and, store, load, loadPair, storePair, index, far, setGlobal, &global})
}
